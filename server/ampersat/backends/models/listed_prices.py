"""Reads the prices in a server's list of models, in the form that OpenRouter gives them."""

import math

from ampersat.backends.interface import Json, Rate, Rates
from ampersat.backends.json_values import number


def listed_rates(pricing: Json) -> Rates | None:
    """Returns the rates in an entry's `pricing`, or None unless it has those for both input and output."""
    if not isinstance(pricing, dict):
        return None
    # Other overrides depend on the time. The price that each reply reports includes those.
    longer = [
        override
        for override in pricing.get("overrides") or ()
        if number(override, "min_prompt_tokens") and not any(key.startswith("utc_") for key in override)
    ]
    tiers = [pricing, *sorted(longer, key=lambda override: override["min_prompt_tokens"])]

    def rate(key: str) -> Rate:
        amounts = ((number(tier, "min_prompt_tokens"), _per_million(tier.get(key))) for tier in tiers)
        return tuple((start, amount) for start, amount in amounts if amount is not None)

    rates = Rates(rate("prompt"), rate("input_cache_read"), rate("input_cache_write"), rate("completion"))
    return rates if rates.input and rates.output else None


def _per_million(per_token: Json) -> float | None:
    """Converts a price, which is a text such as "0.000003". A router whose price depends on its choice lists "-1"."""
    try:
        amount = float(per_token) * 1e6
    except (TypeError, ValueError):
        return None
    return amount if 0 <= amount < math.inf else None
