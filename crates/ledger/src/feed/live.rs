//! Following the log as it grows.
//!
//! A subscriber is only a position, and takes a page when it is ready for one. Nothing is queued
//! for it, so it can miss nothing and a slow one holds a single page. Recent pages are shared.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, Weak};

use tokio::sync::watch;
use tokio::time::{MissedTickBehavior, interval};

use super::FeedEvent;
use crate::project::lock;
use crate::{Error, ErrorKind, POLL_INTERVAL, Project, Result};

const PAGE_EVENTS: usize = 256;
const KEPT_PAGES: usize = 256;
const KEPT_BYTES: usize = 8 << 20;

type Page = Vec<Arc<FeedEvent>>;

/// One project's subscribers. While it has none, it keeps nothing and does nothing.
pub struct Audience {
    project: Arc<Project>,
    shared: Mutex<Weak<Shared>>,
}

struct Shared {
    project: Arc<Project>,
    size: watch::Receiver<u64>,
    /// Those who keep up never wait for a read by those who are catching up.
    front: Lane,
    behind: Lane,
}

pub struct Subscription {
    shared: Arc<Shared>,
    size: watch::Receiver<u64>,
    next: u64,
}

impl Audience {
    pub fn new(project: Arc<Project>) -> Self {
        Self { project, shared: Mutex::default() }
    }

    /// Starts at the position `from`. Call it inside a tokio runtime.
    pub fn subscribe(&self, from: u64) -> Subscription {
        let mut slot = lock(&self.shared);
        let watched = slot.upgrade().filter(|shared| shared.size.has_changed().is_ok());
        let shared = watched.unwrap_or_else(|| {
            let (announce, size) = watch::channel(0);
            tokio::spawn(watch_size(self.project.clone(), announce));
            let (front, behind) = Default::default();
            Arc::new(Shared { project: self.project.clone(), size, front, behind })
        });
        *slot = Arc::downgrade(&shared);
        Subscription { size: shared.size.clone(), shared, next: from }
    }
}

impl Subscription {
    /// Waits until there is an event to take. It is safe to cancel.
    pub async fn ready(&mut self) -> Result<u64> {
        let size = self.size.wait_for(|size| *size > self.next).await;
        size.map(|size| *size).map_err(|_| lost())
    }

    /// Waits for the next events, and gives at least one.
    pub async fn take(&mut self) -> Result<Vec<Arc<FeedEvent>>> {
        let size = self.ready().await?;
        let page = self.shared.page(self.next, size).await?;
        self.next = page.last().ok_or_else(lost)?.position + 1;
        Ok(page)
    }
}

fn lost() -> Error {
    ErrorKind::Conflict.with(
        "the log can no longer be followed: it is unreadable, or shorter than it was",
        "Subscribe again with the last position and its leaf hash.",
    )
}

/// Announces the log's size until nobody listens, or the log cannot be followed.
async fn watch_size(project: Arc<Project>, announce: watch::Sender<u64>) {
    let mut appended = project.appended();
    let mut poll = interval(POLL_INTERVAL);
    poll.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut known = 0;
    loop {
        let size = tokio::select! {
            () = announce.closed() => return,
            Ok(()) = appended.changed() => appended.borrow_and_update().size,
            _ = poll.tick() => match project.size().await {
                Ok(size) if size >= known => size,
                _ => return,
            },
        };
        if size > known {
            known = size;
            announce.send_replace(size);
        }
    }
}

impl Shared {
    async fn page(&self, from: u64, size: u64) -> Result<Page> {
        let kept = || {
            lock(&self.front.kept)
                .starting_at(from)
                .or_else(|| lock(&self.behind.kept).starting_at(from))
        };
        // Chosen before looking, or a page that arrives in between would be read twice.
        let lane = if from >= lock(&self.front.kept).end() { &self.front } else { &self.behind };
        if let Some(page) = kept() {
            return Ok(page);
        }
        let _turn = lane.reading.lock().await;
        if let Some(page) = kept() {
            return Ok(page);
        }
        // Beyond the announced size, the writer may still be bringing the views level.
        let most = (size.max(*self.size.borrow()) - from).min(PAGE_EVENTS as u64) as usize;
        let page: Page =
            self.project.feed_aside(from, most).await?.into_iter().map(Arc::new).collect();
        lock(&lane.kept).keep(page.clone());
        Ok(page)
    }
}

#[derive(Default)]
struct Lane {
    /// Held while reading, so that those who want the same page find it kept.
    reading: tokio::sync::Mutex<()>,
    kept: Mutex<Kept>,
}

/// The pages that were read last, oldest first.
#[derive(Default)]
struct Kept {
    pages: VecDeque<Page>,
    bytes: usize,
}

impl Kept {
    fn end(&self) -> u64 {
        self.pages.back().and_then(|page| page.last()).map_or(0, |event| event.position + 1)
    }

    fn starting_at(&self, position: u64) -> Option<Page> {
        self.pages.iter().rev().find_map(|page| {
            let skipped = usize::try_from(position.checked_sub(page.first()?.position)?).ok()?;
            page.get(skipped..).filter(|rest| !rest.is_empty()).map(<[_]>::to_vec)
        })
    }

    /// The newest page stays whatever its size, since everyone is about to ask for it.
    fn keep(&mut self, page: Page) {
        let bytes = |page: &Page| page.iter().map(|event| event.stored_bytes()).sum::<usize>();
        self.bytes += bytes(&page);
        while (self.bytes > KEPT_BYTES || self.pages.len() >= KEPT_PAGES)
            && let Some(oldest) = self.pages.pop_front()
        {
            self.bytes -= bytes(&oldest);
        }
        self.pages.push_back(page);
    }
}
