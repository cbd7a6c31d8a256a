// Package cart holds items. Totals come from roundCents.
package cart

import (
	"fmt"

	vat "example.org/shop/tax"
)

const (
	// MaxItems bounds a cart.
	MaxItems = 50
)

var ErrFull = fmt.Errorf("roundCents: the cart is full")

type Cents = int64

// Priced is anything with a total.
type Priced interface {
	fmt.Stringer
	Total(region string) Cents
}

type Cart[T any] struct {
	Record
	items []T
}

// roundCents takes half a cent up,
// as the till does.
func roundCents(amount float64) Cents {
	var half = 0.5
	return Cents(amount + half)
}

func (c *Cart[T]) Total(
	region string,
) Cents {
	return roundCents(vat.Levy(c.items, region))
}
