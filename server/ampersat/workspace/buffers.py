"""Holds what the editor has reported: open files, the selection, diagnostics and terminal commands."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

STILL_RUNNING = "still running"
"""The note on a command whose output was taken before it ended."""


@dataclass(frozen=True)
class Buffer:
    """An open file that is not a chat. An untitled one has no `path`. `opened_text` is its text when it was opened."""

    uri: str
    path: Path | None
    name: str
    text: str
    opened_text: str
    edited_at: float | None = None
    edited_line: int | None = None


@dataclass(frozen=True)
class Selection:
    """The text that is selected in the editor. Lines are one-based and inclusive."""

    uri: str
    path: Path | None
    first: int
    last: int
    text: str


@dataclass(frozen=True)
class Problem:
    """A diagnostic that the editor shows, such as a compiler's error."""

    path: Path
    line: int
    severity: str
    message: str
    source: str = ""


@dataclass(frozen=True)
class CommandRun:
    """A command that ran in the editor's terminal. `output` is raw, and None if it could not be captured.

    `note` qualifies it for the user and the model, as in "the last lines of the terminal". `id` is the editor's name
    for a command that it reports more than once.
    """

    command: str
    output: str | None
    exit_code: int | None
    ended_at: float
    folder: Path | None = None
    note: str | None = None
    id: str | None = field(default=None, kw_only=True)


@dataclass
class EditorState:
    """All that is known about one editor window.

    It is written on the event loop and read from threads, so values are replaced and never changed in place.

    `buffers` (by URI) and `commands` are latest first. `tabs` and `problems` are None until an editor reports them,
    which a plain client never does; `reports` says whether one has. `cursor` is a URI and a line.
    """

    buffers: dict[str, Buffer] = field(default_factory=dict)
    reports: bool = False
    tabs: tuple[str, ...] | None = None
    selection: Selection | None = None
    cursor: tuple[str, int] | None = None
    problems: tuple[Problem, ...] | None = None
    commands: tuple[CommandRun, ...] = ()
    listeners: list[Callable[[], None]] = field(default_factory=list)
    save_listeners: list[Callable[[Path, str | None, str], None]] = field(default_factory=list)
    """Each is told of an edit that the user saves: the file, the text before the edit if known, and the saved one."""

    def put(self, buffer: Buffer) -> None:
        """Adds or replaces a buffer, and makes it the latest."""
        self.buffers = {buffer.uri: buffer} | {uri: b for uri, b in self.buffers.items() if uri != buffer.uri}
        self.changed()

    def close(self, uri: str) -> None:
        self.buffers = {other: buffer for other, buffer in self.buffers.items() if other != uri}
        if self.selection and self.selection.uri == uri and not self.selection.path:
            self.selection = None
        self.changed()

    def changed(self) -> None:
        """Calls the listeners."""
        for listener in self.listeners:
            listener()

    def at(self, path: Path) -> Buffer | None:
        """Returns the buffer of a resolved path, if it is open."""
        return next((buffer for buffer in self.buffers.values() if buffer.path == path), None)

    def shown(self) -> list[Buffer]:
        """Returns the buffers that the user has in a tab, latest first. Editors also open files they never show."""
        return [buffer for buffer in self.buffers.values() if self.tabs is None or buffer.uri in self.tabs]
