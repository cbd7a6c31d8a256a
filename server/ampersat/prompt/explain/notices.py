"""Builds the diagnostics for a Plan, so that the user knows before sending what is cut, dropped or masked."""

import hashlib
import time
from collections.abc import Container, Iterator
from dataclasses import replace

from ampersat import tokens
from ampersat.backends.interface import Usage
from ampersat.backends.models.prices import dollars, price
from ampersat.notice import Fix, Notice
from ampersat.privacy.masks import MASK
from ampersat.prompt.budget.fitted import Fitted, Reason
from ampersat.prompt.explain.items import masked
from ampersat.prompt.gather.mentions import MAX_MENTIONS
from ampersat.prompt.plan import DraftMention, Plan
from ampersat.prompt.snapshot import PastTurn

_MAX_UNRESOLVED = 4
_CACHE_SECONDS = 3600
_LARGE_PREFIX = 4000


def notices(plan: Plan, known_changes: Container[str | None] = ()) -> list[Notice]:
    """Returns every diagnostic for the chat, except the hints from `advice`.

    `known_changes` are the relpaths of changed files of which the user is told in another way.
    """
    snapshot = plan.snapshot
    found = [
        *plan.chat.faults(),
        *snapshot.notices,
        *snapshot.history.notices,
        *snapshot.automatic.notices,
        *_budget(plan),
        *_old_mentions(plan, known_changes),
        *_mentions(plan),
        *_masks(plan),
        *_model(plan),
        *_cache(plan),
    ]
    # A wrong setting fails every reader in the same words, and is reported once.
    first = {notice.message: notice for notice in reversed(found) if notice.code == "settings"}
    return [notice for notice in found if notice.code != "settings" or first[notice.message] is notice]


def turn_digest(past: PastTurn) -> str:
    """Returns a short hash of a turn's text. Records store it, so that a later edit to the turn can be detected."""
    return hashlib.sha256(f"{past.words}\0{past.reply}".encode()).hexdigest()[:8]


def _name_turns(numbers: list[int]) -> str:
    if len(numbers) == 1:
        return f"turn {numbers[0]}"
    whole_run = numbers[-1] - numbers[0] + 1 == len(numbers)
    return f"turns {numbers[0]}-{numbers[-1]}" if whole_run else f"{len(numbers)} turns up to turn {numbers[-1]}"


def _budget(plan: Plan) -> Iterator[Notice]:
    if plan.over_budget:
        yield Notice("over-budget", plan.over_budget, "error")
        return
    stage, steps = plan.fit.history, []
    if dropped := [
        piece for piece, fitted in plan.fit.pieces if fitted.reason is Reason.OVER_BUDGET and not fitted.sent
    ]:
        steps.append(f"drops {len(dropped)} {'pieces' if dropped[1:] else 'piece'} of automatic context")
    if slim := [fitted.past.turn.number for fitted in stage.turns if fitted.form == "slim"]:
        steps.append(f"leaves out the attachments of {_name_turns(slim)}")
    if stage.compacts:
        steps.append(f"first summarises {_name_turns(list(range(1, stage.covered + 1)))}")
    if steps:
        message = f"to stay within {plan.budget:,} tokens, this turn {' and '.join(steps)}"
        fast = (Fix("Compact now, without a model", command="ampersat.compact", arguments=("fast",)),)
        yield Notice(
            "over-budget", message, "warning" if slim or stage.compacts else "info", fixes=fast * stage.compacts
        )
    if forgotten := [fitted.past.turn.number for fitted in stage.turns if fitted.form == "forgotten"]:
        advice = "pin a turn that still matters, or start a new chat with /new"
        message = f"your earlier messages take over half the budget, so those of {_name_turns(forgotten)} are not sent"
        yield Notice("over-budget", f"{message}; {advice}")
    for piece, fitted in plan.fit.pieces:
        if piece.role in ("instructions", "included") and fitted.is_over_a_limit:
            yield cut_notice(plan, fitted)


def _old_mentions(plan: Plan, known_changes: Container[str | None]) -> Iterator[Notice]:
    """Yields the notices for mentions in earlier turns, such as that a file has changed since it was sent."""
    for fitted, old in plan.old_mentions_in(0, len(plan.chat.text)):
        if fitted.form == "whole":
            yield from old.notices
        if fitted.form == "whole" and not plan.snapshot.history.is_in_session:
            for change in (change for change in old.changes if change.path not in known_changes):
                sent = next((each for each in plan.fit.changes if each.label == change.label), None)
                carried = "sends it again" if not sent else "says so" if sent.cut else "carries the diff"
                message = f"{change.path} has changed since this was sent; the next turn {carried}"
                yield Notice("stale", message, "info", old.span)


