//! Has every project deliver its webhooks for as long as the server runs.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::timeout;
use warrant_ledger::Setback;
use warrant_net::GuardedClient;

use crate::app::{App, Hosted, blocking};
use crate::problem::Result;

const LOOK_FOR_PROJECTS_EVERY: Duration = Duration::from_secs(2);
const PAUSE_AFTER_FAULT: Duration = Duration::from_secs(10);

/// Ends after shutdown begins, once the cursors are saved.
pub(crate) async fn deliver(app: Arc<App>) {
    let client = Arc::new(GuardedClient::new(app.settings.webhook_guard.clone()));
    let (mut known, mut projects) = (HashSet::new(), JoinSet::new());
    loop {
        for hosted in app.all_hosted().await.unwrap_or_default() {
            if known.insert(hosted.name.clone()) {
                projects.spawn(deliver_for(app.clone(), hosted, client.clone()));
            }
        }
        if timeout(LOOK_FOR_PROJECTS_EVERY, app.stopped()).await.is_ok() {
            break;
        }
    }
    while projects.join_next().await.is_some() {}
}

async fn deliver_for(app: Arc<App>, hosted: Arc<Hosted>, client: Arc<GuardedClient>) {
    let Hosted { name, project, audience, .. } = &*hosted;
    let report = |setback: Setback| {
        let mut details = json!(setback);
        details["project"] = json!(name);
        app.journal.note("a delivery failed", Some(details));
    };
    while let Err(error) = project.deliver_webhooks(audience, &client, &report, app.stopped()).await
    {
        let details = json!({"project": name, "cause": error.message});
        app.journal.note("webhooks cannot be delivered", Some(details));
        if timeout(PAUSE_AFTER_FAULT, app.stopped()).await.is_ok() {
            break;
        }
    }
}

/// The sum of every webhook's backlog, whichever server delivers it.
pub(crate) async fn backlog(app: &App) -> Result<u64> {
    let all = app.all_hosted().await?;
    blocking(move || {
        let webhooks = all.iter().flat_map(|hosted| hosted.project.webhooks()).flatten();
        Ok(webhooks.map(|webhook| webhook.backlog).sum())
    })
    .await
}
