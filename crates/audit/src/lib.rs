//! Verification and replay of a log.
//!
//! An audit trusts no view and no store. It verifies each signature and the tree, holds each event
//! to the rules that admitted it, and works out every result again with the run's own interpreter.
//! It needs no network, and its memory does not grow with the words in the log.

pub mod bundle;
mod conclude;
mod decode;
mod history;
mod library;
mod registry;
mod replay;
pub mod report;
pub mod scan;
mod spool;
mod story;
mod trail;

use warrant_log::{Id, VerifierKey};

use history::History;
use report::Report;
use scan::{Fault, LogSource};

/// The one result to replay, with what it rests on. The whole log is still verified.
#[derive(Debug, Clone)]
pub struct Focus {
    /// The run's id, the start of it, or `last` for the run that started last.
    pub run: String,
    pub name: String,
}

impl Focus {
    fn is_of_last(&self) -> bool {
        self.run == "last"
    }

    fn is_of(&self, run: Id, last: Option<Id>) -> bool {
        match self.is_of_last() {
            true => Some(run) == last,
            false => run.to_string().starts_with(&self.run.to_ascii_lowercase()),
        }
    }
}

/// Without a `trusted` key the best outcome is incomplete. A source that would not even open fails.
pub fn audit(
    source: Result<impl LogSource, Fault>,
    trusted: Option<&VerifierKey>,
    focus: Option<&Focus>,
) -> Report {
    let mut history = History::new(focus);
    let scanned = source.and_then(|mut source| {
        let scanned = scan::scan(&mut source, trusted, decode::decode, |one| history.take(one))?;
        history.finish().map(|()| scanned)
    });
    conclude::conclude(history, scanned, trusted.is_some())
}
