//! Routes about the server itself.

use std::sync::LazyLock;

use axum::body::Body;
use axum::http::StatusCode;
use axum::response::Response;
use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use warrant_ledger::{IssuedToken, NewToken, Role, slug};

use crate::app::blocking;
use crate::exchange::{Json, Output, Written, typed};
use crate::metrics::MEDIA_TYPE;
use crate::problem::{Problem, Result};
use crate::route::{Call, Need, NoQuery, Route, Visit};

pub(crate) fn routes() -> Vec<Route> {
    let (any_reader, any_owner) = (Need::AnyToken(Role::Reader), Need::AnyToken(Role::Owner));
    vec![
        Route::new(
            "GET /healthz",
            Need::Nothing,
            ("health", "Whether the process is alive"),
            health,
        ),
        Route::new(
            "GET /readyz",
            Need::Nothing,
            ("readiness", "Whether it can take requests"),
            ready,
        ),
        Route::new("GET /openapi.json", Need::Nothing, ("openapi", "This document"), openapi),
        Route::new("GET /metrics", any_reader, ("metrics", "Prometheus metrics"), metrics),
        Route::new(
            "GET /v1/projects",
            any_reader,
            ("list_projects", "The projects that a token can read"),
            list,
        ),
        Route::new(
            "POST /v1/projects",
            any_owner,
            ("create_project", "Start a project, if the operator allows it"),
            create,
        ),
    ]
}

#[derive(Serialize, JsonSchema)]
struct Health {
    status: &'static str,
}

async fn health(_: Visit, _: NoQuery, (): ()) -> Result<Json<Health>> {
    Ok(Json(Health { status: "ok" }))
}

async fn ready(visit: Visit, _: NoQuery, (): ()) -> Result<Json<Health>> {
    let ledger = visit.app.ledger.clone();
    if *visit.app.stopping.borrow() || blocking(move || ledger.projects()).await?.is_empty() {
        let detail = "the server is shutting down, or cannot find its ledger";
        return Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail, "Try again shortly.")
            .retry_after(5));
    }
    Ok(Json(Health { status: "ready" }))
}

async fn openapi(_: Visit, _: NoQuery, (): ()) -> Result<Written<Map<String, Value>>> {
    static DOCUMENT: LazyLock<String> = LazyLock::new(|| crate::openapi().to_string());
    Ok(Body::from(DOCUMENT.as_str()).into())
}

struct Exposition(String);

impl Output for Exposition {
    fn respond(self) -> Response {
        typed(MEDIA_TYPE, self.0)
    }

    fn content(_: &mut SchemaGenerator) -> Value {
        json!({"application/openmetrics-text": {"schema": {"type": "string"}}})
    }
}

async fn metrics(Visit { app, .. }: Visit, _: NoQuery, (): ()) -> Result<Exposition> {
    app.metrics
        .in_flight
        .set((app.settings.max_requests - app.requests.available_permits()) as i64);
    app.metrics.runs.set(app.runner.count() as i64);
    app.metrics.backlog.set(crate::delivery::backlog(&app).await? as i64);
    Ok(Exposition(app.metrics.text()))
}

#[derive(Serialize, JsonSchema)]
struct ProjectList {
    /// A token belongs to one project.
    projects: Vec<ProjectAccess>,
}

#[derive(Serialize, JsonSchema)]
struct ProjectAccess {
    name: String,
    person: Option<String>,
    role: Role,
    words: bool,
}

async fn list(Call { hosted, grant, .. }: Call, _: NoQuery, (): ()) -> Result<Json<ProjectList>> {
    let person = grant.actor.as_ref().map(|actor| actor.name().into());
    let access =
        ProjectAccess { name: hosted.name.clone(), person, role: grant.role, words: grant.words };
    Ok(Json(ProjectList { projects: vec![access] }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewProject {
    #[schemars(length(min = 1, max = 60))]
    name: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CreatedProject {
    /// As it stands in addresses.
    pub project: String,
    pub key: String,
    /// The caller's token for the new project.
    pub owner: IssuedToken,
}

async fn create(
    call: Call,
    _: NoQuery,
    Json(NewProject { name }): Json<NewProject>,
) -> Result<Json<CreatedProject>> {
    let app = &call.visit.app;
    if !app.settings.allow_new_projects {
        let help = "Ask its operator to run `warrant init`, or to serve with --allow-new-projects.";
        return Err(Problem::forbidden("this server does not start projects on request", help));
    }
    let (ledger, actor) = (app.ledger.clone(), call.actor(&())?.without_idempotency_key());
    let created = blocking(move || {
        let project = ledger.create_project(&name)?;
        let token = NewToken { role: Role::Owner, person: None, expires_in: None, words: true };
        let owner = project.create_token(&actor, &token)?;
        Ok(CreatedProject { project: slug(&name), key: project.key()?.to_string(), owner })
    });
    created.await.map(Json)
}
