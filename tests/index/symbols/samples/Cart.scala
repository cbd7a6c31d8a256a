package org.example.shop

import org.example.tax.Levy
import org.example.storage.{Record, Store => Shelf}
import scala.math._

val MaxItems = 50
type Cents = Long

/** Rounds half up; roundCents never fails. */
@inline
def roundCents(amount: Double): Cents = {
  val scaled = amount * 100
  round(scaled)
}

trait Priced {
  def total(region: String): Cents
}

case class Cart[T](prices: List[Double]) extends Record[T](1) with Priced {
  var count = 0

  override def total(region: String): Cents =
    roundCents(prices.sum + Levy.on(region))

  def ++(other: Cart[T]): Cart[T] = Cart(prices ::: other.prices)
}

object Cart {
  def empty = Cart(Nil)
}

enum State:
  case Open, Paid
  case Failed(why: String)

given byCount: Ordering[Cart[?]] = Ordering.by(_.count)

extension (cart: Cart[?])
  def describe: String = s"roundCents gives ${roundCents(1)}" + "$roundCents"
