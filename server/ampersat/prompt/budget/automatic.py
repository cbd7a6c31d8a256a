"""Fits automatic context into the room that the rest of a turn leaves, and puts it in the order of reading."""

from collections.abc import Sequence
from dataclasses import replace

from ampersat.context.attachment import Attachment, unsent_runs
from ampersat.context.source import Piece
from ampersat.project.scope import automatic_limit
from ampersat.prompt.budget.fitted import Fitted, Reason, fit_one, total_tokens
from ampersat.prompt.cutting import joined, with_lines
from ampersat.prompt.snapshot import Snapshot
from ampersat.settings.sources import SOURCES
from ampersat.store.records import SentAttachment

# Automatic context is dropped rather than cut to less than this.
_MIN_CUT_TOKENS = 150

_Outcomes = list[tuple[Piece, Fitted]]


def unsent_part(attachment: Attachment, in_prompt: Sequence[SentAttachment]) -> Attachment | None:
    """Returns the attachment's longest run of lines that is not in the prompt yet.

    It returns None if the prompt has all of the attachment, or if the longest run left is under three lines.
    """
    if not attachment.lines:
        is_sent = any(sent.label == attachment.label and sent.tag == attachment.tag for sent in in_prompt)
        return None if is_sent else attachment
    shown = [lines for sent in in_prompt if sent.path == attachment.path for lines in sent.shown]
    first, last = max(unsent_runs(attachment.lines, shown), key=lambda run: run[1] - run[0], default=(0, 0))
    if (first, last) == attachment.lines:
        return attachment
    return with_lines(attachment, first, last) if last - first >= 2 else None


def fit_automatic(snapshot: Snapshot, in_prompt: list[SentAttachment], free: int, room: int) -> _Outcomes:
    """Adds automatic context, most relevant first, until `free` tokens or `automatic_limit` are used.

    The codemap comes first. It is outside `automatic_limit`, and is dropped if it takes over a quarter of the budget.
    """
    maps: _Outcomes = []
    for piece in (piece for piece in snapshot.automatic.pieces if piece.role == "map"):
        fitted = fit_one(snapshot, piece.attachment)
        maps.append((piece, fitted if fitted.full <= min(free, room // 4) else _dropped(fitted, Reason.OVER_BUDGET)))
        free -= maps[-1][1].tokens
    cap = int(automatic_limit(snapshot.settings, snapshot.model) / snapshot.model.scale)
    reason = Reason.OVER_BUDGET if free < cap else Reason.OVER_AUTOMATIC_LIMIT
    return maps + _by_file(_fit_pieces(snapshot, in_prompt, max(0, min(cap, free)), reason))


def _fit_pieces(snapshot: Snapshot, in_prompt: list[SentAttachment], room: int, reason: Reason) -> _Outcomes:
    pieces = [piece for piece in snapshot.automatic.pieces if piece.role == "turn"]
    # Search hits come last, so the other sources are held to their shares. With no hits, they may use all the room.
    has_search_hits = any(piece.source in ("search", "vectors") for piece in pieces)
    shares = {source.name: int(room * source.share) if has_search_hits else room for source in SOURCES}
    chosen: _Outcomes = []
    for index, piece in enumerate(pieces):
        attachment = unsent_part(piece.attachment, in_prompt)
        if attachment is None:
            chosen.append((piece, _dropped(fit_one(snapshot, piece.attachment), Reason.ALREADY_SENT)))
            continue
        allowed = min(room, shares[piece.source])
        spent = None if piece.cut else _join(snapshot, chosen, attachment, allowed)
        fitted = fit_one(snapshot, attachment)
        if spent is None:
            if fitted.full > allowed and piece.cut and allowed >= _MIN_CUT_TOKENS:
                # If there is plenty of room, leave a third of it for this source's later pieces.
                more = allowed >= 6 * _MIN_CUT_TOKENS and any(p.source == piece.source for p in pieces[index + 1 :])
                fitted = fit_one(snapshot, attachment, allowed * 2 // 3 if more else allowed, reason, focus=piece.focus)
            elif fitted.full > allowed:
                fitted = _dropped(fitted, reason)
            chosen.append((piece, fitted))
            spent = fitted.tokens
        room -= spent
        shares[piece.source] -= spent
        in_prompt += [fitted.sent] if fitted.sent else []
    return chosen


def _join(snapshot: Snapshot, chosen: _Outcomes, attachment: Attachment, allowed: int) -> int | None:
    """Joins an excerpt to the chosen ones that it touches, which saves its tag. Returns the tokens that this adds.

    It changes nothing and returns None if the excerpt touches none, or if it would add more than is `allowed`.
    """
    touching = [
        at
        for at, (piece, old) in enumerate(chosen)
        if old.sent and not piece.cut and _touch(old.attachment, attachment)
    ]
    if not touching:
        return None
    old = [chosen[at][1] for at in touching]
    fitted = fit_one(snapshot, joined([attachment, *(each.attachment for each in old)]))
    if (added := fitted.tokens - total_tokens(old)) > allowed:
        return None
    chosen[touching[0]] = chosen[touching[0]][0], fitted
    for at in reversed(touching[1:]):
        del chosen[at]
    return added


def _touch(one: Attachment, other: Attachment) -> bool:
    """Returns whether one excerpt ends where the other starts. One from a record is always sent as it was."""
    if one.path != other.path or not (one.lines and other.lines) or one.recorded or other.recorded:
        return False
    return one.lines[1] + 1 == other.lines[0] or other.lines[1] + 1 == one.lines[0]


def _by_file(chosen: _Outcomes) -> _Outcomes:
    """Puts each file's pieces together, in the order of their lines, where the first of them stood."""
    places: dict[str, int] = {}

    def key(numbered: tuple[int, tuple[Piece, Fitted]]) -> tuple[int, tuple[int, int]]:
        at, (_, fitted) = numbered
        path = fitted.sent and fitted.attachment.path
        return places.setdefault(path, at) if path else at, fitted.attachment.lines or (0, 0)

    return [outcome for _, outcome in sorted(enumerate(chosen), key=key)]


def _dropped(fitted: Fitted, reason: Reason) -> Fitted:
    return replace(fitted, sent=None, placed=None, tokens=0, reason=reason)
