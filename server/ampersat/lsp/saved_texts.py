"""Remembers which version of its file each open buffer started from, and tells the user's saves from other writes.

An editor's report of a save is not enough for that. VS Code's can come seconds after the write, and Neovim reports the
last edits only after it.
"""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from ampersat.decoding import decode_unchecked, same_lines, with_line_feeds
from ampersat.errors import UnreadableError
from ampersat.stamps import Stamp, stamp_of
from ampersat.workspace.buffers import EditorState
from ampersat.workspace.files import MAX_FILE_BYTES, read_regular
from ampersat.workspace.unsaved import is_unsaved


@dataclass(frozen=True)
class _Saved:
    """`earlier` is the text before this one, if this one was found on disk, with `stamp`, and not known as a save."""

    text: str
    earlier: str | None = None
    stamp: Stamp | None = None


class SavedTexts:
    """The texts by resolved path. A buffer that differed from its file when it was opened has none until they match.

    Each save by the user is passed to the editor's `save_listeners`.
    """

    def __init__(self, editor: EditorState) -> None:
        self._editor = editor
        self._known: dict[Path, _Saved] = {}
        self._typed: dict[Path, set[int]] = {}
        self._looked: dict[Path, Stamp | None] = {}

    def get(self, path: Path) -> str | None:
        return self._known[path].text if path in self._known else None

    def put(self, path: Path, text: str) -> None:
        self._known[path] = _Saved(text)

    def forget(self, path: Path) -> None:
        self._known.pop(path, None)
        self._typed.pop(path, None)

    def found(self, path: Path, text: str, stamp: Stamp | None) -> None:
        """Notes that the buffer has all of this text, which the file had at `stamp`."""
        if text != self.get(path):
            self._known[path] = _Saved(text, self.get(path), stamp)

    def look_for_save(self, path: Path) -> None:
        """Takes it for a save if the file has come to hold a text that the buffer had first. It reads a file once."""
        if self._typed.get(path) and self._looked.get(path) != (stamp := stamp_of(path)):
            self._looked[path] = stamp
            with contextlib.suppress(UnreadableError):
                text = decode_unchecked(read_regular(path, path.name)).text
                if _digest(text) in self._typed[path]:
                    self._report(path, self.get(path), text)

    def on_change(self, path: Path, text: str) -> None:
        """Tells a reload from typing, but only while somebody listens for saves, since it has to look at the disk."""
        if not self._editor.save_listeners:
            self._typed.pop(path, None)
            return
        self.look_for_save(path)
        if is_unsaved(path, text, MAX_FILE_BYTES):
            self._typed.setdefault(path, set()).add(_digest(text))
        else:
            self.found(path, text, stamp_of(path))

    def on_save(self, path: Path, text: str) -> None:
        """Takes the editor's report of a save. The buffer or the file may have changed since."""
        if is_unsaved(path, text, MAX_FILE_BYTES):
            self.look_for_save(path)
        else:
            last = self._known.get(path)
            was_seen_first = last and last.earlier is not None and last.stamp == stamp_of(path)
            self._report(path, last.earlier if last and was_seen_first else self.get(path), text)

    def _report(self, path: Path, before: str | None, text: str) -> None:
        self.put(path, text)
        # What was typed after this text may be saved next.
        self._typed.get(path, set()).discard(_digest(text))
        for listener in self._editor.save_listeners if before is None or not same_lines(before, text) else ():
            listener(path, before, text)


def _digest(text: str) -> int:
    return hash(with_line_feeds(text).removesuffix("\n"))
