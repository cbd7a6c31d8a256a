import 'dart:math' as math;
import 'package:shop/tax.dart' show levy;
import '../storage.dart';

part 'cart.g.dart';

const maxItems = 50;
typedef Cents = int;

/// Rounds half up; roundCents never fails.
@pragma('vm:prefer-inline')
Cents roundCents(double amount) {
  final scaled = amount * 100;
  return scaled.round();
}

mixin Priced on Record {
  Cents total(String region);
}

enum State { open, paid }

class Cart<T> extends Record<T> with Priced implements Comparable<Cart> {
  static const empty = 0;
  final List<double> prices;
  int count = 0;

  Cart(this.prices) : super() {
    count = prices.length;
  }
  const Cart.none() : prices = const [];
  factory Cart.of(double price) => Cart([price]);
  factory Cart.other() = OtherCart;

  bool get isFull => count >= maxItems;
  set limit(int value) {}

  @override
  Cents total(String region) {
    double price(double each) => each + levy(each, region);
    return roundCents(prices.map(price).reduce(math.max));
  }

  bool operator ==(Object other) => other is Cart;
}

extension Described on Cart {
  String describe() => 'roundCents gives ${roundCents(1)}';
}

extension type Sku(String code) {}

Cents get nothing => 0;
