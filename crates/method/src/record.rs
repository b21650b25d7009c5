//! What a run writes down. Each record is the facts and the body of one event.

use std::borrow::Cow;
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use warrant_log::Id;
use warrant_text::{Cuts, Span, Tier};

use crate::asking::{Ending, Request, Usage};
use crate::coding::Fields;
use crate::product::Product;

/// A step's place in the workflow's list of steps, from 0.
pub type StepIndex = u16;

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Record {
    Cut { facts: SourceCut, body: Cuts },
    Call { facts: ModelCalled, body: Box<Exchange> },
    Quote { facts: QuoteMatched, body: Quote },
    Closed { facts: StepClosed, body: Declared },
    Result { facts: ResultProduced, body: Box<Named> },
}

/// A record that the log already holds.
#[derive(Debug, Clone)]
pub struct Recorded {
    pub position: u64,
    pub record: Record,
}

/// A source was cut into the chunks and segments that a model reads.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SourceCut {
    pub step: StepIndex,
}

/// One attempt at one chunk, whether it was made, failed or was answered by an earlier call.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelCalled {
    pub step: StepIndex,
    pub chunk: u32,
    pub attempt: u32,
    pub coder: Caller,
    pub ending: Ending,
    pub usage: Usage,
    /// Millionths of a US dollar. Keywords and local models have no price.
    pub cost: u64,
    /// The position of the identical call whose reply stands in for this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reused: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Caller {
    Model,
    Keywords,
}

/// The prompt as sent and the reply as returned. A reused call repeats neither.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Exchange {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<Request>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply: Option<String>,
}

/// One row that a coder offered was looked for in its source.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct QuoteMatched {
    pub step: StepIndex,
    pub chunk: u32,
    pub attempt: u32,
    /// The row's place in its reply or supplied batch, from 0.
    pub row: u32,
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tier: Option<Tier>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Kept,
    /// The quote is not in the source.
    Dropped,
    /// The fields break the declared columns.
    Refused,
    /// The row has no quote: its supplier read the source, and marks nothing with it.
    Read,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Quote {
    /// The source's own words over the whole span. Only a kept row has them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// The coder's version, where it is not `text`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub given: Option<String>,
    /// Where the supplier said that the quote starts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub given_start: Option<u32>,
    /// The source's words that the coder's version leaves out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub omitted: Vec<Span>,
    pub fields: FieldSet,
    /// The column for which the row was refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refused_for: Option<Arc<str>>,
}

/// A row's [`Fields`] as canonical JSON, so that rows share and compare them without parsing.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct FieldSet(pub(crate) Arc<RawValue>);

impl FieldSet {
    pub fn json(&self) -> &str {
        self.0.get()
    }

    /// Empty unless the JSON is an object.
    pub fn parse(&self) -> Fields {
        serde_json::from_str(self.json()).unwrap_or_default()
    }
}

impl PartialEq for FieldSet {
    fn eq(&self, other: &Self) -> bool {
        self.json() == other.json()
    }
}

impl JsonSchema for FieldSet {
    fn schema_name() -> Cow<'static, str> {
        "Fields".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        schemars::json_schema!({
            "type": "object",
            "additionalProperties": {"type": ["string", "number", "boolean"]}
        })
    }
}

/// A supplied step takes no more rows.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StepClosed {
    pub step: StepIndex,
    /// The supplier read every source that the step was given.
    pub all_read: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Declared {
    /// Sources that the supplier read, whether or not they gave a row.
    pub read: Vec<Id>,
}

/// A step finished.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResultProduced {
    pub step: StepIndex,
    /// The positions of the results that the step read.
    pub inputs: Vec<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Named {
    pub name: String,
    pub result: Product,
}
