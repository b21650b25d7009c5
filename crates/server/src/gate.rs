//! What every request passes through: load, identity, size and time, then the log and the metrics.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{FromRequestParts, RawPathParams, Request};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};
use http_body_util::BodyExt;
use tokio::sync::SemaphorePermit;
use tokio::time::{timeout, timeout_at};
use warrant_ledger::{Grant, Role};

use crate::app::{App, Hosted};
use crate::journal::RequestLine;
use crate::problem::{Problem, Result};
use crate::route::{Admitted, Need, Route, Visit};

/// A body has this long, plus a second for each `SLOWEST_BYTES_A_SECOND` that has come.
const TIME_FOR_BODY: Duration = Duration::from_secs(30);
const SLOWEST_BYTES_A_SECOND: usize = 100_000;
const TIME_FOR_REPLY: Duration = Duration::from_secs(120);

pub(crate) fn router(app: &Arc<App>) -> Router {
    let no_route = async || {
        Problem::new(StatusCode::NOT_FOUND, "there is no such route", "See /openapi.json.")
    };
    let no_method = async || {
        Problem::new(
            StatusCode::METHOD_NOT_ALLOWED,
            "this route takes other methods",
            "See the Allow header.",
        )
    };
    let routes = crate::routes::all().into_iter().map(Arc::new);
    let router = routes.fold(Router::new(), |router, route| {
        let filter = MethodFilter::try_from(route.method.clone()).expect("a usual method");
        let (app, path) = (app.clone(), route.path.clone());
        router.route(&path, on(filter, move |request| serve(app, route, request)))
    });
    router.fallback(no_route).method_not_allowed_fallback(no_method).with_state(())
}

async fn serve(app: Arc<App>, route: Arc<Route>, request: Request) -> Response {
    let (started, mut granted) = (Instant::now(), None);
    let outcome = pass(&app, &route, request, &mut granted).await;
    let cause = outcome.as_ref().err().and_then(|problem| problem.cause().map(String::from));
    let mut response = outcome.unwrap_or_else(IntoResponse::into_response);
    let headers = response.headers_mut();
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));

    let (status, elapsed) = (response.status().as_u16(), started.elapsed());
    app.metrics.count(route.name, status, elapsed);
    app.journal.request(&RequestLine {
        route: route.name,
        status,
        microseconds: elapsed.as_micros() as u64,
        project: granted
            .as_ref()
            .map(|(hosted, _): &(Arc<Hosted>, Arc<Grant>)| hosted.name.as_str()),
        person: granted.as_ref().and_then(|(_, grant)| Some(grant.actor.as_ref()?.name())),
        cause: cause.as_deref(),
    });
    response
}

async fn pass(
    app: &Arc<App>,
    route: &Route,
    request: Request,
    granted: &mut Option<(Arc<Hosted>, Arc<Grant>)>,
) -> Result<Response> {
    // A probe is always answered, or a busy server would be taken for a dead one.
    let is_probe = route.need == Need::Nothing && !route.path.starts_with("/v1");
    let _place = (!is_probe)
        .then(|| app.requests.try_acquire())
        .transpose()
        .map_err(|_| Problem::busy("requests"))?;
    let (mut parts, body) = request.into_parts();
    let params = RawPathParams::from_request_parts(&mut parts, &()).await;
    let params = params.map_err(|_| Problem::malformed("the path is not UTF-8"))?;
    let peer = parts.extensions.get().copied();
    let visit = Visit { app: app.clone(), uri: parts.uri, headers: parts.headers, params, peer };

    *granted = identify(&visit, route.need).await?;
    if let Some((_, grant)) = granted {
        authorise(grant, route.need)?;
    }
    visit.idempotency_key()?;
    let (bytes, _room) = read_body(app, route, body).await?;

    let handled = (route.handle)(Admitted(visit, granted.clone()), bytes);
    if route.is_long {
        return handled.await;
    }
    timeout(TIME_FOR_REPLY, handled).await.unwrap_or_else(|_| {
        let help = "It may yet be carried out. Try again with the same Idempotency-Key.";
        Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, "the request took too long", help)
            .retry_after(5))
    })
}

