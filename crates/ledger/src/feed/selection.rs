//! Which events a subscriber wants.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warrant_events::Facts;
use warrant_log::{Id, Subjects};

use super::{FeedEvent, Moved};
use crate::{ErrorKind, Result};

/// No entry has these types. They stand for any event that made an answer stale or fresh.
pub(crate) const STALE: &str = "answer.stale";
pub(crate) const FRESH: &str = "answer.fresh";

/// An event must meet every condition that is given.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Selection {
    /// Types of event, separated by commas. `run.*` is every type with that noun. `answer.stale`
    /// and `answer.fresh` are any event that made a standing answer so.
    #[serde(rename = "type", default, skip_serializing_if = "Option::is_none")]
    pub types: Option<String>,
    /// The id of a person, question, run, source or version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<Id>,
    /// A run's events, and those that made its answer stale or fresh.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Id>,
    /// A question's events, its runs', and those that made its answer stale or fresh.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<Id>,
    /// The id of a source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Id>,
}

impl Selection {
    /// Refuses a type that no event could have, since a slip would otherwise look like silence.
    pub fn validate(&self) -> Result<()> {
        let known = || Facts::NAMES.iter().copied().chain([STALE, FRESH]);
        let mut patterns = self.types.iter().flat_map(|types| types.split(','));
        match patterns.find(|pattern| !known().any(|kind| covers(pattern, kind))) {
            None => Ok(()),
            Some(unknown) => Err(ErrorKind::Invalid.with(
                format!("there is no type of event named {unknown:?}"),
                format!("Choose from {}.", known().collect::<Vec<_>>().join(", ")),
            )),
        }
    }

    pub(crate) fn wants_type(&self, kind: &str) -> bool {
        let listed = |types: &String| types.split(',').any(|pattern| covers(pattern, kind));
        self.types.as_ref().is_none_or(listed)
    }

    fn wants_subjects(&self, subjects: Subjects) -> bool {
        let Subjects { person, question, run, source, version } = subjects;
        let named = [(self.run, run), (self.question, question), (self.source, source)];
        named.iter().all(|(wanted, found)| wanted.is_none() || wanted == found)
            && (self.subject.is_none()
                || [person, question, run, source, version].contains(&self.subject))
    }
}

fn covers(pattern: &str, kind: &str) -> bool {
    match pattern.trim().strip_suffix('*') {
        Some(noun) => noun.ends_with('.') && kind.starts_with(noun),
        None => pattern.trim() == kind,
    }
}

impl FeedEvent {
    /// Each answer is tried alone, so `answer.stale` with a question means that very answer.
    pub fn matches(&self, selection: &Selection) -> bool {
        let own_type = selection.wants_type(&self.kind);
        let moved = |kind: &str, answers: &[Moved]| {
            answers.iter().any(|Moved { answer, .. }| {
                let (question, run) = (Some(answer.question), Some(answer.run));
                (own_type || selection.wants_type(kind))
                    && selection.wants_subjects(Subjects { question, run, ..self.subjects })
            })
        };
        own_type && selection.wants_subjects(Subjects { question: self.question, ..self.subjects })
            || moved(STALE, &self.stale)
            || moved(FRESH, &self.fresh)
    }
}
