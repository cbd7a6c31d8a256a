"""Formats the tokens and the price of a draft, a reply and a whole chat."""

from ampersat import tokens
from ampersat.backends.interface import Usage
from ampersat.backends.models.prices import dollars, price
from ampersat.prompt.plan import Plan
from ampersat.store.records import AgentTurn, Record
from ampersat.wording import shortened


def draft_total(plan: Plan) -> str:
    """Formats the draft's tokens against the budget, and their price as input if none of them is cached."""
    amount = price(plan.model, Usage(plan.tokens))
    charge = (
        "" if amount == 0 or plan.model.is_agent else " · price unknown" if amount is None else f" · ~{dollars(amount)}"
    )
    return f"{plan.amount(plan.fit.tokens)} / {tokens.brief(plan.budget)} tokens{charge}"


def draft_line(plan: Plan) -> str:
    """Formats all that is shown beside a draft: its total, whether it is refused, and the chat's price so far."""
    return " · ".join(filter(None, (draft_total(plan), "refused" if plan.over_budget else None, chat_total(plan))))


def reply_total(record: Record) -> str:
    """Formats the tokens and the price of a finished turn, as in "1.2k in · 300 out · $0.01"."""
    if record.agent:
        return f"~{tokens.brief(record.tokens)} sent · {_as_reported(record.agent)}"
    if not record.usage:
        return f"~{tokens.brief(record.tokens)} in · usage not reported"
    usage = Usage(**record.usage)
    charge = "" if record.price == 0 else " · price unknown" if record.price is None else f" · {dollars(record.price)}"
    return " · ".join(_counts(usage)) + charge


def _counts(usage: Usage) -> list[str]:
    counts = (usage.input, "in"), (usage.cached, "cached"), (usage.output, "out")
    return [f"{tokens.brief(amount)} {name}" for amount, name in counts if amount]


def _as_reported(turn: AgentTurn) -> str:
    figures = _counts(Usage(**turn.usage or {}))
    if turn.window:
        figures.append(f"context {tokens.brief(turn.used)} / {tokens.brief(turn.window)}")
    if turn.cost:
        cost = dollars(turn.cost) if turn.currency == "USD" else f"{turn.cost:.2f} {shortened(turn.currency, 8)}"
        figures.append(f"session {cost}")
    return f"the agent reports {' · '.join(figures)}" if figures else "usage not reported"


def chat_total(plan: Plan) -> str | None:
    """Formats the price of all the requests so far, including retried ones. Returns None if none had a price."""
    history = plan.snapshot.history

    def total() -> str | None:
        records = [*history.records.values(), *plan.snapshot.other_records]
        known = sum(record.price or 0 for record in records)
        unknown = sum(max(record.unreported, record.price is None) for record in records)
        if not known:
            return None
        return f"chat {dollars(known)}" + (f" and {unknown} of unknown price" if unknown else "")

    return history.memo.get("price", total)
