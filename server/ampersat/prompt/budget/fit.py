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

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ampersat import tokens
from ampersat.context.attachment import Attachment
from ampersat.context.source import Piece
from ampersat.prompt.budget import stages
from ampersat.prompt.budget.automatic import fit_automatic, unsent_part
from ampersat.prompt.budget.fitted import Fitted, Reason, fit_one, total_tokens
from ampersat.prompt.budget.references import as_reference
from ampersat.prompt.budget.stages import MESSAGE_TOKENS, FittedHistory, attachment_cost
from ampersat.prompt.cutting import PART_TOKENS, cost
from ampersat.prompt.envelope import without_diff
from ampersat.prompt.snapshot import Snapshot
from ampersat.store.records import SentAttachment

# Step 4 does not cut terminal output below this size.
_MIN_OUTPUT_TOKENS = 400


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
    front = 0 if history.is_in_session else snapshot.memo.get("front", lambda: _front_cost(snapshot))
    words = tokens.count(snapshot.words) + PART_TOKENS + 2 * MESSAGE_TOKENS
    pieces = snapshot.automatic.pieces
    instructions = [piece for piece in pieces if piece.role == "instructions"]
    fitted = _fit_all(snapshot, [p.attachment for p in instructions], room // 4, Reason.OVER_INSTRUCTIONS_SHARE)
    chosen = list(zip(instructions, fitted, strict=True))
    free = room - front - words - total_tokens(fitted)

    # Measure what the mentions and the included files need, with each held to `mention_limit`.
    limit = int(snapshot.settings.mention_limit / model.scale)
    groups = _without_repeats(groups)
    wanted = [_fit_all(snapshot, group, limit, Reason.OVER_MENTION_LIMIT, styled=True) for group in groups]
    included = [piece for piece in pieces if piece.role == "included"]
    uncut_mentions = [each.sent for group in wanted for each in group if each.sent and not each.sent.cut]
    included = [piece for piece in included if unsent_part(piece.attachment, uncut_mentions) is not None]
    need = sum(map(total_tokens, wanted)) + sum(min(fit_one(snapshot, p.attachment).full, limit) for p in included)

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
    mentions = _cut_mentions(snapshot, groups, wanted, free) if sum(map(total_tokens, wanted)) > free else wanted
    mentions_cut = mentions is not wanted
    left = 0 if mentions_cut else free - sum(map(total_tokens, mentions))
    mentions = _with_references(snapshot, mentions, stage)
    free -= sum(map(total_tokens, mentions))
    fitted = _fit_all(snapshot, [piece.attachment for piece in included], left, Reason.OVER_BUDGET, most=limit)
    chosen += zip(included, fitted, strict=True)
    free -= total_tokens(fitted)
    included_cut = any(each.reason is Reason.OVER_BUDGET for each in fitted)

    # Step 1: automatic context gets the rest, or nothing if the budget cut a mention or an included file.
    in_prompt = [*stage.current, *(each.sent for group in mentions for each in group if each.sent)]
    in_prompt += [each.sent for _, each in chosen if each.sent]
    automatic = fit_automatic(snapshot, in_prompt, 0 if mentions_cut or included_cut else free - spare_for_tools, room)
    free -= total_tokens([each for _, each in automatic])
    shrinks = stage is not base or mentions_cut or included_cut
    return Fit(
        stage, tuple(map(tuple, mentions)), (*chosen, *automatic), changes, front, words, room - free, unshrunk, shrinks
    )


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
    cap = _fair_cap([fit_one(snapshot, attachment, styled=styled).full for attachment in attachments], room)
    if most is not None and most <= cap:
        cap, reason = most, Reason.OVER_MENTION_LIMIT
    return [fit_one(snapshot, attachment, cap, reason, styled=styled) for attachment in attachments]


def _cut_mentions(
    snapshot: Snapshot, groups: list[list[Attachment]], wanted: list[list[Fitted]], room: int
) -> list[list[Fitted]]:
    """Cuts the mentions to fit `room`: long terminal output first (step 4), and only then the others (step 5).

    `wanted` is `groups` fitted to `mention_limit` alone.
    """
    sizes = [total_tokens(fitted) for fitted in wanted]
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
