//! What a result rests on, and whether a change to a source has moved it.

use std::collections::{BTreeSet, HashSet};
use std::fmt;

use serde::Serialize;
use warrant_log::Id;

use crate::check::Plan;
use crate::corpus::Source;
use crate::language::{SampleSpec, Spec, Workflow};
use crate::sample::Sample;

/// A step and every step that it rests on, in the plan's order.
pub fn lineage(plan: &Plan, step: usize) -> Vec<usize> {
    let mut needed = HashSet::from([step]);
    for index in plan.order.iter().rev() {
        if needed.contains(index) {
            needed.extend(&plan.inputs[*index]);
        }
    }
    plan.order.iter().copied().filter(|index| needed.contains(index)).collect()
}

/// The sources and attributes behind one result.
pub struct Footing {
    chosen: HashSet<Id>,
    /// Frames that were taken whole, so that a newcomer to one would have been read.
    whole_frames: Vec<SampleSpec>,
    /// A coding read all the evidence, with no sample before it.
    everything: bool,
    columns: BTreeSet<String>,
}

/// One reason why a result no longer follows from the project's sources.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Stale {
    pub source: String,
    #[serde(flatten)]
    pub change: Change,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "change", rename_all = "snake_case")]
pub enum Change {
    Added,
    Edited,
    Removed,
    MadeBackground,
    /// It was there all along, as background or outside the frame.
    BecameEligible,
    Described {
        attribute: String,
    },
}

impl fmt::Display for Stale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "source {} ", self.source)?;
        match &self.change {
            Change::Added => f.write_str("was added"),
            Change::Edited => f.write_str("was edited"),
            Change::Removed => f.write_str("was removed"),
            Change::MadeBackground => f.write_str("was made a background document"),
            Change::BecameEligible => f.write_str("was left out, and would now be read"),
            Change::Described { attribute } => write!(f, "has another `{attribute}`"),
        }
    }
}

impl Footing {
    /// `sample` gives the result of each sample step in the lineage of `step`.
    pub fn of<'a>(
        workflow: &Workflow,
        plan: &Plan,
        step: usize,
        sample: impl Fn(usize) -> Option<&'a Sample>,
    ) -> Self {
        let lineage = lineage(plan, step);
        let steps = lineage.iter().map(|&index| workflow.steps[index].clone()).collect();
        let columns =
            Workflow { steps, id: String::new(), question: String::new() }.source_columns();
        let mut footing =
            Self { chosen: HashSet::new(), whole_frames: Vec::new(), everything: false, columns };
        for index in lineage {
            match (&workflow.steps[index].spec, sample(index)) {
                (Spec::Sample(spec), Some(sample)) => {
                    footing.chosen.extend(&sample.sources);
                    footing
                        .whole_frames
                        .extend(spec.takes_whole_frame(sample).then(|| spec.clone()));
                }
                (Spec::Code(_), _) => footing.everything |= plan.inputs[index].is_empty(),
                _ => {}
            }
        }
        footing
    }

    /// Compares a source as the run saw it with that source today. `None` is its absence.
    pub fn reason(&self, then: Option<&Source>, now: Option<&Source>) -> Option<Stale> {
        let was_used = |source: &&Source| {
            self.chosen.contains(&source.id) || self.everything && !source.background
        };
        let change = match (then.filter(was_used), now) {
            (Some(_), None) => Change::Removed,
            (Some(_), Some(now)) if now.background => Change::MadeBackground,
            (Some(then), Some(now)) if then.fingerprint != now.fingerprint => Change::Edited,
            (Some(then), Some(now)) => {
                let differs =
                    |name: &&String| then.attributes.get(*name) != now.attributes.get(*name);
                Change::Described { attribute: self.columns.iter().find(differs)?.clone() }
            }
            (None, Some(now)) if self.would_use(now) => match then {
                Some(_) => Change::BecameEligible,
                None => Change::Added,
            },
            (None, _) => return None,
        };
        Some(Stale { source: now.or(then)?.name.clone(), change })
    }

    fn would_use(&self, source: &Source) -> bool {
        self.everything && !source.background
            || self.whole_frames.iter().any(|frame| frame.admits(source))
    }
}
