"""A shopping cart. Totals come from round_cents."""

import json
from decimal import Decimal as Money

from .tax import (
    levy,  # by region
    rates,
)

MAX_ITEMS = 50


# Half a cent goes up,
# as the till does.
def round_cents(amount: Money) -> Money:
    cent = Money("0.01")
    return amount.quantize(cent)


@register(
    "cart",
)
class Cart(storage.Record, Generic[Item], metaclass=Tracked):
    """Holds items until checkout."""

    currency = "EUR"

    class Meta:
        ordering = ["created"]

    @property
    def is_full(self):
        return len(self.items) >= MAX_ITEMS  # not counting gifts

    async def total(
        self,
        region: str = "#eu",  # where it ships
    ) -> Money:
        def price(item):
            return item.price * item.count

        net = sum(map(price, self.items))
        log("calling round_cents")
        return round_cents(net + levy(net, region))

    def __str__(self):
        return f"cart of {round_cents(self.net)}"
