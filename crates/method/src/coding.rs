//! What a `code` step hands to the steps that read it.

use std::collections::BTreeMap;

use crate::corpus::SourceIndex;

/// A row's declared columns: a string, a number or a boolean each. A blank column is absent.
pub type Fields = BTreeMap<String, serde_json::Value>;

/// The rows that count, and how much of each source was read to find them.
#[derive(Debug, Clone, Default)]
pub struct Coding {
    /// Every source that the step was given, in corpus order.
    pub readings: Vec<Reading>,
    /// In corpus order, then by place in the source.
    pub rows: Vec<Row>,
    /// Each distinct set of fields once, because a million rows share a handful.
    pub field_sets: Vec<Fields>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Reading {
    pub source: SourceIndex,
    pub extent: Extent,
    /// Rows whose quote is not in the source or whose fields broke the declared columns.
    pub dropped: u64,
}

/// How much of a source was read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Whole,
    Part,
    Nothing,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Row {
    pub source: SourceIndex,
    /// An index into [`Coding::field_sets`].
    pub fields: u32,
}

impl Coding {
    pub fn fields(&self, row: &Row) -> &Fields {
        &self.field_sets[row.fields as usize]
    }
}
