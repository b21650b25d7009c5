//! A whole log in one zip file, as `spec/bundle.md` defines it.
//!
//! Both directions stream, so memory depends on the longest line and not on the length of the log.

mod body_line;
mod fuse;
mod member;
mod read;
mod write;

pub use read::Bundle;
pub use write::{WriteError, Written, write};

const CHECKPOINT: &str = "checkpoint";
const ENTRIES: &str = "entries.jsonl";
const BODIES: &str = "bodies.jsonl";

const MAX_CHECKPOINT_BYTES: usize = 64 << 10;

/// The longest line of `bodies.jsonl`, without its line break.
pub const MAX_BODY_LINE_BYTES: usize = 256 << 20;
