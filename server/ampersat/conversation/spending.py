"""Adds what a model's requests used and cost to a record."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from ampersat.backends.interface import Model, Usage
from ampersat.backends.models.prices import price, total_price
from ampersat.store.records import Record


def with_spending(record: Record, model: Model, usages: Sequence[Usage], earlier: Record | None = None) -> Record:
    """Returns the record with the sums of `usages` and of the `earlier` record that it continues. It blocks.

    A usage that the server did not report is all zeros, and is counted in `unreported`.
    """
    known = [usage for usage in usages if usage.input]
    prices = [price(model, usage) for usage in known]
    record = replace(record, unreported=len(usages) - len(known) + (earlier.unreported if earlier else 0))
    if earlier and earlier.usage:
        known.append(Usage(**earlier.usage))
        prices.append(earlier.price)
    return replace(record, usage=asdict(sum(known, Usage())), price=total_price(prices)) if known else record
