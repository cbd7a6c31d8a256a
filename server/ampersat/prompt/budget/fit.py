"""Fits a turn to its token budget, by deciding what is sent whole, what is cut and what is dropped.

A turn that is too large is shortened in these steps, until it fits (see docs/budget.md):

1. Automatic context is dropped.
2. Older turns are shortened.
3. Files that rules include are cut.
4. Long terminal output is cut.
5. Other mentions are cut.

`fit` gets this result by handing out room rather than taking it away. It sets aside what is always sent, chooses the
history as if there were no automatic context, fits the mentions and the included files, and gives automatic context
whatever is left.

Counts are raw o200k tokens. `Plan.scaled` converts them to the model's own.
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
from ampersat.prompt.budget.references import as_reference
from ampersat.prompt.budget.stages import MESSAGE_TOKENS, READ_CALL_TOKENS, FittedHistory, attachment_cost
from ampersat.prompt.cutting import PART_TOKENS, Rendering, cost, cut, named_in, whole, with_lines
from ampersat.prompt.envelope import without_diff
from ampersat.prompt.snapshot import Snapshot
from ampersat.settings.sources import SOURCES
from ampersat.store.records import SentAttachment, State

# Step 4 does not cut terminal output below this size.
_MIN_OUTPUT_TOKENS = 400
# Automatic context is dropped rather than cut to less than this.
_MIN_CUT_TOKENS = 150
# Limits are rounded down to a multiple of this, so that most keystrokes can reuse a cached cut.
_LIMIT_STEP = 16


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
    """One attachment after fitting: whole, cut, dropped or replaced by a pointer."""

    attachment: Attachment
    """The attachment before it was cut."""
    sent: SentAttachment | None
    """The whole or cut attachment, as the turn's record stores it. It is None if the attachment is dropped."""
    placed: SentAttachment | None
    """What the request holds. It is the same as `sent`, unless the `reference` style put a pointer in its place."""
    tokens: int
    """The cost of `placed`."""
    full: int
    """What the attachment would cost uncut."""
    reason: Reason | None = None
    """Why it is not sent whole, or None if it is."""

    @property
    def is_over_a_limit(self) -> bool:
        """Whether it was cut or dropped for its size, and not because the prompt already has its text."""
        return self.reason not in (None, Reason.ALREADY_SENT, Reason.POINTER)

    @property
    def why(self) -> str:
        return self.reason.value if self.reason else ""

    @property
    def state(self) -> State:
        return "dropped" if not self.sent and self.full else "cut" if self.sent and self.sent.cut else "sent"


@dataclass(frozen=True)
class Fit:
    """The result of fitting a turn: everything that it sends, and what that costs."""

    history: FittedHistory
    """The earlier turns, shortened as far as was needed."""
    mentions: tuple[tuple[Fitted, ...], ...]
    """The fitted attachments of each group that `fit` was given, in the same order and without repeats."""
    pieces: tuple[tuple[Piece, Fitted], ...]
    """Each piece of automatic context with its outcome, including the pieces that are dropped."""
    changes: tuple[SentAttachment, ...]
    """A diff or a one-line note for each file that has changed since an earlier turn sent it."""
    front: int
    """The cost of the system prompt and the tool definitions."""
    words: int
    """The cost of the draft's text."""
    tokens: int
    """The cost of the whole request. It is over the budget if the parts that cannot be dropped do not fit."""
    unshrunk: int
    """What the request would cost after step 1 and before any later step."""
    shrinks: bool
    """Whether any step after the first was needed. `/no-compact` refuses such a turn."""


