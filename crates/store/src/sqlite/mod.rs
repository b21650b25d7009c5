//! A log in one SQLite file, which any number of processes can share.
//!
//! One thread writes and others read, each on its own connection, so a read never waits for a sync.

mod failure;
mod file;
mod lock;
mod queries;
mod records;
mod workers;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use rusqlite::Connection;
use warrant_log::{Hash, HashRun};

use crate::{Error, Group, Record, Reply, Store, Stored, Tip, WriteLock};
use failure::Failure;
use lock::LockFiles;
use workers::Workers;

/// Two, so that a long read does not hold up a short one.
const READERS: usize = 2;

pub struct SqliteStore {
    name: String,
    readers: Workers<Connection>,
    writer: Workers<Connection>,
    lock_files: LockFiles,
    lock_waiter: Workers<LockFiles>,
}

impl SqliteStore {
    /// Makes an empty log in a folder that exists.
    pub fn create(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        file::create(path).map_err(|failure| failure.in_store(&path.display().to_string()))?;
        Self::open(path)
    }

    /// Takes the same time however long the log is. A read-only log can be opened and read.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let name = path.as_ref().display().to_string();
        Self::start(path.as_ref(), name.clone()).map_err(|failure| failure.in_store(&name))
    }

    fn start(path: &Path, name: String) -> Result<Self, Failure> {
        // Every name for the file must lead to the same lock.
        let path = path.canonicalize()?;
        let writer = file::open(&path)?;
        let readers = (0..READERS).map(|_| file::open(&path)).collect::<Result<_, _>>()?;
        let lock_files = LockFiles::beside(&path);
        Ok(Self {
            name,
            readers: Workers::start("store-reader", readers)?,
            writer: Workers::start("store-writer", vec![writer])?,
            // It may be waiting on another process, which closing the store must not do.
            lock_waiter: Workers::start("store-lock", vec![lock_files.clone()])?.detached(),
            lock_files,
        })
    }

    fn ask<'a, S: Send + 'static, T: Send + 'static>(
        &'a self,
        workers: &'a Workers<S>,
        job: impl FnOnce(&mut S) -> Result<T, Failure> + Send + 'static,
    ) -> Reply<'a, T> {
        Box::pin(async move {
            let outcome = workers.run(job).await.unwrap_or(Err(Failure::Stopped));
            outcome.map_err(|failure| failure.in_store(&self.name))
        })
    }
}

impl Store for SqliteStore {
    fn lock(&self) -> Reply<'_, WriteLock> {
        Box::pin(async move {
            match self.lock_files.try_lock() {
                Some(held) => Ok(held),
                None => self.ask(&self.lock_waiter, |files| Ok(files.lock()?)).await,
            }
            .map(WriteLock::new)
        })
    }

    fn tip(&self) -> Reply<'_, Tip> {
        self.ask(&self.readers, |db| queries::tip(db))
    }

    fn append(&self, group: Arc<Group>) -> Reply<'_, ()> {
        self.ask(&self.writer, move |db| queries::append(db, &group))
    }

    fn read(&self, range: Range<u64>, bodies: bool) -> Reply<'_, Vec<Stored>> {
        self.ask(&self.readers, move |db| queries::read(db, range, bodies))
    }

    fn read_at(&self, positions: Vec<u64>) -> Reply<'_, Vec<Stored>> {
        self.ask(&self.readers, move |db| queries::read_at(db, &positions))
    }

    fn hashes(&self, run: HashRun) -> Reply<'_, Vec<Hash>> {
        self.ask(&self.readers, move |db| queries::hashes(db, &run))
    }

    fn records(&self, prefix: &str) -> Reply<'_, Vec<Record>> {
        let prefix = prefix.to_owned();
        self.ask(&self.readers, move |db| Ok(records::starting_with(db, &prefix)?))
    }

    fn swap(&self, key: &str, expected: Option<u64>, value: Option<String>) -> Reply<'_, bool> {
        let key = key.to_owned();
        self.ask(&self.writer, move |db| Ok(records::swap(db, &key, expected, value)?))
    }
}
