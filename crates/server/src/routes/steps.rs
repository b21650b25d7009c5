//! Rows from a coder of the caller's own, for a step that is waiting for them.

use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warrant_ledger::{Closed, OpenStep, Posted, Posting, ReadSources, RunCommand, Target};

use super::runs::reference;
use crate::exchange::Json;
use crate::problem::{Problem, Result};
use crate::route::{Call, Need, NoQuery, Route};
use crate::runner;

/// A run that has only just started is given this long to reach its supplied step.
const TIME_TO_ARRIVE: Duration = Duration::from_secs(10);

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "POST /runs/{run}/steps/{step}/rows",
            Need::Writer,
            ("post_rows", "Match and sign rows for a waiting step"),
            post,
        ),
        Route::new(
            "POST /runs/{run}/steps/{step}/close",
            Need::Writer,
            ("close_step", "End a waiting step, and let its run go on"),
            close,
        ),
    ]
}

async fn post(call: Call, _: NoQuery, Json(posting): Json<Posting>) -> Result<Json<Posted>> {
    let (actor, open) = (call.actor(&posting)?, open_step(&call).await?);
    // Anything slower would hold up the other connections of this thread.
    if open.is_quick(&posting) {
        return Ok(Json(call.hosted.project.post_rows(&actor, &open, posting).await?));
    }
    call.on_project(move |project| {
        futures::executor::block_on(project.post_rows(&actor, &open, posting))
    })
    .await
    .map(Json)
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Closing {
    /// `"all"`, or the sources that were read and gave no row. Any other source with no row is unread.
    read: Option<ReadSources>,
}

async fn close(call: Call, _: NoQuery, Json(closing): Json<Closing>) -> Result<Json<Closed>> {
    let (actor, open) = (call.actor(&closing)?, open_step(&call).await?);
    let resumer = actor.without_idempotency_key();
    let closed = call
        .on_project(move |project| project.close_step(&actor, &open, closing.read.as_ref()))
        .await?;
    let run = closed.run;
    if call.on_project(move |project| project.can_carry_on(run)).await? {
        // If it cannot go on just now, the server takes it up when it can.
        call.visit.app.runner.ended(run).await;
        let _ =
            runner::start(&call.visit.app, &call.hosted, resumer, RunCommand::of(Target::Run(run)))
                .await;
    }
    Ok(Json(closed))
}

async fn open_step(call: &Call) -> Result<Arc<OpenStep>> {
    if let Some(open) = call.hosted.project.step_in_hand(call.param("run"), call.param("step")) {
        return Ok(open);
    }
    let (deadline, mut pause) =
        (tokio::time::Instant::now() + TIME_TO_ARRIVE, Duration::from_millis(5));
    while tokio::time::Instant::now() < deadline {
        let (run, step) = (reference(call), call.param("step").to_owned());
        if let Some(open) = call.on_project(move |project| project.open_step(&run, &step)).await? {
            return Ok(open);
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(TIME_TO_ARRIVE / 20);
    }
    let help = "Post the rows once the run's status is `waiting`.";
    Err(Problem::new(StatusCode::CONFLICT, "the run has not reached this step", help)
        .retry_after(5))
}
