//! Refuses a criterion whose standards, taken in order, would give a verdict that was not earned.

use super::Upstream;
use crate::language::{
    Criterion, FigureSpec, Path, Problems, Reduce, Rubric, Rule, Standard, quoted,
};

/// `at` is the path of the standards, each of which is sound on its own.
pub(super) fn check_order(
    criterion: &Criterion,
    rubric: &Rubric,
    upstream: &Upstream,
    at: &Path,
    problems: &mut Problems,
) {
    let mut earlier: Vec<&Rule> = Vec::new();
    let mut exhausted = false;
    for (index, standard) in criterion.standards.iter().enumerate() {
        let Some(rule) = &standard.rule else { continue };
        let values = Values::of(upstream.figure(&rule.metric).map(|(figure, _)| figure));
        let alike = earlier.iter().filter(|it| (&it.metric, &it.key) == (&rule.metric, &rule.key));
        let mut taken: Vec<Values> = alike.map(|it| values.meeting(it)).collect();
        let own = values.meeting(rule);
        if exhausted || !own.is_empty() && own.lie_within(&mut taken) {
            problems.add(
                &at.index(index).key("rule"),
                format!(
                    "This rule can never give {}: whenever it holds, an earlier rule does.",
                    quoted(&standard.verdict)
                ),
                "Standards are tried in order, so put the most demanding first.",
            );
        }
        taken.push(own);
        exhausted |= values.lie_within(&mut taken);
        earlier.push(rule);
    }
    let Some((last, others)) = criterion.standards.split_last() else { return };
    if last.rule.is_some() && !exhausted && !is_worst(last, others, rubric) {
        problems.add(
            &at.index(others.len()),
            format!(
                "If no rule holds, this last standard would give {} although its own rule failed.",
                quoted(&last.verdict)
            ),
            "Add a last standard with no rule, which names the verdict for every other case.",
        );
    }
}

/// Whether no other standard is worse, and one is better.
fn is_worst(last: &Standard, others: &[Standard], rubric: &Rubric) -> bool {
    let place = |of: &Standard| rubric.verdicts.iter().position(|it| it.name == of.verdict);
    others.iter().all(|other| place(other) <= place(last))
        && others.iter().any(|other| place(other) < place(last))
}

/// The numbers from `low` to `high`, or only the whole ones among them.
#[derive(Clone, Copy)]
struct Values {
    low: f64,
    high: f64,
    whole: bool,
}

impl Values {
    /// Holds whatever a figure could come to.
    fn of(figure: Option<&FigureSpec>) -> Self {
        let any = Self { low: f64::MIN, high: f64::MAX, whole: false };
        let Some(FigureSpec::Plain(plain)) = figure else { return any };
        match plain.reduce {
            // An estimate for a frame is weighted.
            Reduce::Count => Self { low: 0.0, whole: !plain.over.is_frame(), ..any },
            Reduce::Share => Self { low: 0.0, high: 1.0, whole: false },
            Reduce::Any | Reduce::All => Self { low: 0.0, high: 1.0, whole: true },
            _ => any,
        }
    }

    fn meeting(self, rule: &Rule) -> Self {
        let (floor, ceiling) = rule.comparison.rounded().ends();
        Self { low: self.first_from(floor.max(self.low)), high: ceiling.min(self.high), ..self }
    }

    fn first_from(self, number: f64) -> f64 {
        if self.whole { number.ceil() } else { number }
    }

    fn is_empty(self) -> bool {
        self.low > self.high
    }

    fn lie_within(self, ranges: &mut [Self]) -> bool {
        ranges.sort_by(|a, b| a.low.total_cmp(&b.low));
        let mut rest = self;
        for range in ranges.iter() {
            if (range.low..=range.high).contains(&rest.low) {
                rest.low = self.first_from(range.high.next_up());
            }
        }
        rest.is_empty()
    }
}
