//! A workflow and its steps.

use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::filter::Text;
use super::{CodeSpec, ComputeSpec, JudgeSpec, SampleSpec};

/// Keys that a file may carry for its readers, and that are no part of the method.
pub(super) const IGNORED_KEYS: [&str; 2] = ["version", "project"];

/// One way of answering a question from a project's sources.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(transform = allow_ignored_keys)]
pub struct Workflow {
    /// A short name for this way of answering the question.
    pub id: String,
    /// The question that the workflow answers.
    pub question: String,
    /// The steps. Their order comes from their inputs, not from their place in this list.
    pub steps: Vec<Step>,
}

fn allow_ignored_keys(schema: &mut Schema) {
    let Some(properties) = schema.get_mut("properties") else { return };
    for key in IGNORED_KEYS {
        properties[key] = json!({
            "description": "A note for readers. It is ignored, and makes no new version.",
            "type": Text::TYPES,
        });
    }
}

/// One step, which reads the outputs of other steps and has one output of its own.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// The step's name, unique in the workflow.
    pub id: String,
    /// The names, or the roles, of the outputs that this step reads.
    #[serde(default)]
    pub inputs: Vec<String>,
    /// What the step produces: a list of one output.
    pub outputs: Vec<Output>,
    #[serde(flatten)]
    pub spec: Spec,
}

impl Step {
    /// The name of the step's result. Empty only in a workflow that the checker refuses.
    pub fn output(&self) -> &str {
        self.outputs.first().map_or("", |output| &output.name)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", content = "spec", rename_all = "snake_case")]
pub enum Spec {
    /// Chooses the sources that later steps read.
    Sample(SampleSpec),
    /// Marks passages, and fills in the declared columns for each.
    Code(CodeSpec),
    /// Works out figures from a coding or a sample.
    Compute(ComputeSpec),
    /// Turns figures into a verdict, by a rubric.
    Judge(JudgeSpec),
}

impl Spec {
    /// The step's `type`, as a file spells it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Sample(_) => "sample",
            Self::Code(_) => "code",
            Self::Compute(_) => "compute",
            Self::Judge(_) => "judge",
        }
    }

    pub fn produces(&self) -> OutputKind {
        match self {
            Self::Sample(_) => OutputKind::SourceSet,
            Self::Code(_) => OutputKind::Quotes,
            Self::Compute(_) => OutputKind::Table,
            Self::Judge(_) => OutputKind::Judgement,
        }
    }
}

/// A step's result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Output {
    /// The result's name, unique in the workflow.
    pub name: String,
    /// A second name, which several outputs may share. An input that names it reads them all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    /// The kind of result, which follows from the step's type.
    #[serde(rename = "type")]
    pub kind: OutputKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OutputKind {
    /// The result of a `sample` step.
    SourceSet,
    /// The result of a `code` step.
    Quotes,
    /// The result of a `compute` step.
    Table,
    /// The result of a `judge` step.
    Judgement,
}

impl OutputKind {
    /// The output's `type`, as a file spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::SourceSet => "source_set",
            Self::Quotes => "quotes",
            Self::Table => "table",
            Self::Judgement => "judgement",
        }
    }
}
