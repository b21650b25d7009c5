//! What a result rests on, and whether a change to a source has moved it.

use std::collections::{BTreeSet, HashSet};
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warrant_log::Id;

use crate::check::Plan;
use crate::corpus::Source;
use crate::language::{ComputeSpec, SampleSpec, Spec, Step, Workflow};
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
    counted_frames: Vec<CountedFrame>,
}

/// A frame that a figure speaks for, so that its sources matter even if they were not drawn.
struct CountedFrame {
    draw: SampleSpec,
    /// The attributes of an undrawn source that the figure depends on.
    columns: BTreeSet<String>,
}

/// One reason why a result no longer follows from the project's sources.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Stale {
    pub source: String,
    #[serde(flatten)]
    pub change: Change,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "change", rename_all = "snake_case")]
pub enum Change {
    Added,
    Edited,
    Removed,
    MadeBackground,
    /// It was there all along, as background or outside the frame.
    BecameEligible,
    /// It now belongs to a frame that a figure speaks for.
    JoinedFrame,
    LeftFrame,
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
            Change::JoinedFrame => f.write_str("joined the sample's frame"),
            Change::LeftFrame => f.write_str("left the sample's frame"),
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
        let mut footing = Self {
            chosen: HashSet::new(),
            whole_frames: Vec::new(),
            everything: false,
            columns,
            counted_frames: Vec::new(),
        };
        for index in lineage {
            match (&workflow.steps[index].spec, sample(index)) {
                (Spec::Sample(spec), Some(sample)) => {
                    footing.chosen.extend(&sample.sources);
                    footing
                        .whole_frames
                        .extend(spec.takes_whole_frame(sample).then(|| spec.clone()));
                }
                (Spec::Code(_), _) => footing.everything |= plan.inputs[index].is_empty(),
                (Spec::Compute(spec), _) => {
                    let mut inputs = plan.inputs[index].iter().map(|&input| &workflow.steps[input]);
                    let draw = inputs.find_map(|input| match &input.spec {
                        Spec::Sample(draw) => Some(draw),
                        _ => None,
                    });
                    let step = &workflow.steps[index];
                    let frame = draw.and_then(|draw| CountedFrame::of(workflow, step, spec, draw));
                    footing.counted_frames.extend(frame);
                }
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
            (Some(then), Some(now)) => described(&self.columns, then, now)?,
            (None, Some(now)) if self.would_use(now) => match then {
                Some(_) => Change::BecameEligible,
                None => Change::Added,
            },
            (None, _) => self.counted_frames.iter().find_map(|frame| frame.change(then, now))?,
        };
        Some(Stale { source: now.or(then)?.name.clone(), change })
    }

    fn would_use(&self, source: &Source) -> bool {
        self.everything && !source.background
            || self.whole_frames.iter().any(|frame| frame.admits(source))
    }
}

impl CountedFrame {
    /// `None` where no figure of the step is over `sample_frame`.
    fn of(workflow: &Workflow, step: &Step, spec: &ComputeSpec, draw: &SampleSpec) -> Option<Self> {
        spec.expressions().find(|(_, expression)| expression.over.is_frame())?;
        let coding = workflow.coding_read_by(step);
        // An estimate sees an undrawn source only in the size of its stratum.
        let mut columns: BTreeSet<String> = draw.stratify_by.iter().cloned().collect();
        if spec.expressions().any(|(_, expression)| spec.is_census(expression, coding)) {
            columns.extend(spec.source_mentions(coding).iter().map(|it| it.column.to_owned()));
        }
        Some(Self { draw: draw.clone(), columns })
    }

    fn change(&self, then: Option<&Source>, now: Option<&Source>) -> Option<Change> {
        let inside = |source: &&Source| self.draw.admits(source);
        Some(match (then.filter(inside), now.filter(inside)) {
            (None, None) => return None,
            (Some(then), Some(now)) => described(&self.columns, then, now)?,
            (None, Some(_)) if then.is_none() => Change::Added,
            (None, Some(_)) => Change::JoinedFrame,
            (Some(_), None) => match now {
                None => Change::Removed,
                Some(now) if now.background => Change::MadeBackground,
                Some(_) => Change::LeftFrame,
            },
        })
    }
}

/// The first of these attributes that differs.
fn described(columns: &BTreeSet<String>, then: &Source, now: &Source) -> Option<Change> {
    let differs = |name: &&String| then.attributes.get(*name) != now.attributes.get(*name);
    Some(Change::Described { attribute: columns.iter().find(differs)?.clone() })
}
