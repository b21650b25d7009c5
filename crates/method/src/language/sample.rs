//! The keys of a `sample` step.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Filter, Words};

/// Which sources later steps read. Background documents are never among them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SampleSpec {
    /// How sources are chosen from the frame.
    #[serde(default)]
    pub method: Method,
    /// How many sources to draw, in total.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub n: Option<u32>,
    /// Any whole number. The same seed draws the same sources from the same frame.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    /// The source columns whose combinations a stratified draw is even across.
    #[serde(default, skip_serializing_if = "Words::is_empty")]
    pub stratify_by: Words,
    /// Conditions on source columns. The sources that meet them are the frame.
    #[serde(rename = "where", default, skip_serializing_if = "Filter::is_empty")]
    pub filter: Filter,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// Every source in the frame.
    #[default]
    All,
    /// `n` sources, drawn by `seed`.
    Random,
    /// `n` sources, drawn by `seed`, evenly across the groups that `stratify_by` makes.
    Stratified,
}