/// A project that does not exist is refused as a private one is, so that names cannot be guessed.
async fn identify(visit: &Visit, need: Need) -> Result<Option<(Arc<Hosted>, Arc<Grant>)>> {
    let (app, token) = (&visit.app, visit.token());
    let candidates = match need {
        Need::Nothing => return Ok(None),
        Need::AnyToken(_) if token.is_none() => Vec::new(),
        Need::AnyToken(_) => app.all_hosted().await?,
        _ => app.hosted(visit.param("project")).await?.into_iter().collect(),
    };
    for hosted in candidates {
        if let Some(grant) = hosted.project.grant(token).await? {
            return Ok(Some((hosted, grant)));
        }
    }
    Err(match token {
        None => needs_token(),
        Some(token) => match app.throttle.fail(visit.peer, token, Instant::now()) {
            Some(wait) => {
                let (detail, help) = (
                    "too many wrong tokens have come from this address",
                    "Wait, or use a valid token.",
                );
                Problem::new(StatusCode::TOO_MANY_REQUESTS, detail, help)
                    .retry_after(wait.as_secs() + 1)
            }
            None => Problem::new(
                StatusCode::UNAUTHORIZED,
                "the token is not one of this project's, or has expired or been revoked",
                "Check the project's name, or ask its owner for a token.",
            ),
        },
    })
}

fn authorise(grant: &Grant, need: Need) -> Result<()> {
    let (role, name) = match need {
        Need::Writer | Need::AnyToken(Role::Writer) => (Role::Writer, "a writer's"),
        Need::Owner | Need::AnyToken(Role::Owner) => (Role::Owner, "an owner's"),
        _ => (Role::Reader, "a reader's"),
    };
    let help = "Ask the project's owner for such a token.";
    match (grant.role >= role, need != Need::Words || grant.words) {
        (true, true) => Ok(()),
        _ if grant.actor.is_none() => Err(needs_token()),
        (false, _) => Err(Problem::forbidden(format!("this takes {name} token"), help)),
        (_, false) => {
            Err(Problem::forbidden("this takes a token that may read the sources' words", help))
        }
    }
}

fn needs_token() -> Problem {
    let help =
        "Send `Authorization: Bearer TOKEN`. An owner makes one with `warrant token create`.";
    Problem::new(StatusCode::UNAUTHORIZED, "this takes a token", help)
}

/// Room is taken as bytes arrive, so that merely announcing a body holds none.
async fn read_body<'a>(
    app: &'a App,
    route: &Route,
    mut body: Body,
) -> Result<(Bytes, Vec<SemaphorePermit<'a>>)> {
    let (mut parts, mut room, mut length) = (Vec::new(), Vec::new(), 0);
    let (started, announced) = (tokio::time::Instant::now(), body.size_hint().lower());
    while route.max_body > 0 && !body.is_end_stream() {
        if announced.max(length as u64) > route.max_body as u64 {
            return Err(too_large(route));
        }
        let allowed = TIME_FOR_BODY + Duration::from_secs((length / SLOWEST_BYTES_A_SECOND) as u64);
        let too_slow = |_| {
            Problem::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly", "Send it again.")
        };
        let Some(frame) = timeout_at(started + allowed, body.frame()).await.map_err(too_slow)?
        else {
            break;
        };
        let part = frame
            .map_err(|_| Problem::malformed("the body broke off"))?
            .into_data()
            .unwrap_or_default();
        let taken = app.body_kilobytes.try_acquire_many(part.len().div_ceil(1000) as u32);
        room.push(taken.map_err(|_| Problem::busy("uploads"))?);
        length += part.len();
        parts.push(part);
    }
    Ok((if parts.len() == 1 { parts.remove(0) } else { parts.concat().into() }, room))
}

fn too_large(route: &Route) -> Problem {
    let detail = format!("this route takes a body of at most {} MB", route.max_body / 1_000_000);
    Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail, "Send it in smaller parts.")
}
