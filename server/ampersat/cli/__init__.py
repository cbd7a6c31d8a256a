"""The command line. Each command is the `command` of its own module, imported only when it is used."""

import importlib
import io
import os
import sys

import click

from ampersat import __version__
from ampersat.errors import AmpersatError

COMMANDS = (
    *("ask", "send", "explain", "chat", "search", "index", "run", "expand", "export"),
    *("serve", "setup", "doctor", "trust", "eval"),
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command


@click.group("ampersat", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def ampersat() -> None:
    """Chat with a model about your project, from any editor or the terminal."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        ampersat(prog_name="ampersat")
    except (AmpersatError, OSError) as error:
        sys.exit(f"error: {error}")
    except Exception as error:
        if os.environ.get("AMPERSAT_DEBUG"):
            raise
        sys.exit(f"error: a fault in Ampersat ({error!r}); run again with AMPERSAT_DEBUG=1 and report what it prints")
