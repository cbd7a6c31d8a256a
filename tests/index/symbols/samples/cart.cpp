// A shopping cart. Totals come from round_cents.
#include <vector>
#include "shop/tax.hpp"

namespace shop {

using Cents = long;

/// Half a cent goes up.
template <typename Number>
Cents round_cents(Number amount) {
    return static_cast<Cents>(amount + 0.5);
}

class Cart : public Record<Cart>, private tax::Payer {
public:
    explicit Cart(int size);
    ~Cart() { clear(); }

    // With tax.
    Cents total(const Region& region) const;
    const Item& first() const { return items_.front(); }
    bool operator==(const Cart& other) const { return items_ == other.items_; }

private:
    std::vector<Item> items_;
};

enum class State { Open, Paid };

Cents Cart::total(const Region& region) const {
    log("calling round_cents");
    return round_cents(tax::levy(items_, region));
}

}  // namespace shop
