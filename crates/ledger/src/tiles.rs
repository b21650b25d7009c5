//! The log as C2SP tlog-tiles serves it: a checkpoint, tiles of hashes and bundles of entries.
//!
//! No body is part of these, so they hold no words. A tile never changes once it exists.

use std::ops::Range;
use std::str::FromStr;

use warrant_log::{Hash, HashRun, TILE_HEIGHT};

use crate::{Error, ErrorKind, Project, Result};

const FULL_WIDTH: u64 = 1 << TILE_HEIGHT;
const MAX_LEVEL: u32 = 63;

/// What follows `tile/` in a path, such as `0/x001/234.p/5` or `entries/007`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tile {
    /// `None` for a bundle of entries.
    level: Option<u32>,
    indexes: Range<u64>,
}

impl FromStr for Tile {
    type Err = Error;

    fn from_str(path: &str) -> Result<Self> {
        // Reading is lenient, and writing it back refuses every spelling but the one.
        Self::read(path).filter(|tile| tile.path() == path).ok_or_else(|| {
            let help = "A tile's path is like tile/0/x001/234, tile/1/000.p/5 or tile/entries/007.";
            ErrorKind::NotFound.with("that is not the path of a tile", help)
        })
    }
}

impl Tile {
    fn read(path: &str) -> Option<Self> {
        let (level, rest) = path.split_once('/')?;
        let level = match level {
            "entries" => None,
            number => Some(number.parse().ok().filter(|level| *level <= MAX_LEVEL)?),
        };
        let (number, width) = match rest.split_once(".p/") {
            Some((number, width)) => (number, width.parse().ok()?),
            None => (rest, FULL_WIDTH),
        };
        let first = number.replace(['x', '/'], "").parse::<u64>().ok()?.checked_mul(FULL_WIDTH)?;
        let indexes = first..first.checked_add(width)?;
        (1..=FULL_WIDTH).contains(&width).then_some(Self { level, indexes })
    }

    fn path(&self) -> String {
        let mut number = self.indexes.start / FULL_WIDTH;
        let mut path = format!("{:03}", number % 1000);
        while number >= 1000 {
            number /= 1000;
            path = format!("x{:03}/{path}", number % 1000);
        }
        if self.width() < FULL_WIDTH {
            path = format!("{path}.p/{}", self.width());
        }
        self.level.map_or_else(|| format!("entries/{path}"), |level| format!("{level}/{path}"))
    }

    fn width(&self) -> u64 {
        self.indexes.end - self.indexes.start
    }
}

impl Project {
    /// The signed note that covers the whole log.
    pub async fn checkpoint(&self) -> Result<String> {
        self.store.tip().await?.checkpoint.ok_or_else(|| Error::damaged("the log is empty"))
    }

    /// How many entries the log holds, whichever process wrote them. It takes one small read.
    pub async fn size(&self) -> Result<u64> {
        Ok(self.store.tip().await?.frontier.size())
    }

    /// Refuses to resume after a position that the log lacks, or whose leaf is not the one that the
    /// subscriber saw there.
    pub async fn check_history(&self, after: u64, seen: Option<Hash>) -> Result<()> {
        let message = match self.store.leaf_hash(after).await? {
            None => format!("the log has {} entries, and so no entry {after}", self.size().await?),
            Some(leaf) if seen.is_some_and(|seen| seen != leaf) => {
                format!("the history has changed: entry {after} now has the leaf hash {leaf}")
            }
            Some(_) => return Ok(()),
        };
        let help = "This may be another ledger, or one restored from a backup. \
                    Keep what you hold as evidence, and subscribe again from the start.";
        Err(ErrorKind::Conflict.with(message, help))
    }

    pub async fn tile(&self, tile: &Tile) -> Result<Vec<u8>> {
        let run = HashRun { level: tile.level.unwrap_or(0), indexes: tile.indexes.clone() };
        let hashes = self.store.hashes(run).await?;
        if hashes.len() as u64 != tile.width() {
            let help = "The checkpoint gives the log's size, and so which tiles there are.";
            return Err(ErrorKind::NotFound.with("the log has not reached that tile", help));
        }
        match tile.level {
            Some(_) => Ok(hashes.iter().flat_map(|hash| hash.0).collect()),
            None => self.entry_bundle(tile.indexes.clone()).await,
        }
    }

    async fn entry_bundle(&self, mut left: Range<u64>) -> Result<Vec<u8>> {
        let mut bundle = Vec::new();
        while !left.is_empty() {
            for stored in crate::reading::next_page(&*self.store, &mut left, false).await? {
                let length = u16::try_from(stored.leaf.len()).map_err(|_| {
                    Error::damaged(format!("entry {} is too long", stored.position))
                })?;
                bundle.extend(length.to_be_bytes());
                bundle.extend(stored.leaf.as_bytes());
            }
        }
        Ok(bundle)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_names_a_level_and_a_range() {
        let tile = |level, indexes| Some(Tile { level, indexes });
        assert_eq!("0/000".parse().ok(), tile(Some(0), 0..256));
        assert_eq!("63/001.p/255".parse().ok(), tile(Some(63), 256..511));
        assert_eq!("entries/x001/000.p/1".parse().ok(), tile(None, 256_000..256_001));
        assert_eq!("1/x001/x234/067".parse().ok(), tile(Some(1), 315_921_152..315_921_408));
    }

    #[test]
    fn a_tile_has_only_one_path() {
        let huge = format!("0/{}000", "x999/".repeat(6));
        let others = "0 0/ 0/0 0/0000 00/000 +0/000 64/000 0/000/ 0/x000/001 0/001/000 0/x001 0/+01 \
                      0/000.p/0 0/000.p/256 0/000.p/257 0/000.p/01 0/000.p/ 0/000.p data/000 8/0/000";
        for path in others.split(' ').chain(["", &huge]) {
            assert!(path.parse::<Tile>().is_err(), "{path}");
        }
    }
}
