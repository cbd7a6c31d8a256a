"""Remembers which version of its file each open buffer started from, which is the base for merging the two."""

from dataclasses import dataclass
from pathlib import Path

Stamp = tuple[int, ...] | None


@dataclass(frozen=True)
class _Saved:
    """`earlier` is the text before this one, if this one was found on disk, with `stamp`, and not reported as saved."""

    text: str
    earlier: str | None = None
    stamp: Stamp = None


class SavedTexts:
    """The texts by resolved path. A buffer that differed from its file when it was opened has none until they match."""

    def __init__(self) -> None:
        self._known: dict[Path, _Saved] = {}

    def get(self, path: Path) -> str | None:
        return self._known[path].text if path in self._known else None

    def found(self, path: Path, text: str, stamp: Stamp) -> None:
        """Notes that the buffer has all of this text, which the file had at `stamp`."""
        if text != self.get(path):
            self._known[path] = _Saved(text, self.get(path), stamp)

    def saved(self, path: Path, text: str) -> str | None:
        """Notes that the user has saved this text. Returns the one that the user started from, if that is known."""
        last, self._known[path] = self._known.get(path), _Saved(text)
        # The file may have been looked at between the editor's write and its report.
        is_this_save = last and last.earlier is not None and last.stamp == stamp_of(path)
        return (last.earlier if is_this_save else last.text) if last else None

    def forget(self, path: Path) -> None:
        self._known.pop(path, None)


def stamp_of(path: Path) -> Stamp:
    """Returns a value that changes whenever the file is written, or None if there is no file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
