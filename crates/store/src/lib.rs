//! Where entries and bodies live.
//!
//! Every store promises that positions start at zero and have no gaps, that a group is appended
//! whole or not at all, and that it is durable before `append` returns or any reader sees it.
//! A store keeps bytes and never judges them: that is for the sequencer and the audit.

mod error;
mod sqlite;

use std::ops::Range;
use std::sync::Arc;

use futures::future::BoxFuture;
use warrant_log::{Body, Frontier, Hash, HashRun};

pub use error::Error;
pub use sqlite::SqliteStore;

/// The most entries that one [`Store::read`] returns.
pub const PAGE_ENTRIES: usize = 4096;

/// A [`Store::read`] stops at the entry that takes it to this many bytes.
pub const PAGE_BYTES: usize = 4 << 20;

/// A store's answer, which any executor can await.
pub type Reply<'a, T> = BoxFuture<'a, Result<T, Error>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stored {
    pub position: u64,
    pub leaf: String,
    pub body: Option<Body>,
}

/// The end of the log. An empty log has no checkpoint.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tip {
    pub frontier: Frontier,
    pub checkpoint: Option<String>,
}

/// Entries at consecutive positions, which are appended together.
#[derive(Clone, Debug)]
pub struct Group {
    pub entries: Vec<Stored>,
    /// The entries' leaf hashes.
    pub hashes: Vec<Hash>,
    /// Covers the log up to the last of the entries.
    pub checkpoint: String,
}

/// A small value that is no part of the log, such as a token's hash or a webhook's cursor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub key: String,
    /// Changes at every write, and is never given to this key again.
    pub version: u64,
    pub value: String,
}

/// The turn to write. It ends when this is dropped, or its process dies.
#[must_use = "the lock is released when this is dropped"]
pub struct WriteLock {
    _guard: Box<dyn Send + Sync>,
}

impl WriteLock {
    /// Wraps a value whose `Drop` releases a store's lock.
    pub fn new(guard: impl Send + Sync + 'static) -> Self {
        Self { _guard: Box::new(guard) }
    }
}

pub trait Store: Send + Sync {
    /// Waits for the turn to write. A writer that locks again and again lets a waiting one in.
    ///
    /// The lock only spares writers from conflicts. The log is safe without it.
    fn lock(&self) -> Reply<'_, WriteLock>;

    /// Takes the same time however long the log is.
    fn tip(&self) -> Reply<'_, Tip>;

    /// Fails with [`Error::Conflict`] unless the group starts where the log ends. An empty group
    /// changes nothing.
    ///
    /// After any other error, or if the future is dropped, the group may or may not be in the log.
    fn append(&self, group: Arc<Group>) -> Reply<'_, ()>;

    /// A prefix of the range, which is empty only if the log holds none of the range.
    fn read(&self, range: Range<u64>, bodies: bool) -> Reply<'_, Vec<Stored>>;

    /// The entries with their bodies, in the order asked for, or [`Error::NoSuchEntry`].
    fn read_at(&self, positions: Vec<u64>) -> Reply<'_, Vec<Stored>>;

    /// As much of the run as the log has completed: the makings of tiles and proofs.
    fn hashes(&self, run: HashRun) -> Reply<'_, Vec<Hash>>;

    /// The records whose keys start with `prefix`, in order of key.
    fn records(&self, prefix: &str) -> Reply<'_, Vec<Record>>;

    /// Writes `value`, or deletes the record if there is none, durably. Does nothing, and gives
    /// false, unless the record has the `expected` version, or is absent where none is expected.
    fn swap(&self, key: &str, expected: Option<u64>, value: Option<String>) -> Reply<'_, bool>;

    fn leaf_hash(&self, position: u64) -> Reply<'_, Option<Hash>> {
        let run = HashRun { level: 0, indexes: position..position.saturating_add(1) };
        Box::pin(async move { Ok(self.hashes(run).await?.pop()) })
    }
}
