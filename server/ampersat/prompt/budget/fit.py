"""The budget ladder: what goes, what is cut and what gives way. Counts are raw tokens.

What must stay is set aside first. Then the history is chosen as if there were no automatic context, the mentions
are fitted, and automatic context gets what is left. So it is always the first to give way.
"""

import enum
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from ampersat import tokens
from ampersat.context.attachment import Attachment
from ampersat.context.source import Piece
from ampersat.project.scope import automatic_limit
from ampersat.prompt.budget import stages
from ampersat.prompt.budget.references import referred
from ampersat.prompt.budget.stages import MESSAGE_TOKENS, READ_CALL_TOKENS, FittedHistory, attachment_cost
from ampersat.prompt.cutting import PART_TOKENS, Rendering, cost, cut, named_in, narrowed, whole
from ampersat.prompt.envelope import without_diff
from ampersat.prompt.snapshot import Snapshot
from ampersat.settings.sources import SOURCES
from ampersat.store.records import SentAttachment, State

_SHORT_OUTPUT = 400
_WORTH_CUTTING = 150
# Limits are rounded down to this, so that most keystrokes find the same cut remembered.
_GRAIN = 16


class Reason(enum.Enum):
    """Why an attachment is not sent whole. The values are the words that explain shows."""

    OVER_BUDGET = "over the budget"
    OVER_MENTION_LIMIT = "over mention_limit"
    OVER_AUTOMATIC_LIMIT = "over automatic_limit"
    OVER_INSTRUCTIONS_SHARE = "over a quarter of the budget"
    ALREADY_SENT = "already in the prompt"
    POINTER = "a pointer to lines above"


@dataclass(frozen=True)
class Fitted:
    """`sent` is what is recorded and `placed` what goes, which is a pointer if it can be. `full` is its uncut cost."""

    attachment: Attachment
    sent: SentAttachment | None
    placed: SentAttachment | None
    tokens: int
    full: int
    reason: Reason | None = None

    @property
    def is_over_a_limit(self) -> bool:
        return self.reason not in (None, Reason.ALREADY_SENT, Reason.POINTER)

    @property
    def why(self) -> str:
        return self.reason.value if self.reason else ""

    @property
    def state(self) -> State:
        return "dropped" if not self.sent and self.full else "cut" if self.sent and self.sent.cut else "sent"


@dataclass(frozen=True)
class Fit:
    """`mentions` has an entry for each group of attachments that was given. `unshrunk` is the size before step 2."""

    stage: FittedHistory
    mentions: tuple[tuple[Fitted, ...], ...]
    pieces: tuple[tuple[Piece, Fitted], ...]
    changes: tuple[SentAttachment, ...]
    front: int
    words: int
    tokens: int
    unshrunk: int
    shrinks: bool


