//! What a finished step leaves on the log.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warrant_log::Id;

use crate::compute::Table;
use crate::judge::Judgement;
use crate::sample::Sample;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Product {
    SourceSet(Sample),
    Quotes(Coded),
    Table(Table),
    Judgement(Judgement),
}

/// The account of a coding. It cites its rows and repeats none of their words.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Coded {
    /// How many rows count.
    pub rows: u64,
    /// The positions of those rows, as ascending ranges whose end is exclusive.
    pub cites: Vec<(u64, u64)>,
    pub dropped: u64,
    pub refused: u64,
    /// Rows that had the span and the fields of another, and count once.
    pub repeated: u64,
    pub sources: u64,
    pub chunks: u64,
    pub unread: Vec<Unread>,
}

/// A chunk that gave no reading.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Unread {
    pub source: Id,
    pub chunk: u32,
    pub why: WhyUnread,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum WhyUnread {
    Truncated,
    Unreadable,
    NoRowKept,
    Declined,
    Rejected,
    Failed,
    NotSupplied,
}

impl WhyUnread {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Truncated => "the reply was cut off at the output limit",
            Self::Unreadable => "the reply was not the JSON asked for",
            Self::NoRowKept => "every row was dropped or refused",
            Self::Declined => "the model declined to answer",
            Self::Rejected => "the server rejected the request",
            Self::Failed => "every attempt at the call failed",
            Self::NotSupplied => "no row was supplied and it was not declared read",
        }
    }

    /// What an evaluator can do about it.
    pub fn remedy(self) -> &'static str {
        match self {
            Self::Truncated => "Raise `max_output_tokens` or lower `chunk_size`",
            Self::Unreadable | Self::NoRowKept | Self::Declined => {
                "Use a more capable model or a plainer `instruction`"
            }
            Self::Rejected => "Lower `chunk_size`, or give the model a longer context",
            Self::Failed => "Run it again once the server is well",
            Self::NotSupplied => "Supply rows for those sources, or declare them read",
        }
    }
}
