"""The `ampersat mcp` command, which a coding agent starts to get this project's context."""

import gc
from pathlib import Path

import click


@click.command("mcp")
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
def command(folder: Path | None) -> None:
    """Serve the project around FOLDER, or this one, to a coding agent: MCP on standard input and output."""
    # The host waits for this import, which creates many objects and no garbage.
    gc.disable()
    from ampersat.mcp.stdio import serve

    gc.freeze()
    gc.enable()
    serve(folder)
