//! The project's key, and work on its whole log.

use std::io::Seek;

use axum::body::Body;
use axum::http::{HeaderValue, header};
use axum::response::Response;
use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::OwnedSemaphorePermit;
use warrant_audit::report::Report;
use warrant_audit::scan::Fault;
use warrant_audit::{Focus, bundle};
use warrant_ledger::{Error, Reference};

use crate::exchange::{Json, Output, streamed, typed};
use crate::problem::{Problem, Result};
use crate::route::{Call, Need, NoQuery, Route};

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::new("GET /key", Need::Reader, ("get_key", "The ledger's public key"), key),
        Route::new(
            "GET /bundle",
            Need::Words,
            ("export_bundle", "The whole log, for an auditor"),
            export,
        )
        .long(),
        Route::new(
            "GET /audit",
            Need::Words,
            ("audit", "The server's own audit of its log"),
            audit,
        )
        .long(),
        Route::new(
            "POST /rebuilds",
            Need::Owner,
            ("rebuild_views", "Make every view again from the log"),
            rebuild,
        )
        .long(),
    ]
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Key {
    /// A C2SP verifier key.
    pub key: String,
}

async fn key(call: Call, _: NoQuery, (): ()) -> Result<Json<Key>> {
    Ok(Json(Key { key: call.on_project(|project| project.key()).await?.to_string() }))
}

struct Zip(Body);

impl Output for Zip {
    fn respond(self) -> Response {
        let mut response = typed("application/zip", self.0);
        let name = HeaderValue::from_static("attachment; filename=\"bundle.zip\"");
        response.headers_mut().insert(header::CONTENT_DISPOSITION, name);
        response
    }

    fn content(_: &mut SchemaGenerator) -> Value {
        json!({"application/zip": {}})
    }
}

async fn export(call: Call, _: NoQuery, (): ()) -> Result<Zip> {
    let (place, project) = (long_job(&call)?, call.hosted.project.clone());
    let body = streamed(&call.visit.app, move |out| {
        let failed = |error: &dyn std::fmt::Display| {
            Error::io("write a bundle in", &std::env::temp_dir(), error)
        };
        // A zip's directory is patched in place, so it is made in a file that has no name.
        let mut file = tempfile::tempfile().map_err(|error| failed(&error))?;
        bundle::write(&mut project.log()?, &mut file).map_err(|error| failed(&error))?;
        drop(place);
        Ok(file
            .rewind()
            .and_then(|()| std::io::copy(&mut file, out))
            .map(drop)
            .map_err(|error| failed(&error))?)
    });
    body.await.map(Zip)
}

#[derive(Deserialize, JsonSchema)]
struct Auditing {
    /// `RUN/NAME`: replay only this result and what it rests on.
    answer: Option<String>,
}

async fn audit(call: Call, Auditing { answer }: Auditing, (): ()) -> Result<Json<Report>> {
    let place = long_job(&call)?;
    let report = call.on_project(move |project| {
        let focus = answer.map(|answer| {
            let Ok(reference) = answer.parse::<Reference>();
            let run = project.show(&reference)?.run.id.to_string();
            Ok::<_, Error>(Focus { run, name: reference.name.unwrap_or_default() })
        });
        let (log, focus) = (project.log().map_err(Fault::whole), focus.transpose()?);
        let report = warrant_audit::audit(log, project.trusted_key().as_ref(), focus.as_ref());
        drop(place);
        Ok(report)
    });
    report.await.map(Json)
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Rebuilt {
    pub entries: u64,
}

async fn rebuild(call: Call, _: NoQuery, (): ()) -> Result<Json<Rebuilt>> {
    let place = long_job(&call)?;
    let entries =
        call.on_project(move |project| project.rebuild().inspect(|_| drop(place))).await?;
    Ok(Json(Rebuilt { entries }))
}

fn long_job(call: &Call) -> Result<OwnedSemaphorePermit> {
    call.visit
        .app
        .long_jobs
        .clone()
        .try_acquire_owned()
        .map_err(|_| Problem::busy("exports, audits and rebuilds"))
}
