//! Plain words for people, worked out from a step's spec and its result whenever they are shown.
//!
//! Nothing here is signed, so the wording can improve without changing any result.

mod definition;
mod figure;
mod judgement;

pub use definition::figure_definition;
pub use figure::figure;
pub use judgement::judgement;

use crate::language::{Method, SampleSpec, significant};
use crate::sample::Sample;

/// Such as "5 of 48 sources, drawn with seed 7, evenly across participant (5 groups)".
pub fn sample(spec: &SampleSpec, sample: &Sample) -> String {
    let frame = counted(sample.frame, "source") + &definition::narrowed(&spec.filter);
    let (drawn, seed) = (sample.sources.len(), spec.seed.unwrap_or(0));
    let mut words = match spec.method {
        Method::All if sample.frame == 1 => format!("the {frame}"),
        Method::All => format!("all {frame}"),
        Method::Random => format!("{drawn} of {frame}, drawn at random with seed {seed}"),
        Method::Stratified => format!(
            "{drawn} of {frame}, drawn with seed {seed}, evenly across {} ({})",
            spec.stratify_by.join(" and "),
            counted(sample.strata.len() as u64, "group"),
        ),
    };
    if !sample.background.is_empty() {
        words += &format!(
            "; {} left out",
            counted(sample.background.len() as u64, "background document")
        );
    }
    words
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Two decimal places, or as many more as it takes to keep a fraction from looking like a whole
/// number or one of the `limits` that it is compared with, or from seeming to cross one.
fn rounded(value: f64, limits: &[f64]) -> String {
    // Shown as it is compared, unless that would cost it digits before the second decimal place.
    let value = if value.abs() < 1e10 { significant(value) } else { value };
    let faithful = |shown: &f64| {
        let mut marks = limits.iter().copied().chain([value.round()]);
        marks.all(|mark| shown.partial_cmp(&mark) == value.partial_cmp(&mark))
    };
    let mut candidates = (2..=12).filter_map(|places| format!("{value:.places$}").parse().ok());
    candidates.find(faithful).unwrap_or(value).to_string()
}
