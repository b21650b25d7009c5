//! Refuses a workflow before anything is spent on it.
//!
//! [`plan`] needs only the workflow, and [`against`] needs the sources' columns too. Neither reads
//! a text. The audit calls both on registrations that it does not trust.

mod code;
mod compute;
mod filter;
mod judge;
mod names;
mod sample;
mod sources;
mod standards;
mod term;
mod wiring;

use std::collections::HashSet;

pub use sources::against;
pub(crate) use wiring::Upstream;

use crate::language::{Path, Problem, Problems, Spec, Workflow};

pub(crate) const MAX_STEPS: usize = 200;

/// How a workflow's steps depend on each other. Steps are named by their place in the file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Plan {
    /// Each step comes after all that it reads, and otherwise as early as the file has it.
    pub order: Vec<usize>,
    /// For each step, the steps that it reads, each once.
    pub inputs: Vec<Vec<usize>>,
}

/// Makes every check that needs no sources.
pub fn plan(workflow: &Workflow) -> Result<Plan, Vec<Problem>> {
    let mut problems = Problems::default();
    names::label(&workflow.id, &Path::top("id"), &mut problems);
    names::sentence(&workflow.question, &Path::top("question"), &mut problems);
    if !names::count(workflow.steps.len(), MAX_STEPS, &Path::top("steps"), &mut problems) {
        return Err(problems.into_vec());
    }
    if let Some(step) = workflow.steps.iter().position(|step| step.inputs.len() > MAX_STEPS) {
        let at = Path::step(step).key("inputs");
        names::count(workflow.steps[step].inputs.len(), MAX_STEPS, &at, &mut problems);
        return Err(problems.into_vec());
    }
    let plan = wiring::connect(workflow, &mut problems);
    let mut figure_names = HashSet::new();
    for (index, step) in workflow.steps.iter().enumerate() {
        // A step that reads the wrong things would only repeat that fault in other words.
        let upstream = wiring::upstream(workflow, index, &plan, &mut problems);
        let at = Path::spec(index);
        match (&step.spec, upstream) {
            (Spec::Sample(spec), _) => sample::check(spec, &at, &mut problems),
            (Spec::Code(spec), _) => code::check(spec, &at, &mut problems),
            (Spec::Compute(spec), Some(upstream)) => {
                compute::check(spec, &upstream, &mut figure_names, &at, &mut problems);
            }
            (Spec::Judge(spec), Some(upstream)) => {
                judge::check(spec, &upstream, &at, &mut problems)
            }
            (_, None) => {}
        }
    }
    problems.or(plan)
}
