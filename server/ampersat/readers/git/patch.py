"""Makes one file's patch by masking both whole versions and comparing the results, so no hunk can halve a secret."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ampersat.decoding import decode, with_line_feeds
from ampersat.errors import BinaryError
from ampersat.privacy.gate import Gate
from ampersat.readers.git.changes import Change, Versions
from ampersat.readers.git.line_diff import Run, git_hunks, shared_runs

SECRET_CHANGED = "[a masked secret changed]\n"
_SAME_TEXT = "[only the line ends or the encoding changed]\n"


@dataclass(frozen=True)
class GitPatch:
    """One file's part of a diff, masked. `before` is the file's old path, which differs from `path` after a rename.

    If it is `too_large`, `text` has the header but not the changes. `guessed` names the encoding if it was a guess.
    If a change is hidden by a mask, `secret_changed` is set and `text` says so.
    """

    before: Path
    path: Path
    text: str
    too_large: bool = False
    guessed: str | None = None
    secret_changed: bool = False


@dataclass(frozen=True)
class _Text:
    """One version's lines, as they are and masked. Both lists have the same length, and keep the line feeds."""

    plain: list[str]
    masked: list[str]
    guessed: str | None
    numbered_as_in_git: bool


def masked_patch(change: Change, gate: Gate, max_read: int, max_written: int) -> GitPatch:
    """Returns the change's patch. It is `too_large` if the file is over `max_read` or the hunks over `max_written`."""
    before, path, header = change.before, change.path, change.header
    if not change.body:
        return GitPatch(before, path, header)
    if len(change.body) > max_read:
        return GitPatch(
            before, path, f"{header}[... the changes are omitted: too much to check for secrets ...]\n", True
        )
    return patch_of(before, path, header, change.versions(), gate, max_written)


def patch_of(before: Path, path: Path, header: str, versions: Versions, gate: Gate, max_written: int) -> GitPatch:
    """Returns the patch between two versions of a file, below `header`."""
    try:
        old, new = _text(versions.old, path, gate), _text(versions.new, path, gate)
    except BinaryError:
        return GitPatch(before, path, f"{header}Binary files differ\n")
    unchanged = versions.shared if old.numbered_as_in_git and new.numbered_as_in_git else ()
    _mask_alike(old, new, unchanged)
    shared = shared_runs(old.masked, new.masked, unchanged)
    hunks = git_hunks(old.masked, new.masked, shared)
    if (size := len(hunks.encode())) > max(max_written, 0):
        return GitPatch(before, path, f"{header}[... {size} bytes of changes omitted ...]\n", True)
    hidden = any(old.plain[i : i + length] != new.plain[j : j + length] for i, j, length in shared)
    body = SECRET_CHANGED + hunks if hidden else hunks or _SAME_TEXT
    return GitPatch(before, path, header + body, guessed=new.guessed or old.guessed, secret_changed=hidden)


def _text(data: bytes, path: Path, gate: Gate) -> _Text:
    decoded = decode(data, path.name)
    text = with_line_feeds(decoded.text)
    masked = gate.mask(text)
    plain = _lines(text, text)
    same_count = len(plain) == data.count(b"\n") + (data[-1:] not in b"\n")
    return _Text(
        plain, plain.copy() if masked == text else _lines(masked, text), decoded.uncertain_encoding, same_count
    )


def _lines(text: str, original: str) -> list[str]:
    """Splits a text into as many lines as the `original` has. A mask can leave the last of them empty."""
    *whole, last = text.split("\n")
    return [f"{line}\n" for line in whole] + ([last] if last or original[-1:] not in "\n" else [])


def _mask_alike(old: _Text, new: _Text, unchanged: Sequence[Run]) -> None:
    """Masks an unchanged line in both versions if it is a secret in one, as when only a key's first line was edited."""
    for start, other, length in unchanged:
        if old.masked[start : start + length] != new.masked[other : other + length]:
            for i, j in zip(range(start, start + length), range(other, other + length), strict=True):
                if old.masked[i] == old.plain[i] == new.plain[j]:
                    old.masked[i] = new.masked[j]
                elif new.masked[j] == new.plain[j] == old.plain[i]:
                    new.masked[j] = old.masked[i]
