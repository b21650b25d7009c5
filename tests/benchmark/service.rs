//! Loads `warrant serve`, with its default settings, from this process over loopback.

use std::cell::{Cell, RefCell};
use std::io::{BufRead as _, BufReader as LineReader};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use futures::future::{join_all, select};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::material::Material;
use crate::timing::Bench;

pub const CLIENTS: usize = 64;
pub const DURATION: Duration = Duration::from_secs(8);

/// A server with a run that waits for rows.
pub struct Service {
    bench: Bench,
    process: Child,
    address: String,
    token: String,
    rows_path: String,
    rows: Vec<Value>,
    runtime: tokio::runtime::Runtime,
    keys_used: Cell<u64>,
}

#[derive(Clone, Copy)]
pub struct Load {
    pub clients: usize,
    pub rows_each: usize,
    pub idempotency_keys: bool,
    /// Between one client's requests.
    pub pause: Duration,
}

impl Service {
    pub fn start() -> Self {
        let bench = Bench::new(&Material::new(200, 100));
        let token = bench.printed(&["token", "create", "--role", "writer"]).trim().to_owned();
        let run: Value =
            serde_json::from_str(&bench.printed(&["run", "supplied.yaml", "--json"])).unwrap();
        let table = csv::Reader::from_path(bench.path("rows.csv"))
            .unwrap()
            .into_records()
            .map(Result::unwrap);
        let rows = table
            .map(|row| json!({"source": &row[0], "quote": &row[1], "fields": {"topic": &row[2]}}));

        let mut serve = bench.command(&["serve", "--listen", "127.0.0.1:0", "--json"]);
        let log = std::fs::File::create(bench.path("server.log")).unwrap();
        let mut process = serve.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let line = LineReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let url = serde_json::from_str::<Value>(&line).unwrap()["url"].take();
        Self {
            address: url.as_str().unwrap().trim_start_matches("http://").into(),
            rows_path: format!("runs/{}/steps/coding/rows", run["run"].as_str().unwrap()),
            rows: rows.collect(),
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap(),
            keys_used: Cell::new(0),
            bench,
            process,
            token,
        }
    }

    /// Rows acknowledged a second. Each must then be on the log.
    pub fn rows_per_second(&self, load: Load) -> f64 {
        let (before, started) = (self.bench.entries(), Instant::now());
        let rows = self.runtime.block_on(self.write(load));
        let seconds = started.elapsed().as_secs_f64();
        assert_eq!(self.bench.entries() - before, rows);
        rows as f64 / seconds
    }

    /// The median and 99th percentile of milliseconds from an event's `time` to its arrival. That
    /// time is rounded down and taken before the commit, so these overstate.
    pub fn delays(&self, subscribers: usize, load: Load) -> [f64; 2] {
        let (after, delays) = (self.bench.entries() - 1, RefCell::new(Vec::new()));
        let listening = join_all((0..subscribers).map(|_| self.listen(after, &delays)));
        self.runtime.block_on(async {
            let writing = async {
                tokio::time::sleep(Duration::from_millis(300)).await;
                self.write(load).await
            };
            drop(select(std::pin::pin!(listening), std::pin::pin!(writing)).await);
        });
        let mut delays = delays.into_inner();
        delays.sort_by(f64::total_cmp);
        [50, 99].map(|percentile| delays[delays.len() * percentile / 100])
    }

    /// The most milliseconds that it takes to add a source, tried again and again under `load`.
    pub fn slowest_command(&self, load: Load) -> f64 {
        let slowest = Cell::new(0.0_f64);
        let adding = async {
            let mut connection = self.connect().await;
            for number in 0.. {
                tokio::time::sleep(Duration::from_millis(200)).await;
                let body =
                    json!({"name": format!("late{number}"), "text": "One more."}).to_string();
                let request = format!(
                    "{}Content-Length: {}\r\n\r\n{body}",
                    self.head("POST", "sources"),
                    body.len()
                );
                let started = Instant::now();
                exchange(&mut connection, request.as_bytes()).await;
                slowest.set(slowest.get().max(started.elapsed().as_secs_f64() * 1e3));
            }
        };
        self.runtime.block_on(async {
            select(std::pin::pin!(adding), std::pin::pin!(self.write(load))).await;
        });
        slowest.get()
    }

