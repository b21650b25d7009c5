//! Canonical JSON, signed entries, the Merkle tree and checkpoints, as `spec/log.md` defines them.
//!
//! Nothing here reads a clock, a file or a source of randomness: the caller passes those in.
//! Every value has one spelling, and every parser refuses the others.

mod batch;
mod body;
mod bytes;
pub mod canonical;
mod checkpoint;
mod entry;
mod error;
mod key;
mod note;
mod proof;
mod statement;
mod time;
mod tree;

pub use batch::SignatureBatch;
pub use body::Body;
pub use bytes::{Commitment, Hash, Id, PublicKey, Salt, Signature};
pub use checkpoint::Checkpoint;
pub use entry::Entry;
pub use error::Error;
pub use key::SigningKey;
pub use note::{VerifierKey, open_note, sign_note};
pub use proof::{HashRun, ProofPlan, verify_consistency, verify_inclusion};
pub use statement::{MAX_LEAF_BYTES, STATEMENT_DOMAIN, Signed, Statement, Subjects};
pub use tree::{Frontier, Head, StoredHash, TILE_HEIGHT, leaf_hash, node_hash};
