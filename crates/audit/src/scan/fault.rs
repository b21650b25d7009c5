//! The first point at which a log fails.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};
use warrant_log::{Entry, Subjects};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    /// Absent when no one entry is to blame.
    pub position: Option<u64>,
    /// In plain words, for a person.
    pub problem: String,
    /// What the entry is about, when its signed statement holds and its body does not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub event: Option<Box<FaultyEvent>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FaultyEvent {
    #[serde(rename = "type")]
    pub kind: String,
    pub subjects: Subjects,
}

impl Fault {
    pub fn at(position: u64, problem: impl Display) -> Self {
        Self { position: Some(position), ..Self::whole(problem) }
    }

    pub fn whole(problem: impl Display) -> Self {
        Self { position: None, problem: problem.to_string(), event: None }
    }

    /// A fault at this entry that also says what the entry is about.
    pub fn in_event(entry: &Entry<'_>, problem: impl Display) -> Self {
        let (kind, subjects) = (entry.statement.kind.to_string(), entry.statement.subjects);
        let event = Some(Box::new(FaultyEvent { kind, subjects }));
        Self { event, ..Self::at(entry.position, problem) }
    }

    pub(crate) fn wrong_size(covered: u64, held: u64) -> Self {
        let entries = if covered == 1 { "entry" } else { "entries" };
        Self::whole(format!("the checkpoint covers {covered} {entries} and the log holds {held}"))
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.position {
            Some(position) => write!(f, "entry {position}: {}", self.problem),
            None => f.write_str(&self.problem),
        }
    }
}

impl std::error::Error for Fault {}
