//! Why a store could not do as it was asked. `store` is a file's path or a server's address.

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the entries were to go at position {position}, but the log holds {size}")]
    Conflict { position: u64, size: u64 },
    #[error("a group must have consecutive positions, and a hash for each entry")]
    MalformedGroup,
    #[error("the log has no entry {position}")]
    NoSuchEntry { position: u64 },
    #[error("there is no ledger at {store}")]
    NotFound { store: String },
    #[error("{store} already exists")]
    AlreadyExists { store: String },
    #[error("{store} is not a warrant ledger")]
    NotALedger { store: String },
    #[error(
        "{store} was made by a newer warrant: its layout is {found}, and this one reads {known}"
    )]
    Newer { store: String, found: i32, known: i32 },
    #[error("{store} is damaged: {detail}")]
    Corrupt { store: String, detail: String },
    #[error("{store} is read-only")]
    ReadOnly { store: String },
    #[error("the disk that holds {store} is full")]
    Full { store: String },
    #[error("another program is keeping {store} locked")]
    Busy { store: String },
    #[error("could not use {store}: {detail}")]
    Unavailable { store: String, detail: String },
}
