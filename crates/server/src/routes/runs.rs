//! Starting, stopping and reading runs.

use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warrant_ledger::{
    ErrorKind, GivenRow, Reference, RowView, RunCommand, RunView, SuppliedTable, Target,
    withhold_words,
};
use warrant_log::{Hash, Id};
use warrant_projections::{Run, Status};

use super::{Paging, position};
use crate::exchange::{Json, Written, streamed};
use crate::problem::{Problem, Result};
use crate::route::{Call, Need, NoQuery, Route};
use crate::runner;

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "POST /runs",
            Need::Writer,
            ("start_run", "Start a run, which goes on in the background"),
            start,
        ),
        Route::new("GET /runs", Need::Reader, ("list_runs", "The runs, oldest first"), list),
        Route::new("GET /runs/{run}", Need::Reader, ("get_run", "A run and its results"), show),
        Route::new(
            "GET /runs/{run}/results/{name}",
            Need::Reader,
            ("get_result", "A run and one of its results"),
            show,
        ),
        Route::new(
            "GET /runs/{run}/results/{name}/rows",
            Need::Reader,
            ("list_rows", "A coding's rows, by source and place"),
            rows,
        ),
        Route::new(
            "POST /runs/{run}/stop",
            Need::Writer,
            ("stop_run", "Stop a run, so that it can be resumed"),
            stop,
        ),
        Route::new(
            "POST /runs/{run}/resume",
            Need::Writer,
            ("resume_run", "Go on with a stopped run"),
            resume,
        ),
    ]
}

/// `RUN`, or `RUN/NAME` where the path has a name.
pub(super) fn reference(call: &Call) -> Reference {
    let name = Some(call.param("name")).filter(|name| !name.is_empty());
    Reference { run: call.param("run").to_ascii_lowercase(), name: name.map(String::from) }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRun {
    pub version: Hash,
    /// The most model calls to send. By default, twice the estimate plus ten.
    #[serde(default)]
    pub max_calls: Option<u32>,
    /// Go on with an unfinished run of this version, if one can, rather than start another.
    #[serde(default)]
    pub resume: bool,
    /// Whole tables for supplied steps, which then do not wait. One bad row refuses the run.
    #[serde(default)]
    pub supplied: Vec<Supplied>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Supplied {
    pub step: String,
    pub rows: Vec<GivenRow>,
    /// The supplier read every source, so one with no row said nothing.
    #[serde(default)]
    pub all_read: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Started {
    pub run: Id,
    pub resumed: bool,
    /// What someone should know about the supplied tables.
    pub notes: Vec<String>,
}

async fn start(call: Call, _: NoQuery, Json(new): Json<NewRun>) -> Result<Json<Started>> {
    let actor = call.actor(&new)?;
    let table = |Supplied { step, rows, all_read }| SuppliedTable {
        step,
        rows: GivenRow::into_table(rows),
        all_read,
    };
    let command = RunCommand {
        supplied: new.supplied.into_iter().map(table).collect(),
        max_calls: new.max_calls.map(u64::from),
        restart: !new.resume,
        ..RunCommand::of(Target::Version(new.version))
    };
    runner::start(&call.visit.app, &call.hosted, actor, command).await.map(Json)
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Resumption {
    /// The most model calls to send from now on. By default, what the run's ceiling has left, or
    /// if that is nothing, twice the estimate plus ten.
    max_calls: Option<u32>,
}

async fn resume(
    call: Call,
    _: NoQuery,
    Json(resumption): Json<Resumption>,
) -> Result<Json<Started>> {
    let (actor, run) = (call.actor(&resumption)?, find(&call).await?);
    if run.status != Status::Running {
        // Its last sitting may have said that it stopped, and not yet have let go.
        call.visit.app.runner.ended(run.id).await;
    }
    let command = RunCommand {
        max_calls: resumption.max_calls.map(u64::from),
        ..RunCommand::of(Target::Run(run.id))
    };
    runner::start(&call.visit.app, &call.hosted, actor, command).await.map(Json)
}

/// Replies once it has stopped. A run that is not under way is left as it is.
async fn stop(call: Call, _: NoQuery, (): ()) -> Result<Json<Run>> {
    let (actor, run) = (call.actor(&())?, find(&call).await?.id);
    call.visit.app.runner.stop(run, actor).await;
    let run = call.on_project(move |project| project.run(&run.into())).await?;
    if run.status == Status::Running {
        let detail = "another process is working on this run";
        return Err(Problem::new(StatusCode::CONFLICT, detail, "Stop it where it was started."));
    }
    Ok(Json(run))
}

async fn find(call: &Call) -> Result<Run> {
    let reference = reference(call);
    call.on_project(move |project| project.run(&reference)).await
}

#[derive(Serialize, JsonSchema)]
struct RunPage {
    runs: Vec<Run>,
    /// Give it as `after` for the next page. Null on the last.
    next: Option<u64>,
}

async fn list(call: Call, paging: Paging<u64>, (): ()) -> Result<Json<RunPage>> {
    let (after, most) = (position(paging.after), paging.to_fetch()?);
    let mut runs = call.on_project(move |project| project.runs_after(after, most)).await?;
    runs.iter_mut().filter(|_| !call.grant.words).for_each(withhold_words);
    Ok(Json(RunPage { next: paging.cut(&mut runs, |run| run.position), runs }))
}

#[derive(Deserialize, JsonSchema)]
struct Showing {
    /// The most rows of each coding. By default, all of them; 0 suits polling.
    rows: Option<u32>,
}

async fn show(call: Call, Showing { rows }: Showing, (): ()) -> Result<Written<RunView<'static>>> {
    let (project, reference, words) =
        (call.hosted.project.clone(), reference(&call), call.grant.words);
    let body = streamed(&call.visit.app, move |out| {
        let mut view = project.show(&reference)?;
        view.limit_rows(rows.map_or(u64::MAX, u64::from));
        if !words {
            view.withhold_words();
        }
        serde_json::to_writer(out, &view).map_err(|_| Problem::internal())
    });
    Ok(body.await?.into())
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct RowPage {
    pub rows: Vec<RowView>,
    /// Give it as `after` for the next page. Null on the last.
    pub next: Option<u64>,
}

async fn rows(call: Call, paging: Paging<u64>, (): ()) -> Result<Json<RowPage>> {
    let (reference, words, after, most) =
        (reference(&call), call.grant.words, paging.after, paging.to_fetch()?);
    let fetched = call.on_project(move |project| {
        let (mut view, mut page) = (project.show(&reference)?, Vec::new());
        view.limit_rows(most.into());
        if !words {
            view.withhold_words();
        }
        let rows = view.results.pop().and_then(|result| result.rows).ok_or_else(|| {
            ErrorKind::NotFound
                .with("that result is not a finished coding", "Name the output of a `code` step.")
        })?;
        rows.each_after(after, |row| {
            page.push(row);
            true
        })?;
        Ok(page)
    });
    let mut rows = fetched.await?;
    Ok(Json(RowPage { next: paging.cut(&mut rows, |row| row.position), rows }))
}
