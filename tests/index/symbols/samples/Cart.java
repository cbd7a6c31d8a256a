package org.example.shop;

import java.util.List;
import org.example.tax.Levy;

/** Holds items. Totals come from roundCents. */
@Entity
public class Cart extends Record<Long> implements Priced, Comparable<Cart> {
    public static final int MAX_ITEMS = 50;

    public Cart(List<Item> items) {
        this.items = items;
    }

    /**
     * Half a cent goes up.
     */
    static long roundCents(double amount) {
        return Math.round(amount);
    }

    @Override
    @Timed(
        name = "roundCents")
    public long total(String region) throws TaxException {
        return roundCents(Levy.on(items, region));
    }

    public long total() {
        return total("eu");
    }

    enum State { OPEN, PAID }

    record Line(Item item, int count) {}
}

interface Priced extends Named {
    long total(String region);
}
