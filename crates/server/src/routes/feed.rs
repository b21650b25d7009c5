//! The log's events, as a page or as a live stream.

use std::collections::BTreeMap;

use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use schemars::{JsonSchema, SchemaGenerator};
use serde::Deserialize;
use serde_json::{Value, json};
use warrant_ledger::{CloudEvent, Selection};
use warrant_log::Hash;

use super::{MAX_PAGE, page_size};
use crate::app::blocking;
use crate::event_stream::{self, MEDIA_TYPE};
use crate::exchange::{JSON, Output, json_content, typed};
use crate::problem::{Problem, Result};
use crate::route::{Call, Need, Route};

const LAST_EVENT_ID: &str = "Last-Event-ID";

pub(crate) fn routes() -> Vec<Route> {
    let summary = "A page of CloudEvents, or with Accept: text/event-stream a live stream of them";
    vec![Route::new("GET /events", Need::Reader, ("list_events", summary), events)]
}

#[derive(Deserialize, JsonSchema)]
struct Wanted {
    /// Start after this position. By default, at 0. A stream's Last-Event-ID outranks it.
    #[schemars(range(min = -1))]
    after: Option<i64>,
    /// The leaf hash of the event at `after`. If the log has another there, the reply is 409.
    leaf: Option<Hash>,
    /// The most events on a page. By default, 1000.
    #[schemars(range(min = 1, max = MAX_PAGE))]
    limit: Option<u32>,
    #[serde(flatten)]
    selection: Selection,
    /// A misspelt filter would otherwise select everything.
    #[serde(flatten)]
    #[schemars(skip)]
    unknown: BTreeMap<String, String>,
}

struct Events(Response);

impl Output for Events {
    fn respond(self) -> Response {
        self.0
    }

    fn content(schemas: &mut SchemaGenerator) -> Value {
        let mut content = json_content::<Vec<CloudEvent>>(schemas);
        content[MEDIA_TYPE] = json!({});
        content
    }
}

async fn events(call: Call, wanted: Wanted, (): ()) -> Result<Events> {
    let (limit, is_stream) = (page_size(wanted.limit)?, wants_stream(&call.visit.headers));
    if let Some(name) = wanted.unknown.keys().next() {
        return Err(Problem::malformed(format!("this route has no parameter {name:?}")));
    }
    wanted.selection.validate()?;
    let resumed = if is_stream { last_event_id(&call.visit.headers)? } else { None };
    let from = starting_position(&call, &wanted, resumed).await?;
    if is_stream {
        return Ok(Events(event_stream::respond(call, wanted.selection, from)));
    }
    page(&call, &wanted, from, limit).await.map(Events)
}

fn wants_stream(headers: &HeaderMap) -> bool {
    let accepted = headers.get_all(header::ACCEPT).iter().flat_map(|value| value.to_str());
    let mut media_types = accepted.flat_map(|list| list.split([',', ';']));
    media_types.any(|media_type| media_type.trim().eq_ignore_ascii_case(MEDIA_TYPE))
}

fn last_event_id(headers: &HeaderMap) -> Result<Option<i64>> {
    let given = headers.get(LAST_EVENT_ID).filter(|value| !value.is_empty());
    let position = given.map(|value| value.to_str().ok().and_then(|text| text.parse().ok()));
    let malformed = || Problem::malformed(format!("{LAST_EVENT_ID} is not a position"));
    position.map(|position| position.ok_or_else(malformed)).transpose()
}

/// A client that reconnects by itself repeats its first address, so `leaf` stays with `after`.
async fn starting_position(call: &Call, wanted: &Wanted, resumed: Option<i64>) -> Result<u64> {
    let position = |given: Option<i64>| match given {
        Some(..-1) => Err(Problem::malformed("a position is at least -1")),
        _ => Ok(given.and_then(|given| u64::try_from(given).ok())),
    };
    let (project, after) = (&call.hosted.project, position(resumed.or(wanted.after))?);
    if let Some(leaf) = wanted.leaf {
        let seen_at = position(wanted.after.or(resumed))?;
        let seen_at =
            seen_at.ok_or_else(|| Problem::malformed("`leaf` needs the position `after`"))?;
        project.check_history(seen_at, Some(leaf)).await?;
    }
    let Some(after) = after else { return Ok(0) };
    project.check_history(after, None).await?;
    Ok(after + 1)
}

async fn page(call: &Call, wanted: &Wanted, from: u64, limit: u32) -> Result<Response> {
    let page = call.hosted.project.feed_page(&wanted.selection, from, limit as usize).await?;
    let (after, leaf) = match page.reached {
        Some((position, leaf)) => (position.to_string(), Some(leaf)),
        None => (wanted.after.unwrap_or(-1).to_string(), wanted.leaf),
    };
    let filter = serde_urlencoded::to_string(&wanted.selection).map_err(|_| Problem::internal())?;
    let next = [
        Some(format!("after={after}")),
        leaf.map(|leaf| format!("leaf={leaf}")),
        wanted.limit.map(|limit| format!("limit={limit}")),
        Some(filter).filter(|filter| !filter.is_empty()),
    ];
    // A relative reference still holds behind a proxy that moves the path.
    let link = format!(
        "<events?{}>; rel=\"next\"",
        next.into_iter().flatten().collect::<Vec<_>>().join("&")
    );

    let words = call.grant.words;
    let array = blocking(move || {
        let events: Vec<_> = page.events.iter().map(|event| event.cloud_event(words)).collect();
        Ok(format!("[{}]", events.join(",")))
    });
    Ok(([("link", link), ("warrant-position", after)], typed(JSON, array.await?)).into_response())
}
