//! What a writer must know before it appends: standings, people and the statement ids in use.

use std::collections::hash_map::Entry;
use std::ops::Range;

use rusqlite::{Connection, OptionalExtension};
use warrant_events::{Claim, State};
use warrant_log::Id;

use crate::file::json;
use crate::{Result, Views};

/// Set in the first byte of a statement's id if it derives from an idempotency key. Any other id is
/// random, and is not worth looking for.
pub const MAY_BE_RETRIED: u8 = 0x80;

impl Views {
    /// Adds to `state` what it lacks of the standings that `claim` mentions.
    pub fn load_standings(&self, state: &mut State, claim: &Claim) -> Result<()> {
        load_standings(self.db(), state, claim)
    }

    /// The first id and the positions of the batch whose ids lie from `first` to `last`, if any does.
    pub fn batch_within(&self, first: Id, last: Id) -> Result<Option<(Id, Range<u64>)>> {
        let sql = "SELECT first, last, position FROM statement_ids WHERE first BETWEEN ? AND ?";
        let parts =
            self.all(sql, [first.0, last.0], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
        Ok(parts.first().zip(parts.last()).map(|(&(first, _, position), &(_, last, _))| {
            let count = (u128::from_be_bytes(last) - u128::from_be_bytes(first)) as u64 + 1;
            (Id(first), position..position + count)
        }))
    }

    pub fn person_named(&self, name: &str) -> Result<Option<Id>> {
        let sql = "SELECT id FROM people WHERE name = ? ORDER BY position LIMIT 1";
        self.one(sql, [name], |row| row.get(0).map(Id))
    }

    pub fn name_of_person(&self, id: Id) -> Result<Option<String>> {
        self.one("SELECT name FROM people WHERE id = ?", [id.0], |row| row.get(0))
    }
}

pub(crate) fn load_standings(db: &Connection, state: &mut State, claim: &Claim) -> Result<()> {
    for id in claim.mentions() {
        if let Entry::Vacant(place) = state.entry(id) {
            let mut query = db.prepare_cached("SELECT standing FROM standings WHERE id = ?")?;
            if let Some(standing) = query.query_row([id.0], |row| json(row, 0)).optional()? {
                place.insert(standing);
            }
        }
    }
    Ok(())
}
