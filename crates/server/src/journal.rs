//! The operator's log: a line of JSON on standard error for each request and each mishap.
//!
//! A line has the route's name and never its path, query, headers or body, so it can hold neither
//! words nor secrets. Lines are written in batches, and dropped if nobody reads them, because a
//! stuck pipe must not stop the service.

use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde::Serialize;

const WRITE_EVERY: Duration = Duration::from_millis(100);
const MAX_WAITING_BYTES: usize = 8 << 20;

#[derive(Clone)]
pub(crate) struct Journal(Arc<Mutex<Vec<u8>>>);

#[derive(Serialize)]
pub(crate) struct RequestLine<'a> {
    pub route: &'a str,
    pub status: u16,
    pub microseconds: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub person: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<&'a str>,
}

#[derive(Serialize)]
struct Line<'a, T> {
    time: String,
    message: &'a str,
    #[serde(flatten)]
    details: T,
}

impl Journal {
    pub fn start() -> Self {
        let journal = Self(Arc::default());
        let waiting = Arc::downgrade(&journal.0);
        std::thread::spawn(move || {
            while let Some(lines) = waiting.upgrade() {
                Self(lines).write_out();
                std::thread::sleep(WRITE_EVERY);
            }
        });
        journal
    }

    pub fn request(&self, line: &RequestLine) {
        self.add("request", line);
    }

    /// `details` is an object.
    pub fn note(&self, message: &str, details: Option<serde_json::Value>) {
        self.add(message, details);
    }

    /// Gives the last lines a moment to be written.
    pub fn flush(&self) {
        let (journal, (done, written)) = (self.clone(), std::sync::mpsc::channel());
        std::thread::spawn(move || {
            journal.write_out();
            done.send(())
        });
        let _ = written.recv_timeout(5 * WRITE_EVERY);
    }

    fn add(&self, message: &str, details: impl Serialize) {
        let line = Line { time: format!("{:.3}", jiff::Timestamp::now()), message, details };
        let mut waiting = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if waiting.len() < MAX_WAITING_BYTES && serde_json::to_writer(&mut *waiting, &line).is_ok()
        {
            waiting.push(b'\n');
        }
    }

    fn write_out(&self) {
        // Holding standard error first keeps the batches in order.
        let mut out = std::io::stderr().lock();
        let lines = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        let _ = out.write_all(&lines);
    }
}
