//! A shopping cart. Totals come from round_cents.

use crate::tax::{levy, Region};
use std::fmt;

mod coupon;

pub const MAX_ITEMS: usize = 50;

/// Half a cent goes up.
#[inline]
pub fn round_cents(amount: f64) -> i64 {
    (amount + 0.5) as i64
}

#[derive(Debug, Clone)]
pub struct Cart<'a> {
    items: Vec<&'a Item>,
}

pub enum State {
    Open,
    Paid { cents: i64 },
}

pub trait Priced: fmt::Debug {
    fn total(&self, region: Region) -> i64;
}

impl<'a> Priced for Cart<'a> {
    /// With tax.
    fn total(&self, region: Region) -> i64 {
        println!("calling round_cents");
        round_cents(levy(&self.items, region))
    }
}

macro_rules! cents {
    ($amount:expr) => {
        $crate::round_cents($amount)
    };
}

#[cfg(test)]
mod tests {
    #[test]
    fn rounds_up() {
        assert_eq!(super::round_cents(0.5), 1);
    }
}
