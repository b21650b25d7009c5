//! A subscription as server-sent events. It is read only as fast as the client reads.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use tokio::time::{Instant, sleep_until};
use warrant_ledger::{FeedEvent, Selection, Subscription};

use crate::exchange::typed;
use crate::route::Call;

pub(crate) const MEDIA_TYPE: &str = "text/event-stream";

/// Also how soon an idle stream ends once its subscriber may no longer read.
const KEEP_ALIVE: Duration = Duration::from_secs(3);
const COMMENT: Bytes = Bytes::from_static(b":\n\n");
/// Events are gathered into chunks of about this size. A larger event is sent without a copy.
const CHUNK_BYTES: usize = 64 << 10;

pub(crate) fn respond(call: Call, selection: Selection, from: u64) -> Response {
    let (subscription, stopped) = (call.hosted.audience.subscribe(from), call.visit.app.stopped());
    let subscriber = Subscriber { call, selection, subscription, unsent: VecDeque::new() };
    let sent = stream::unfold(subscriber, async |mut subscriber| {
        Some((subscriber.next().await?, subscriber))
    });
    // Shutdown comes between whole events. The first comment gets the headers through a proxy.
    let chunks = stream::iter([COMMENT]).chain(sent.take_until(stopped).flat_map(stream::iter));
    let body = Body::from_stream(chunks.map(Ok::<_, Infallible>));
    ([("x-accel-buffering", "no")], typed(MEDIA_TYPE, body)).into_response()
}

struct Subscriber {
    call: Call,
    selection: Selection,
    subscription: Subscription,
    unsent: VecDeque<Arc<FeedEvent>>,
}

impl Subscriber {
    /// Whole events, or a comment. `None` ends the stream, and a reconnection is told why.
    async fn next(&mut self) -> Option<Vec<Bytes>> {
        let keep_alive_at = Instant::now() + KEEP_ALIVE;
        while self.unsent.is_empty() && Instant::now() < keep_alive_at {
            tokio::select! {
                ready = self.subscription.ready() => ready.ok()?,
                () = sleep_until(keep_alive_at) => break,
            };
            let page = self.subscription.take().await.ok()?;
            self.unsent.extend(page.into_iter().filter(|event| event.matches(&self.selection)));
        }
        let grant = self.call.hosted.project.grant(self.call.visit.token()).await.ok()??;
        Some(if self.unsent.is_empty() { vec![COMMENT] } else { self.frames(grant.words) })
    }

    fn frames(&mut self, words: bool) -> Vec<Bytes> {
        let mut chunk = Vec::new();
        while chunk.len() < CHUNK_BYTES
            && let Some(event) = self.unsent.pop_front()
        {
            // Writing to a vector cannot fail.
            let _ = write!(chunk, "id: {}\ndata: ", event.position);
            if event.stored_bytes() > CHUNK_BYTES {
                // Rendering it would hold up the other connections of this thread.
                let shared =
                    tokio::task::block_in_place(|| Bytes::from_owner(Rendered { event, words }));
                return vec![chunk.into(), shared, Bytes::from_static(b"\n\n")];
            }
            chunk.extend(event.cloud_event(words).as_bytes());
            chunk.extend(b"\n\n");
        }
        vec![chunk.into()]
    }
}

struct Rendered {
    event: Arc<FeedEvent>,
    words: bool,
}

impl AsRef<[u8]> for Rendered {
    fn as_ref(&self) -> &[u8] {
        self.event.cloud_event(self.words).as_bytes()
    }
}
