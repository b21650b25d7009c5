//! Refusals of a `sample` step.

use std::collections::HashSet;

use super::{filter, names};
use crate::language::{Method, Path, Problems, SOURCE_NAME, SampleSpec};

/// The largest whole number that survives canonical JSON.
const MAX_SEED: u64 = (1 << 53) - 1;
const MAX_STRATIFIERS: usize = 8;

pub(super) fn check(spec: &SampleSpec, at: &Path, problems: &mut Problems) {
    filter::check_mentions(&spec.mentions(), None, at, problems);
    if spec.method == Method::All {
        for (key, given) in [("n", spec.n.is_some()), ("seed", spec.seed.is_some())] {
            if given {
                let message =
                    format!("`{key}` has no effect, because `method: all` draws nothing.");
                problems.add(&at.key(key), message, "Remove it, or write `method: random`.");
            }
        }
    } else {
        check_draw(spec, at, problems);
    }
    let at = at.key("stratify_by");
    match (spec.method, spec.stratify_by.is_empty()) {
        (Method::Stratified, true) => problems.add(
            &at,
            "A stratified draw needs the columns that it is even across.",
            "Add `stratify_by: [COLUMN]`.",
        ),
        (Method::Stratified, false) => check_stratifiers(&spec.stratify_by, &at, problems),
        (_, false) => problems.add(
            &at,
            "`stratify_by` has no effect, because the draw is not stratified.",
            "Remove it, or write `method: stratified`.",
        ),
        (_, true) => {}
    }
}

fn check_draw(spec: &SampleSpec, at: &Path, problems: &mut Problems) {
    if spec.n.is_none_or(|n| n == 0) {
        let help = "Set `n` to the total number of sources to draw, at least 1.";
        problems.add(&at.key("n"), "The draw does not say how many sources it takes.", help);
    }
    match spec.seed {
        None => problems.add(
            &at.key("seed"),
            "The draw has no `seed`, so nobody could repeat it.",
            "Add any whole number, such as `seed: 7`.",
        ),
        Some(seed) if seed > MAX_SEED => {
            let help = format!("Choose one from 0 to {MAX_SEED}.");
            problems.add(&at.key("seed"), "The seed is too large to record exactly.", help);
        }
        Some(_) => {}
    }
}

fn check_stratifiers(columns: &[String], at: &Path, problems: &mut Problems) {
    names::count(columns.len(), MAX_STRATIFIERS, at, problems);
    let mut seen = HashSet::new();
    for column in columns {
        names::once(column, &mut seen, "columns", at, problems);
        if column == SOURCE_NAME {
            let message = "Stratifying by `source` makes a group of every single source.";
            problems.add(at, message, "Choose a column that several sources share.");
        }
    }
}
