//! The log's events, in order, with no gap and no repeat.

use std::io::{BufRead, BufReader, Read};
use std::time::Duration;

use reqwest::blocking::{RequestBuilder, Response};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use serde::Deserialize;
use serde_json::value::RawValue;
use warrant_ledger::{Error, ErrorKind, EventFilter, Project, Result};
use warrant_log::{Body, Entry, Hash, Salt, leaf_hash};

use super::Backend;
use crate::remote::{Cause, MAX_REPLY_BYTES, Remote};

const STREAM: &str = "text/event-stream";
const PAGE: u64 = 1000;
/// A server says something every few seconds, so a stream this quiet is dead.
const LONGEST_SILENCE: Duration = Duration::from_secs(20);
const BETWEEN_CONNECTIONS: Duration = Duration::from_millis(500);

pub enum Heard<'a> {
    /// `body` is absent where it is withheld from this reader.
    Event { entry: &'a Entry<'a>, leaf: &'a str, body: Option<&'a Body> },
    /// Nothing more has come yet.
    Pause,
    /// The server has gone, and is being waited for.
    Outage(&'a Error),
}

/// Gives false once it has heard enough.
type Listener<'a> = &'a mut dyn FnMut(Heard) -> bool;

impl Backend {
    pub fn events(&self, filter: EventFilter, follow: bool, hear: Listener) -> Result<()> {
        match self {
            Self::Local(local) => read_log(&local.project, filter, follow, hear),
            Self::Remote(remote) => {
                let mut feed = Feed {
                    types: filter.selection().types,
                    after: filter.after.map(|after| after.min(i64::MAX as u64)),
                    leaf: None,
                    wanted: filter.limit.unwrap_or(u64::MAX),
                    hear,
                };
                match follow {
                    true => feed.follow(&remote.with_patience(Some(LONGEST_SILENCE))?),
                    false => feed.list(remote),
                }
            }
        }
    }
}

fn read_log(
    project: &Project,
    mut filter: EventFilter,
    follow: bool,
    hear: Listener,
) -> Result<()> {
    loop {
        let rest = project.events(&filter, |entry, stored| {
            hear(Heard::Event { entry, leaf: &stored.leaf, body: stored.body.as_ref() })
        })?;
        let Some(rest) = rest.filter(|_| follow && hear(Heard::Pause)) else { return Ok(()) };
        project.wait_for_events(&rest)?;
        filter = rest;
    }
}

#[derive(Deserialize)]
struct CloudEvent {
    data: Data,
}

#[derive(Deserialize)]
struct Data {
    entry: String,
    body: Option<Box<RawValue>>,
    salt: Option<Salt>,
}

/// A reader's place in a server's events.
struct Feed<'a> {
    types: Option<String>,
    after: Option<u64>,
    /// Of the event at `after`, so that the server can tell if its history has changed.
    leaf: Option<Hash>,
    wanted: u64,
    hear: Listener<'a>,
}

impl Feed<'_> {
    fn list(&mut self, remote: &Remote) -> Result<()> {
        while self.wanted > 0 {
            let page: Vec<CloudEvent> = match remote.json(self.request(remote)?) {
                Err(error) if self.starts_beyond_the_log(&error) => break,
                page => page?,
            };
            if page.is_empty() {
                break;
            }
            page.into_iter().try_for_each(|event| self.take(remote, event))?;
        }
        Ok(())
    }

    /// Once it has been connected, it waits out an outage of any length.
    fn follow(&mut self, remote: &Remote) -> Result<()> {
        let (mut was_connected, mut is_out) = (false, false);
        while self.wanted > 0 {
            match remote.exchange(self.request(remote)?.header(ACCEPT, STREAM), Ok) {
                Ok(stream) => {
                    (was_connected, is_out) = (true, false);
                    self.read_stream(remote, stream)?;
                }
                Err(failure) if self.starts_beyond_the_log(&failure.error) => {}
                Err(failure) if failure.cause == Cause::Final || !was_connected => {
                    return Err(failure.error);
                }
                Err(_) if is_out => {}
                Err(failure) => {
                    is_out = true;
                    self.tell(Heard::Outage(&failure.error));
                }
            }
            if self.wanted > 0 {
                std::thread::sleep(BETWEEN_CONNECTIONS);
            }
        }
        Ok(())
    }

    /// Reads until the stream ends or breaks. An event that was cut short comes again in the next.
    fn read_stream(&mut self, remote: &Remote, stream: Response) -> Result<()> {
        let media_type = stream.headers().get(CONTENT_TYPE);
        if !media_type.is_some_and(|kind| kind.as_bytes().starts_with(STREAM.as_bytes())) {
            return Err(remote.foreign("what it sent is not a stream of events"));
        }
        let (mut stream, mut line) = (BufReader::with_capacity(64 << 10, stream), Vec::new());
        while self.wanted > 0 {
            line.clear();
            let read = stream.by_ref().take(MAX_REPLY_BYTES).read_until(b'\n', &mut line);
            if read.is_err() || !line.ends_with(b"\n") {
                break;
            }
            if let Some(data) = line.strip_prefix(b"data:") {
                let event = serde_json::from_slice(data).map_err(|error| remote.foreign(error))?;
                self.take(remote, event)?;
            }
            if !stream.buffer().contains(&b'\n') {
                self.tell(Heard::Pause);
            }
        }
        self.tell(Heard::Pause);
        Ok(())
    }

    fn request(&self, remote: &Remote) -> Result<RequestBuilder> {
        let query = [
            ("type", self.types.clone()),
            ("after", self.after.map(|after| after.to_string())),
            ("leaf", self.leaf.map(|leaf| leaf.to_string())),
            ("limit", Some(self.wanted.min(PAGE).to_string())),
        ];
        let given = query.iter().filter_map(|(name, value)| Some((*name, value.as_deref()?)));
        remote.reading(&["events"], &given.collect::<Vec<_>>())
    }

    /// With no event seen yet, a conflict only means that the log has not come so far.
    fn starts_beyond_the_log(&self, error: &Error) -> bool {
        error.kind == ErrorKind::Conflict && self.leaf.is_none()
    }

    fn take(&mut self, remote: &Remote, CloudEvent { data }: CloudEvent) -> Result<()> {
        if self.wanted == 0 {
            return Ok(());
        }
        let entry = Entry::parse(&data.entry).map_err(|error| remote.foreign(error))?;
        if Some(entry.position) <= self.after {
            return Err(remote.foreign(format!("event {} is out of order", entry.position)));
        }
        (self.after, self.leaf) = (Some(entry.position), Some(leaf_hash(data.entry.as_bytes())));
        self.wanted -= 1;
        // Canonical JSON has no line breaks, and with one a body could pass for another event.
        let one_line = |json: &RawValue| json.get().replace(['\n', '\r'], "");
        let body =
            data.body.zip(data.salt).map(|(json, salt)| Body { salt, json: one_line(&json) });
        self.tell(Heard::Event { entry: &entry, leaf: &data.entry, body: body.as_ref() });
        Ok(())
    }

    fn tell(&mut self, heard: Heard) {
        if !(self.hear)(heard) {
            self.wanted = 0;
        }
    }
}
