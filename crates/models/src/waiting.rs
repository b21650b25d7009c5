//! How long to wait before asking a model again.

use std::time::Duration;

use warrant_net::Backoff;

const BACKOFF: Backoff = Backoff {
    first: Duration::from_millis(250),
    longest: Duration::from_secs(30),
    longest_requested: Duration::from_secs(120),
};

/// The pause after `failures` failed attempts, which is never less than the server asked for.
pub fn backoff(failures: u32, retry_after: Option<Duration>) -> Duration {
    BACKOFF.pause(failures, retry_after)
}
