"""The command `ampersat doctor`, which checks the installation.

The Neovim plugin parses its lines. Each has a verdict, a subject and a finding.
"""

import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

import click

from ampersat import __version__
from ampersat.app import App
from ampersat.backends.agents import facts
from ampersat.backends.embedded.engines import CHAT_ENGINE, EMBEDDING_ENGINE
from ampersat.backends.interface import Model
from ampersat.backends.keys import Keys
from ampersat.backends.models import discovery
from ampersat.backends.providers import display_address
from ampersat.cli.editors import emacs, helix, installation, neovim, vscode
from ampersat.cli.editors.snippet import mentions_ampersat
from ampersat.cli.running import pass_app
from ampersat.errors import AmpersatError, SettingsError
from ampersat.index.build.health import index_health
from ampersat.processes.programs import installed_program
from ampersat.project.project import Project
from ampersat.settings.home import config_file
from ampersat.settings.known_agents import KNOWN_AGENTS
from ampersat.wording import counted, list_some

Verdict = Literal["ok", "note", "warning", "error"]
Findings = Iterator[tuple[Verdict, str]]

_COLOURS = {"ok": "green", "note": "blue", "warning": "yellow", "error": "red"}


@click.command("doctor")
@pass_app
def command(app: App) -> None:
    """Check the settings, the model, the index and the editors. No prompt is sent."""
    project = app.current_project()
    checks: dict[str, Callable[[Project], Findings]] = {
        "program": _program,
        "engines": _engines,
        "settings": _settings,
        "model": _model,
        "agents": _agents,
        "project": _project,
        "index": _index,
        "neovim": _neovim,
        "vscode": _vscode,
        "helix": lambda _: _by_hand("helix", helix.PROGRAMS, helix.lines("")[0].file),
        "emacs": lambda _: _by_hand("emacs", emacs.PROGRAMS, emacs.lines("")[0].file),
    }
    failed = False
    for subject, check in checks.items():
        for verdict, finding in _caught(check(project)):
            failed |= verdict == "error"
            click.echo(f"{click.style(f'{verdict:8}', fg=_COLOURS[verdict])}{subject:10}{' '.join(finding.split())}")
    if failed:
        sys.exit(1)


def _caught(findings: Findings) -> Findings:
    """Passes on a check's findings, and turns its failure into one more."""
    try:
        yield from findings
    except (AmpersatError, OSError) as error:
        yield "error", str(error)


def _program(_: Project) -> Findings:
    yield "ok", f"Ampersat {__version__} at {installation.program()}"
    if not installation.is_on_path():
        folder = installation.checkout()
        remedy = f"put {installation.program().parent} first on PATH"
        if folder and installation.PACKAGE.is_relative_to(folder / "server"):
            remedy = f"run `pipx install {shlex.quote(str(folder))}`"
        other = installed_program("ampersat")
        yield "note", f"editors look on PATH, which has {other or 'no `ampersat`'}; for this one, {remedy}"


def _engines(_: Project) -> Findings:
    for engine in (CHAT_ENGINE, EMBEDDING_ENGINE):
        yield ("note", absence) if (absence := engine.absence) else ("ok", f"{engine.package} runs {engine.purpose}")


def _settings(project: Project) -> Findings:
    notices = project.configure().notices
    for notice in notices:
        yield "error" if notice.severity == "error" else "warning", notice.message
    if not notices:
        yield "ok", str(config_file()) if config_file().exists() else f"the defaults, since there is no {config_file()}"


def _model(project: Project) -> Findings:
    try:
        settings = project.configure().settings
    except SettingsError:
        yield "note", "not checked, since the settings are wrong"
        return
    model = project.models.describe(settings, online=True)
    window = f"{model.id} has a window of {model.window:,} tokens, from {model.window_from}"
    if model.assumed:
        yield "warning", f"{window}; set context_window under [providers.{model.provider}]"
    else:
        yield "ok", window
    if model.embedded:
        CHAT_ENGINE.require()
        yield "note", model.caveat or "it runs inside Ampersat; `ampersat setup model` chooses another"
    elif model.is_agent:
        missing = facts.absence(model)
        yield ("error", missing) if missing else ("note", f"its login is not checked; {facts.login_advice(model)}")
    elif model.settings.api == "command":
        if not installed_program(model.settings.command[0]):
            yield "error", f"its command, {model.settings.command[0]}, is not on PATH; correct it in {config_file()}"
    else:
        yield from _server(project.models.keys, model)


def _agents(_: Project) -> Findings:
    if found := facts.installed_agents():
        yield "ok", f"on PATH: {', '.join(found)}; `ampersat setup model` chooses one"
    else:
        yield "note", f"none is on PATH; `ampersat setup model NAME` says how to install {', '.join(KNOWN_AGENTS)}"


def _server(keys: Keys, model: Model) -> Findings:
    keys.get(model.provider, model.settings)
    models, address = discovery.list_models(keys, model.provider, model.settings), display_address(model.settings)
    names = [info.name for info in models or ()]
    if models is None:
        yield "warning", f"{address} gave no list of models; check that it runs and takes the key: `ampersat ask hi`"
    elif models and not discovery.entry_for(model.name, models):
        yield "warning", f"{address} does not list {model.name}, but has {list_some(names)}; see `ampersat setup model`"
    else:
        yield "ok", f"{address} answers"


def _project(project: Project) -> Findings:
    try:
        with tempfile.TemporaryFile(dir=project.store.make()):
            yield "ok", f"{project.root}, with its chats and records in {project.store.folder}"
    except OSError as error:
        raise project.store.failure(error.strerror or str(error)) from None
    if not installed_program("git"):
        yield "warning", "git is not on PATH; install it for @$diff and for ignored files to be left out"


def _index(project: Project) -> Findings:
    health = index_health(project.workspace.roots)
    if health is None:
        yield "note", "not built yet; an editor builds it by itself, and so does `ampersat index`"
    elif health.error is not None:
        yield "warning", f"{health.file} cannot be used ({health.error}); `ampersat index` builds it again"
    else:
        megabytes = health.file.stat().st_size / 1e6
        yield "ok", f"{counted(health.file_count, 'file')}, {megabytes:.1f} MB in {health.file.parent}"
        if health.unparsed:
            yield "note", f"{list_some(health.unparsed)} could not be parsed, so only their text is searched"


def _neovim(_: Project) -> Findings:
    if found := installed_program("nvim"):
        too_old = subprocess.run([found, "--clean", "-es", "+if !has('nvim-0.11') | cquit | endif"], input=b"")
        if too_old.returncode:
            yield "warning", f"{found} is older than 0.11, which the plugin needs; upgrade it"
    if not neovim.is_installed():
        if found:
            yield "note", "`ampersat setup neovim` installs the plugin, unless your plugin manager has it"
    elif neovim.is_current():
        yield "ok", f"the plugin is in {neovim.target()}"
    else:
        yield "warning", "the plugin is of another version; run `ampersat setup neovim`"


def _vscode(_: Project) -> Findings:
    if editor := vscode.editor():
        try:
            installed = vscode.is_installed(editor)
        except AmpersatError as error:
            yield "warning", str(error)
        else:
            yield ("ok", f"{editor} has the extension") if installed else ("note", "`ampersat setup vscode` sets it up")


def _by_hand(name: str, programs: tuple[str, ...], file: Path) -> Findings:
    """Checks an editor that the user sets up by pasting lines into its configuration `file`."""
    if mentions_ampersat(file):
        yield "ok", f"{file} mentions Ampersat"
    elif any(map(installed_program, programs)):
        yield "note", f"`ampersat setup {name}` prints the lines for it"