def fit(snapshot: Snapshot, groups: Sequence[Sequence[Attachment]], room: int, spare_for_tools: int) -> Fit:
    """Fits a turn into `room` tokens. It reads nothing, so it can run after every edit.

    `groups` holds the attachments of each mention. Automatic context leaves `spare_for_tools` tokens unused, so that
    there is room for a tool's result.
    """
    model, history = snapshot.model, snapshot.history
    # Set aside what is always sent: the system prompt, the tools, the draft's text and the instruction files.
    front = snapshot.memo.get("front", lambda: _front_cost(snapshot))
    words = tokens.count(snapshot.words) + PART_TOKENS + 2 * MESSAGE_TOKENS
    pieces = snapshot.automatic.pieces
    instructions = [piece for piece in pieces if piece.role == "instructions"]
    fitted = _fit_all(snapshot, [p.attachment for p in instructions], room // 4, Reason.OVER_INSTRUCTIONS_SHARE)
    chosen = list(zip(instructions, fitted, strict=True))
    free = room - front - words - _total(fitted)

    # Measure what the mentions and the included files need, with each held to `mention_limit`.
    limit = int(snapshot.settings.mention_limit / model.scale)
    groups = _without_repeats(groups)
    wanted = [_fit_all(snapshot, group, limit, Reason.OVER_MENTION_LIMIT, styled=True) for group in groups]
    included = [piece for piece in pieces if piece.role == "included"]
    uncut_mentions = [each.sent for group in wanted for each in group if each.sent and not each.sent.cut]
    included = [piece for piece in included if _unsent_part(piece.attachment, uncut_mentions) is not None]
    need = sum(map(_total, wanted)) + sum(min(_fit_one(snapshot, p.attachment).full, limit) for p in included)

    # Step 2: choose the longest history that leaves room for them. A file that is sent whole again needs no diff.
    whole_files = {sent.path for sent in uncut_mentions if sent.is_whole_file}
    base = stages.unshortened(history, model, room)

    def size(stage: FittedHistory) -> int:
        return stage.tokens + sum(cost(change, model) for change in stage.changes if change.path not in whole_files)

    stage, unshrunk = base, room - free + size(base) + need
    if size(base) + need > free:
        # If the mentions must be cut whatever is done, a modest history is worth more than a few more of their lines.
        options = (base, *stages.shorter_stages(history, model, room))
        modest_size = min(room // 3, free - min(need, room // 4))
        stage = next((s for bound in (free - need, modest_size) for s in options if size(s) <= bound), options[-1])
    changes = tuple(change for change in stage.changes if change.path not in whole_files)
    # If room is still short, each diff becomes one line that says that the file has changed.
    if size(stage) + min(need, room // 4) > free:
        changes = tuple(change if change.cut else without_diff(change) for change in changes)
    free -= stage.tokens + sum(cost(change, model) for change in changes)

    # Steps 3 to 5: the mentions get room first, and the included files get what the mentions leave.
    mentions = _cut_mentions(snapshot, groups, wanted, free) if sum(map(_total, wanted)) > free else wanted
    mentions_cut = mentions is not wanted
    left = 0 if mentions_cut else free - sum(map(_total, mentions))
    mentions = _with_references(snapshot, mentions, stage)
    free -= sum(map(_total, mentions))
    fitted = _fit_all(snapshot, [piece.attachment for piece in included], left, Reason.OVER_BUDGET, most=limit)
    chosen += zip(included, fitted, strict=True)
    free -= _total(fitted)
    included_cut = any(each.reason is Reason.OVER_BUDGET for each in fitted)

    # Step 1: automatic context gets the rest, or nothing if the budget cut a mention or an included file.
    in_prompt = [*stage.current, *(each.sent for group in mentions for each in group if each.sent)]
    in_prompt += [each.sent for _, each in chosen if each.sent]
    automatic = _fit_automatic(snapshot, in_prompt, 0 if mentions_cut or included_cut else free - spare_for_tools, room)
    free -= _total([each for _, each in automatic])
    shrinks = stage is not base or mentions_cut or included_cut
    return Fit(
        stage, tuple(map(tuple, mentions)), (*chosen, *automatic), changes, front, words, room - free, unshrunk, shrinks
    )


def _total(fitted: Sequence[Fitted]) -> int:
    return sum(each.tokens for each in fitted)


def _front_cost(snapshot: Snapshot) -> int:
    schemas = (json.dumps([tool.name, tool.description, tool.schema]) for tool in snapshot.tools)
    return tokens.count(snapshot.system) + MESSAGE_TOKENS + sum(tokens.count(schema) + 12 for schema in schemas)


def _without_repeats(groups: Sequence[Sequence[Attachment]]) -> list[list[Attachment]]:
    """Removes each attachment that an earlier group already has."""
    seen: set[tuple[str, str]] = set()
    distinct = []
    for group in groups:
        distinct.append([attachment for attachment in group if (attachment.label, attachment.text) not in seen])
        seen.update((attachment.label, attachment.text) for attachment in group)
    return distinct


def _rendering(snapshot: Snapshot, attachment: Attachment, styled: bool) -> Rendering:
    """Chooses how to write an attachment. The `path` and `read` styles need tools, and apply only if it is `styled`.

    Tools cannot read outside the project's roots, so the model is never told to use one for a file there.
    """
    tools = bool(snapshot.tools) and not PurePath(attachment.path or "").is_absolute()
    style = snapshot.settings.mention_style
    if style in ("path", "read") and not (tools and styled):
        style = "inline"
    return Rendering(style, tools)


def _fit_one(
    snapshot: Snapshot,
    attachment: Attachment,
    limit: int | None = None,
    reason: Reason | None = None,
    *,
    styled: bool = False,
    focus: int | None = None,
) -> Fitted:
    """Returns the attachment whole if it is within `limit`, and otherwise cut or dropped for `reason`.

    `styled` is true for a mention's attachment. A cut keeps the lines around `focus`, if that is given.
    """
    rendering = _rendering(snapshot, attachment, styled)
    key = attachment.label, attachment.tag, attachment.text, attachment.attributes, attachment.unsaved, rendering

    def entire() -> Fitted:
        sent = whole(attachment, rendering)
        size = attachment_cost(sent, snapshot.model)
        return Fitted(attachment, sent, sent, size, size)

    uncut = snapshot.memo.get(key, entire)
    if limit is None or uncut.full <= limit:
        return uncut
    rounded = limit // _LIMIT_STEP * _LIMIT_STEP - (READ_CALL_TOKENS if rendering.style == "read" else 0)
    named = replace(rendering, names=named_in(snapshot.words, attachment))
    sent = snapshot.memo.get((key, rounded, named, focus), lambda: cut(attachment, rounded, named, focus))
    size = attachment_cost(sent, snapshot.model) if sent else 0
    return Fitted(attachment, sent, sent, size, uncut.full, reason)


def _fair_cap(sizes: Sequence[int], room: int) -> int:
    """Returns the highest cap on each size under which they all fit `room` together.

    Small ones stay whole and large ones share the rest equally: sizes of 10, 80 and 200 in a room of 110 give 50.
    """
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
    """Fits attachments into `room` together by cutting the largest. `most` is the mention limit for each one."""
    cap = _fair_cap([_fit_one(snapshot, attachment, styled=styled).full for attachment in attachments], room)
    if most is not None and most <= cap:
        cap, reason = most, Reason.OVER_MENTION_LIMIT
    return [_fit_one(snapshot, attachment, cap, reason, styled=styled) for attachment in attachments]


def _cut_mentions(
    snapshot: Snapshot, groups: list[list[Attachment]], wanted: list[list[Fitted]], room: int
) -> list[list[Fitted]]:
    """Cuts the mentions to fit `room`: long terminal output first (step 4), and only then the others (step 5).

    `wanted` is `groups` fitted to `mention_limit` alone.
    """
    sizes = [_total(fitted) for fitted in wanted]
    is_output = [any(attachment.is_output for attachment in group) for group in groups]
    others = sum(size for size, output in zip(sizes, is_output, strict=True) if not output)
    output_cap = max(
        _fair_cap([size for size, output in zip(sizes, is_output, strict=True) if output], room - others),
        _MIN_OUTPUT_TOKENS,
    )
    allowed = [min(size, output_cap) if output else size for size, output in zip(sizes, is_output, strict=True)]
    cap = _fair_cap(allowed, room)
    return [
        fitted if size <= min(most, cap) else _fit_all(snapshot, group, min(most, cap), Reason.OVER_BUDGET, styled=True)
        for group, fitted, size, most in zip(groups, wanted, sizes, allowed, strict=True)
    ]


def _with_references(snapshot: Snapshot, mentions: list[list[Fitted]], stage: FittedHistory) -> list[list[Fitted]]:
    """In the `reference` style, replaces each attachment whose lines are earlier in the request with a pointer."""
    if snapshot.settings.mention_style != "reference":
        return mentions
    in_prompt = list(stage.attachments)

    def placed(fitted: Fitted) -> Fitted:
        if not fitted.sent:
            return fitted
        in_prompt.append(sent := as_reference(fitted.sent, in_prompt))
        size = attachment_cost(sent, snapshot.model)
        return replace(fitted, placed=sent, tokens=size, reason=Reason.POINTER) if size < fitted.tokens else fitted

    return [[placed(fitted) for fitted in group] for group in mentions]


def _unsent_part(attachment: Attachment, in_prompt: Sequence[SentAttachment]) -> Attachment | None:
    """Returns the attachment's longest run of lines that is not in the prompt yet.

    It returns None if the prompt has all of the attachment, or if the longest run left is under three lines.
    """
    if not attachment.lines:
        return (
            None
            if any(sent.label == attachment.label and sent.tag == attachment.tag for sent in in_prompt)
            else attachment
        )
    start, last = attachment.lines
    gaps = []
    for first, end in sorted(lines for sent in in_prompt if sent.path == attachment.path for lines in sent.shown):
        gaps.append((start, min(first - 1, last)))
        start = max(start, end + 1)
    first, end = max([*gaps, (start, last)], key=lambda gap: gap[1] - gap[0])
    if (first, end) == attachment.lines:
        return attachment
    return with_lines(attachment, first, end) if end - first >= 2 else None


def _fit_automatic(
    snapshot: Snapshot, in_prompt: list[SentAttachment], free: int, room: int
) -> list[tuple[Piece, Fitted]]:
    """Adds automatic context, most relevant first, until `free` tokens or `automatic_limit` are used.

    The codemap comes first. It is outside `automatic_limit`, and is dropped if it takes over a quarter of the budget.
    """
    chosen: list[tuple[Piece, Fitted]] = []
    for piece in (piece for piece in snapshot.automatic.pieces if piece.role == "map"):
        fitted = _fit_one(snapshot, piece.attachment)
        chosen.append((piece, fitted if fitted.full <= min(free, room // 4) else _dropped(fitted, Reason.OVER_BUDGET)))
        free -= chosen[-1][1].tokens
    cap = int(automatic_limit(snapshot.settings, snapshot.model) / snapshot.model.scale)
    reason = Reason.OVER_BUDGET if free < cap else Reason.OVER_AUTOMATIC_LIMIT
    total = left = max(0, min(cap, free))
    pieces = [piece for piece in snapshot.automatic.pieces if piece.role == "turn"]
    # Search hits come last, so the other sources are held to their shares. With no hits, they may use all the room.
    has_search_hits = any(piece.source in ("search", "vectors") for piece in pieces)
    shares = {source.name: int(total * source.share) if has_search_hits else total for source in SOURCES}
    for index, piece in enumerate(pieces):
        attachment = _unsent_part(piece.attachment, in_prompt)
        if attachment is None:
            chosen.append((piece, _dropped(_fit_one(snapshot, piece.attachment), Reason.ALREADY_SENT)))
            continue
        allowed = min(left, shares[piece.source])
        fitted = _fit_one(snapshot, attachment)
        if fitted.full > allowed and piece.cut and allowed >= _MIN_CUT_TOKENS:
            # If there is plenty of room, leave a third of it for this source's later pieces.
            more = any(later.source == piece.source for later in pieces[index + 1 :]) and allowed >= 6 * _MIN_CUT_TOKENS
            fitted = _fit_one(snapshot, attachment, allowed * 2 // 3 if more else allowed, reason, focus=piece.focus)
        elif fitted.full > allowed:
            fitted = _dropped(fitted, reason)
        chosen.append((piece, fitted))
        left -= fitted.tokens
        shares[piece.source] -= fitted.tokens
        in_prompt += [fitted.sent] if fitted.sent else []
    return chosen


def _dropped(fitted: Fitted, reason: Reason) -> Fitted:
    return Fitted(fitted.attachment, None, None, 0, fitted.full, reason)
