//! Why a command was not carried out, and what to do next.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warrant_method::language::Problem;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub help: String,
    /// What is wrong with a workflow, place by place.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    Invalid,
    NotFound,
    Conflict,
    /// The request was sound, and a file, a key or a setting was not.
    Unavailable,
}

impl ErrorKind {
    pub fn with(self, message: impl Into<String>, help: impl Into<String>) -> Error {
        Error { kind: self, message: message.into(), help: help.into(), problems: Vec::new() }
    }
}

impl Error {
    pub fn io(doing: &str, path: &std::path::Path, error: impl std::fmt::Display) -> Self {
        ErrorKind::Unavailable.with(
            format!("could not {doing} {}: {error}", path.display()),
            "Check that the folder exists, that you may write to it, and that its disk has room.",
        )
    }

    pub(crate) fn damaged(problem: impl std::fmt::Display) -> Self {
        ErrorKind::Unavailable.with(
            problem.to_string(),
            "Run `warrant rebuild`. If that fails too, `warrant audit` shows where the log is at fault.",
        )
    }
}

impl From<Vec<Problem>> for Error {
    fn from(problems: Vec<Problem>) -> Self {
        let message = match problems.as_slice() {
            [only] => format!("the workflow is refused: {}", only.message),
            _ => format!("the workflow is refused, for {} reasons", problems.len()),
        };
        Self { problems, ..ErrorKind::Invalid.with(message, "Mend it, then check it again.") }
    }
}

impl From<warrant_store::Error> for Error {
    fn from(error: warrant_store::Error) -> Self {
        use warrant_store::Error as Store;
        let help = match &error {
            Store::Full { .. } => "Free some room, then try again. Nothing was half written.",
            Store::ReadOnly { .. } => "Get permission to write to the ledger, or work on a copy.",
            Store::Newer { .. } => "Upgrade warrant.",
            Store::Corrupt { .. } | Store::NotALedger { .. } | Store::NoSuchEntry { .. } => {
                "Restore the ledger from a backup."
            }
            _ => "Try again once nothing else is holding the ledger's files.",
        };
        ErrorKind::Unavailable.with(error.to_string(), help)
    }
}

impl From<warrant_projections::Error> for Error {
    fn from(error: warrant_projections::Error) -> Self {
        match error {
            warrant_projections::Error::Store(error) => error.into(),
            other => Self::damaged(other),
        }
    }
}

impl From<warrant_events::Malformed> for Error {
    fn from(error: warrant_events::Malformed) -> Self {
        ErrorKind::Invalid
            .with(error.to_string(), "Nothing was written. Mend the input and try again.")
    }
}

impl From<warrant_log::Error> for Error {
    fn from(error: warrant_log::Error) -> Self {
        ErrorKind::Invalid
            .with(error.to_string(), "Nothing was written. Mend the input and try again.")
    }
}

impl From<warrant_formats::Error> for Error {
    fn from(error: warrant_formats::Error) -> Self {
        ErrorKind::Invalid.with(error.to_string(), error.help())
    }
}

impl From<warrant_events::Refusal> for Error {
    fn from(refusal: warrant_events::Refusal) -> Self {
        use warrant_events::Refusal::{RunEnded, StepEnded};
        if matches!(refusal, StepEnded(_) | RunEnded) {
            let message = "the step is closed, or its run has ended, so it takes nothing more";
            return ErrorKind::Conflict
                .with(message, "Nothing was written. Other rows need a new run.");
        }
        ErrorKind::Conflict.with(
            format!("the ledger refuses this event: {refusal}"),
            "Nothing was written. See `warrant status` for how things now stand.",
        )
    }
}
