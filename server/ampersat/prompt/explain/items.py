"""Lists the parts of a Plan, each with its source, its cost and whether it is sent, cut or dropped."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ampersat import tokens
from ampersat.context.prompts.call import Call
from ampersat.privacy.masks import masks_in
from ampersat.prompt.budget.fitted import Fitted, Reason
from ampersat.prompt.budget.stages import MESSAGE_TOKENS, FittedTurn
from ampersat.prompt.cutting import cost
from ampersat.prompt.gather.agent_session import IN_SESSION
from ampersat.prompt.plan import DraftMention, Plan
from ampersat.store.records import Item, State

SYSTEM_PROMPT, TOOLS, WORDS = "system prompt", "tools", "your words"


def turn_label(number: int) -> str:
    return f"turn {number}"


def summary_label(covered: int) -> str:
    return f"summary of turns 1-{covered}"


def items(plan: Plan) -> tuple[Item, ...]:
    """Returns one item for each part of the prompt, sent or not, in the order of the prompt."""
    fit, snapshot = plan.fit, plan.snapshot
    system = tokens.count(snapshot.system) + MESSAGE_TOKENS
    listed = _unless_in_session(plan, [Item("system", SYSTEM_PROMPT, plan.scaled(system), "sent")])
    if snapshot.tools:
        names = ", ".join(tool.name for tool in snapshot.tools)
        listed.append(Item("system", TOOLS, plan.scaled(fit.front - system), "sent", names))
    pieces = [(p.role in ("instructions", "map"), _item(plan, p.source, fitted, p.why)) for p, fitted in fit.pieces]
    listed += [item for in_front, item in pieces if in_front]
    listed += _unless_in_session(plan, _history(plan))
    listed += (item for mention in plan.mentions for item in _mention(plan, mention))
    listed += [_item(plan, "mention", part) for part in plan.given]
    for change in fit.changes:
        listed.append(Item("history", change.label, plan.scaled(cost(change, plan.model)), "sent", "stale"))
    listed += [item for in_front, item in pieces if not in_front]
    listed += snapshot.automatic.withheld
    own_words = max(fit.words - sum(tokens.count(mention.prompt) for mention in plan.mentions), 0)
    return (*listed, Item("draft", WORDS, plan.scaled(own_words), "sent", masked(snapshot.words)))


def by_source(listed: Iterable[Item]) -> dict[str, int]:
    """Returns the total tokens of each source that has any."""
    totals: Counter[str] = Counter()
    for item in listed:
        totals[item.source] += item.tokens
    return dict(+totals)


def masked(text: str) -> str:
    """Describes the secrets that the gate masked in `text`, by kind. Returns an empty string if there are none."""
    kinds = Counter(masks_in(text))
    counted = ", ".join(f"{kind} ×{n}" if n > 1 else kind for kind, n in kinds.items())
    return counted and f"masked: {counted}"


def _item(plan: Plan, source: str, fitted: Fitted, why: str = "") -> Item:
    outcome = f"{fitted.why} ({plan.scaled(fitted.full):,} tokens in full)" if fitted.is_over_a_limit else fitted.why
    unsaved = "unsaved" * fitted.attachment.unsaved
    reasons = filter(None, (why, outcome, unsaved, masked(fitted.placed.text) if fitted.placed else ""))
    label, path, lines = fitted.attachment.label, fitted.attachment.path, fitted.attachment.lines
    listed = Item(source, label, plan.scaled(fitted.tokens), fitted.state, "; ".join(reasons))
    return replace(listed, path=path, line=lines[0] if lines else None, is_repeat=fitted.reason is Reason.ALREADY_SENT)


def _mention(plan: Plan, mention: DraftMention) -> Iterator[Item]:
    if isinstance(call := mention.reading, Call):
        why = f"{call.path or 'a built-in prompt'}, sent in this line's place"
        yield Item("mention", mention.typed, plan.scaled(tokens.count(call.text)), "sent", why, call.path)
        yield from (item for own in mention.own for item in _mention(plan, own))
    elif mention.parts:
        yield from (_item(plan, "mention", part) for part in mention.parts)
    else:
        why = "; ".join(notice.message for notice in mention.reading.notices) or mention.reading.about
        repeated = mention.reading.attachments and "already mentioned"
        yield Item("mention", mention.typed, 0, mention.state, repeated or why)


def _unless_in_session(plan: Plan, listed: Iterable[Item]) -> list[Item]:
    if not plan.snapshot.history.is_in_session:
        return list(listed)
    return [Item(item.source, item.label, 0, "dropped", IN_SESSION, is_repeat=True) for item in listed]


def _history(plan: Plan) -> Iterator[Item]:
    stage = plan.fit.history
    for fitted in stage.turns:
        state, why = _turn_state(fitted)
        yield Item("history", turn_label(fitted.past.turn.number), plan.scaled(fitted.tokens), state, why)
        if fitted.past.turn.number == stage.covered and stage.summary:
            label, size = summary_label(stage.covered), plan.scaled(stage.summary_tokens)
            yield Item("history", label, size, "pending" if stage.compacts else "sent")


def _turn_state(fitted: FittedTurn) -> tuple[State, str]:
    if fitted.form == "whole":
        return "sent", "pinned" if fitted.past.turn.pinned else ""
    if fitted.form == "slim":
        return "compressed", "its attachments are placeholders"
    if fitted.form == "forgotten":
        return "dropped", "summarised; your earlier words outgrew half the budget"
    return "compressed", "summarised; your words stay" + (
        ", with pastes shortened" if fitted.words != fitted.past.words else ""
    )
