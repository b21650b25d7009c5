//! The keys of a `code` step.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::filter::{Text, number};

/// What to look for in the sources, and what to record about each passage.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CodeSpec {
    /// Who codes: `keywords`, `supplied`, or a model such as `local/NAME`.
    #[serde(default = "keywords")]
    pub model: String,
    /// Which passages to mark.
    pub instruction: String,
    /// What to record about each passage.
    pub columns: Vec<Column>,
    /// The most characters that a model reads in one call, from 200 to 16000.
    #[serde(default = "largest_chunk")]
    pub chunk_size: u32,
    /// Whether an identical earlier call may stand in for a new one.
    #[serde(default = "yes")]
    pub reuse: bool,
    /// The step fails if more than this share goes unread, from 0 to 1. For a model, 0.5 by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_unread_share: Option<f64>,
    /// The longest reply that a model may give to one call, in tokens.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_output_tokens: Option<u32>,
}

fn keywords() -> String {
    "keywords".into()
}

fn largest_chunk() -> u32 {
    *CodeSpec::CHUNK_SIZES.end()
}

fn yes() -> bool {
    true
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Coder {
    Keywords,
    Supplied,
    Model,
}

impl CodeSpec {
    pub const CHUNK_SIZES: std::ops::RangeInclusive<u32> = 200..=16_000;
    pub const DEFAULT_MAX_UNREAD_SHARE: f64 = 0.5;

    pub fn coder(&self) -> Coder {
        match self.model.as_str() {
            "keywords" => Coder::Keywords,
            "supplied" => Coder::Supplied,
            _ => Coder::Model,
        }
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }
}

/// One thing to record about each passage.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Column {
    /// The name by which figures refer to the column.
    pub name: String,
    /// What the column holds.
    #[serde(rename = "type")]
    pub kind: ColumnKind,
    /// A sentence that says what the column stands for.
    pub means: String,
    /// Whether a row that leaves the column blank is refused.
    #[serde(default = "yes")]
    pub required: bool,
    /// The values of a category, or the levels of an ordinal from lowest to highest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<Level>,
}

impl Column {
    /// A value's place among the declared ones, from 0.
    pub fn position(&self, value: &str) -> Option<usize> {
        self.values.iter().position(|level| level.name == value)
    }

    /// What each level of an ordinal is worth in arithmetic: its name where every name is a
    /// number, and otherwise its place from 1.
    pub fn scores(&self) -> Vec<f64> {
        let named: Option<Vec<f64>> = self.values.iter().map(|level| number(&level.name)).collect();
        named.unwrap_or_else(|| (1..=self.values.len()).map(|place| place as f64).collect())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ColumnKind {
    /// One of the declared values.
    Category,
    /// One of the declared levels, which run from lowest to highest.
    Ordinal,
    /// A number.
    Number,
    /// True or false.
    Boolean,
    /// The coder's own words, which can be read and searched but never grouped by.
    Text,
}

impl ColumnKind {
    pub fn declares_values(self) -> bool {
        matches!(self, Self::Category | Self::Ordinal)
    }

    /// The column's `type`, as a file spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Category => "category",
            Self::Ordinal => "ordinal",
            Self::Number => "number",
            Self::Boolean => "boolean",
            Self::Text => "text",
        }
    }
}

/// One value of a category or an ordinal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Level {
    /// The value, as rows and figures spell it.
    #[schemars(with = "Text")]
    pub name: String,
    /// A sentence that says what earns this value.
    pub means: String,
    /// Under `model: keywords`, the words that earn this value. A final `*` matches any ending.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<Text>")]
    pub keywords: Vec<String>,
}
