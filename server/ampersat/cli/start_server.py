"""Starts the language server. This is apart from the `serve` command so that it can run without importing click."""

import gc


def run_server() -> None:
    """Runs the language server on standard input and output, and exits the process when it ends."""
    # Importing creates many objects and no garbage. `stdio` turns collection back on once the server is built.
    gc.disable()
    from ampersat.lsp import stdio

    stdio.serve()
