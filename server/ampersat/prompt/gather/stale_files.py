"""Finds the files that have changed since an earlier turn sent them, and writes the diffs that tell the model so."""

import difflib
import os
from collections.abc import Callable, Sequence
from dataclasses import replace

from ampersat import tokens
from ampersat.errors import DeniedError, UnreadableError
from ampersat.project.scope import Scope
from ampersat.prompt.envelope import UNSAVED, envelope, without_diff
from ampersat.prompt.snapshot import OldMention, PastTurn
from ampersat.readers.git.line_diff import MAX_LINES_COMPARED, unified_diff
from ampersat.store.records import SentAttachment
from ampersat.workspace.files import split_lines

LARGEST_DIFF_TOKENS = 1500
_MAX_LINES_MOVED = 300


def with_changes(turns: list[PastTurn], scope: Scope) -> list[PastTurn]:
    """Returns the turns with each mention marked as current, or given a diff against the file as it is now.

    Only what was last sent is compared: a later mention of the same lines, or of the whole file, replaces it.
    """
    superseded: set[object] = set()

    compared = {sent.path for past in turns for old in past.mentions for sent in old.parts if sent.original is not None}
    relpaths = sorted(filter(None, compared))
    texts = dict(zip(relpaths, scope.gate.clean([_text_now(relpath, scope) for relpath in relpaths]), strict=True))

    def checked(mention: OldMention) -> OldMention:
        changes, current = [], []
        for sent in mention.parts:
            if not sent.path or sent.original is None or {sent.path, (mention.typed, sent.path)} & superseded:
                continue
            now = texts[sent.path]
            if now is not None and (now == sent.original if sent.is_whole_file else sent.original in f"{now}\n"):
                current.append(sent)
            else:
                changes.append(_change(sent, now, scope))
        superseded.update(sent.path if sent.is_whole_file else (mention.typed, sent.path) for sent in mention.parts)
        return replace(mention, changes=tuple(changes), current=tuple(current))

    return _latest_first(turns, checked)


def _text_now(relpath: str, scope: Scope) -> str | None:
    from ampersat.context.mentions.file import read_text

    try:
        return read_text(scope.workspace.roots.path(relpath), scope.for_relpath(relpath)).text
    except (DeniedError, UnreadableError):
        return None


def with_recorded_changes(turns: list[PastTurn], changes: Sequence[SentAttachment]) -> list[PastTurn]:
    """Gives each change to the last mention of what it changes, so that it is sent only while that mention is."""
    unplaced: dict[tuple[str | None, str | None], list[SentAttachment]] = {}
    for change in changes:
        unplaced.setdefault((change.path, change.change_of), []).append(change)

    def placed(mention: OldMention) -> OldMention:
        found = [waiting.pop() for sent in mention.parts if (waiting := unplaced.get((sent.path, sent.label)))]
        return replace(mention, changes=tuple(found))

    return _latest_first(turns, placed)


def _latest_first(turns: list[PastTurn], update: Callable[[OldMention], OldMention]) -> list[PastTurn]:
    """Updates every mention, beginning with those of the last turn. The turns keep their order."""
    updated = [
        replace(past, mentions=tuple(map(update, past.mentions))) if past.mentions else past for past in turns[::-1]
    ]
    return updated[::-1]


def _change(sent: SentAttachment, now: str | None, scope: Scope) -> SentAttachment:
    """Returns the attachment that says how a file has changed. `now` is its text, or None if it cannot be read."""
    change = SentAttachment(f"changes to {sent.label}", "", "changed", path=sent.path, change_of=sent.label)
    if now is None:
        gone = not os.path.lexists(scope.workspace.roots.path(sent.path or ""))
        return without_diff(change, "deleted since it was sent above" if gone else "can no longer be read")
    old, new = split_lines(sent.original or ""), split_lines(now)
    old_start = new_start = 0
    if sent.lines and not sent.is_whole_file and len(old) <= MAX_LINES_COMPARED:
        old_start = sent.lines[0] - 1
        new_start, end = _moved_to(old, new, old_start)
        new = new[new_start:end]
    diff = unified_diff(old, new, old_start, new_start)
    if diff is None or tokens.count(diff) > LARGEST_DIFF_TOKENS:
        return without_diff(change)
    attributes = [("path", sent.path), ("note", "the file has changed since it was sent above")]
    if sent.path and scope.workspace.unsaved_among([sent.path]):
        attributes.append(UNSAVED)
    text = envelope("changed", attributes, diff or "Only its last line end has changed.")
    return replace(change, text=text, diff=diff)


def _moved_to(old: list[str], new: list[str], start: int) -> tuple[int, int]:
    """Returns the slice of `new` to which the lines `old` have moved from `start`, by their longest unchanged run."""
    low = max(0, start - _MAX_LINES_MOVED)
    matcher = difflib.SequenceMatcher(None, old, new[low : start + len(old) + _MAX_LINES_MOVED])
    anchor = matcher.find_longest_match()
    if not "".join(old[anchor.a : anchor.a + anchor.size]).strip():
        return start, start + len(old)
    near = [
        b for b in matcher.get_matching_blocks() if b.size and abs(b.b - b.a - anchor.b + anchor.a) <= len(old) + 20
    ]
    return max(0, low + near[0].b - near[0].a), low + near[-1].b - near[-1].a + len(old)
