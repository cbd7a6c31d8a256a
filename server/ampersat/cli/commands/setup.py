"""The `ampersat setup` command, with a subcommand for each editor, one for the model and one for MCP."""

import json
import shlex
from pathlib import Path

import click

from ampersat.cli.commands import setup_model
from ampersat.cli.editors import emacs, helix, installation, mcp_hosts, neovim, vscode
from ampersat.cli.editors.snippet import Snippet, mentions_ampersat


@click.group("setup")
def command() -> None:
    """Set up an editor, a model or a coding agent's access to Ampersat."""


command.add_command(setup_model.command, "model")


@command.command("neovim")
def _neovim() -> None:
    """Install the Neovim plugin, or bring it up to date."""
    folder = neovim.install()
    click.echo(f"Installed the plugin in {folder}")
    click.echo("In Neovim, <Leader>aa or :Ampersat opens a chat, and :help ampersat has the rest.\n")
    click.echo("lazy.nvim ignores Neovim's own packages. If you use it, add this to its list:")
    click.echo(f"  {{ dir = {json.dumps(str(folder), ensure_ascii=False)}, lazy = false }},")


@command.command("vscode")
@click.option("--vsix", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="The package to install.")
@click.option("--editor", metavar="PROGRAM", help="The editor's command; by default `code`, or one like it.")
def _vscode(vsix: Path | None, editor: str | None) -> None:
    """Install the VS Code extension, or print how to."""
    package = vsix or vscode.package(on_build=lambda: click.echo("Building the extension with npm", err=True))
    editor = editor or vscode.editor()
    if package and editor:
        vscode.install(editor, package)
        click.echo(f'Installed {package.name}. Reload VS Code, and run "Ampersat: New Chat".')
    elif package:
        click.echo('No `code` is on PATH. In VS Code, run "Extensions: Install from VSIX" and choose:')
        click.echo(f"  {package.absolute()}")
    else:
        again = f"{shlex.quote(installation.program_for_editors())} setup vscode"
        click.echo("The extension is not installed: building it needs Node.js, and `node` or `npm` is not on PATH.")
        click.echo(f"Install Node.js 20 or later, from https://nodejs.org or your package manager, and run:\n  {again}")
        click.echo("Or run `./dev vsix` in a clone on another machine, copy the file from dist/ here, and run:")
        click.echo(f"  {again} --vsix FILE")
    if not installation.is_on_path():
        click.echo("\nThis `ampersat` is not on PATH, so add to your user settings:")
        click.echo(f'  "ampersat.serverPath": {json.dumps(str(installation.program()), ensure_ascii=False)}')


@command.command("helix")
def _helix() -> None:
    """Print the lines for Helix's settings."""
    _print_snippets(helix.lines(installation.program_for_editors()), helix.USAGE)


@command.command("emacs")
def _emacs() -> None:
    """Print the lines for Emacs 30 or later, with eglot."""
    _print_snippets(emacs.lines(installation.program_for_editors()), emacs.USAGE)


@command.command("mcp")
@click.argument("host", required=False, type=click.Choice(mcp_hosts.HOSTS))
def _mcp(host: str | None) -> None:
    """Print the lines that give a coding agent Ampersat's tools, for one host or for all."""
    hosts, program = (host,) if host else mcp_hosts.HOSTS, installation.program_for_editors()
    click.echo("\n\n".join(mcp_hosts.lines(each, program) for each in hosts))


def _print_snippets(snippets: list[Snippet], usage: str) -> None:
    """Prints the snippets on standard output, and the advice on using them on standard error."""
    click.echo("\n".join(map(str, snippets)))
    if mentions_ampersat(snippets[0].file):
        click.echo(f"{snippets[0].file} already mentions Ampersat; replace those lines.", err=True)
    click.echo(usage, err=True)