def fit(snapshot: Snapshot, groups: Sequence[Sequence[Attachment]], room: int, spare_for_tools: int) -> Fit:
    model, history = snapshot.model, snapshot.history
    front = snapshot.memo.get("front", lambda: _front_cost(snapshot))
    words = tokens.count(snapshot.words) + PART_TOKENS + 2 * MESSAGE_TOKENS
    pieces = snapshot.automatic.pieces
    instructions = [piece for piece in pieces if piece.role == "instructions"]
    fitted = _fit_all(snapshot, [p.attachment for p in instructions], room // 4, Reason.OVER_INSTRUCTIONS_SHARE)
    chosen = list(zip(instructions, fitted, strict=True))
    free = room - front - words - _total(fitted)

    limit = int(snapshot.settings.mention_limit / model.scale)
    groups = _without_repeats(groups)
    wanted = [_fit_all(snapshot, group, limit, Reason.OVER_MENTION_LIMIT, styled=True) for group in groups]
    included = [piece for piece in pieces if piece.role == "included"]
    taken = [each.sent for group in wanted for each in group if each.sent and not each.sent.cut]
    included = [piece for piece in included if _unsent(piece.attachment, taken) is not None]
    need = sum(map(_total, wanted)) + sum(min(_fitted(snapshot, p.attachment).full, limit) for p in included)

    whole_files = {sent.path for sent in taken if sent.is_whole_file}
    base = stages.as_it_is(history, model, room)

    def size(stage: FittedHistory) -> int:
        return stage.tokens + sum(cost(change, model) for change in stage.changes if change.path not in whole_files)

    stage, unshrunk = base, room - free + size(base) + need
    if size(base) + need > free:
        # If the mentions will be cut whatever is done, a modest history is worth more than a few more of their lines.
        options = (base, *stages.smaller(history, model, room))
        modest = min(room // 3, free - min(need, room // 4))
        stage = next((s for bound in (free - need, modest) for s in options if size(s) <= bound), options[-1])
    changes = tuple(change for change in stage.changes if change.path not in whole_files)
    if size(stage) + min(need, room // 4) > free:
        changes = tuple(change if change.cut else without_diff(change) for change in changes)
    free -= stage.tokens + sum(cost(change, model) for change in changes)

    mentions = _squeeze(snapshot, groups, wanted, free) if sum(map(_total, wanted)) > free else wanted
    squeezed = mentions is not wanted
    left = 0 if squeezed else free - sum(map(_total, mentions))
    mentions = _with_references(snapshot, mentions, stage)
    free -= sum(map(_total, mentions))
    fitted = _fit_all(snapshot, [piece.attachment for piece in included], left, Reason.OVER_BUDGET, most=limit)
    chosen += zip(included, fitted, strict=True)
    free -= _total(fitted)
    short = any(each.reason is Reason.OVER_BUDGET for each in fitted)

    standing = [*stage.current, *(each.sent for group in mentions for each in group if each.sent)]
    standing += [each.sent for _, each in chosen if each.sent]
    automatic = _automatic(snapshot, standing, 0 if squeezed or short else free - spare_for_tools, room)
    free -= _total([each for _, each in automatic])
    shrinks = stage is not base or squeezed or short
    return Fit(
        stage, tuple(map(tuple, mentions)), (*chosen, *automatic), changes, front, words, room - free, unshrunk, shrinks
    )


def _total(fitted: Sequence[Fitted]) -> int:
    return sum(each.tokens for each in fitted)


def _front_cost(snapshot: Snapshot) -> int:
    schemas = (json.dumps([tool.name, tool.description, tool.schema]) for tool in snapshot.tools)
    return tokens.count(snapshot.system) + MESSAGE_TOKENS + sum(tokens.count(schema) + 12 for schema in schemas)


def _without_repeats(groups: Sequence[Sequence[Attachment]]) -> list[list[Attachment]]:
    seen: set[tuple[str, str]] = set()
    distinct = []
    for group in groups:
        distinct.append([attachment for attachment in group if (attachment.label, attachment.text) not in seen])
        seen.update((attachment.label, attachment.text) for attachment in group)
    return distinct


def _form(snapshot: Snapshot, attachment: Attachment, styled: bool) -> Rendering:
    """Tools never leave the roots, so nothing outside them is promised."""
    tools = bool(snapshot.tools) and not PurePath(attachment.path or "").is_absolute()
    style = snapshot.settings.mention_style
    if style in ("path", "read") and not (tools and styled):
        style = "inline"
    return Rendering(style, tools)


def _fitted(
    snapshot: Snapshot,
    attachment: Attachment,
    limit: int | None = None,
    reason: Reason | None = None,
    *,
    styled: bool = False,
    focus: int | None = None,
) -> Fitted:
    form = _form(snapshot, attachment, styled)
    key = attachment.label, attachment.tag, attachment.text, attachment.attributes, form

    def entire() -> Fitted:
        sent = whole(attachment, form)
        size = attachment_cost(sent, snapshot.model)
        return Fitted(attachment, sent, sent, size, size)

    uncut = snapshot.memo.get(key, entire)
    if limit is None or uncut.full <= limit:
        return uncut
    rounded = limit // _GRAIN * _GRAIN - (READ_CALL_TOKENS if form.style == "read" else 0)
    named = replace(form, names=named_in(snapshot.words, attachment))
    sent = snapshot.memo.get((key, rounded, named, focus), lambda: cut(attachment, rounded, named, focus))
    size = attachment_cost(sent, snapshot.model) if sent else 0
    return Fitted(attachment, sent, sent, size, uncut.full, reason)


def _level(sizes: Sequence[int], room: int) -> int:
    """The highest cap under which the sizes fit the room together: small ones stay whole, large ones share."""
    for index, size in enumerate(sorted(sizes)):
        share = room // (len(sizes) - index)
        if size > share:
            return max(share, 0)
        room -= size
    return max(sizes, default=0)


def _fit_all(
    snapshot: Snapshot,
    attachments: Sequence[Attachment],
    room: int,
    reason: Reason,
    *,
    styled: bool = False,
    most: int | None = None,
) -> list[Fitted]:
    cap = _level([_fitted(snapshot, attachment, styled=styled).full for attachment in attachments], room)
    if most is not None and most <= cap:
        cap, reason = most, Reason.OVER_MENTION_LIMIT
    return [_fitted(snapshot, attachment, cap, reason, styled=styled) for attachment in attachments]


def _squeeze(
    snapshot: Snapshot, groups: list[list[Attachment]], wanted: list[list[Fitted]], room: int
) -> list[list[Fitted]]:
    """Steps 3 and 4: long outputs are shortened, and only then is anything else cut."""
    sizes = [_total(fitted) for fitted in wanted]
    outputs = [any(attachment.ends for attachment in group) for group in groups]
    others = sum(size for size, output in zip(sizes, outputs, strict=True) if not output)
    short = max(
        _level([size for size, output in zip(sizes, outputs, strict=True) if output], room - others), _SHORT_OUTPUT
    )
    allowed = [min(size, short) if output else size for size, output in zip(sizes, outputs, strict=True)]
    cap = _level(allowed, room)
    return [
        fitted if size <= min(most, cap) else _fit_all(snapshot, group, min(most, cap), Reason.OVER_BUDGET, styled=True)
        for group, fitted, size, most in zip(groups, wanted, sizes, allowed, strict=True)
    ]


def _with_references(snapshot: Snapshot, mentions: list[list[Fitted]], stage: FittedHistory) -> list[list[Fitted]]:
    if snapshot.settings.mention_style != "reference":
        return mentions
    standing = list(stage.standing)

    def placed(fitted: Fitted) -> Fitted:
        if not fitted.sent:
            return fitted
        standing.append(sent := referred(fitted.sent, standing))
        size = attachment_cost(sent, snapshot.model)
        return replace(fitted, placed=sent, tokens=size, reason=Reason.POINTER) if size < fitted.tokens else fitted

    return [[placed(fitted) for fitted in group] for group in mentions]


def _unsent(attachment: Attachment, standing: Sequence[SentAttachment]) -> Attachment | None:
    """Its longest stretch of lines that is not in the request yet."""
    if not attachment.lines:
        return (
            None
            if any(sent.label == attachment.label and sent.tag == attachment.tag for sent in standing)
            else attachment
        )
    start, last = attachment.lines
    gaps = []
    for first, end in sorted(lines for sent in standing if sent.path == attachment.path for lines in sent.shown):
        gaps.append((start, min(first - 1, last)))
        start = max(start, end + 1)
    first, end = max([*gaps, (start, last)], key=lambda gap: gap[1] - gap[0])
    if (first, end) == attachment.lines:
        return attachment
    return narrowed(attachment, first, end) if end - first >= 2 else None


def _automatic(snapshot: Snapshot, standing: list[SentAttachment], free: int, room: int) -> list[tuple[Piece, Fitted]]:
    """Adds automatic context, most relevant first, until the free room or `automatic_limit` is used."""
    chosen: list[tuple[Piece, Fitted]] = []
    for piece in (piece for piece in snapshot.automatic.pieces if piece.role == "map"):
        fitted = _fitted(snapshot, piece.attachment)
        chosen.append((piece, fitted if fitted.full <= min(free, room // 4) else _dropped(fitted, Reason.OVER_BUDGET)))
        free -= chosen[-1][1].tokens
    cap = int(automatic_limit(snapshot.settings, snapshot.model) / snapshot.model.scale)
    reason = Reason.OVER_BUDGET if free < cap else Reason.OVER_AUTOMATIC_LIMIT
    total = left = max(0, min(cap, free))
    pieces = [piece for piece in snapshot.automatic.pieces if piece.role == "turn"]
    # Search hits wait behind the shares of the other sources; with none, those may have it all.
    contested = any(piece.source in ("search", "vectors") for piece in pieces)
    shares = {source.name: int(total * source.share) if contested else total for source in SOURCES}
    for index, piece in enumerate(pieces):
        attachment = _unsent(piece.attachment, standing)
        if attachment is None:
            chosen.append((piece, _dropped(_fitted(snapshot, piece.attachment), Reason.ALREADY_SENT)))
            continue
        allowed = min(left, shares[piece.source])
        fitted = _fitted(snapshot, attachment)
        if fitted.full > allowed and piece.cut and allowed >= _WORTH_CUTTING:
            more = any(later.source == piece.source for later in pieces[index + 1 :]) and allowed >= 6 * _WORTH_CUTTING
            fitted = _fitted(snapshot, attachment, allowed * 2 // 3 if more else allowed, reason, focus=piece.focus)
        elif fitted.full > allowed:
            fitted = _dropped(fitted, reason)
        chosen.append((piece, fitted))
        left -= fitted.tokens
        shares[piece.source] -= fitted.tokens
        standing += [fitted.sent] if fitted.sent else []
    return chosen


def _dropped(fitted: Fitted, reason: Reason) -> Fitted:
    return Fitted(fitted.attachment, None, None, 0, fitted.full, reason)
