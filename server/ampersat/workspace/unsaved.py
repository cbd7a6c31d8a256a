"""Tells whether a buffer's text differs from its file. A file is read once for each time that it is saved."""

import functools
import re
from pathlib import Path

from ampersat.decoding import decode_unchecked, with_line_feeds

_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


def is_unsaved(path: Path, text: str, max_bytes: int) -> bool:
    """Returns whether `text` is not what the file holds. Line ends do not count, since editors normalise them."""
    try:
        status = path.stat()
        if not path.is_file() or status.st_size > max_bytes:
            return False
        digest, is_guess = _saved(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    except OSError:
        return bool(text.strip())
    return _digest(text, is_guess) != digest


@functools.lru_cache(maxsize=1024)
def _saved(path: Path, stamp: tuple[int, ...]) -> tuple[int, bool]:
    """Returns the digest of a file's text, and whether its encoding is a guess. `stamp` is only the cache's key."""
    decoded = decode_unchecked(path.read_bytes())
    is_guess = bool(decoded.uncertain_encoding)
    return _digest(decoded.text, is_guess), is_guess


def _digest(text: str, is_guess: bool) -> int:
    """The editor may have guessed another encoding, so after a guess only the ASCII characters are compared."""
    text = with_line_feeds(text).removeprefix("\ufeff").removesuffix("\n")
    return hash(_NOT_ASCII.sub("?", text) if is_guess else text)
