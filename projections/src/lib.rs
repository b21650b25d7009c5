//! Views of the log: sources, questions, versions, runs, results, answers, costs and staleness.
//!
//! They live in a SQLite file of their own, which may be deleted at any time. The views and the
//! position that they have reached change in one transaction, so no event is applied twice. They
//! trust the store: checking it is the audit's job.

mod answers;
mod apply;
mod file;
mod runs;
mod sources;
mod stale;
mod writing;

pub use answers::{Answer, Question};
pub use file::{Mark, Project, Views};
pub use runs::{Calls, Produced, Run, Status, Stretches, Version};
pub use stale::Transition;
pub use writing::MAY_BE_RETRIED;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the views could not be used: {0}")]
    Database(#[from] rusqlite::Error),
    #[error("the views could not be replaced: {0}")]
    File(#[from] std::io::Error),
    #[error(transparent)]
    Store(#[from] warrant_store::Error),
    #[error("entry {position} cannot be read: {problem}")]
    Entry { position: u64, problem: String },
}

pub type Result<T> = std::result::Result<T, Error>;
