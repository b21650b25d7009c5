//! What a `compute` step produces.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warrant_log::Id;

use crate::language::Reduce;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Table {
    pub figures: BTreeMap<String, Figure>,
    /// The sources of which nothing was read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unread: Vec<Id>,
    /// The sources of which only a part was read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub partly_read: Vec<Id>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Figure {
    /// Absent from a ratio, whose halves each have their own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reduce: Option<Reduce>,
    /// What `base` is a number of.
    pub counted: Counted,
    /// The source column that makes the units, where the step names one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    #[serde(flatten)]
    pub values: Values,
    /// Absent where the figure rests on no coding.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
}

impl Figure {
    /// The figure's one measure if `key` is empty, and otherwise that of the group with this key.
    pub fn measure(&self, key: &[String]) -> Option<&Measure> {
        match &self.values {
            Values::Single(measure) => key.is_empty().then_some(measure),
            Values::Grouped { groups, .. } => groups
                .iter()
                .find(|group| group.key.iter().map(Option::as_ref).eq(key.iter().map(Some)))
                .map(|group| &group.measure),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Counted {
    Rows,
    Sources,
    /// The distinct values of the figure's `unit`.
    Units,
}

/// How well the sources behind a figure were read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Coverage {
    pub sources: u64,
    /// The sources that were read from start to end.
    pub read: u64,
    /// Rows that count for nothing, because their quote was not found or their fields were refused.
    pub dropped: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Values {
    Grouped { by: Vec<String>, groups: Vec<Group> },
    Single(Measure),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Group {
    /// A value for each column, outer first. Null stands for a blank.
    pub key: Vec<Option<String>>,
    #[serde(flatten)]
    pub measure: Measure,
}

/// One number, and what it rests on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Measure {
    pub value: Option<f64>,
    /// Why there is no value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<NoValue>,
    /// The items considered, before any filter.
    pub base: u64,
    /// The items that went into the value. Absent from a ratio.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matched: Option<u64>,
    /// The part of the base that the step's own `where` is about, where that is not all of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub out_of: Option<u64>,
    /// The units that left the base because they were not read, or only partly and with no match.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub left_out: Option<u64>,
    /// Where the value is an estimate for a frame, the number of drawn sources that it rests on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub estimated_from: Option<u64>,
    /// Present only where something went unread.
    #[serde(flatten)]
    pub bounds: Option<Bounds>,
    #[serde(flatten)]
    pub halves: Option<Box<Halves>>,
}

impl Measure {
    /// The least and the most that the value could be had everything been read.
    pub fn interval(&self) -> Option<(f64, f64)> {
        self.bounds.map(Bounds::interval).or(self.value.map(|value| (value, value)))
    }
}

/// What the value could be had everything been read. Null is unbounded.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Bounds {
    // Naming the function makes the key required, which tells null from absent.
    #[serde(deserialize_with = "Option::deserialize")]
    pub low: Option<f64>,
    #[serde(deserialize_with = "Option::deserialize")]
    pub high: Option<f64>,
}

impl Bounds {
    pub fn interval(self) -> (f64, f64) {
        (self.low.unwrap_or(f64::NEG_INFINITY), self.high.unwrap_or(f64::INFINITY))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Halves {
    pub numerator: Half,
    pub denominator: Half,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Half {
    pub reduce: Reduce,
    pub counted: Counted,
    #[serde(flatten)]
    pub measure: Measure,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NoValue {
    /// There is nothing to take a share of.
    EmptyBase,
    /// No item that matched has a number.
    NoNumbers,
    ZeroDenominator,
    /// One half of a ratio has no value.
    HalfMissing,
    /// The number is too large to hold.
    Overflow,
}
