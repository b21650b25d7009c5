//! Questions and their answers.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use warrant_ledger::{Accepted, Reference, Replaces, StatusView, Withdrawn};

use super::Paging;
use crate::exchange::Json;
use crate::problem::Result;
use crate::route::{Call, Need, NoQuery, Route};

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "GET /questions",
            Need::Reader,
            ("list_questions", "Each question, its standing answer and its staleness"),
            list,
        ),
        Route::new(
            "POST /answers",
            Need::Writer,
            ("accept_answer", "Make a result the standing answer"),
            accept,
        ),
        Route::new(
            "POST /withdrawals",
            Need::Writer,
            ("withdraw_answer", "Take back the standing answer"),
            withdraw,
        ),
    ]
}

#[derive(Serialize, JsonSchema)]
struct QuestionPage {
    #[serde(flatten)]
    status: StatusView,
    /// Give it as `after` for the next page. Null on the last.
    next: Option<u64>,
}

async fn list(call: Call, paging: Paging<u64>, (): ()) -> Result<Json<QuestionPage>> {
    let (after, most) = (paging.after.unwrap_or(0), paging.to_fetch()?);
    let mut status = call.on_project(move |project| project.status_after(after, most)).await?;
    if !call.grant.words {
        status.withhold_words();
    }
    Ok(Json(QuestionPage {
        next: paging.cut(&mut status.questions, |question| question.position),
        status,
    }))
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Acceptance {
    pub run: String,
    pub name: String,
    /// The answer that must be standing: its `position`, its `RUN/NAME`, or null for none. By
    /// default, whichever stood when the request arrived.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub replaces: Option<Replaces>,
}

/// Tells null from absent.
fn given<'de, D: Deserializer<'de>>(from: D) -> std::result::Result<Option<Replaces>, D::Error> {
    Replaces::deserialize(from).map(Some)
}

async fn accept(
    call: Call,
    _: NoQuery,
    Json(acceptance): Json<Acceptance>,
) -> Result<Json<Accepted>> {
    let (actor, Acceptance { run, name, replaces }) = (call.actor(&acceptance)?, acceptance);
    call.on_project(move |project| project.accept(&actor, &result(&run, name), replaces))
        .await
        .map(Json)
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Withdrawal {
    pub run: String,
    pub name: String,
    #[schemars(length(min = 1, max = 10_000))]
    pub reason: String,
}

async fn withdraw(
    call: Call,
    _: NoQuery,
    Json(withdrawal): Json<Withdrawal>,
) -> Result<Json<Withdrawn>> {
    let (actor, Withdrawal { run, name, reason }) = (call.actor(&withdrawal)?, withdrawal);
    call.on_project(move |project| project.withdraw(&actor, &result(&run, name), &reason))
        .await
        .map(Json)
}

fn result(run: &str, name: String) -> Reference {
    Reference { run: run.to_ascii_lowercase(), name: Some(name).filter(|name| !name.is_empty()) }
}
