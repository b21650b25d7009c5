//! How long to wait before trying again.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::{HeaderMap, RETRY_AFTER};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const LONGEST_REQUESTED_PAUSE: Duration = Duration::from_secs(120);

/// The pause after `failures` failed attempts: about 250 ms after the first, doubling to 30 s, and
/// never less than the server asked for, up to two minutes.
pub fn backoff(failures: u32, retry_after: Option<Duration>) -> Duration {
    let doubled = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(failures.saturating_sub(1)));
    // Calls that failed together should not all come back together.
    let jittered = doubled.min(LONGEST_PAUSE).mul_f64(1.0 - fastrand::f64() / 4.0);
    jittered.max(retry_after.unwrap_or_default().min(LONGEST_REQUESTED_PAUSE))
}

/// The pause that a response asks for: in milliseconds, in seconds or until a date.
pub(crate) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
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
