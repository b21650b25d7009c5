//! The layout of the file, and how it is made and opened.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags};
use warrant_log::Frontier;

use super::failure::Failure;
use super::lock::LockFiles;

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"WRNT");
pub const LAYOUT: i32 = 1;
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

/// Bodies have a table of their own, so that erasing one rewrites no entry.
const SCHEMA: &str = "
    CREATE TABLE entries (position INTEGER PRIMARY KEY, hash BLOB NOT NULL, leaf TEXT NOT NULL);
    CREATE TABLE bodies (position INTEGER PRIMARY KEY, salt BLOB NOT NULL, json TEXT NOT NULL);
    CREATE TABLE subtrees (
        level INTEGER NOT NULL, number INTEGER NOT NULL, hash BLOB NOT NULL,
        PRIMARY KEY (level, number)
    ) WITHOUT ROWID;
    CREATE TABLE tip (id INTEGER PRIMARY KEY CHECK (id = 0), frontier BLOB NOT NULL, checkpoint TEXT);
    CREATE TABLE records (
        version INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE, value TEXT NOT NULL
    );
";

/// `fullfsync` makes a sync reach the disk on macOS. `secure_delete` leaves no stray copy of a body
/// when SQLite moves one between pages.
const SETTINGS: &str = "
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA secure_delete = ON;
    PRAGMA trusted_schema = OFF;
    PRAGMA journal_size_limit = 33554432;
";

/// Takes over a blank file, which is all that an interrupted attempt leaves.
pub fn create(path: &Path) -> Result<(), Failure> {
    // SQLite does not say why it cannot make a file, and the system does.
    if !path.exists() {
        File::options().append(true).create(true).open(path)?;
    }
    let path = path.canonicalize()?;
    let mut db = connect(&path)?;
    require_blank(&db)?;
    let _turn = LockFiles::beside(&path).lock()?;
    require_blank(&db)?;

    db.execute_batch("PRAGMA page_size = 8192; PRAGMA journal_mode = WAL;")?;
    db.execute_batch(SETTINGS)?;
    let transaction = db.transaction()?;
    transaction.execute_batch(SCHEMA)?;
    transaction.execute("INSERT INTO tip VALUES (0, ?, NULL)", [Frontier::new().to_bytes()])?;
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", LAYOUT)?;
    Ok(transaction.commit()?)
}

fn require_blank(db: &Connection) -> Result<(), Failure> {
    match db.query_one("SELECT count(*) FROM sqlite_schema", [], |row| row.get(0)) {
        Ok(0) => Ok(()),
        Err(error) if error.sqlite_error_code() != Some(ErrorCode::NotADatabase) => {
            Err(error.into())
        }
        _ => Err(Failure::AlreadyExists),
    }
}

pub fn open(path: &Path) -> Result<Connection, Failure> {
    if !path.is_file() {
        return Err(Failure::NotALedger);
    }
    let db = match connect(path).map_err(Failure::from).and_then(require_ledger) {
        // In a read-only folder SQLite cannot make its journal. Where there is none, the file is
        // complete and nobody has it open.
        Err(Failure::Sqlite(error)) if cannot_write(&error) && !beside(path, "-wal").exists() => {
            require_ledger(connect(Path::new(&immutable_uri(path)))?)?
        }
        opened => opened?,
    };
    db.execute_batch(SETTINGS)?;
    Ok(db)
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let db =
        Connection::open_with_flags(path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE)?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    Ok(db)
}

fn require_ledger(db: Connection) -> Result<Connection, Failure> {
    let pragma = |name| db.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
    match (pragma("application_id")?, pragma("user_version")?) {
        (APPLICATION_ID, LAYOUT) => Ok(db),
        (APPLICATION_ID, layout) if layout > LAYOUT => Err(Failure::Newer(layout)),
        _ => Err(Failure::NotALedger),
    }
}

fn cannot_write(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen))
}

fn immutable_uri(path: &Path) -> String {
    let bytes = path.as_os_str().as_encoded_bytes();
    let escaped: String = bytes.iter().map(|byte| format!("%{byte:02x}")).collect();
    format!("file:{escaped}?immutable=1")
}

pub fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

#[cfg(test)]
mod tests {
    use warrant_log::leaf_hash;

    use super::super::queries;
    use super::*;
    use crate::{Error, Group, Stored};

    fn append_large_entry(db: &mut Connection) -> Result<(), Error> {
        let entry = Stored { position: 0, leaf: "x".repeat(60_000), body: None };
        let group =
            Group { entries: vec![entry], hashes: vec![leaf_hash(b"")], checkpoint: "1".into() };
        queries::append(db, &group).map_err(|failure| failure.in_store("log"))
    }

    #[test]
    fn a_full_disk_is_named_and_leaves_the_log_usable() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        create(&path).unwrap();
        let mut db = open(&path).unwrap();

        db.pragma_update(None, "max_page_count", 1).unwrap();
        assert_eq!(append_large_entry(&mut db), Err(Error::Full { store: "log".into() }));
        assert_eq!(queries::tip(&db).unwrap().frontier.size(), 0);

        db.pragma_update(None, "max_page_count", 1000).unwrap();
        assert_eq!(append_large_entry(&mut db), Ok(()));
    }

    #[test]
    fn a_log_opened_as_immutable_can_be_read_but_not_written() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a log #1 100%é");
        create(&path).unwrap();
        let mut db = connect(Path::new(&immutable_uri(&path))).unwrap();

        assert_eq!(queries::tip(&db).unwrap().frontier.size(), 0);
        assert_eq!(append_large_entry(&mut db), Err(Error::ReadOnly { store: "log".into() }));
    }
}
