"""Formats the tokens and the price of a draft, a reply and a whole chat."""

from ampersat import tokens
from ampersat.backends.interface import Usage
from ampersat.backends.models.prices import dollars, price
from ampersat.prompt.plan import Plan
from ampersat.store.records import Record


def draft_total(plan: Plan) -> str:
    """Formats the draft's tokens against the budget, and their price as input if none of them is cached."""
    amount = price(plan.model, Usage(plan.tokens))
    charge = "" if amount == 0 else " · price unknown" if amount is None else f" · ~{dollars(amount)}"
    return f"{plan.amount(plan.fit.tokens)} / {tokens.brief(plan.budget)} tokens{charge}"


def draft_line(plan: Plan) -> str:
    """Formats all that is shown beside a draft: its total, whether it is refused, and the chat's price so far."""
    return " · ".join(filter(None, (draft_total(plan), "refused" if plan.over_budget else None, chat_total(plan))))


def reply_total(record: Record) -> str:
    """Formats the tokens and the price of a finished turn, as in "1.2k in · 300 out · $0.01"."""
    if not record.usage:
        return f"~{tokens.brief(record.tokens)} in · usage not reported"
    usage = Usage(**record.usage)
    charge = "" if record.price == 0 else " · price unknown" if record.price is None else f" · {dollars(record.price)}"
    counts = (usage.input, "in"), (usage.cached, "cached"), (usage.output, "out")
    return " · ".join(f"{tokens.brief(amount)} {name}" for amount, name in counts if amount) + charge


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
