"""The `ampersat serve` command. With its usual arguments, `cli.main` starts the server without this module."""

import click

from ampersat.cli.start_server import run_server


@click.command("serve", context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
@click.option("--stdio", is_flag=True, expose_value=False, help="Accepted for editors that pass it; it is the default.")
def command() -> None:
    """Run the language server on standard input and output."""
    run_server()
