//! Makes a retry write nothing twice, by giving it the statement ids of its first try.
//!
//! The log is the only memory of this, so it holds across restarts and between processes. An id is
//! nine bytes for the actor and key, four for the request, and three for the row. The hashes are
//! keyed by the ledger's secret, so an id says nothing about the words behind it.

use std::ops::Range;

use warrant_log::{Hash, Id, SigningKey};
use warrant_projections::{MAY_BE_RETRIED, Views};

use crate::{ErrorKind, Result};

pub(crate) type RetryKey = [u8; 9];

#[derive(Debug, Clone, Copy)]
pub(crate) struct RetryId {
    of_key: [u8; 32],
    of_request: [u8; 4],
}

impl RetryId {
    pub fn derive(ledger: &SigningKey, actor: &str, key: &str, request: &Hash) -> Self {
        let secret = blake3::derive_key("warrant 2027-01-04 idempotency keys", &ledger.seed());
        // A name holds no control character, so NUL ends it.
        let mut of_key: [u8; 32] =
            blake3::keyed_hash(&secret, [actor, "\0", key].concat().as_bytes()).into();
        of_key[0] |= MAY_BE_RETRIED;
        let [a, b, c, d, ..] = *blake3::keyed_hash(&of_key, &request.0).as_bytes();
        Self { of_key, of_request: [a, b, c, d] }
    }

    pub fn key(&self) -> RetryKey {
        std::array::from_fn(|index| self.of_key[index])
    }

    pub fn first_statement(&self) -> Id {
        let mut id = self.bound(0);
        id.0[9..13].copy_from_slice(&self.of_request);
        id
    }

    /// A secret that is the same at every try, for a write that makes a credential and no event.
    pub fn secret(&self) -> [u8; 32] {
        blake3::derive_key("warrant 2027-01-04 credentials of a retry", &self.of_key)
    }

    /// Where the log holds an earlier try, if it does.
    pub fn earlier(&self, views: &Views) -> Result<Option<Range<u64>>> {
        let found = views.batch_within(self.bound(0), self.bound(u8::MAX))?;
        found.map(|(first, positions)| self.repeats(first).map(|()| positions)).transpose()
    }

    /// Refuses a request that shares only its key with the one whose first statement is `earlier`.
    pub fn repeats(&self, earlier: Id) -> Result<()> {
        if earlier == self.first_statement() {
            return Ok(());
        }
        Err(ErrorKind::Conflict.with(
            "this idempotency key was already used for another request",
            "Nothing was written. Give each new request a new key.",
        ))
    }

    fn bound(&self, fill: u8) -> Id {
        Id(std::array::from_fn(|index| if index < 9 { self.of_key[index] } else { fill }))
    }
}
