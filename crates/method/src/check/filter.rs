//! Whether each column can serve the purpose that it is named for.

use super::names;
use crate::language::{
    CodeSpec, Column, ColumnKind, Comparison, Condition, Mention, Path, Problems, Purpose, Test,
    contains, number, quoted,
};

const MAX_NAMED_VALUES: usize = 10_000;

/// A column that the coding does not declare is taken to be a source column.
pub(super) fn check_mentions(
    mentions: &[Mention],
    coding: Option<&CodeSpec>,
    spec: &Path,
    problems: &mut Problems,
) {
    for mention in mentions {
        let at = spec.join(&mention.at);
        let name = quoted(mention.column);
        let column = coding.and_then(|coding| coding.column(mention.column));
        match (mention.purpose, column.map(|column| column.kind)) {
            (Purpose::Filter(condition), _) => {
                check_condition(condition, &name, column, &at, problems);
            }
            (Purpose::Key, Some(ColumnKind::Text)) => problems.add(
                &at,
                format!("{name} holds the coder's own words, so a count by it would count wording."),
                "Declare it as a category, with a list of values.",
            ),
            (Purpose::Number, Some(kind @ (ColumnKind::Category | ColumnKind::Text))) => problems.add(
                &at,
                format!("{name} is a {} column, so its values are not numbers.", kind.name()),
                "Count its values with `where` or `group`, or declare it as an ordinal or a number.",
            ),
            _ => {}
        }
    }
}

fn check_condition(
    condition: &Condition,
    name: &str,
    column: Option<&Column>,
    at: &Path,
    problems: &mut Problems,
) {
    let values = condition.named_values();
    if condition.test().is_none_or(|test| test.not.is_some()) {
        names::count(values.len(), MAX_NAMED_VALUES, at, problems);
    }
    if let Some(column) = column {
        values.iter().for_each(|value| check_value(value, column, at, problems));
    }
    let Some(test) = condition.test() else { return };
    if *test == Test::default() {
        problems.add(at, format!("Nothing is asked of {name}."), "Give it a value or a test.");
    }
    if let Some(part) = &test.contains {
        check_contains(part, name, column, &at.key("contains"), problems);
    }
    check_levels(test, name, column, at, problems);
    check_comparison(&test.comparison, at, problems);
    if let Some(column) = column.filter(|column| column.kind != ColumnKind::Number)
        && !test.comparison.is_empty()
    {
        let help = match column.kind {
            ColumnKind::Ordinal => "Use `at_least` or `at_most` with one of its levels.",
            _ => "Name the values that you want.",
        };
        problems.add(at, format!("{name} is not a number column, so it has no size."), help);
    }
}

/// Refuses a value that no row could ever hold.
pub(super) fn check_value(value: &str, column: &Column, at: &Path, problems: &mut Problems) {
    let message = || format!("{} is not a value of {}.", quoted(value), quoted(&column.name));
    match column.kind {
        ColumnKind::Category | ColumnKind::Ordinal if column.position(value).is_none() => {
            problems.unknown(at, message(), value, column.values.iter().map(|level| &*level.name));
        }
        ColumnKind::Boolean if value.parse::<bool>().is_err() => {
            problems.unknown(at, message(), value, ["true", "false"]);
        }
        ColumnKind::Number if number(value).is_none() => {
            problems.add(at, message(), "Write a number.");
        }
        _ => {}
    }
}

fn check_contains(
    part: &str,
    name: &str,
    column: Option<&Column>,
    at: &Path,
    problems: &mut Problems,
) {
    names::sentence(part, at, problems);
    let Some(column) = column.filter(|column| column.kind != ColumnKind::Text) else { return };
    if !column.kind.declares_values() {
        let message = format!("{name} is a {} column, which holds no text.", column.kind.name());
        problems.add(at, message, "Name the value that you want.");
    } else if !column.values.iter().any(|level| contains(&level.name, part)) {
        let message = format!("No value of {name} contains {}.", quoted(part));
        problems.unknown(at, message, part, column.values.iter().map(|level| &*level.name));
    }
}

fn check_levels(
    test: &Test,
    name: &str,
    column: Option<&Column>,
    at: &Path,
    problems: &mut Problems,
) {
    let ordinal = column.filter(|column| column.kind == ColumnKind::Ordinal);
    let ends = [("at_least", &test.at_least), ("at_most", &test.at_most)].map(|(key, level)| {
        let level = level.as_ref()?;
        match ordinal {
            Some(ordinal) => check_value(level, ordinal, &at.key(key), problems),
            None => problems.add(
                &at.key(key),
                format!("`{key}` needs an order, and {name} is not declared as an ordinal."),
                "List the values that you want, compare numbers with `gte` or `lte`, or declare \
                 the column with `type: ordinal`.",
            ),
        }
        ordinal?.position(level)
    });
    if matches!(ends, [Some(least), Some(most)] if least > most) {
        let help = "Swap them: an ordinal's levels are declared from lowest to highest.";
        problems.add(at, "`at_least` is above `at_most`, so no level can meet both.", help);
    }
}

pub(super) fn check_comparison(comparison: &Comparison, at: &Path, problems: &mut Problems) {
    if comparison.holds_between(f64::MIN, f64::MAX) == Some(false) {
        problems.add(at, "No number can meet all of these limits.", "Check which way each points.");
    }
}
