"""The command line."""

import io
import os
import sys

from ampersat.cli.start_server import run_server
from ampersat.errors import AmpersatError

__all__ = ["main", "run_server"]


def _run() -> None:
    # An editor is waiting, so what editors run does not pay for the argument parser.
    if sys.argv[1:] in (["serve"], ["serve", "--stdio"]):
        run_server()
    else:
        from ampersat.cli.group import ampersat

        ampersat(prog_name="ampersat")


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        _run()
    except (AmpersatError, OSError) as error:
        sys.exit(f"error: {error}")
    except Exception as error:
        if os.environ.get("AMPERSAT_DEBUG"):
            raise
        from ampersat.crashes import record_crash

        sys.exit(f"error: {record_crash(error, 'running the command')}")
