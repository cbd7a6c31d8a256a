"""Calculates what a request costs, in dollars."""

from collections.abc import Sequence

from ampersat.backends.interface import Model, PricedUsage, Rate, Rates, Usage
from ampersat.backends.models.price_table import listing
from ampersat.backends.providers import is_loopback


def price(model: Model, usage: Usage) -> float | None:
    """Returns the cost of one request, or None if it is unknown.

    A long prompt may have a higher rate, so do not pass the summed usage of several requests.
    """
    if isinstance(usage, PricedUsage):
        return usage.price
    rates = _rates(model)
    if not rates.input or (usage.output and not rates.output):
        return 0.0 if model.free else None
    amounts = (
        (max(usage.input - usage.cached - usage.written, 0), rates.input),
        (usage.cached, rates.cached or rates.input),
        (usage.written, rates.written or rates.input),
        (usage.output, rates.output),
    )
    return sum(tokens * _for_prompt(rate, usage.input) for tokens, rate in amounts if tokens) / 1e6


def total_price(prices: Sequence[float | None]) -> float | None:
    """Returns the sum of the prices, or None if any is unknown."""
    return None if None in prices else sum(filter(None, prices))


def _rates(model: Model) -> Rates:
    """Returns the model's rates, from the settings, its server's listing or the price table, in that order."""
    own = model.settings
    listed = model.rates or (Rates() if model.free or is_loopback(own) else listing(own.base_url, model.name))
    if own.input_price is not None:
        listed = Rates(output=listed.output)

    def rate(setting: float | None, otherwise: Rate) -> Rate:
        return otherwise if setting is None else ((0, setting),)

    return Rates(
        input=rate(own.input_price, listed.input),
        cached=rate(own.cached_price, listed.cached),
        written=listed.written,
        output=rate(own.output_price, listed.output),
    )


def _for_prompt(rate: Rate, prompt: int) -> float:
    return next((amount for start, amount in reversed(rate) if prompt > start), rate[0][1])


def dollars(amount: float | None) -> str:
    """Formats a price for display, with more decimals for a small one."""
    if amount is None:
        return "price unknown"
    if amount == 0:
        return "free"
    if amount < 0.0001:
        return "<$0.0001"
    return f"${amount:,.{4 if amount < 0.00995 else 3 if amount < 0.0995 else 2}f}"
