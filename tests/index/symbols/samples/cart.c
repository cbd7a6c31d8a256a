/* A shopping cart. Totals come from round_cents. */
#include <stdlib.h>
#include "tax.h"

#define MAX_ITEMS 50
#define TWICE(x) \
    ((x) * 2)

typedef struct cart {
    struct item *items;
    int (*on_change)(void);
} cart_t;

enum state { OPEN, PAID };

static long round_cents(double amount);
static const char *names[] = {"round_cents", "total"};

/*
 * Half a cent goes up.
 */
static long
round_cents(double amount)
{
    double half = 0.5;
    return (long)(amount + half);
}

#ifdef WITH_TAX
// The caller frees it.
cart_t **cart_split(cart_t *cart,
                    const char *region)
{
    long total = round_cents(levy(cart->items, region));
    return calloc(total, sizeof(cart_t *));
}
#endif
