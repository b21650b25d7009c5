//! Turns what SQLite and the system report into errors that a person can act on.

use std::io::{self, ErrorKind};

use rusqlite::ErrorCode;

use crate::Error;

/// An error that does not yet name its store.
#[derive(Debug)]
pub enum Failure {
    Sqlite(rusqlite::Error),
    Io(io::Error),
    Refused(Error),
    Corrupt(String),
    AlreadyExists,
    NotALedger,
    Newer(i32),
    Stopped,
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl Failure {
    pub fn in_store(self, store: &str) -> Error {
        let store = store.to_owned();
        match self {
            Self::Sqlite(error) => from_sqlite(&error, store),
            Self::Io(error) => from_io(&error, store),
            Self::Refused(error) => error,
            Self::Corrupt(detail) => Error::Corrupt { store, detail },
            Self::AlreadyExists => Error::AlreadyExists { store },
            Self::NotALedger => Error::NotALedger { store },
            Self::Newer(found) => Error::Newer { store, found, known: super::file::LAYOUT },
            Self::Stopped => Error::Unavailable { store, detail: "its thread has stopped".into() },
        }
    }
}

fn from_sqlite(error: &rusqlite::Error, store: String) -> Error {
    let detail = error.to_string();
    match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase) => Error::NotALedger { store },
        Some(ErrorCode::ReadOnly) => Error::ReadOnly { store },
        Some(ErrorCode::DiskFull) => Error::Full { store },
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Error::Busy { store },
        // Our statements are fixed, so a missing table or a value of the wrong type is damage too.
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::ConstraintViolation | ErrorCode::Unknown)
        | None => Error::Corrupt { store, detail },
        Some(_) => Error::Unavailable { store, detail },
    }
}

fn from_io(error: &io::Error, store: String) -> Error {
    match error.kind() {
        ErrorKind::NotFound => Error::NotFound { store },
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Error::Full { store },
        ErrorKind::ReadOnlyFilesystem => Error::ReadOnly { store },
        _ => Error::Unavailable { store, detail: error.to_string() },
    }
}
