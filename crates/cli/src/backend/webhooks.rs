//! The project's webhooks.

use serde_json::json;
use warrant_ledger::{AddedWebhook, NewWebhook, Result, WebhookView};
use warrant_net::Guard;
use warrant_server::wire::WebhookList;

use super::Backend;

impl Backend {
    /// A server goes by its own guard.
    pub fn add_webhook(&self, new: &NewWebhook, guard: &Guard) -> Result<AddedWebhook> {
        match self {
            Self::Local(local) => local.project.add_webhook(local.actor()?, new, guard),
            Self::Remote(remote) => remote.post(&["webhooks"], new),
        }
    }

    pub fn webhooks(&self) -> Result<Vec<WebhookView>> {
        match self {
            Self::Local(local) => local.project.webhooks(),
            Self::Remote(remote) => Ok(remote.get::<WebhookList>(&["webhooks"], &[])?.webhooks),
        }
    }

    pub fn remove_webhook(&self, id: &str) -> Result<WebhookView> {
        match self {
            Self::Local(local) => local.project.remove_webhook(id),
            Self::Remote(remote) => remote.delete(&["webhooks", id]),
        }
    }

    pub fn retry_webhook(&self, id: &str) -> Result<WebhookView> {
        match self {
            Self::Local(local) => local.project.retry_webhook(id),
            Self::Remote(remote) => remote.post(&["webhooks", id, "retry"], &json!({})),
        }
    }
}
