//! Numbers are compared to 12 significant digits, so that 0.1 + 0.2 is not more than 0.3.

use std::cmp::Ordering;

/// Rounding moves a number by less than this part of itself.
const NEAR: f64 = 1e-10;

/// Goes through decimal text, which Rust rounds correctly and alike on every platform.
pub(crate) fn significant(number: f64) -> f64 {
    format!("{number:.11e}").parse().unwrap_or(number)
}

/// The order of two numbers once each is rounded.
pub(crate) fn compare(left: f64, right: f64) -> Option<Ordering> {
    // Rounding is slow, and a term is worked out for every row.
    if left != right && (left - right).abs() <= NEAR * left.abs() {
        significant(left).partial_cmp(&significant(right))
    } else {
        left.partial_cmp(&right)
    }
}
