//! The first point at which a log fails.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};
use warrant_log::{Body, Entry, Subjects};

const MAX_NAME_CHARACTERS: usize = 255;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    /// Absent when no one entry is to blame.
    pub position: Option<u64>,
    /// In plain words, for a person.
    pub problem: String,
    /// What the entry is about, when its signed statement holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub event: Option<Box<FaultyEvent>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FaultyEvent {
    #[serde(rename = "type")]
    pub kind: String,
    pub subjects: Subjects,
    /// The `name` in the body at fault, for which nothing vouches.
    pub claimed_name: Option<String>,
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
        Self::at(entry.position, problem).about(&entry.statement.kind, entry.statement.subjects)
    }

    pub(crate) fn about(self, kind: &str, subjects: Subjects) -> Self {
        let event = FaultyEvent { kind: kind.into(), subjects, claimed_name: None };
        Self { event: Some(Box::new(event)), ..self }
    }

    /// A source's first body is the only place that names it, even when that body is at fault.
    pub(crate) fn with_name_from(mut self, body: Option<&Body>) -> Self {
        #[derive(Deserialize)]
        struct Named {
            name: String,
        }
        if let Some((event, body)) = self.event.as_mut().zip(body) {
            let named = serde_json::from_str::<Named>(&body.json).ok();
            event.claimed_name =
                named.map(|it| it.name.chars().take(MAX_NAME_CHARACTERS).collect());
        }
        self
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
