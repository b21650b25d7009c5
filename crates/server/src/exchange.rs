//! The kinds of body that a route takes and gives. Each knows how to describe itself.

use std::io::{self, BufWriter, Write};
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, TryAcquireError, mpsc, oneshot};

use warrant_log::canonical;

use crate::app::App;
use crate::problem::{Problem, Result};

pub(crate) const JSON: &str = "application/json";

/// Reading more than this would hold up the other connections of its thread.
const READ_IN_PLACE: usize = 256 << 10;
/// A reply up to this size is sent whole.
const CHUNK_BYTES: usize = 512 << 10;
/// A client that reads nothing for this long is dropped.
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) trait Input: Sized + Send {
    const MAX_BYTES: usize = 16_000_000;

    fn read(headers: &HeaderMap, bytes: Bytes) -> impl Future<Output = Result<Self>> + Send;

    /// OpenAPI's `content`, if there is a body.
    fn content(schemas: &mut SchemaGenerator) -> Option<Value>;
}

pub(crate) trait Output {
    fn respond(self) -> Response;

    /// OpenAPI's `content`.
    fn content(schemas: &mut SchemaGenerator) -> Value;
}

impl Input for () {
    /// A body is not read at all.
    const MAX_BYTES: usize = 0;

    async fn read(_: &HeaderMap, _: Bytes) -> Result<Self> {
        Ok(())
    }

    fn content(_: &mut SchemaGenerator) -> Option<Value> {
        None
    }
}

pub(crate) struct Json<T>(pub T);

/// The declared media type is not held against a body, since `curl -d` calls everything a form.
impl<T: DeserializeOwned + JsonSchema + Send> Input for Json<T> {
    async fn read(_: &HeaderMap, bytes: Bytes) -> Result<Self> {
        let parse = || match bytes.trim_ascii_start().first() {
            None => serde_json::from_str("{}"),
            // JSON Schema counts 20.0 as an integer, and data frames write them so. Canonical JSON does not.
            Some(b'{') => serde_json::from_slice(&bytes).or_else(|error| {
                let plain =
                    str::from_utf8(&bytes).ok().and_then(|json| canonical::from_json(json).ok());
                plain.and_then(|json| serde_json::from_str(&json).ok()).ok_or(error)
            }),
            Some(_) => Err(serde::de::Error::custom("it is not a JSON object")),
        };
        let parsed =
            if bytes.len() > READ_IN_PLACE { tokio::task::block_in_place(parse) } else { parse() };
        parsed
            .map(Self)
            .map_err(|error| Problem::malformed(format!("the body cannot be read: {error}")))
    }

    fn content(schemas: &mut SchemaGenerator) -> Option<Value> {
        Some(json_content::<T>(schemas))
    }
}

impl<T: Serialize + JsonSchema> Output for Json<T> {
    fn respond(self) -> Response {
        match serde_json::to_vec(&self.0) {
            Ok(body) => typed(JSON, body),
            Err(_) => Problem::internal().into_response(),
        }
    }

    fn content(schemas: &mut SchemaGenerator) -> Value {
        json_content::<T>(schemas)
    }
}

pub(crate) fn json_content<T: JsonSchema>(schemas: &mut SchemaGenerator) -> Value {
    json!({JSON: {"schema": schemas.subschema_for::<T>()}})
}

pub(crate) fn typed(media_type: &'static str, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, header::HeaderValue::from_static(media_type));
    response
}

/// JSON of type `T` that has been written already, or is being written as it is sent.
pub(crate) struct Written<T>(Body, PhantomData<fn() -> T>);

impl<T> From<Body> for Written<T> {
    fn from(body: Body) -> Self {
        Self(body, PhantomData)
    }
}

impl<T: JsonSchema> Output for Written<T> {
    fn respond(self) -> Response {
        typed(JSON, self.0)
    }

    fn content(schemas: &mut SchemaGenerator) -> Value {
        json_content::<T>(schemas)
    }
}

/// Sends what `write` writes, as it writes it, in bounded memory. If it fails before its first
/// chunk, that is the reply. If it fails later, the body is cut off, which a client can tell.
pub(crate) async fn streamed(
    app: &App,
    write: impl FnOnce(&mut dyn Write) -> Result<()> + Send + 'static,
) -> Result<Body> {
    let ((chunks, mut received), (ended, mut outcome)) = (mpsc::channel(1), oneshot::channel());
    let pipe =
        Pipe { chunks, runtime: Handle::current(), places: app.large_replies.clone(), place: None };
    tokio::task::spawn_blocking(move || {
        let mut out = BufWriter::with_capacity(CHUNK_BYTES, pipe);
        let written = write(&mut out);
        let (mut pipe, rest) = out.into_parts();
        let rest = rest.unwrap_or_default();
        let _ = ended.send(match &pipe.place {
            None => written.map(|()| rest),
            Some(Err(_)) => Err(Problem::busy("large replies")),
            Some(Ok(_)) => written.and_then(|()| {
                pipe.write_all(&rest).map(|()| Vec::new()).map_err(|_| Problem::internal())
            }),
        });
    });
    let Some(first) = received.recv().await else {
        return outcome.await.unwrap_or_else(|_| Err(Problem::internal())).map(Body::from);
    };
    let (mut first, mut is_over) = (Some(first), false);
    Ok(Body::from_stream(futures::stream::poll_fn(move |context| {
        let next = match first.take() {
            Some(first) => Some(first),
            None => std::task::ready!(received.poll_recv(context)),
        };
        let failed = next.is_none()
            && !std::mem::replace(&mut is_over, true)
            && !matches!(outcome.try_recv(), Ok(Ok(_)));
        std::task::Poll::Ready(next.map(Ok).or(failed.then(|| Err(io::Error::other("cut off")))))
    })))
}

struct Pipe {
    chunks: mpsc::Sender<Bytes>,
    runtime: Handle,
    places: Arc<Semaphore>,
    /// Asked for at the first chunk.
    place: Option<std::result::Result<OwnedSemaphorePermit, TryAcquireError>>,
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.place.get_or_insert_with(|| self.places.clone().try_acquire_owned()).is_err() {
            return Err(io::ErrorKind::ResourceBusy.into());
        }
        let sent = self
            .runtime
            .block_on(self.chunks.send_timeout(Bytes::copy_from_slice(bytes), PATIENCE));
        sent.map(|()| bytes.len()).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
