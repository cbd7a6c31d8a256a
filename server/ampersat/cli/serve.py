"""`ampersat serve`."""

import gc

import click


@click.command("serve", context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
@click.option("--stdio", is_flag=True, expose_value=False, help="Accepted for editors that pass it; it is the default.")
def command() -> None:
    """Run the language server on standard input and output."""
    # Importing makes many objects and no garbage. Collecting starts again once the server is built.
    gc.disable()
    from ampersat.lsp.stdio import serve

    serve()
