"""Fits one attachment to a limit, and records the outcome."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from ampersat.context.attachment import Attachment
from ampersat.prompt.budget.stages import READ_CALL_TOKENS, attachment_cost
from ampersat.prompt.cutting import Rendering, cut, named_in, whole
from ampersat.prompt.snapshot import Snapshot
from ampersat.store.records import SentAttachment, State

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


def total_tokens(fitted: Sequence[Fitted]) -> int:
    return sum(each.tokens for each in fitted)


def _rendering(snapshot: Snapshot, attachment: Attachment, styled: bool) -> Rendering:
    """Chooses how to write an attachment. The `path` and `read` styles need tools, and apply only if it is `styled`.

    Tools cannot read outside the project's roots, so the model is never told to use one for a file there.
    """
    tools = bool(snapshot.tools) and not PurePath(attachment.path or "").is_absolute()
    style = snapshot.settings.mention_style
    if style in ("path", "read") and not (tools and styled):
        style = "inline"
    return Rendering(style, tools)


def fit_one(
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
