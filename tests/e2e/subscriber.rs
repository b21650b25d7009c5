//! A client of the live stream, and a child process that is ended with its test.

use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStdout, Command, Stdio};

use reqwest::blocking::{RequestBuilder, Response};
use serde_json::Value;

use crate::served::Api;

/// An awaited event that has not come after this many comments is not coming.
const MOST_COMMENTS: usize = 20;

pub struct Stream(BufReader<Response>);

impl Api {
    pub fn stream_request(&self, query: &str) -> RequestBuilder {
        self.request("GET", &format!("/events?{query}")).header("Accept", "text/event-stream")
    }

    pub fn stream(&self, query: &str) -> Stream {
        Stream::of(self.stream_request(query))
    }

    pub fn page(&self, query: &str) -> Vec<Value> {
        serde_json::from_value(self.get(&format!("/events?{query}")).ok()).unwrap()
    }

    /// By the checkpoint.
    pub fn size(&self) -> u64 {
        self.get("/checkpoint").text.lines().nth(1).unwrap().parse().unwrap()
    }
}

impl Stream {
    pub fn of(request: RequestBuilder) -> Self {
        let response = request.send().unwrap();
        assert_eq!(response.status(), 200);
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Self(BufReader::new(response))
    }
}

impl Iterator for Stream {
    type Item = Value;

    /// `None` once the server has ended the stream in good order.
    fn next(&mut self) -> Option<Value> {
        let mut lines = (&mut self.0).lines().map(Result::unwrap).filter(|line| !line.is_empty());
        let (_, id) = lines.by_ref().enumerate().find(|(comments, line)| {
            assert!(*comments < MOST_COMMENTS, "the stream neither went on nor ended");
            !line.starts_with(':')
        })?;
        let data = lines.next().unwrap();
        let event: Value = serde_json::from_str(data.strip_prefix("data: ").unwrap()).unwrap();
        assert_eq!(id, format!("id: {}", position(&event)));
        Some(event)
    }
}

pub fn position(event: &Value) -> u64 {
    event["data"]["position"].as_u64().unwrap()
}

pub struct Follower {
    pub process: Child,
    output: BufReader<ChildStdout>,
}

impl Follower {
    pub fn start(mut command: Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        Self { output: BufReader::new(process.stdout.take().unwrap()), process }
    }

    /// Empty once the process has ended.
    pub fn line(&mut self) -> String {
        (&mut self.output).lines().next().map(Result::unwrap).unwrap_or_default()
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
