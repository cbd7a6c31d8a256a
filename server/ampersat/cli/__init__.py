"""The `ampersat` command line.

`commands/` has a module for each command, and `editors/` sets editors up. The other modules are shared by the commands,
and mostly deal with the terminal.
"""

import gc
import io
import os
import sys

from ampersat.cli.start_server import run_server
from ampersat.errors import AmpersatError

__all__ = ["main", "run_server"]

# A command spends much of its time on imports, which create many objects and no garbage. Python's own number is 700.
_OBJECTS_BETWEEN_COLLECTIONS = 300_000


def _run() -> None:
    # httpx imports its own command line, and rich and Pygments with it, unless that import fails.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    # Editors start the server with these arguments and wait for it, so they skip the cost of importing click.
    if sys.argv[1:] in (["serve"], ["serve", "--stdio"]):
        run_server()
    else:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        from ampersat.cli.group import ampersat

        ampersat(prog_name="ampersat")


def main() -> None:
    """Runs the command in `sys.argv`. A failure exits with a one-line message in place of a traceback."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Python would write to a file or a pipe in the system's code page on Windows, which lacks most characters.
            is_settled = stream.isatty() or os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(encoding=None if is_settled else "utf-8", errors="replace")
    try:
        _run()
    except (AmpersatError, OSError) as error:
        sys.exit(f"error: {error}")
    except Exception as error:
        if os.environ.get("AMPERSAT_DEBUG"):
            raise
        from ampersat.crashes import record_crash

        sys.exit(f"error: {record_crash(error, 'running the command')}")
