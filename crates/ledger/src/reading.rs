//! Reading the log itself: as events, as a run's records, and whole for export or audit.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use futures::executor::block_on;
use serde::Deserialize;
use warrant_audit::scan::{Fault, LogSource, RawEntry};
use warrant_events::Claim;
use warrant_log::Entry;
use warrant_method::record::Recorded;
use warrant_store::{Store, Stored};

use crate::feed::{FRESH, STALE};
use crate::{Error, Project, Result, Selection};

/// How often a follower looks for what other processes have written.
pub const POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Debug, Clone, Default, Deserialize)]
pub struct EventFilter {
    pub after: Option<u64>,
    /// Every type, if empty.
    pub types: Vec<String>,
    pub limit: Option<u64>,
}

impl EventFilter {
    pub fn selection(&self) -> Selection {
        let types = (!self.types.is_empty()).then(|| self.types.join(","));
        Selection { types, ..Selection::default() }
    }

    fn first(&self) -> u64 {
        self.after.map_or(0, |after| after.saturating_add(1))
    }
}

impl Project {
    /// Visits the events that the log holds now, in order, until `visit` gives false. Gives the
    /// filter that goes on from the log's end, unless the limit or `visit` ended it first.
    pub fn events(
        &self,
        filter: &EventFilter,
        mut visit: impl FnMut(&Entry, &Stored) -> bool,
    ) -> Result<Option<EventFilter>> {
        let selection = filter.selection();
        selection.validate()?;
        let mut log = self.log()?;
        let after = filter.after.max(log.left.end.checked_sub(1));
        log.left.start = filter.first();
        let mut wanted = filter.limit.unwrap_or(u64::MAX);
        if filter.types.is_empty() {
            log.left.end = log.left.end.min(log.left.start.saturating_add(wanted));
        }
        let moving = self.moving_answers(&selection, &log.left)?;
        while !log.left.is_empty() && wanted > 0 {
            for stored in log.page()? {
                let entry = Entry::parse(&stored.leaf).map_err(Error::damaged)?;
                if selection.wants_type(&entry.statement.kind) || moving.contains(&stored.position)
                {
                    wanted -= 1;
                    if !visit(&entry, &stored) || wanted == 0 {
                        return Ok(None);
                    }
                }
            }
        }
        Ok((wanted > 0).then(|| EventFilter { after, limit: Some(wanted), ..filter.clone() }))
    }

    /// Blocks until the log reaches where `filter` starts, whichever process writes it.
    pub fn wait_for_events(&self, filter: &EventFilter) -> Result<()> {
        while block_on(self.size())? <= filter.first() {
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(())
    }

    /// The events that `selection` wants for making an answer stale or fresh. Only that needs the
    /// views, so a log too damaged to have any can still be listed.
    fn moving_answers(&self, selection: &Selection, range: &Range<u64>) -> Result<HashSet<u64>> {
        let (stale, fresh) = (selection.wants_type(STALE), selection.wants_type(FRESH));
        if selection.types.is_none() || range.is_empty() || !(stale || fresh) {
            return Ok(HashSet::new());
        }
        let mut transitions =
            self.read(|views| Ok(views.transitions(range.start, range.end - 1)?))?;
        transitions.retain(|transition| if transition.reasons.is_empty() { fresh } else { stale });
        Ok(transitions.iter().map(|transition| transition.position).collect())
    }

    /// The whole log as it stands, for a bundle or an audit. Later writes are not part of it.
    pub fn log(&self) -> Result<Log> {
        let tip = block_on(self.store.tip())?;
        let checkpoint = tip.checkpoint.unwrap_or_default();
        Ok(Log { store: self.store.clone(), checkpoint, left: 0..tip.frontier.size() })
    }

    pub(crate) async fn claims_in(&self, mut left: Range<u64>) -> Result<Vec<Claim>> {
        let mut claims = Vec::new();
        while !left.is_empty() {
            for stored in next_page(&*self.store, &mut left, false).await? {
                let entry = Entry::parse(&stored.leaf).map_err(Error::damaged)?;
                claims.push(Claim::of(&entry).map_err(Error::damaged)?);
            }
        }
        Ok(claims)
    }

    /// The interpreter's records among the entries in `ranges`.
    pub(crate) async fn records_in(&self, ranges: Vec<Range<u64>>) -> Result<Vec<Recorded>> {
        let mut records = Vec::new();
        let mut take = |page: Vec<Stored>| -> Result<()> {
            page.into_iter()
                .try_for_each(|stored| record_of(stored).map(|found| records.extend(found)))
        };
        // Rows that were posted one at a time lie scattered, and are fetched together.
        let is_short = |range: &Range<u64>| range.end - range.start < 8;
        for alike in
            ranges.chunk_by(|a, b| is_short(a) && is_short(b)).flat_map(|alike| alike.chunks(256))
        {
            match alike {
                [only] => {
                    let mut left = only.clone();
                    while !left.is_empty() {
                        take(next_page(&*self.store, &mut left, true).await?)?;
                    }
                }
                _ => take(self.store.read_at(alike.iter().cloned().flatten().collect()).await?)?,
            }
        }
        Ok(records)
    }
}

fn record_of(Stored { position, leaf, body }: Stored) -> Result<Option<Recorded>> {
    let entry = Entry::parse(&leaf).map_err(Error::damaged)?;
    let facts = Claim::of(&entry).map_err(Error::damaged)?.facts;
    let body = body.ok_or_else(|| Error::damaged(format!("entry {position} has no body")))?;
    let record = facts.into_record(&body.json).map_err(Error::damaged)?;
    Ok(record.map(|record| Recorded { position, record }))
}

pub struct Log {
    store: Arc<dyn Store>,
    checkpoint: String,
    left: Range<u64>,
}

impl Log {
    fn page(&mut self) -> Result<Vec<Stored>> {
        block_on(next_page(&*self.store, &mut self.left, true))
    }
}

impl LogSource for Log {
    fn checkpoint(&mut self) -> std::result::Result<String, Fault> {
        Ok(self.checkpoint.clone())
    }

    fn next_page(&mut self) -> std::result::Result<Vec<RawEntry>, Fault> {
        let page =
            if self.left.is_empty() { Vec::new() } else { self.page().map_err(Fault::whole)? };
        Ok(page.into_iter().map(|Stored { leaf, body, .. }| RawEntry { leaf, body }).collect())
    }
}

/// Takes at least one entry off the front of `left`.
pub(crate) async fn next_page(
    store: &dyn Store,
    left: &mut Range<u64>,
    bodies: bool,
) -> Result<Vec<Stored>> {
    let page = store.read(left.clone(), bodies).await?;
    let last = page.last().ok_or(warrant_store::Error::NoSuchEntry { position: left.start })?;
    left.start = last.position + 1;
    Ok(page)
}
