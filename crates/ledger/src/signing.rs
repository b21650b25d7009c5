//! Signs drafts. This needs no lock, so it runs on every core.

use rayon::prelude::*;
use warrant_events::{Claim, Draft, VERSION};
use warrant_log::{Body, Id, Salt, Signed, SigningKey, Statement};

use crate::retry::RetryId;
use crate::{ErrorKind, Result};

/// Fewer drafts than this are signed sooner than threads are woken.
const WORTH_SHARING: usize = 64;

pub(crate) struct Signer {
    pub ledger: Id,
    pub key: SigningKey,
}

/// Events that enter the log side by side, or not at all. Their statement ids are consecutive.
pub(crate) struct Batch {
    /// Set where the request may be a retry, which must not be written twice.
    pub retry: Option<RetryId>,
    pub events: Vec<Prepared>,
}

pub(crate) struct Prepared {
    /// Its position is not yet known.
    pub claim: Claim,
    pub signed: Signed,
    pub body: Body,
}

impl Signer {
    /// `draft` turns each item into an event and its actor.
    pub fn sign<T: Send>(
        &self,
        retry: Option<RetryId>,
        items: Vec<T>,
        draft: impl Fn(T) -> Result<(Id, Draft)> + Sync,
    ) -> Result<Batch> {
        let first_id =
            retry.map_or_else(fresh_statement_id, |retry| Ok(retry.first_statement()))?;
        let mut salts = vec![[0; 32]; items.len()];
        fill(salts.as_flattened_mut())?;
        let prepare = |(row, item)| {
            let (actor, draft) = draft(item)?;
            self.prepare(statement_id(first_id, row), Salt(salts[row]), actor, draft)
        };
        let events = if items.len() < WORTH_SHARING {
            items.into_iter().enumerate().map(prepare).collect::<Result<_>>()
        } else {
            items.into_par_iter().enumerate().map(prepare).collect()
        };
        Ok(Batch { retry, events: events? })
    }

    fn prepare(&self, id: Id, salt: Salt, actor: Id, draft: Draft) -> Result<Prepared> {
        let Draft { subjects, facts, facts_json, body_json } = draft;
        let (ledger, key) = (self.ledger, self.key.public());
        let body = Body { salt, json: body_json };
        let statement = Statement {
            actor,
            body: body.commitment(),
            facts: facts_json.into(),
            id,
            key,
            ledger,
            seen: None,
            subjects,
            kind: facts.name().into(),
            v: VERSION,
        };
        let claim = Claim { position: 0, ledger, actor, key, subjects, facts };
        Ok(Prepared { claim, signed: statement.sign(&self.key)?, body })
    }
}

/// Six bytes of time, whose top bit is clear, six of chance, and four for the row.
fn fresh_statement_id() -> Result<Id> {
    let mut id = [0; 16];
    id[..6].copy_from_slice(&jiff::Timestamp::now().as_millisecond().to_be_bytes()[2..]);
    fill(&mut id[6..12])?;
    Ok(Id(id))
}

fn statement_id(first: Id, row: usize) -> Id {
    Id((u128::from_be_bytes(first.0) + row as u128).to_be_bytes())
}

/// The id of a new ledger, person, source, question, version or run. It says nothing about them.
pub(crate) fn fresh_id() -> Result<Id> {
    random().map(Id)
}

pub(crate) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    fill(&mut bytes).map(|()| bytes)
}

fn fill(bytes: &mut [u8]) -> Result<()> {
    getrandom::fill(bytes).map_err(|error| {
        let message = format!("the system gave no random numbers: {error}");
        ErrorKind::Unavailable
            .with(message, "Run warrant where the system's source of them can be read.")
    })
}
