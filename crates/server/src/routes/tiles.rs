//! The public log, by C2SP tlog-tiles.

use axum::http::header;
use axum::response::{IntoResponse, Response};
use schemars::SchemaGenerator;
use serde_json::{Value, json};

use crate::exchange::{Output, typed};
use crate::problem::Result;
use crate::route::{Call, Need, NoQuery, Route};

const OCTETS: &str = "application/octet-stream";

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "GET /checkpoint",
            Need::Reader,
            ("get_checkpoint", "The log's size and root, as a signed note"),
            checkpoint,
        ),
        Route::new(
            "GET /tile/{*path}",
            Need::Reader,
            ("get_tile", "A tile of hashes or of entries, by C2SP tlog-tiles"),
            tile,
        ),
    ]
}

struct Note(String);

impl Output for Note {
    fn respond(self) -> Response {
        typed("text/plain; charset=utf-8", self.0)
    }

    fn content(_: &mut SchemaGenerator) -> Value {
        json!({"text/plain": {"schema": {"type": "string"}}})
    }
}

async fn checkpoint(call: Call, _: NoQuery, (): ()) -> Result<Note> {
    Ok(Note(call.hosted.project.checkpoint().await?))
}

struct TileBytes {
    bytes: Vec<u8>,
    is_public: bool,
}

impl Output for TileBytes {
    fn respond(self) -> Response {
        let scope = if self.is_public { "public" } else { "private" };
        let caching = [(header::CACHE_CONTROL, format!("{scope}, max-age=31536000, immutable"))];
        (caching, typed(OCTETS, self.bytes)).into_response()
    }

    fn content(_: &mut SchemaGenerator) -> Value {
        json!({OCTETS: {}})
    }
}

async fn tile(call: Call, _: NoQuery, (): ()) -> Result<TileBytes> {
    let project = &call.hosted.project;
    let bytes = project.tile(&call.param("path").parse()?).await?;
    Ok(TileBytes { bytes, is_public: project.grant(None).await?.is_some() })
}
