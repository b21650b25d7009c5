//! One route: who may call it, what it takes and gives, and its handler, all from one signature.

use std::net::IpAddr;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::RawPathParams;
use axum::http::{HeaderMap, Method, Uri, header};
use axum::response::Response;
use futures::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use warrant_ledger::{Actor, Grant, Project, Role};

use crate::app::{App, Hosted, blocking};
use crate::exchange::{Input, Output};
use crate::openapi::{Describe, describe};
use crate::problem::{Problem, Result};

pub(crate) const PROJECT: &str = "/v1/projects/{project}";
pub(crate) const IDEMPOTENCY_KEY: &str = "Idempotency-Key";
pub(crate) const MAX_KEY_BYTES: usize = 255;

/// The least that a caller must be.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Need {
    Nothing,
    /// Of any project on the server.
    AnyToken(Role),
    Reader,
    /// A reader who may also see source text, prompts, replies and quotes.
    Words,
    Writer,
    Owner,
}

pub(crate) struct Route {
    pub method: Method,
    /// As OpenAPI and axum write it. `{*name}` takes the rest of the path.
    pub path: String,
    pub need: Need,
    /// The operation's id, which also labels its metrics and its lines in the log.
    pub name: &'static str,
    pub summary: &'static str,
    pub max_body: usize,
    /// It reads or makes a whole log, and has no limit on its time.
    pub is_long: bool,
    pub describe: Describe,
    pub handle: Handler,
}

type Handler = Box<dyn Fn(Admitted, Bytes) -> BoxFuture<'static, Result<Response>> + Send + Sync>;

/// A request, apart from its body.
pub(crate) struct Visit {
    pub app: Arc<App>,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub params: RawPathParams,
    pub peer: Option<IpAddr>,
}

/// A visit that has passed the gate. A project's route also has that project and the grant.
pub(crate) struct Admitted(pub Visit, pub Option<(Arc<Hosted>, Arc<Grant>)>);

/// A request about a project, from someone who may make it.
pub(crate) struct Call {
    pub visit: Visit,
    pub hosted: Arc<Hosted>,
    pub grant: Arc<Grant>,
}

/// For a route that reads no query.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct NoQuery {}

impl Route {
    /// `line` is a method and a path, as in `GET /runs/{run}`. The path lies under the project's,
    /// unless the route needs no grant on one.
    pub fn new<C, Q, B, R, F>(
        line: &'static str,
        need: Need,
        (name, summary): (&'static str, &'static str),
        handler: fn(C, Q, B) -> F,
    ) -> Self
    where
        C: TryFrom<Admitted> + Send + 'static,
        Q: DeserializeOwned + JsonSchema + Send + 'static,
        B: Input + 'static,
        R: Output + 'static,
        F: Future<Output = Result<R>> + Send + 'static,
    {
        let (method, path) = line.split_once(' ').expect("a method, a space and a path");
        let under = if matches!(need, Need::Nothing | Need::AnyToken(_)) { "" } else { PROJECT };
        let handle: Handler = Box::new(move |admitted, bytes| {
            Box::pin(async move {
                let query = serde_urlencoded::from_str(admitted.0.uri.query().unwrap_or_default())
                    .map_err(|error| {
                        Problem::malformed(format!("the query cannot be read: {error}"))
                    })?;
                let body = B::read(&admitted.0.headers, bytes).await?;
                let caller = C::try_from(admitted).map_err(|_| Problem::internal())?;
                Ok(handler(caller, query, body).await?.respond())
            })
        });
        Self {
            method: method.parse().expect("an HTTP method"),
            path: format!("{under}{path}"),
            need,
            name,
            summary,
            max_body: B::MAX_BYTES,
            is_long: false,
            describe: describe::<Q, B, R>,
            handle,
        }
    }

    pub fn long(self) -> Self {
        Self { is_long: true, ..self }
    }
}

impl From<Admitted> for Visit {
    fn from(Admitted(visit, _): Admitted) -> Self {
        visit
    }
}

impl TryFrom<Admitted> for Call {
    type Error = ();

    fn try_from(Admitted(visit, granted): Admitted) -> std::result::Result<Self, ()> {
        granted.map(|(hosted, grant)| Self { visit, hosted, grant }).ok_or(())
    }
}

impl Visit {
    /// A part of the path, decoded.
    pub fn param(&self, name: &str) -> &str {
        self.params.iter().find(|(key, _)| *key == name).map_or("", |(_, value)| value)
    }

    pub fn idempotency_key(&self) -> Result<Option<&str>> {
        let Some(key) = self.headers.get(IDEMPOTENCY_KEY) else { return Ok(None) };
        let key = key
            .to_str()
            .ok()
            .filter(|key| (1..=MAX_KEY_BYTES).contains(&key.len()) && !key.contains('\t'));
        key.map(Some).ok_or_else(|| {
            Problem::malformed(format!(
                "an {IDEMPOTENCY_KEY} takes from 1 to {MAX_KEY_BYTES} characters of ASCII"
            ))
        })
    }

    /// Any `Authorization` counts as a try at a token, so that a mistyped one is never the public.
    pub fn token(&self) -> Option<&str> {
        let value = self.headers.get(header::AUTHORIZATION)?.to_str().unwrap_or_default();
        let bearer =
            value.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        Some(bearer.map_or("", |(_, token)| token.trim()))
    }
}

impl Call {
    pub fn param(&self, name: &str) -> &str {
        self.visit.param(name)
    }

    /// Who is acting. With an `Idempotency-Key`, what they write for this `request` is written once.
    pub fn actor(&self, request: &impl Serialize) -> Result<Actor> {
        let actor = self.grant.actor.as_ref().ok_or_else(Problem::internal)?;
        let Some(key) = self.visit.idempotency_key()? else { return Ok(actor.clone()) };
        Ok(actor.with_idempotency_key(key, &(self.visit.uri.path(), request)))
    }

    /// Calls the ledger off the threads that serve connections.
    pub async fn on_project<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Project) -> warrant_ledger::Result<T> + Send + 'static,
    ) -> Result<T> {
        let project = self.hosted.project.clone();
        blocking(move || work(&project)).await
    }
}
