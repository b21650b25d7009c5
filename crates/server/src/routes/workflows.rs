//! Checking, registering and reading workflows. A workflow is its text alone: the language has no
//! way to name a file, an address or a variable.

use std::path::Path;

use axum::body::{Body, Bytes};
use axum::http::HeaderMap;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde_json::{Map, Value, json};
use warrant_ledger::{Checked, ErrorKind, Registered};
use warrant_projections::Version;

use super::{Paging, position};
use crate::exchange::{Input, Json, Written};
use crate::problem::Result;
use crate::route::{Call, Need, NoQuery, Route};

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "POST /checks",
            Need::Reader,
            ("check_workflow", "What a workflow would do, or why it is refused"),
            check,
        ),
        Route::new(
            "POST /workflows",
            Need::Writer,
            ("register_workflow", "Fix a workflow on the log"),
            register,
        ),
        Route::new(
            "GET /workflows",
            Need::Reader,
            ("list_workflows", "The registered versions, oldest first"),
            list,
        ),
        Route::new(
            "GET /workflows/{version}",
            Need::Reader,
            ("get_workflow", "Everything that a version fixes"),
            get,
        ),
    ]
}

struct WorkflowText(String);

impl Input for WorkflowText {
    const MAX_BYTES: usize = 1_000_000;

    async fn read(_: &HeaderMap, bytes: Bytes) -> Result<Self> {
        Ok(Self(warrant_formats::sent_text(Path::new("the workflow"), bytes.into())?))
    }

    fn content(_: &mut SchemaGenerator) -> Option<Value> {
        let schema = json!({"$ref": crate::openapi::WORKFLOW});
        Some(
            json!({"application/json": {"schema": schema}, "application/yaml": {"schema": schema}}),
        )
    }
}

async fn check(call: Call, _: NoQuery, WorkflowText(text): WorkflowText) -> Result<Json<Checked>> {
    call.on_project(move |project| project.check(&text)).await.map(Json)
}

async fn register(
    call: Call,
    _: NoQuery,
    WorkflowText(text): WorkflowText,
) -> Result<Json<Registered>> {
    let actor = call.actor(&text)?;
    call.on_project(move |project| project.register(&actor, &text)).await.map(Json)
}

#[derive(Serialize, JsonSchema)]
struct VersionPage {
    workflows: Vec<Version>,
    /// Give it as `after` for the next page. Null on the last.
    next: Option<u64>,
}

async fn list(call: Call, paging: Paging<u64>, (): ()) -> Result<Json<VersionPage>> {
    let (after, most) = (position(paging.after), paging.to_fetch()?);
    let mut workflows = call.on_project(move |project| project.versions_after(after, most)).await?;
    Ok(Json(VersionPage {
        next: paging.cut(&mut workflows, |version| version.position),
        workflows,
    }))
}

/// The very bytes whose SHA-256 is the version.
async fn get(call: Call, _: NoQuery, (): ()) -> Result<Written<Map<String, Value>>> {
    let version = call.param("version").parse().map_err(|_| {
        ErrorKind::NotFound.with("the project has no such version", "A version is 64 hex digits.")
    })?;
    let json = call.on_project(move |project| {
        Ok(warrant_log::canonical::to_string(&project.method(version)?)?)
    });
    Ok(Body::from(json.await?).into())
}