def _mentions(plan: Plan) -> Iterator[Notice]:
    unresolved = [mention for mention in plan.mentions if mention.state == "unresolved"]
    # A paste full of @scope/package should not flood the draft with warnings. A file that exists always gets its own.
    guesses = [m for m in unresolved if m.reading.may_be_prose]
    guesses.sort(key=lambda mention: not any(notice.fixes for notice in mention.reading.notices))
    rest = guesses[_MAX_UNRESOLVED:]
    suppressed = {mention.span for mention in rest}
    for mention in plan.mentions:
        if mention.span not in suppressed:
            yield from (replace(notice, span=mention.span) for notice in mention.reading.notices)
        yield from _cuts(plan, mention)
    yield from (cut_notice(plan, part) for part in plan.given if part.state != "sent")
    if rest:
        message = f"{len(rest)} more that look like mentions are sent as plain text; put a paste in a code fence"
        yield Notice("unresolved", message, span=min(suppressed))
    if len({mention.typed for mention in plan.chat.draft.body.mentions}) > MAX_MENTIONS:
        yield Notice("unresolved", f"only the first {MAX_MENTIONS} mentions of a message are read; send fewer at once")


def cut_notice(plan: Plan, part: Fitted) -> Notice:
    """Returns the warning for an attachment that is cut or dropped."""
    full = plan.scaled(part.full)
    amount = f"about {tokens.brief(full)}" if tokens.is_estimated(part.attachment.text) else f"{full:,}"
    size = f"{part.attachment.label} has {amount} tokens, {part.why}"
    if not part.sent:
        return Notice("cut", f"{size}, and is not sent; mention less")
    lines = ", ".join(f"{first}-{last}" for first, last in part.sent.shown)
    return Notice("cut", f"{size}; {plan.scaled(part.tokens):,} are sent" + (f" (lines {lines})" if lines else ""))


def _cuts(plan: Plan, mention: DraftMention) -> Iterator[Notice]:
    """Yields a warning for each part of a mention that is cut or dropped. Each fix comes with only one of them."""
    offered: set[Fix] = set()
    for part in (part for part in mention.parts if part.state != "sent"):
        from ampersat.prompt.explain.narrowing import narrowing_fixes

        fixes = tuple(fix for fix in narrowing_fixes(plan, mention, part) if fix not in offered)
        offered.update(fixes)
        yield replace(cut_notice(plan, part), span=mention.span, fixes=fixes)


def _masks(plan: Plan) -> Iterator[Notice]:
    def notice(where: str, text: str) -> Iterator[Notice]:
        if found := masked(text):
            yield Notice("masked", f"{where}: {found}; the model gets a placeholder for each value", "info")

    for mention in plan.mentions:
        for part in (part for part in mention.parts if part.placed):
            text = part.placed.text if part.placed else ""
            yield from (replace(n, span=mention.span) for n in notice(part.attachment.label, text))
    for part in (*plan.given, *(fitted for _, fitted in plan.fit.pieces)):
        yield from notice(part.attachment.label, part.placed.text if part.placed else "")
    for change in plan.fit.changes:
        yield from notice(change.label, change.text)
    if len(MASK.findall(plan.snapshot.words)) > len(MASK.findall(plan.chat.draft.body.words)):
        yield from (replace(n, severity="warning") for n in notice("your words", plan.snapshot.words))


def _model(plan: Plan) -> Iterator[Notice]:
    model, style = plan.model, plan.snapshot.settings.mention_style
    if model.caveat:
        yield Notice("model", model.caveat, "info")
    if model.assumed:
        advice = f"set context_window under [providers.{model.provider}]"
        yield Notice("model", f"{model.id} is assumed to have a window of {model.window:,} tokens; {advice}", "info")
    if style in ("path", "read") and not plan.snapshot.tools and plan.mentions:
        yield Notice(
            "model", f"mention_style {style} needs tools, which this chat lacks; files are sent inline", "info"
        )


def _cache(plan: Plan) -> Iterator[Notice]:
    """Yields a hint if an edit to an earlier turn, or a change of model, loses much of the provider's prompt cache."""
    record, turns = plan.snapshot.history.last_record, plan.fit.history.turns
    if not record or record.created < time.time() - _CACHE_SECONDS:
        return
    pairs = zip(turns, record.history, strict=False)
    edited = next((index for index, (fitted, was) in enumerate(pairs) if turn_digest(fitted.past) != was), None)
    if record.model != plan.model.id:
        cause, span, lost = f"changing from {record.model}", None, plan.fit.front + plan.fit.history.tokens
    elif edited is not None and turns[edited].form != "covered":
        cause, span = f"the edit to turn {edited + 1}", turns[edited].past.turn.message.marker
        lost = sum(fitted.tokens for fitted in turns[edited:])
    else:
        return
    if (amount := plan.scaled(lost)) >= _LARGE_PREFIX:
        uncached_price, cached_price = price(plan.model, Usage(amount)), price(plan.model, Usage(amount, cached=amount))
        extra = (
            f", about {dollars(uncached_price - cached_price)} more"
            if uncached_price and cached_price is not None
            else ""
        )
        yield Notice(
            "cache", f"{cause} invalidates the provider's cache: {amount:,} tokens are read again{extra}", "hint", span
        )
