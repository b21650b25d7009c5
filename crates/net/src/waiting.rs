//! How long to wait before trying again.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::{HeaderMap, RETRY_AFTER};

/// Pauses that double from `first` up to `longest`.
pub struct Backoff {
    pub first: Duration,
    pub longest: Duration,
    /// The other side may ask for more than `longest`, up to this.
    pub longest_requested: Duration,
}

impl Backoff {
    /// The pause after `failures` failed attempts in a row.
    pub fn pause(&self, failures: u32, requested: Option<Duration>) -> Duration {
        let doubled = self.first.saturating_mul(2_u32.saturating_pow(failures.saturating_sub(1)));
        // Requests that failed together should not all come back together.
        let jittered = doubled.min(self.longest).mul_f64(1.0 - fastrand::f64() / 4.0);
        jittered.max(requested.unwrap_or_default().min(self.longest_requested))
    }
}

/// The pause that a reply asks for: in milliseconds, in seconds or until a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let number = |name, per_second: f64| {
        Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? / per_second).ok()
    };
    let until_date = || {
        let date = DateTimeParser::new().parse_timestamp(header(RETRY_AFTER.as_str())?).ok()?;
        Some(date.duration_since(Timestamp::now()).try_into().unwrap_or_default())
    };
    number("retry-after-ms", 1000.0)
        .or_else(|| number(RETRY_AFTER.as_str(), 1.0))
        .or_else(until_date)
}
