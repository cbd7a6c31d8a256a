"""Receives what an extended client reports: its tabs, cursor, selection, problems and terminal commands."""

import logging
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from ampersat.lsp.client import path_of
from ampersat.lsp.server import Server
from ampersat.workspace.buffers import STILL_RUNNING, CommandRun, Problem, Selection
from ampersat.workspace.roots import real

MAX_COMMANDS = 20
MAX_PROBLEMS = 5000
MAX_OUTPUT_CHARACTERS = 2_000_000


class _Selection(msgspec.Struct):
    uri: str
    first: int
    last: int
    text: str


class _Cursor(msgspec.Struct):
    uri: str
    line: int


class _Problem(msgspec.Struct):
    uri: str
    line: int
    message: str
    severity: str = "error"
    source: str | None = None


class _State(msgspec.Struct):
    """The params of `ampersat/editorState`. A field that is left out keeps its earlier value."""

    tabs: tuple[str, ...] | None = None
    active: str | None = None
    selection: _Selection | None = None
    cursor: _Cursor | None = None
    problems: tuple[_Problem, ...] | None = None


class _Command(msgspec.Struct, rename="camel"):
    """The params of `ampersat/terminal`. With `amend`, they replace the output and note of the latest command.

    A command that is `running` is reported again later, with the same `id`.
    """

    command: str = ""
    output: str | None = None
    exit_code: int | None = None
    cwd: str | None = None
    note: str | None = None
    amend: bool = False
    id: str | None = None
    running: bool = False


def register(server: Server) -> None:
    editor = server.app.editor

    @server.feature("ampersat/editorState")
    def editor_state(params: dict[str, Any]) -> None:
        try:
            state = msgspec.convert(params, _State)
        except (msgspec.ValidationError, UnicodeError) as error:
            logging.getLogger("ampersat").error("ampersat/editorState: %s", error)
            return
        editor.reports = True
        if state.tabs is not None:
            editor.tabs = state.tabs
        if "selection" in params:
            editor.selection = _selection(state.selection) if state.selection else None
        if "cursor" in params:
            editor.cursor = (state.cursor.uri, max(state.cursor.line, 1)) if state.cursor else None
        if state.problems is not None:
            located = ((path_of(p.uri), p) for p in state.problems[:MAX_PROBLEMS] if p.uri not in server.chats)
            editor.problems = tuple(
                Problem(path, p.line, p.severity, p.message, p.source or "") for path, p in located if path
            )
        # Putting the active buffer again makes it the most recent one.
        if active := editor.buffers.get(state.active or ""):
            editor.put(active)
        editor.changed()

    @server.feature("ampersat/terminal")
    def terminal(params: dict[str, Any]) -> None:
        try:
            ran = msgspec.convert(params, _Command)
        except (msgspec.ValidationError, UnicodeError) as error:
            logging.getLogger("ampersat").error("ampersat/terminal: %s", error)
            return
        output, note, half = ran.output, ran.note, MAX_OUTPUT_CHARACTERS // 2
        if output and len(output) > MAX_OUTPUT_CHARACTERS:
            output = f"{output[:half]}\n[... {len(output) - 2 * half} characters not kept ...]\n{output[-half:]}"
        if ran.amend and editor.commands:
            editor.commands = (replace(editor.commands[0], output=output, note=note), *editor.commands[1:])
        elif not ran.amend:
            editor.commands = _with_command(editor.commands, ran, output)
        editor.changed()


def _with_command(runs: tuple[CommandRun, ...], ran: _Command, output: str | None) -> tuple[CommandRun, ...]:
    """Adds a command, latest first. A running one is dated by its start, or a busy server would always be last."""
    earlier = next((run for run in runs if ran.id and run.id == ran.id), None)
    at = earlier.ended_at if earlier and ran.running else time.time()
    note = "; ".join(filter(None, (STILL_RUNNING * ran.running, ran.note))) or None
    folder = path_of(ran.cwd) or (Path(ran.cwd) if ran.cwd else None)
    added = CommandRun(ran.command, output, ran.exit_code, at, folder, note, id=ran.id)
    others = (run for run in runs if run is not earlier)
    return tuple(sorted((added, *others), key=lambda run: -run.ended_at)[:MAX_COMMANDS])


def _selection(given: _Selection) -> Selection:
    path = path_of(given.uri)
    return Selection(given.uri, path and real(path), max(given.first, 1), max(given.first, given.last, 1), given.text)
