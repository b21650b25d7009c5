//! Reduces what the items contribute to one number, and bounds what unread items could change.

use super::NoValue;
use crate::language::Reduce;

/// Either end may be infinite.
#[derive(Debug, Clone, Copy)]
pub(super) struct Range {
    pub low: f64,
    pub high: f64,
}

impl Range {
    pub const ANY: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY };
    pub const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY };
    pub const TRUTH: Self = Self { low: 0.0, high: 1.0 };

    pub fn at(value: f64) -> Self {
        Self { low: value, high: value }
    }

    /// The least range that holds them all. An end that is not a number is passed over.
    pub fn hull(ranges: impl IntoIterator<Item = Self>) -> Self {
        let widen = |a: Self, b: Self| Self { low: a.low.min(b.low), high: a.high.max(b.high) };
        ranges.into_iter().fold(Self::EMPTY, widen)
    }
}

/// What was contributed, in the order in which it came.
#[derive(Clone)]
pub(super) struct Numbers {
    pub count: u64,
    weight: f64,
    sum: f64,
    extremes: Range,
    /// Kept only for a median.
    list: Option<Vec<f64>>,
}

/// What a full reading could add to the contributions that are certain.
pub(super) struct Doubt {
    /// The weight of the items that might contribute. Infinite for rows.
    pub weight: f64,
    /// Holds whatever they might contribute.
    pub range: Range,
    /// What a share would be out of.
    pub whole: Range,
}

impl Numbers {
    pub fn for_method(method: Reduce) -> Self {
        let list = (method == Reduce::Median).then(Vec::new);
        Self { count: 0, weight: 0.0, sum: 0.0, extremes: Range::EMPTY, list }
    }

    pub fn add(&mut self, value: f64, weight: f64) {
        self.count += 1;
        self.weight += weight;
        self.sum += value * weight;
        self.extremes = Range::hull([self.extremes, Range::at(value)]);
        if let Some(list) = &mut self.list {
            list.push(value);
        }
    }

    /// `whole` is the weight of the items that a share is out of.
    pub fn reduce(&mut self, method: Reduce, whole: f64) -> Result<f64, NoValue> {
        let value = match method {
            Reduce::Count => self.weight,
            Reduce::Any => f64::from(self.count > 0),
            Reduce::Sum => self.sum,
            Reduce::Share | Reduce::All if whole == 0.0 => return Err(NoValue::EmptyBase),
            Reduce::Share => self.weight / whole,
            Reduce::All => f64::from(self.weight == whole),
            _ if self.count == 0 => return Err(NoValue::NoNumbers),
            Reduce::Mean => self.sum / self.weight,
            Reduce::Median => self.median_with(0, 0.0),
            Reduce::Min => self.extremes.low,
            Reduce::Max => self.extremes.high,
        };
        if value.is_finite() { Ok(value) } else { Err(NoValue::Overflow) }
    }

    /// Holds the result whichever of the doubtful items join these, with whatever values.
    pub fn bound(&mut self, method: Reduce, doubt: &Doubt) -> Range {
        let endless = doubt.weight.is_infinite();
        match method {
            Reduce::Share | Reduce::All if doubt.whole.low == 0.0 => Range::TRUTH,
            Reduce::Share => Range {
                low: self.weight / doubt.whole.high,
                high: ((self.weight + doubt.weight) / doubt.whole.low).min(1.0),
            },
            Reduce::All => {
                // Further rows cannot undo one that failed, but a doubtful unit may yet match.
                let hope = if endless { 0.0 } else { doubt.weight };
                let (low, high) =
                    (self.weight == doubt.whole.high, self.weight + hope >= doubt.whole.low);
                Range { low: low.into(), high: high.into() }
            }
            _ => {
                // Every other result is at its furthest when none join, or all do at one extreme.
                let mut results = vec![self.reduce(method, 0.0).unwrap_or(f64::NAN)];
                if doubt.weight > 0.0 {
                    let ends = [doubt.range.low, doubt.range.high];
                    results.extend(ends.map(|end| self.joined_by(method, doubt.weight, end)));
                }
                Range::hull(results.into_iter().map(Range::at))
            }
        }
    }

    /// The result with further items of this total weight, each of which contributes `value`.
    fn joined_by(&mut self, method: Reduce, weight: f64, value: f64) -> f64 {
        let added = if value == 0.0 { 0.0 } else { value * weight };
        match method {
            Reduce::Count => self.weight + weight,
            Reduce::Share | Reduce::Any | Reduce::All => 1.0,
            Reduce::Sum => self.sum + added,
            Reduce::Mean | Reduce::Median if weight.is_infinite() => value,
            Reduce::Mean => (self.sum + added) / (self.weight + weight),
            Reduce::Median => self.median_with(weight as usize, value),
            Reduce::Min => self.extremes.low.min(value),
            Reduce::Max => self.extremes.high.max(value),
        }
    }

    /// The median with `copies` more of `value`. There must be at least one number in all.
    fn median_with(&mut self, copies: usize, value: f64) -> f64 {
        let list = self.list.get_or_insert_default();
        list.sort_unstable_by(f64::total_cmp);
        let before = list.partition_point(|&other| other < value);
        let nth = |n: usize| match n {
            _ if n < before => list[n],
            _ if n < before + copies => value,
            _ => list[n - copies],
        };
        let length = list.len() + copies;
        if length % 2 == 1 {
            nth(length / 2)
        } else {
            (nth(length / 2 - 1) + nth(length / 2)) / 2.0
        }
    }
}
