//! A scriptable OpenAI-compatible server on loopback, for tests and benchmarks.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde_json::{Value, json};

/// What the server does with one request.
#[derive(Debug, Clone)]
pub struct Response {
    /// `None` closes the connection instead.
    status: Option<u16>,
    headers: String,
    body: String,
    delay: Duration,
}

impl Response {
    /// A reply that the model finished. It reports 100 input and 20 output tokens.
    pub fn content(text: impl AsRef<str>) -> Self {
        Self::finished("stop", text)
    }

    /// A reply that stops at the output limit.
    pub fn truncated(text: impl AsRef<str>) -> Self {
        Self::finished("length", text)
    }

    /// A reply with any finish reason.
    pub fn finished(reason: &str, text: impl AsRef<str>) -> Self {
        let message = json!({"role": "assistant", "content": text.as_ref()});
        let completion = json!({
            "object": "chat.completion",
            "choices": [{"index": 0, "finish_reason": reason, "message": message}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120},
        });
        Self::status(200, completion)
    }

    /// Any status, with text or JSON as the body.
    pub fn status(code: u16, body: impl ToString) -> Self {
        let body = body.to_string();
        Self { status: Some(code), headers: String::new(), body, delay: Duration::ZERO }
    }

    /// Closes the connection without a word.
    pub fn hang_up() -> Self {
        Self { status: None, ..Self::status(0, "") }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }
}

/// Serves until it is dropped, with a thread for each connection.
pub struct Server {
    address: SocketAddr,
    state: Arc<State>,
    acceptor: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct State {
    requests: AtomicUsize,
    at_once: AtomicUsize,
    most_at_once: AtomicUsize,
    connections: AtomicUsize,
    stopped: AtomicBool,
    open: Mutex<HashMap<usize, Arc<TcpStream>>>,
    last_head: Mutex<String>,
}

impl Server {
    /// `handler` is given the body of each request, and may be called from many threads at once.
    ///
    /// # Panics
    ///
    /// If no port on loopback can be had.
    pub fn start(handler: impl Fn(&Value) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a port on loopback");
        let address = listener.local_addr().expect("a bound socket's address");
        let (state, handler) = (Arc::<State>::default(), Arc::new(handler));
        let shared = Arc::clone(&state);
        let acceptor = thread::spawn(move || {
            let streams = listener.incoming().take_while(|_| !shared.stopped.load(SeqCst));
            for stream in streams.flatten().map(Arc::new) {
                let number = shared.connections.fetch_add(1, SeqCst);
                lock(&shared.open).insert(number, Arc::clone(&stream));
                let (state, handler) = (Arc::clone(&shared), Arc::clone(&handler));
                thread::spawn(move || {
                    let _closer = Closer { state: &state, number };
                    // An error means that the client went away, which is its right.
                    let _ = state.serve(&stream, &*handler);
                });
            }
        });
        Self { address, state, acceptor: Some(acceptor) }
    }

    /// The value for `WARRANT_LOCAL_URL`.
    pub fn url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// How many requests have arrived, answered or not.
    pub fn requests(&self) -> usize {
        self.state.requests.load(SeqCst)
    }

    /// The most requests that were ever waiting for their answers together.
    pub fn most_at_once(&self) -> usize {
        self.state.most_at_once.load(SeqCst)
    }

    pub fn connections(&self) -> usize {
        self.state.connections.load(SeqCst)
    }

    /// The request line and headers of the latest request.
    pub fn last_head(&self) -> String {
        lock(&self.state.last_head).clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.state.stopped.store(true, SeqCst);
        // The acceptor looks at the flag only when a connection wakes it.
        if let (Ok(_), Some(acceptor)) = (TcpStream::connect(self.address), self.acceptor.take()) {
            let _ = acceptor.join();
        }
        for stream in lock(&self.state.open).values() {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }
}

/// Closes a connection even if the handler panics, so that a test fails rather than hangs.
struct Closer<'a> {
    state: &'a State,
    number: usize,
}

impl Drop for Closer<'_> {
    fn drop(&mut self) {
        lock(&self.state.open).remove(&self.number);
    }
}

impl State {
    fn serve(
        &self,
        mut stream: &TcpStream,
        handler: &dyn Fn(&Value) -> Response,
    ) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut reader = BufReader::new(stream);
        loop {
            let (head, body) = read_request(&mut reader)?;
            *lock(&self.last_head) = head;
            self.requests.fetch_add(1, SeqCst);
            self.most_at_once.fetch_max(self.at_once.fetch_add(1, SeqCst) + 1, SeqCst);
            let Response { status, headers, body, delay } = handler(&body);
            thread::sleep(delay);
            self.at_once.fetch_sub(1, SeqCst);
            let Some(status) = status else { return Ok(()) };
            let length = body.len();
            let response = format!(
                "HTTP/1.1 {status} Scripted\r\ncontent-type: application/json\r\n\
                 content-length: {length}\r\n{headers}\r\n{body}"
            );
            stream.write_all(response.as_bytes())?;
        }
    }
}

fn read_request(reader: &mut BufReader<&TcpStream>) -> io::Result<(String, Value)> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if reader.read_line(&mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut headers = head.lines().filter_map(|line| line.split_once(':'));
    let length = headers.find(|(name, _)| name.eq_ignore_ascii_case("content-length"));
    let length = length.and_then(|(_, value)| value.trim().parse().ok()).unwrap_or(0);
    let mut body = Vec::new();
    reader.take(length).read_to_end(&mut body)?;
    Ok((head, serde_json::from_slice(&body)?))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
