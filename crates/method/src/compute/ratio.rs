//! One measure divided by another.

use super::count::unsigned_zero;
use super::numbers::Range;
use super::{Bounds, Half, Halves, Measure, NoValue};

pub(super) fn divide(numerator: Half, denominator: Half) -> Measure {
    let (above, below) = (&numerator.measure, &denominator.measure);
    let result = match (above.value, below.value) {
        (_, Some(0.0)) => Err(NoValue::ZeroDenominator),
        (Some(above), Some(below)) => {
            Some(unsigned_zero(above / below)).filter(|q| q.is_finite()).ok_or(NoValue::Overflow)
        }
        _ => Err(NoValue::HalfMissing),
    };
    let bounds = above.bounds.or(below.bounds).map(|_| {
        let halves = above.interval().zip(below.interval());
        Bounds::around(result.ok(), halves.map_or(Range::ANY, |(a, b)| quotients(a, b)))
    });
    Measure {
        value: result.ok(),
        reason: result.err(),
        base: below.base,
        bounds,
        halves: Some(Box::new(Halves { numerator, denominator })),
        ..Measure::default()
    }
}

fn quotients(above: (f64, f64), below: (f64, f64)) -> Range {
    let keeps_its_sign = below.0 >= 0.0 && below.1 > 0.0 || below.1 < 0.0;
    if !keeps_its_sign {
        return Range::ANY;
    }
    // 0/0 and ∞/∞ are passed over: the other corners already reach as far as they could.
    let corners = [above.0 / below.0, above.0 / below.1, above.1 / below.0, above.1 / below.1];
    Range::hull(corners.map(Range::at))
}
