//! Reads a bundle, pairing each line of entries with its body.

use std::path::Path;

use warrant_log::{Body, MAX_LEAF_BYTES};

use super::member::{self, Member};
use super::{MAX_BODY_LINE_BYTES, MAX_CHECKPOINT_BYTES, body_line};
use crate::scan::{Fault, LogSource, RawEntry};

const PAGE_ENTRIES: usize = 2048;
const PAGE_BYTES: usize = 4 << 20;

/// An open bundle. Nothing that it yields is verified until it has been scanned.
pub struct Bundle {
    checkpoint: String,
    entries: Member,
    bodies: Member,
    /// The position of the next entry.
    position: u64,
    /// A body that has been read before its entry.
    waiting: Option<(u64, Body)>,
    /// Held back until the entries before it have been handed over.
    fault: Option<Fault>,
}

impl Bundle {
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Fault> {
        let [mut checkpoint, entries, bodies] =
            member::open_all(path.as_ref()).map_err(Fault::whole)?;
        let checkpoint = checkpoint.text(MAX_CHECKPOINT_BYTES).map_err(Fault::whole)?;
        Ok(Self { checkpoint, entries, bodies, position: 0, waiting: None, fault: None })
    }

    /// How many entries the checkpoint says there are. Unverified: good for a progress bar.
    pub fn claimed_size(&self) -> Option<u64> {
        self.checkpoint.lines().nth(1)?.parse().ok()
    }

    fn next_entry(&mut self) -> Result<Option<RawEntry>, Fault> {
        let position = self.position;
        let here = |problem| Fault::at(position, problem);
        let Some(leaf) = self.entries.next_line(MAX_LEAF_BYTES).map_err(here)? else {
            return self.refuse_leftover_body().map(|()| None);
        };
        self.read_body().map_err(here)?;
        let body = self.waiting.take_if(|(owner, _)| *owner == position).map(|(_, body)| body);
        self.position += 1;
        Ok(Some(RawEntry { leaf, body }))
    }

    fn read_body(&mut self) -> Result<(), String> {
        if self.waiting.is_none()
            && let Some(line) = self.bodies.next_line(MAX_BODY_LINE_BYTES)?
        {
            let (owner, body) = body_line::parse(line).ok_or_else(|| {
                self.bodies.blame_line("is not a body, a position and a salt in canonical JSON")
            })?;
            if owner < self.position {
                let problem = format!("is repeated or out of order: it is for entry {owner}");
                return Err(self.bodies.blame_line(&problem));
            }
            self.waiting = Some((owner, body));
        }
        Ok(())
    }

    fn refuse_leftover_body(&mut self) -> Result<(), Fault> {
        self.read_body().map_err(Fault::whole)?;
        let Some((owner, _)) = &self.waiting else { return Ok(()) };
        Err(match self.claimed_size() {
            // The entries were cut short, which says more than that their bodies remain.
            Some(size) if size > self.position => Fault::wrong_size(size, self.position),
            _ => Fault::whole(
                self.bodies.blame_line(&format!("is for entry {owner}, which is beyond the log")),
            ),
        })
    }
}

impl LogSource for Bundle {
    fn checkpoint(&mut self) -> Result<String, Fault> {
        Ok(self.checkpoint.clone())
    }

    fn next_page(&mut self) -> Result<Vec<RawEntry>, Fault> {
        let (mut page, mut bytes) = (Vec::new(), 0);
        while self.fault.is_none() && page.len() < PAGE_ENTRIES && bytes < PAGE_BYTES {
            match self.next_entry() {
                Ok(Some(entry)) => {
                    bytes += entry.bytes();
                    page.push(entry);
                }
                Ok(None) => break,
                Err(fault) => self.fault = Some(fault),
            }
        }
        match &self.fault {
            Some(fault) if page.is_empty() => Err(fault.clone()),
            _ => Ok(page),
        }
    }
}
