//! Event types, and who may write what and when.
//!
//! An event is its facts, which stand in the signed entry and hold no words, and its body, which
//! holds the words and can be withheld. [`admit`] and [`evolve`] read no body. The sequencer and
//! the audit call the same two.

mod catalogue;
mod draft;
mod kinds;
mod rules;
mod schema;

pub use catalogue::{Facts, Kind, VERSION, read_body};
pub use draft::Draft;
pub use kinds::*;
pub use rules::{Claim, Refusal, Standing, State, admit, evolve};
pub use schema::schemas;

/// An event that is not what its type requires.
#[derive(Debug, thiserror::Error)]
pub enum Malformed {
    #[error("this release knows no event `{kind}` of version {v}; a newer one may")]
    Unknown { kind: String, v: u32 },
    #[error("the {part} of `{kind}` break its schema: {problem}")]
    Shape { kind: &'static str, part: &'static str, problem: String },
}
