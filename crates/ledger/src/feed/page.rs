//! A page of selected events, and the place from which the next one goes on.

use std::sync::Arc;

use warrant_log::Hash;

use super::{FeedEvent, Selection};
use crate::{Error, Project, Result};

/// A page ends at the event that takes it to this many stored bytes.
const PAGE_BYTES: usize = 4 << 20;
const EVENTS_A_READ: usize = 1024;
/// A page that holds something is given once this many events have been looked at.
const LONGEST_SEARCH: u64 = 65_536;

#[derive(Debug, Default)]
pub struct FeedPage {
    /// Empty only if the log holds no further event that is selected.
    pub events: Vec<FeedEvent>,
    /// The position and leaf hash of the last event that was looked at, whether or not it was
    /// selected. `None` if there was none to look at.
    pub reached: Option<(u64, Hash)>,
}

impl Project {
    /// Up to `limit` selected events from the position `from`. Dropping the future ends the search.
    pub async fn feed_page(
        self: &Arc<Self>,
        selection: &Selection,
        from: u64,
        limit: usize,
    ) -> Result<FeedPage> {
        let end = self.size().await?;
        let (mut page, mut next, mut bytes) = (FeedPage::default(), from, 0);
        let most = if *selection == Selection::default() { limit } else { EVENTS_A_READ };
        let mut enough = limit == 0;
        while next < end && !enough {
            let mut events = self.feed_aside(next, most).await?.into_iter().peekable();
            events.peek().ok_or(warrant_store::Error::NoSuchEntry { position: next })?;
            while let Some(event) = events.next_if(|_| !enough) {
                next = event.position + 1;
                let selected = event.matches(selection);
                bytes += if selected { event.stored_bytes() } else { 0 };
                let count = page.events.len() + usize::from(selected);
                enough = count == limit
                    || bytes >= PAGE_BYTES
                    || count > 0 && next - from >= LONGEST_SEARCH;
                if enough || events.peek().is_none() {
                    page.reached = Some((event.position, event.leaf_hash()));
                }
                page.events.extend(selected.then_some(event));
            }
        }
        Ok(page)
    }

    /// [`Project::feed`], on a thread that may block.
    pub(super) async fn feed_aside(
        self: &Arc<Self>,
        from: u64,
        most: usize,
    ) -> Result<Vec<FeedEvent>> {
        let project = self.clone();
        tokio::task::spawn_blocking(move || project.feed(from, most))
            .await
            .map_err(Error::damaged)?
    }
}
