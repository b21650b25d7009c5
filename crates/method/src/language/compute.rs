//! The keys of a `compute` step: the counting language.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Filter, Words};

/// A table of figures, from a coding or from the columns of a sample's sources.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ComputeSpec {
    /// A source column that says whose source each one is. Without it, each source is a unit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// What the whole table is about. It narrows every figure, above and below the line.
    #[serde(rename = "where", default, skip_serializing_if = "Filter::is_empty")]
    pub filter: Filter,
    /// The figures, each under a name that is unique in the workflow.
    pub figures: BTreeMap<String, FigureSpec>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum FigureSpec {
    Plain(Expression),
    Ratio(Box<RatioFigure>),
}

/// One number, or one for each group.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Expression {
    /// How the items become one number.
    pub reduce: Reduce,
    /// What to take from each item.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub of: Option<Term>,
    /// The items: `rows`, `units`, `sample_frame` or `{group: COLUMN}`.
    pub over: Over,
    /// Which items count.
    #[serde(rename = "where", default, skip_serializing_if = "Filter::is_empty")]
    pub filter: Filter,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RatioFigure {
    /// One figure divided by another.
    pub ratio: Ratio,
    /// The same as `bases_differ_because` inside `ratio`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bases_differ_because: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ratio {
    /// The figure above the line.
    pub numerator: Expression,
    /// The figure below the line.
    pub denominator: Expression,
    /// Why the halves are counted over different sets, where they are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bases_differ_because: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reduce {
    /// How many items match.
    Count,
    /// The part of the items that match, from 0 to 1.
    Share,
    /// 1 if any item matches, and otherwise 0.
    Any,
    /// 1 if every item matches, and otherwise 0.
    All,
    /// The total of the values.
    Sum,
    /// The average of the values.
    Mean,
    /// The middle value.
    Median,
    /// The smallest value.
    Min,
    /// The largest value.
    Max,
}

impl Reduce {
    /// Whether it works on numbers taken from the items, and not on whether they match.
    pub fn needs_numbers(self) -> bool {
        !matches!(self, Self::Count | Self::Share | Self::Any | Self::All)
    }

    /// As a file spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Count => "count",
            Self::Share => "share",
            Self::Any => "any",
            Self::All => "all",
            Self::Sum => "sum",
            Self::Mean => "mean",
            Self::Median => "median",
            Self::Min => "min",
            Self::Max => "max",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Over {
    Set(Set),
    Groups(Grouping),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Set {
    /// The coded rows.
    Rows,
    /// Another word for `rows`.
    Quotes,
    /// The sources, or the people or organisations that the step's `unit` names.
    Units,
    /// Every source that the sample was drawn from.
    SampleFrame,
}

/// A figure for each value of a column, or for each combination of several.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grouping {
    /// A column, or a list of columns with the outer one first.
    pub group: Words,
    /// What is counted in each group: `rows` where the step reads a coding, and otherwise `units`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub across: Option<Across>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Across {
    /// The coded rows.
    Rows,
    /// The sources, or the people or organisations that the step's `unit` names.
    Units,
}

impl Over {
    /// The columns of a group or a cross-tab, outer first.
    pub fn columns(&self) -> &[String] {
        match self {
            Self::Set(_) => &[],
            Self::Groups(grouping) => &grouping.group,
        }
    }

    /// What is counted, in a step that does or does not read a coding.
    pub fn items(&self, coded: bool) -> Across {
        match self {
            Self::Set(Set::Rows | Set::Quotes) => Across::Rows,
            Self::Set(Set::Units | Set::SampleFrame) => Across::Units,
            Self::Groups(Grouping { across: Some(across), .. }) => *across,
            Self::Groups(_) if coded => Across::Rows,
            Self::Groups(_) => Across::Units,
        }
    }

    pub fn is_frame(&self) -> bool {
        *self == Self::Set(Set::SampleFrame)
    }
}

/// A number taken from one item. True is 1 and false is 0.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Term {
    /// This number.
    Constant(f64),
    /// The item's value in this column.
    Column(String),
    Operation(Operation),
    Within(Box<Within>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    /// The smallest. Of things that are true or false: all of them.
    Min(Vec<Term>),
    /// The largest. Of things that are true or false: any of them.
    Max(Vec<Term>),
    /// All of them added up.
    Add(Vec<Term>),
    /// All of them multiplied.
    Multiply(Vec<Term>),
    /// The first less the second.
    Subtract(Vec<Term>),
    /// The first divided by the second.
    Divide(Vec<Term>),
    /// Whether the first is at least the second.
    Gte(Vec<Term>),
    /// Whether the first is more than the second.
    Gt(Vec<Term>),
    /// Whether the first is at most the second.
    Lte(Vec<Term>),
    /// Whether the first is less than the second.
    Lt(Vec<Term>),
    /// Whether the two are equal.
    Eq(Vec<Term>),
    /// The opposite of something that is true or false.
    Not(Box<Term>),
}

impl Operation {
    /// The operator, as a file spells it, and what it works on.
    pub fn parts(&self) -> (&'static str, &[Term]) {
        match self {
            Self::Min(terms) => ("min", terms),
            Self::Max(terms) => ("max", terms),
            Self::Add(terms) => ("add", terms),
            Self::Multiply(terms) => ("multiply", terms),
            Self::Subtract(terms) => ("subtract", terms),
            Self::Divide(terms) => ("divide", terms),
            Self::Gte(terms) => ("gte", terms),
            Self::Gt(terms) => ("gt", terms),
            Self::Lte(terms) => ("lte", terms),
            Self::Lt(terms) => ("lt", terms),
            Self::Eq(terms) => ("eq", terms),
            Self::Not(term) => ("not", std::slice::from_ref(term)),
        }
    }
}

/// One number from a unit's own rows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Within {
    /// How the unit's rows become one number.
    pub reduce: Reduce,
    /// What to take from each row.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub of: Option<Term>,
    /// Which of the unit's rows count.
    #[serde(rename = "where", default, skip_serializing_if = "Filter::is_empty")]
    pub filter: Filter,
}
