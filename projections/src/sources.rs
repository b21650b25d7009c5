//! The sources, today or as of any position.

use rusqlite::Row;
use warrant_log::Id;
use warrant_method::corpus::{Corpus, Source};

use crate::file::json;
use crate::{Result, Views};

macro_rules! select_sources {
    ($condition:literal) => {
        concat!(
            "SELECT id, name, attributes, background, revision, characters, fingerprint, removed \
             FROM source_states WHERE ",
            $condition
        )
    };
}

impl Views {
    pub fn corpus(&self) -> Result<Corpus> {
        self.all(select_sources!("until IS NULL AND NOT removed"), [], source).map(Corpus::new)
    }

    /// In order of name, from just after the name `after`.
    pub fn sources_after(&self, after: &str, most: u32) -> Result<Vec<Source>> {
        let sql =
            select_sources!("name > ? AND until IS NULL AND NOT removed ORDER BY name LIMIT ?");
        self.all(sql, (after, most), source)
    }

    /// The sources as they stood just before `position`.
    pub fn corpus_at(&self, position: u64) -> Result<Corpus> {
        let sql =
            select_sources!("position < ?1 AND (until IS NULL OR until >= ?1) AND NOT removed");
        self.all(sql, [position], source).map(Corpus::new)
    }

    /// The source that has or last had this name, and whether it was removed.
    pub fn source_named(&self, name: &str) -> Result<Option<(Source, bool)>> {
        let sql = select_sources!("name = ? AND until IS NULL");
        self.one(sql, [name], |row| Ok((source(row)?, row.get(7)?)))
    }

    /// `None` if it did not exist just before `position`, or had been removed.
    pub fn source_at(&self, id: Id, position: u64) -> Result<Option<Source>> {
        let sql = select_sources!("id = ? AND position < ? ORDER BY position DESC LIMIT 1");
        let found = self.one(sql, (id.0, position), |row| Ok((source(row)?, row.get(7)?)))?;
        Ok(found.and_then(|(source, removed): (_, bool)| (!removed).then_some(source)))
    }

    /// A source keeps its name for life, and after its removal.
    pub fn name_of_source(&self, id: Id) -> Result<Option<String>> {
        self.one("SELECT name FROM source_states WHERE id = ? LIMIT 1", [id.0], |row| row.get(0))
    }

    pub fn count_sources(&self) -> Result<u64> {
        let sql = "SELECT count(*) FROM source_states WHERE until IS NULL AND NOT removed";
        Ok(self.one(sql, [], |row| row.get(0))?.unwrap_or(0))
    }

    /// Each source that an event after `position` is about.
    pub fn sources_touched_since(&self, position: u64) -> Result<Vec<Id>> {
        let sql = "SELECT id FROM source_states NOT INDEXED WHERE position > ? AND until IS NULL";
        self.all(sql, [position], |row| row.get(0).map(Id))
    }
}

fn source(row: &Row) -> rusqlite::Result<Source> {
    Ok(Source {
        id: Id(row.get(0)?),
        name: row.get(1)?,
        attributes: json(row, 2)?,
        background: row.get(3)?,
        revision: row.get(4)?,
        characters: row.get(5)?,
        fingerprint: row.get(6)?,
    })
}
