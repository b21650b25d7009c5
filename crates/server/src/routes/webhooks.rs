//! Webhooks, which only an owner sees or changes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warrant_ledger::{AddedWebhook, NewWebhook, Project, WebhookView};

use crate::exchange::Json;
use crate::problem::Result;
use crate::route::{Call, Need, NoQuery, Route};

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::new("POST /webhooks", Need::Owner, ("add_webhook", "Send events to a URL"), add),
        Route::new(
            "GET /webhooks",
            Need::Owner,
            ("list_webhooks", "The webhooks and their backlogs, without their secrets"),
            list,
        ),
        Route::new("GET /webhooks/{id}", Need::Owner, ("get_webhook", "One webhook"), get),
        Route::new(
            "DELETE /webhooks/{id}",
            Need::Owner,
            ("remove_webhook", "Stop sending to a webhook, for good"),
            remove,
        ),
        Route::new(
            "POST /webhooks/{id}/retry",
            Need::Owner,
            ("retry_webhook", "Try a failing or disabled webhook again now"),
            retry,
        ),
    ]
}

async fn add(call: Call, _: NoQuery, Json(new): Json<NewWebhook>) -> Result<Json<AddedWebhook>> {
    let (actor, guard) = (call.actor(&new)?, call.visit.app.settings.webhook_guard.clone());
    call.on_project(move |project| project.add_webhook(&actor, &new, &guard)).await.map(Json)
}

/// A project has too few to need pages.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct WebhookList {
    pub webhooks: Vec<WebhookView>,
}

async fn list(call: Call, _: NoQuery, (): ()) -> Result<Json<WebhookList>> {
    Ok(Json(WebhookList { webhooks: call.on_project(Project::webhooks).await? }))
}

async fn get(call: Call, _: NoQuery, (): ()) -> Result<Json<WebhookView>> {
    on_webhook(call, Project::webhook).await
}

async fn remove(call: Call, _: NoQuery, (): ()) -> Result<Json<WebhookView>> {
    on_webhook(call, Project::remove_webhook).await
}

async fn retry(call: Call, _: NoQuery, (): ()) -> Result<Json<WebhookView>> {
    on_webhook(call, Project::retry_webhook).await
}

async fn on_webhook(
    call: Call,
    work: fn(&Project, &str) -> warrant_ledger::Result<WebhookView>,
) -> Result<Json<WebhookView>> {
    let id = call.param("id").to_owned();
    call.on_project(move |project| work(project, &id)).await.map(Json)
}