    /// The median milliseconds of a read.
    pub fn milliseconds_to_get(&self, path: &str) -> f64 {
        let request = format!("{}\r\n", self.head("GET", path));
        let mut times = self.runtime.block_on(async {
            let (mut connection, mut times) = (self.connect().await, Vec::new());
            for _ in 0..101 {
                let started = Instant::now();
                exchange(&mut connection, request.as_bytes()).await;
                times.push(started.elapsed().as_secs_f64() * 1e3);
            }
            times
        });
        times.sort_by(f64::total_cmp);
        times[50]
    }

    /// The mean bytes of a posted row's entry and body.
    pub fn event_bytes(&self) -> usize {
        let lines =
            self.bench.printed(&["events", "--json", "--type", "quote.matched", "--limit", "1000"]);
        lines.len() / lines.lines().count()
    }

    async fn write(&self, load: Load) -> u64 {
        let bodies: Vec<_> = self
            .rows
            .chunks_exact(load.rows_each)
            .map(|rows| json!({"rows": rows}).to_string())
            .collect();
        let (head, until) = (self.head("POST", &self.rows_path), Instant::now() + DURATION);
        let client = async |number: usize| {
            let (mut connection, mut sent) = (self.connect().await, 0);
            while Instant::now() < until {
                let body = &bodies[(number * 7919 + sent * 31) % bodies.len()];
                let key = self.keys_used.replace(self.keys_used.get() + 1);
                let key = if load.idempotency_keys {
                    format!("Idempotency-Key: {key}\r\n")
                } else {
                    String::new()
                };
                let request = format!("{head}{key}Content-Length: {}\r\n\r\n{body}", body.len());
                exchange(&mut connection, request.as_bytes()).await;
                sent += 1;
                if !load.pause.is_zero() {
                    tokio::time::sleep(load.pause).await;
                }
            }
            (sent * load.rows_each) as u64
        };
        join_all((0..load.clients).map(client)).await.into_iter().sum()
    }

    async fn listen(&self, after: u64, delays: &RefCell<Vec<f64>>) {
        let request = format!(
            "{}Accept: text/event-stream\r\n\r\n",
            self.head("GET", &format!("events?after={after}"))
        );
        let (mut connection, mut line) = (self.connect().await, String::new());
        connection.write_all(request.as_bytes()).await.unwrap();
        while connection.read_line(&mut line).await.unwrap() > 0 {
            let time =
                line.split_once("\"time\":\"").and_then(|(_, rest)| rest.get(..24)?.parse().ok());
            let delay =
                time.map(|time| jiff::Timestamp::now().duration_since(time).as_secs_f64() * 1e3);
            delays.borrow_mut().extend(delay);
            line.clear();
        }
    }

    fn head(&self, method: &str, path: &str) -> String {
        let Self { address, token, .. } = self;
        format!(
            "{method} /v1/projects/benchmark/{path} HTTP/1.1\r\nHost: {address}\r\nAuthorization: Bearer {token}\r\n"
        )
    }

    async fn connect(&self) -> BufReader<TcpStream> {
        let stream = TcpStream::connect(&self.address).await.unwrap();
        stream.set_nodelay(true).unwrap();
        BufReader::with_capacity(64 << 10, stream)
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// As little of a client as will do, since it shares its cores with the server.
async fn exchange(connection: &mut BufReader<TcpStream>, request: &[u8]) {
    connection.write_all(request).await.unwrap();
    let mut head = String::with_capacity(256);
    while !head.ends_with("\r\n\r\n") {
        assert!(connection.read_line(&mut head).await.unwrap() > 0, "the server hung up");
    }
    assert!(head.starts_with("HTTP/1.1 200"), "{head}");
    let Some((_, length)) = head.split_once("content-length: ") else {
        let mut chunks = Vec::new();
        while !chunks.ends_with(b"\r\n0\r\n\r\n") {
            assert!(
                connection.read_until(b'\n', &mut chunks).await.unwrap() > 0,
                "the server hung up"
            );
        }
        return;
    };
    let length = length.split_once('\r').unwrap().0.parse().unwrap();
    connection.read_exact(&mut vec![0; length]).await.unwrap();
}
