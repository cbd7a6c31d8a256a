"""Looks up hosted models' windows and prices in the table that genai-prices ships. It never uses the network."""

import functools
import re
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from ampersat.backends import cache
from ampersat.backends.interface import Rate, Rates
from ampersat.backends.providers import without_variant

if TYPE_CHECKING:
    from genai_prices.types import Provider


@dataclass(frozen=True)
class Listing(Rates):
    """A model's entry in the price table."""

    window: int | None = None


@dataclass(frozen=True)
class _Listed:
    hour: int
    listing: Listing


def listing(address: str | None, name: str) -> Listing:
    """Returns the entry for a model at an address, or an empty one.

    Every vendor in the table has an https address, so the table is not even loaded for any other.
    """
    if not address or not address.startswith("https://"):
        return Listing()
    return _listing_in_hour(int(time.time() // 3600), address, without_variant(name))


@functools.lru_cache(maxsize=64)
def _listing_in_hour(hour: int, address: str, name: str) -> Listing:
    """Caches an entry on disk, because the table takes a third of a second to load.

    The entry holds only for the current hour, because some prices depend on the time of day.
    """
    known = cache.load(_Listed, address, name)
    if known is None or known.hour != hour:
        known = _Listed(hour, _look_up(address, name))
        cache.store(known, address, name)
    return known.listing


def _vendor(address: str) -> "Provider | None":
    from genai_prices.data_snapshot import get_snapshot

    return next((vendor for vendor in get_snapshot().providers if re.match(vendor.api_pattern, address)), None)


def _look_up(address: str, name: str) -> Listing:
    from genai_prices.data_snapshot import get_snapshot

    vendor = _vendor(address)
    model = vendor.find_model(name.lower(), all_providers=get_snapshot().providers) if vendor else None
    if model is None:
        return Listing()
    prices = model.get_prices(datetime.now(UTC))
    return Listing(
        _rate(prices.input_mtok),
        _rate(prices.cache_read_mtok),
        _rate(prices.cache_write_mtok),
        _rate(prices.output_mtok),
        model.context_window,
    )


def _rate(price: Any) -> Rate:
    if price is None:
        return ()
    tiers = ((tier.start, float(tier.price)) for tier in getattr(price, "tiers", ()))
    return ((0, float(getattr(price, "base", price))), *tiers)


@functools.cache
def listed_models(address: str) -> dict[str, int | None]:
    """Returns the windows of the vendor's models, by name. Deprecated models are left out."""
    vendor = _vendor(address) if address.startswith("https://") else None
    return {model.id.lower(): model.context_window for model in vendor.models if not model.deprecated} if vendor else {}
