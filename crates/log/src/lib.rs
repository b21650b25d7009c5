//! Canonical JSON, signed entries, the Merkle tree and checkpoints.

mod id;

pub use id::Id;
