//! Asks models over HTTP. `local/NAME` is any OpenAI-compatible server.
//!
//! [`Client::ask`] makes exactly one attempt and never fails: each outcome is a reply with an
//! ending, for the caller to record and perhaps to try again after [`backoff`]. A reply's text is
//! recorded for good, so it never holds a key or a URL's credentials.

mod chat;
mod client;
#[cfg(any(test, feature = "fake"))]
pub mod fake;
mod patience;
mod secrets;
mod settings;
#[cfg(test)]
mod tests;
mod waiting;

pub use client::{Attempt, Client, MAX_REPLY_BYTES};
pub use settings::NotConfigured;
pub use waiting::backoff;
