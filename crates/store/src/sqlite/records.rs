//! The statements that read and write compare-and-set records.

use rusqlite::{Connection, OptionalExtension, Result, TransactionBehavior};

use crate::Record;

pub fn starting_with(db: &Connection, prefix: &str) -> Result<Vec<Record>> {
    let sql = "SELECT key, version, value FROM records \
               WHERE key >= ?1 AND key < ?1 || char(1114111) ORDER BY key";
    let mut select = db.prepare_cached(sql)?;
    let records = select.query_map([prefix], |row| {
        Ok(Record { key: row.get(0)?, version: row.get(1)?, value: row.get(2)? })
    })?;
    records.collect()
}

pub fn swap(
    db: &mut Connection,
    key: &str,
    expected: Option<u64>,
    value: Option<String>,
) -> Result<bool> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let take = "DELETE FROM records WHERE key = ? RETURNING version";
    if transaction.query_one(take, [key], |row| row.get(0)).optional()? != expected {
        return Ok(false);
    }
    if let Some(value) = value {
        transaction.execute("INSERT INTO records (key, value) VALUES (?, ?)", (key, value))?;
    }
    transaction.commit().map(|()| true)
}
