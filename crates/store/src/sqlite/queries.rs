//! The statements that read and write the log.

use std::ops::Range;

use rusqlite::{Connection, Row, TransactionBehavior, params};
use warrant_log::{Body, Frontier, Hash, HashRun, Salt};

use super::failure::Failure;
use crate::{Error, Group, PAGE_BYTES, PAGE_ENTRIES, Stored, Tip};

const LEAVES: &str = "SELECT position, leaf, NULL, NULL FROM entries
    WHERE position >= ? AND position < ? ORDER BY position";
const LEAVES_AND_BODIES: &str = "SELECT position, leaf, salt, json
    FROM entries LEFT JOIN bodies USING (position)
    WHERE position >= ? AND position < ? ORDER BY position";

pub fn tip(db: &Connection) -> Result<Tip, Failure> {
    let (frontier, checkpoint): (Vec<u8>, _) = db
        .prepare_cached("SELECT frontier, checkpoint FROM tip")?
        .query_one([], |row| row.try_into())?;
    let frontier =
        Frontier::from_bytes(&frontier).map_err(|error| Failure::Corrupt(error.to_string()))?;
    Ok(Tip { frontier, checkpoint })
}

pub fn append(db: &mut Connection, group: &Group) -> Result<(), Failure> {
    let Some(first) = group.entries.first() else { return Ok(()) };
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let mut frontier = tip(&transaction)?.frontier;
    let size = frontier.size();
    if first.position != size {
        return Err(Failure::Refused(Error::Conflict { position: first.position, size }));
    }
    let consecutive = group.entries.iter().zip(size..).all(|(entry, at)| entry.position == at);
    if !consecutive || group.hashes.len() != group.entries.len() {
        return Err(Failure::Refused(Error::MalformedGroup));
    }
    insert(&transaction, group, &mut frontier)?;
    Ok(transaction.commit()?)
}

fn insert(db: &Connection, group: &Group, frontier: &mut Frontier) -> rusqlite::Result<()> {
    let mut add_entry = db.prepare_cached("INSERT INTO entries VALUES (?, ?, ?)")?;
    let mut add_body = db.prepare_cached("INSERT INTO bodies VALUES (?, ?, ?)")?;
    let mut add_subtree = db.prepare_cached("INSERT INTO subtrees VALUES (?, ?, ?)")?;
    let mut subtrees = Vec::new();
    for (entry, hash) in group.entries.iter().zip(&group.hashes) {
        add_entry.execute(params![entry.position, hash.0, entry.leaf])?;
        if let Some(body) = &entry.body {
            add_body.execute(params![entry.position, body.salt.0, body.json])?;
        }
        frontier
            .push_storing(*hash, |stored| subtrees.extend((stored.level > 0).then_some(stored)));
    }
    for subtree in subtrees {
        add_subtree.execute(params![subtree.level, subtree.index, subtree.hash.0])?;
    }
    db.prepare_cached("UPDATE tip SET frontier = ?, checkpoint = ?")?
        .execute(params![frontier.to_bytes(), group.checkpoint])?;
    Ok(())
}

pub fn read(db: &mut Connection, range: Range<u64>, bodies: bool) -> Result<Vec<Stored>, Failure> {
    let snapshot = db.transaction()?;
    let range = range.start..range.end.min(tip(&snapshot)?.frontier.size());
    if range.is_empty() { Ok(Vec::new()) } else { page(&snapshot, range, bodies) }
}

pub fn read_at(db: &mut Connection, positions: &[u64]) -> Result<Vec<Stored>, Failure> {
    let snapshot = db.transaction()?;
    let size = tip(&snapshot)?.frontier.size();
    let mut entries = Vec::with_capacity(positions.len());
    for &position in positions {
        if position >= size {
            return Err(Failure::Refused(Error::NoSuchEntry { position }));
        }
        entries.append(&mut page(&snapshot, position..position + 1, true)?);
    }
    Ok(entries)
}

/// Reads from a range that the tip covers. Damage ends a page early and is reported by the next
/// read, so that a reader gets everything before it.
fn page(db: &Connection, range: Range<u64>, bodies: bool) -> Result<Vec<Stored>, Failure> {
    let mut select = db.prepare_cached(if bodies { LEAVES_AND_BODIES } else { LEAVES })?;
    let mut rows = select.query([range.start, range.end])?;
    let (mut entries, mut bytes) = (Vec::new(), 0);
    for position in range.take(PAGE_ENTRIES) {
        let entry = match rows.next().map_err(Failure::from).and_then(|row| stored(row, position)) {
            Ok(entry) => entry,
            Err(failure) if entries.is_empty() => return Err(failure),
            Err(_) => break,
        };
        bytes += entry.leaf.len() + entry.body.as_ref().map_or(0, |body| body.json.len());
        entries.push(entry);
        if bytes >= PAGE_BYTES {
            break;
        }
    }
    Ok(entries)
}

fn stored(row: Option<&Row<'_>>, position: u64) -> Result<Stored, Failure> {
    let Some(row) = row.filter(|row| row.get::<_, u64>(0).is_ok_and(|found| found == position))
    else {
        return Err(Failure::Corrupt(format!("entry {position} is missing")));
    };
    let read = || -> rusqlite::Result<Stored> {
        let body = match row.get(2)? {
            Some(salt) => Some(Body { salt: Salt(salt), json: row.get(3)? }),
            None => None,
        };
        Ok(Stored { position, leaf: row.get(1)?, body })
    };
    read().map_err(|error| Failure::Corrupt(format!("entry {position} cannot be read ({error})")))
}

pub fn hashes(db: &Connection, run: &HashRun) -> Result<Vec<Hash>, Failure> {
    let mut select = db.prepare_cached(match run.level {
        0 => "SELECT hash FROM entries WHERE ? = 0 AND position >= ? AND position < ? ORDER BY position",
        _ => "SELECT hash FROM subtrees WHERE level = ? AND number >= ? AND number < ? ORDER BY number",
    })?;
    let [start, end] = [run.indexes.start, run.indexes.end].map(|at| at.min(i64::MAX as u64));
    let hashes = select.query_map(params![run.level, start, end], |row| row.get(0).map(Hash))?;
    Ok(hashes.collect::<Result<_, _>>()?)
}
