"""The click group that holds all commands. Each is the `command` of a module in `commands/`."""

import importlib

import click

from ampersat import __version__

COMMANDS = (
    *("ask", "send", "apply", "explain", "chat", "chats", "search", "index", "run", "expand", "export"),
    *("serve", "mcp", "setup", "doctor", "trust", "eval"),
)


class _LazyGroup(click.Group):
    """A group that imports a command's module only when it is needed, to keep start-up quick."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__package__}.commands.{cmd_name}").command
        return command


@click.group("ampersat", cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def ampersat() -> None:
    """Chat with a model about your project, from any editor or the terminal."""
