//! What a run would read and ask, worked out before anything is spent.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::check::Plan;
use crate::corpus::Corpus;
use crate::interpreter::sources_read;
use crate::language::{Coder, Spec, Workflow};
use crate::sample;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Estimate {
    /// In the order in which they run.
    pub steps: Vec<StepEstimate>,
    /// Calls to a model, before any is reused or tried again.
    pub calls: u64,
    /// The most calls that one sitting of a run may send.
    pub ceiling: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StepEstimate {
    pub step: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub inputs: Vec<String>,
    pub output: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// How many sources it draws or reads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sources: Option<u64>,
    /// How much text it reads.
    pub characters: u64,
    pub calls: u64,
}

pub fn estimate(workflow: &Workflow, plan: &Plan, corpus: &Corpus) -> Estimate {
    let steps: Vec<_> =
        plan.order.iter().map(|&index| of_step(workflow, plan, corpus, index)).collect();
    let calls = steps.iter().map(|step| step.calls).sum();
    // Room for every chunk to be asked twice, and for a small run to meet a few failures.
    Estimate { steps, calls, ceiling: 2 * calls + 10 }
}

/// The sample that a step draws or is given, where it can be drawn.
pub fn sample_of(
    workflow: &Workflow,
    plan: &Plan,
    corpus: &Corpus,
    step: usize,
) -> Option<sample::Sample> {
    let mut candidates = std::iter::once(&step).chain(&plan.inputs[step]);
    candidates.find_map(|&index| match &workflow.steps[index].spec {
        Spec::Sample(spec) => sample::draw(spec, corpus).ok(),
        _ => None,
    })
}

fn of_step(workflow: &Workflow, plan: &Plan, corpus: &Corpus, index: usize) -> StepEstimate {
    let step = &workflow.steps[index];
    let mut estimate = StepEstimate {
        step: step.id.clone(),
        kind: step.spec.name().into(),
        inputs: plan.inputs[index].iter().map(|&at| workflow.steps[at].output().into()).collect(),
        output: step.output().into(),
        model: None,
        sources: None,
        characters: 0,
        calls: 0,
    };
    let sources = || sources_read(corpus, sample_of(workflow, plan, corpus, index).as_ref());
    match &step.spec {
        Spec::Sample(_) => estimate.sources = Some(sources().len() as u64),
        Spec::Code(spec) => {
            let lengths: Vec<_> =
                sources().iter().map(|&at| u64::from(corpus[at].characters)).collect();
            estimate.model = Some(spec.model.clone());
            estimate.sources = Some(lengths.len() as u64);
            estimate.characters = lengths.iter().sum();
            if spec.coder() == Coder::Model {
                estimate.calls = lengths.iter().map(|n| n.div_ceil(spec.chunk_size.into())).sum();
            }
        }
        Spec::Compute(_) | Spec::Judge(_) => {}
    }
    estimate
}
