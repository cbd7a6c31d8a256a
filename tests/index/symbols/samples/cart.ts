// A shopping cart. Totals come from roundCents.
import type { Region } from "../geo";
import * as tax from "./tax";
export { Coupon } from "./coupon";

export type Cents = number;

export enum State {
  Open,
  Paid = "paid",
}

export interface Priced extends Named {
  price: Cents;
  total(region: Region): Cents;
}

/** Half a cent goes up. */
export function roundCents(amount: string): Cents;
export function roundCents(amount: number | string): Cents {
  return Math.round(Number(amount));
}

@Injectable({
  scope: "request",
})
export abstract class Cart<T> extends Store<T> implements Priced {
  private items: T[] = [];

  abstract shipping(): Cents;

  @memoize
  total(region: Region): Cents {
    console.log("calling roundCents");
    return roundCents(tax.levy(this.items, region));
  }
}

namespace Legacy {
  export const convert = (marks: number): Cents => roundCents(marks / 1.95583);
}
