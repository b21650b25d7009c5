//! What a figure came to.

use super::{counted, rounded};
use crate::compute::{Bounds, Counted, Figure, Half, Measure, NoValue, Values};
use crate::language::Reduce;

/// A line such as "0.58 (28 of 48 sources)", or one for each group, then what went unread or was
/// dropped.
pub fn figure(figure: &Figure) -> Vec<String> {
    let line = |of: &Measure| measure(of, figure.reduce, figure.counted, figure);
    let mut lines = match &figure.values {
        Values::Single(only) => vec![line(only)],
        Values::Grouped { groups, .. } if groups.is_empty() => vec!["no groups".into()],
        Values::Grouped { groups, .. } => {
            let lines = groups.iter().map(|group| {
                let key: Vec<&str> =
                    group.key.iter().map(|v| v.as_deref().unwrap_or("(blank)")).collect();
                format!("{}: {}", key.join(", "), line(&group.measure))
            });
            lines.collect()
        }
    };
    let Some(coverage) = figure.coverage else { return lines };
    if coverage.read < coverage.sources || figure.counted == Counted::Units {
        lines.push(format!(
            "{} of {} read in full",
            coverage.read,
            counted(coverage.sources, "source")
        ));
    }
    if coverage.dropped > 0 {
        lines.push(format!("{} dropped and not counted", counted(coverage.dropped, "row")));
    }
    lines
}

fn measure(measure: &Measure, reduce: Option<Reduce>, items: Counted, figure: &Figure) -> String {
    let value = match (measure.value, reduce) {
        (Some(0.0), Some(Reduce::Any | Reduce::All)) => "no".into(),
        (Some(_), Some(Reduce::Any | Reduce::All)) => "yes".into(),
        (Some(value), _) => rounded(value, &[]),
        (None, _) => format!("no value, as {}", no_value(measure.reason)),
    };
    let mut words = match &measure.halves {
        Some(halves) => {
            let half = |half: &Half| {
                let unbounded = Measure { bounds: None, ..half.measure.clone() };
                self::measure(&unbounded, Some(half.reduce), half.counted, figure)
            };
            format!("{value}, from {} ÷ {}", half(&halves.numerator), half(&halves.denominator))
        }
        None if is_every_row(measure, reduce, items) => counted(measure.base, "row"),
        None => format!("{value} ({})", basis(measure, reduce, &noun(items, figure))),
    };
    if let Some(range) = measure.bounds {
        words += &format!("; {}", bounds(range, &[]));
    }
    words
}

fn is_every_row(measure: &Measure, reduce: Option<Reduce>, items: Counted) -> bool {
    (reduce, items, measure.matched) == (Some(Reduce::Count), Counted::Rows, Some(measure.base))
}

fn basis(measure: &Measure, reduce: Option<Reduce>, noun: &str) -> String {
    let considered = measure.estimated_from.unwrap_or(measure.base);
    let among = counted(measure.out_of.unwrap_or(considered), noun);
    let mut words = match (measure.matched.unwrap_or(0), reduce) {
        (matched, Some(reduce)) if reduce.needs_numbers() => format!("from {matched} of {among}"),
        (matched, _) => format!("{matched} of {among}"),
    };
    if measure.out_of.is_some() {
        words += &format!(" that the table is about, among {considered}");
    }
    if measure.estimated_from.is_some() {
        words += &format!(" drawn, as an estimate for {}", measure.base);
    }
    if let Some(left_out) = measure.left_out {
        words += &format!("; {left_out} more left out as unread");
    }
    words
}

fn noun(items: Counted, figure: &Figure) -> String {
    match items {
        Counted::Rows => "row".into(),
        Counted::Sources => "source".into(),
        Counted::Units => format!("{} unit", figure.unit.as_deref().unwrap_or_default()),
    }
}

fn no_value(reason: Option<NoValue>) -> &'static str {
    match reason {
        Some(NoValue::EmptyBase) | None => "there is nothing to count",
        Some(NoValue::NoNumbers) => "nothing that matched has a number",
        Some(NoValue::ZeroDenominator) => "the denominator is zero",
        Some(NoValue::HalfMissing) => "one half has none",
        Some(NoValue::Overflow) => "the number is too large",
    }
}

pub(super) fn bounds(bounds: Bounds, limits: &[f64]) -> String {
    let range = match [bounds.low, bounds.high].map(|end| end.map(|end| rounded(end, limits))) {
        [Some(low), Some(high)] if low == high => format!("still {low}"),
        [Some(low), Some(high)] => format!("between {low} and {high}"),
        [Some(low), None] => format!("{low} or more"),
        [None, Some(high)] => format!("{high} or less"),
        [None, None] => return "what went unread could raise or lower it by any amount".into(),
    };
    format!("{range} had everything been read")
}
