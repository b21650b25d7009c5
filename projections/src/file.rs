//! Opens the views' file, and keeps it level with the log.

use std::path::Path;
use std::time::Duration;

use futures::executor::block_on;
use rusqlite::types::Type;
use rusqlite::{
    Connection, ErrorCode, OptionalExtension, Params, Row, Transaction, TransactionBehavior,
};
use serde::de::DeserializeOwned;
use warrant_log::{Hash, Id, PublicKey};
use warrant_store::{Store, Stored};

use crate::{Error, Result, apply};

/// Raise this when the tables or their meaning change. Views of another layout are made again.
const LAYOUT: i32 = 5;
/// Another process may be rebuilding a long log.
const PATIENCE: Duration = Duration::from_secs(600);

pub struct Views {
    db: Connection,
}

/// The last entry that the views have applied.
#[derive(Debug, Clone, PartialEq)]
pub struct Mark {
    pub size: u64,
    pub leaf_hash: Hash,
    pub recorded: String,
}

#[derive(Debug, Clone)]
pub struct Project {
    pub ledger: Id,
    pub key: PublicKey,
    pub name: String,
    pub created: String,
}

impl Views {
    /// A file that is missing, or is no database, gives empty views.
    pub fn open(path: &Path) -> Result<Self> {
        match Self::connect(path) {
            Err(error) if error.is_damage() => Self::replace(path),
            opened => opened,
        }
    }

    /// Deletes the file, whatever it holds, and gives empty views.
    pub fn replace(path: &Path) -> Result<Self> {
        for ending in ["-wal", "-shm", ""] {
            let mut name = path.as_os_str().to_owned();
            name.push(ending);
            match std::fs::remove_file(name) {
                Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error)?,
                _ => {}
            }
        }
        Self::connect(path)
    }

    /// For a ledger in a folder that cannot be written to.
    pub fn in_memory() -> Result<Self> {
        Self::connect(Path::new(":memory:"))
    }

    fn connect(path: &Path) -> Result<Self> {
        let db = Connection::open(path)?;
        db.busy_timeout(PATIENCE)?;
        db.set_prepared_statement_cache_capacity(64);
        // A commit lost to a power cut is applied again from the log, so none need be synced.
        db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")?;
        // Idempotency keys touch pages all over their index, and touch them again soon.
        db.execute_batch("PRAGMA cache_size = -32000; PRAGMA wal_autocheckpoint = 8000")?;
        let mut views = Self { db };
        if layout(&views.db)? != LAYOUT {
            views.write(|Self { db }| if layout(db)? == LAYOUT { Ok(()) } else { clear(db) })?;
        }
        Ok(views)
    }

    /// Applies what the log holds beyond the mark. Views of some other log are made again. Blocks.
    pub fn catch_up(&mut self, log: &dyn Store) -> Result<()> {
        // The mark is read first, so that a writer in between cannot put it beyond the log.
        if let Some(mark) = self.mark()?
            && follows(&mark, log)?
            && block_on(log.leaf_hash(mark.size))?.is_none()
        {
            return Ok(());
        }
        self.write(|views| match views.mark()? {
            Some(mark) if follows(&mark, log)? => apply_from(views, log, mark.size),
            _ => clear(&views.db).and_then(|()| apply_from(views, log, 0)),
        })
    }

    /// Makes every view again from the log. Readers see the old ones until it is done. Blocks.
    pub fn rebuild(&mut self, log: &dyn Store) -> Result<()> {
        self.write(|views| clear(&views.db).and_then(|()| apply_from(views, log, 0)))
    }

    /// Applies entries that were just appended, unless a reader has caught up with them already.
    pub fn extend<'a>(&mut self, entries: impl Iterator<Item = &'a Stored>) -> Result<()> {
        self.write(|views| {
            let size = views.mark()?.map_or(0, |mark| mark.size);
            apply::page(views, entries.skip_while(|entry| entry.position != size))
        })
    }

    /// Runs `read` on the views as they stand at one moment.
    pub fn at_one_moment<T>(&self, read: impl FnOnce(&Self) -> T) -> Result<T> {
        let _moment = self.db.unchecked_transaction()?;
        Ok(read(self))
    }

    /// `None` while the log is empty.
    pub fn mark(&self) -> Result<Option<Mark>> {
        mark(&self.db)
    }

    pub fn project(&self) -> Result<Option<Project>> {
        self.one("SELECT ledger, key, name, created FROM project", [], |row| {
            let (ledger, key) = (Id(row.get(0)?), PublicKey(row.get(1)?));
            Ok(Project { ledger, key, name: row.get(2)?, created: row.get(3)? })
        })
    }

    fn write(&mut self, change: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        let transaction = Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate)?;
        change(self)?;
        Ok(transaction.commit()?)
    }

    pub(crate) fn db(&self) -> &Connection {
        &self.db
    }

    pub(crate) fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.db.prepare_cached(sql)?.query_row(params, read).optional()?)
    }

    pub(crate) fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self
            .db
            .prepare_cached(sql)?
            .query_map(params, read)?
            .collect::<rusqlite::Result<_>>()?)
    }
}

impl Error {
    /// The file is spoilt, and [`Views::replace`] is the cure.
    pub fn is_damage(&self) -> bool {
        let Self::Database(error) = self else { return false };
        matches!(
            error.sqlite_error_code(),
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt)
        )
    }

    pub fn is_read_only(&self) -> bool {
        let Self::Database(error) = self else { return false };
        matches!(error.sqlite_error_code(), Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen))
    }
}

/// Reads a column that holds JSON.
pub(crate) fn json<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(|error| {
        rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into())
    })
}

fn layout(db: &Connection) -> Result<i32> {
    Ok(db.pragma_query_value(None, "user_version", |row| row.get(0))?)
}

fn mark(db: &Connection) -> Result<Option<Mark>> {
    let mut query = db.prepare_cached("SELECT size, leaf_hash, recorded FROM mark")?;
    let read = |row: &Row| {
        Ok(Mark { size: row.get(0)?, leaf_hash: Hash(row.get(1)?), recorded: row.get(2)? })
    };
    Ok(query.query_row([], read).optional()?)
}

fn follows(mark: &Mark, log: &dyn Store) -> Result<bool> {
    Ok(block_on(log.leaf_hash(mark.size.saturating_sub(1)))? == Some(mark.leaf_hash))
}

fn clear(db: &Connection) -> Result<()> {
    let tables: Vec<String> = db
        .prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'")?
        .query_map([], |row| row.get(0))?
        .collect::<rusqlite::Result<_>>()?;
    for table in tables {
        db.execute_batch(&format!("DROP TABLE \"{}\"", table.replace('"', "\"\"")))?;
    }
    db.execute_batch(include_str!("schema.sql"))?;
    Ok(db.pragma_update(None, "user_version", LAYOUT)?)
}

fn apply_from(views: &Views, log: &dyn Store, start: u64) -> Result<()> {
    // The end is fixed now, or a busy writer could keep this transaction open for ever.
    let end = block_on(log.tip())?.frontier.size();
    let mut page = block_on(log.read(start..end, true))?;
    while let Some(last) = page.last() {
        // The store reads the next page while this one is applied.
        let next = log.read(last.position + 1..end, true);
        let (next, applied) =
            block_on(futures::future::join(next, async { apply::page(views, &page) }));
        applied?;
        page = next?;
    }
    Ok(())
}
