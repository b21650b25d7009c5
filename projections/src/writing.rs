//! What a writer must know before it appends: standings, people and the statement ids in use.

use std::collections::hash_map::Entry;

use rusqlite::{Connection, OptionalExtension};
use warrant_events::{Claim, State};
use warrant_log::Id;

use crate::file::json;
use crate::{Result, Views};

impl Views {
    /// Adds to `state` what it lacks of the standings that `claim` mentions.
    pub fn load_standings(&self, state: &mut State, claim: &Claim) -> Result<()> {
        load_standings(self.db(), state, claim)
    }

    /// Whether the log holds a statement with an id from `first` to `last`.
    pub fn has_statement(&self, first: Id, last: Id) -> Result<bool> {
        let sql = "SELECT last FROM statement_ids WHERE first <= ? ORDER BY first DESC LIMIT 1";
        let nearest = self.one(sql, [last.0], |row| row.get(0).map(Id))?;
        Ok(nearest.is_some_and(|end| end >= first))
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
