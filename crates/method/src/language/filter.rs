//! A `where`: conditions on columns, and what it takes to meet one.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::significant;
use crate::corpus::Source;

/// The built-in source column that holds a source's name.
pub const SOURCE_NAME: &str = "source";

/// Conditions by column, all of which must hold.
pub type Filter = BTreeMap<String, Condition>;

/// What one column must hold.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Condition {
    /// This value, or any value in this list.
    AnyOf(Words),
    /// Tests, all of which must hold.
    Test(Box<Test>),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Test {
    /// The value holds this text, in any letter case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Text>")]
    pub contains: Option<String>,
    /// Anything but this value, or these values. A blank passes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not: Option<Words>,
    /// This level of an ordinal, or a higher one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Text>")]
    pub at_least: Option<String>,
    /// This level of an ordinal, or a lower one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Text>")]
    pub at_most: Option<String>,
    #[serde(flatten)]
    pub comparison: Comparison,
}

/// Limits on a number, all of which must hold.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Comparison {
    /// At least this number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gte: Option<f64>,
    /// More than this number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gt: Option<f64>,
    /// At most this number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lte: Option<f64>,
    /// Less than this number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lt: Option<f64>,
    /// Exactly this number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub eq: Option<f64>,
}

impl Comparison {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Each limit that is set, with the words for its direction.
    pub fn limits(&self) -> impl Iterator<Item = (&'static str, f64)> {
        let words = ["at least", "more than", "at most", "less than", "exactly"];
        let limits = words.into_iter().zip([self.gte, self.gt, self.lte, self.lt, self.eq]);
        limits.filter_map(|(words, limit)| Some((words, limit?)))
    }

    pub fn holds(&self, value: f64) -> bool {
        self.holds_between(value, value) == Some(true)
    }

    /// Whether the limits hold for every number from `low` to `high`, or for none of them.
    /// `None` where they hold for some.
    pub fn holds_between(&self, low: f64, high: f64) -> Option<bool> {
        let (floor, ceiling) = self.ends();
        if floor.max(low) > ceiling.min(high) {
            Some(false)
        } else {
            (floor <= low && high <= ceiling).then_some(true)
        }
    }

    /// The least and the greatest number that meet every limit.
    pub(crate) fn ends(&self) -> (f64, f64) {
        let floors = [self.gte, self.gt.map(f64::next_up), self.eq];
        let ceilings = [self.lte, self.lt.map(f64::next_down), self.eq];
        (
            floors.into_iter().flatten().fold(f64::NEG_INFINITY, f64::max),
            ceilings.into_iter().flatten().fold(f64::INFINITY, f64::min),
        )
    }

    /// The limits as a rule applies them.
    pub(crate) fn rounded(&self) -> Self {
        let [gte, gt, lte, lt, eq] =
            [self.gte, self.gt, self.lte, self.lt, self.eq].map(|limit| limit.map(significant));
        Self { gte, gt, lte, lt, eq }
    }
}

impl Condition {
    /// Whether a value that is text, or a blank, meets everything but `at_least` and `at_most`.
    pub(crate) fn admits_text(&self, value: Option<&str>) -> bool {
        let among = |words: &Words| value.is_some_and(|value| words.iter().any(|w| w == value));
        match self {
            Self::AnyOf(words) => among(words),
            Self::Test(test) => {
                let holds = |part: &str| value.is_some_and(|value| contains(value, part));
                !test.not.as_ref().is_some_and(among)
                    && test.contains.as_deref().is_none_or(holds)
                    && test.compares(value.and_then(number))
            }
        }
    }

    /// Whether a value of a `number` column, or a blank, meets the condition.
    pub(crate) fn admits_number(&self, value: Option<f64>) -> bool {
        let among = |words: &Words| value.is_some() && words.iter().any(|w| number(w) == value);
        match self {
            Self::AnyOf(words) => among(words),
            Self::Test(test) => !test.not.as_ref().is_some_and(among) && test.compares(value),
        }
    }

    /// The values that the condition names, whether to include or to exclude them.
    pub(crate) fn named_values(&self) -> &[String] {
        match self {
            Self::AnyOf(words) => words,
            Self::Test(test) => test.not.as_deref().unwrap_or_default(),
        }
    }

    pub(crate) fn test(&self) -> Option<&Test> {
        match self {
            Self::AnyOf(_) => None,
            Self::Test(test) => Some(test),
        }
    }
}

impl Test {
    fn compares(&self, value: Option<f64>) -> bool {
        self.comparison.is_empty() || value.is_some_and(|value| self.comparison.holds(value))
    }
}

pub(crate) fn contains(text: &str, part: &str) -> bool {
    // Letter by letter: `str::to_lowercase` treats a sigma by its place in the word.
    let lower = |text: &str| text.chars().flat_map(char::to_lowercase).collect::<String>();
    lower(text).contains(&lower(part))
}

/// The finite number that a text spells in decimal, if it does.
pub(crate) fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

/// A source's value in a source column.
pub(crate) fn source_value<'a>(source: &'a Source, column: &str) -> Option<&'a str> {
    if column == SOURCE_NAME {
        return Some(&source.name);
    }
    source.attributes.get(column).map(String::as_str)
}

/// One value, or a list of them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "OneOrMany")]
pub struct Words(pub Vec<String>);

impl Words {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl std::ops::Deref for Words {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum OneOrMany {
    One(#[schemars(with = "Text")] String),
    Many(#[schemars(with = "Vec<Text>")] Vec<String>),
}

impl From<OneOrMany> for Words {
    fn from(written: OneOrMany) -> Self {
        match written {
            OneOrMany::One(word) => Self(vec![word]),
            OneOrMany::Many(words) => Self(words),
        }
    }
}

/// The schema of text that may look like something else, such as a level named `1` or `true`.
pub(super) struct Text;

impl Text {
    pub(super) const TYPES: [&str; 3] = ["string", "number", "boolean"];
}

impl JsonSchema for Text {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Text".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": Self::TYPES})
    }
}
