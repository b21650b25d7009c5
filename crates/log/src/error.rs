//! Why a value could not be written, read or verified.

use crate::MAX_LEAF_BYTES;
use crate::canonical::MAX_DEPTH;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the key {0} occurs twice in one object")]
    DuplicateKey(String),
    #[error("JSON cannot hold a number that is not finite")]
    NotFinite,
    #[error("the integer {0} is beyond 2^53, so JSON cannot hold it exactly")]
    IntegerTooLarge(String),
    #[error("the JSON is nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
    #[error("{0}")]
    Json(String),
    #[error("{what} must be {form}")]
    Malformed { what: &'static str, form: &'static str },
    #[error("the entry is malformed: expected {expected} at byte {offset}")]
    MalformedEntry { expected: &'static str, offset: usize },
    #[error("the entry takes {0} bytes, and the limit is {MAX_LEAF_BYTES}")]
    LeafTooLong(usize),
    #[error("the statement names a key other than the one that is signing it")]
    WrongSigningKey,
    #[error("the signature does not match what was signed")]
    BadSignature,
    #[error("it carries no signature by the key {0}")]
    UnknownKey(String),
    #[error("it carries {0} signatures, where only the ledger's own belongs")]
    ExtraSignatures(usize),
    #[error("it is for the log {found}, not {expected}")]
    WrongOrigin { expected: String, found: String },
    #[error("a log of {size} entries does not reach {wanted}")]
    BeyondTree { wanted: u64, size: u64 },
    #[error("the proof holds {found} hashes, where {expected} are needed")]
    ProofLength { expected: usize, found: usize },
    #[error("the proof does not lead to the root")]
    BadProof,
}

impl serde::ser::Error for Error {
    fn custom<T: std::fmt::Display>(message: T) -> Self {
        Self::Json(message.to_string())
    }
}
