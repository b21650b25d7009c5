//! The keys of a `judge` step.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::filter::Text;
use super::{Comparison, Words};

/// A verdict on the figures that the step reads.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JudgeSpec {
    /// The verdicts, and what earns each.
    pub rubric: Rubric,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rubric {
    /// Every verdict that can be given, best first.
    pub verdicts: Vec<Verdict>,
    /// The things that are judged, each on its own.
    pub criteria: Vec<Criterion>,
    /// How several criteria combine. Without it, they are reported and nothing combines them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overall: Option<Overall>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Verdict {
    /// The verdict, as standards and results spell it.
    #[schemars(with = "Text")]
    pub name: String,
    /// A sentence that says what the verdict stands for.
    pub means: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Criterion {
    /// The criterion's name, unique in the rubric.
    pub name: String,
    /// A sentence that says what is judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub means: Option<String>,
    /// Tried in order. The first whose rule holds gives the verdict; if none does, the last gives it.
    pub standards: Vec<Standard>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Standard {
    /// One of the rubric's verdicts.
    #[schemars(with = "Text")]
    pub verdict: String,
    /// What earns the verdict, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub means: Option<String>,
    /// What earns the verdict, in numbers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<Rule>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// The name of a figure in a table that the step reads.
    pub metric: String,
    /// Which group of a grouped figure: a value for each of its columns.
    #[serde(default, skip_serializing_if = "Words::is_empty")]
    pub key: Words,
    #[serde(flatten)]
    pub comparison: Comparison,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Overall {
    /// Which of the criteria's verdicts becomes the overall one.
    pub combine: Combine,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Combine {
    /// A chain, which is as strong as its weakest link.
    Worst,
    /// Alternative routes, of which the best carries the claim.
    Best,
}
