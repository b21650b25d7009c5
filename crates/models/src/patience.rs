//! A timeout that measures the server's silence, not one request's wait.
//!
//! A server with one slot queues the calls in flight, so the last may wait many times as long as
//! any one of them takes. It is given up on only when nothing at all has been answered for a while.

use std::pin::pin;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

#[derive(Default)]
pub(crate) struct Patience {
    last_answer: Mutex<Option<Instant>>,
}

impl Patience {
    pub fn note_answer(&self) {
        *self.last_answer() = Some(Instant::now());
    }

    /// The outcome of `work`, or `None` once it has waited through a silence of `limit`.
    pub async fn wait<T>(&self, limit: Duration, work: impl Future<Output = T>) -> Option<T> {
        let mut work = pin!(work);
        let mut since = Instant::now();
        loop {
            if let Ok(outcome) = timeout_at(since + limit, &mut work).await {
                return Some(outcome);
            }
            since = self.last_answer().filter(|&answered| answered > since)?;
        }
    }

    fn last_answer(&self) -> MutexGuard<'_, Option<Instant>> {
        self.last_answer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
