// A shopping cart. Totals come from roundCents.
import Record, { track } from "./storage.js";
const { levy } = require("./tax");

export const MAX_ITEMS = 50;

/**
 * Half a cent goes up.
 */
export function roundCents(amount) {
  const cents = Math.round(amount * 100);
  return cents / 100;
}

export default class Cart extends Record {
  #items = [];

  // With tax.
  async total(region = "eu") {
    const price = (item) => item.price * item.count;
    console.log("calling roundCents");
    return roundCents(levy(this.#items.map(price), region));
  }

  onClear = () => {
    this.#items = [];
  };
}

Cart.prototype.describe = function () {
  return `cart of ${roundCents(this.net)}`;
};

const handlers = {
  add(cart, item) {
    track(cart, item);
  },
  remove: function (cart, item) {
    track(cart, -item);
  },
};

module.exports.empty = () => new Cart();
