//! Reading the log itself: as events, as a run's records, and whole for export or audit.

use std::ops::Range;
use std::sync::Arc;

use futures::executor::block_on;
use serde::Deserialize;
use warrant_audit::scan::{Fault, LogSource, RawEntry};
use warrant_events::{Claim, Facts};
use warrant_log::Entry;
use warrant_method::record::Recorded;
use warrant_store::{Store, Stored};

use crate::{Error, ErrorKind, Project, Result};

#[derive(Debug, Clone, Default, Deserialize)]
pub struct EventFilter {
    pub after: Option<u64>,
    /// Every type, if empty.
    pub types: Vec<String>,
    pub limit: Option<u64>,
}

impl Project {
    /// Visits the events that the log holds now, in order, until `visit` gives false.
    pub fn events(
        &self,
        filter: &EventFilter,
        mut visit: impl FnMut(&Entry, &Stored) -> bool,
    ) -> Result<()> {
        if let Some(unknown) =
            filter.types.iter().find(|name| !Facts::NAMES.contains(&name.as_str()))
        {
            let help = format!("Choose from {}.", Facts::NAMES.join(", "));
            return Err(
                ErrorKind::Invalid.with(format!("there is no type of event named {unknown}"), help)
            );
        }
        let mut log = self.log()?;
        log.left.start = filter.after.map_or(0, |after| after.saturating_add(1));
        let mut wanted = filter.limit.unwrap_or(u64::MAX);
        if filter.types.is_empty() {
            log.left.end = log.left.end.min(log.left.start.saturating_add(wanted));
        }
        while !log.left.is_empty() && wanted > 0 {
            for stored in log.page()? {
                let entry = Entry::parse(&stored.leaf).map_err(Error::damaged)?;
                if filter.types.is_empty()
                    || filter.types.iter().any(|t| *t == entry.statement.kind)
                {
                    wanted -= 1;
                    if !visit(&entry, &stored) || wanted == 0 {
                        return Ok(());
                    }
                }
            }
        }
        Ok(())
    }

    /// The whole log as it stands, for a bundle or an audit. Later writes are not part of it.
    pub fn log(&self) -> Result<Log> {
        let tip = block_on(self.store.tip())?;
        let checkpoint = tip.checkpoint.unwrap_or_default();
        Ok(Log { store: self.store.clone(), checkpoint, left: 0..tip.frontier.size() })
    }

    /// The interpreter's records among the entries in `ranges`.
    pub(crate) async fn records_in(&self, ranges: Vec<Range<u64>>) -> Result<Vec<Recorded>> {
        let mut records = Vec::new();
        for mut left in ranges {
            while !left.is_empty() {
                for Stored { position, leaf, body } in
                    next_page(&*self.store, &mut left, true).await?
                {
                    let entry = Entry::parse(&leaf).map_err(Error::damaged)?;
                    let facts = Claim::of(&entry).map_err(Error::damaged)?.facts;
                    let body = body
                        .ok_or_else(|| Error::damaged(format!("entry {position} has no body")))?;
                    let record = facts.into_record(&body.json).map_err(Error::damaged)?;
                    records.extend(record.map(|record| Recorded { position, record }));
                }
            }
        }
        Ok(records)
    }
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
