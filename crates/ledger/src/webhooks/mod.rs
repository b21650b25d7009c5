//! Webhooks: where a project's events are sent, and how far each has got.
//!
//! Each is a record beside the log, so no bundle holds one. That record is the only channel between
//! whoever manages a webhook and whoever delivers it, and they may be different processes.

mod courier;
mod dispatch;
mod signature;

use futures::executor::block_on;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warrant_log::Id;
use warrant_net::{Guard, Refusal};

use crate::access::parsed;
use crate::retry::RetryId;
use crate::signing::fresh_id;
use crate::{Actor, Error, ErrorKind, Project, Result, Selection};

pub use courier::Setback;
use signature::Secret;

const WEBHOOKS: &str = "webhook/";
/// Marks a removed webhook, which a late retry of the request that added it must not bring back.
const REMOVED: &str = "removed-webhook/";
const MAX_WEBHOOKS: usize = 32;
const MAX_TYPES_BYTES: usize = 1024;

/// A URL, and the events to send there.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewWebhook {
    /// Where each event is posted, by http or https.
    pub url: String,
    #[serde(flatten)]
    pub selection: Selection,
    /// Also send source text, prompts, replies and quotes.
    #[serde(default)]
    pub words: bool,
    /// Start after this position, or at 0 with -1. By default, with the next event to be written.
    #[serde(default)]
    #[schemars(range(min = -1))]
    pub after: Option<i64>,
}

/// A webhook, and how far behind the log it is.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct WebhookView {
    #[serde(flatten)]
    pub webhook: Webhook,
    /// The entries from `cursor` on, whether or not the filter will select them.
    pub backlog: u64,
}

/// A webhook, and how far it has got.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Webhook {
    pub id: Id,
    pub url: String,
    #[serde(flatten)]
    pub selection: Selection,
    pub words: bool,
    pub created: String,
    pub created_by: String,
    pub state: WebhookState,
    /// Every event before this position has been delivered or passed over.
    pub cursor: u64,
    /// Failed attempts since the last that succeeded, or the last retry by an owner.
    pub failures: u32,
    /// Null once an event is delivered.
    pub last_error: Option<String>,
    /// Null unless a pause follows a failure.
    pub next_try: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WebhookState {
    Active,
    /// The event at the cursor will be tried again, and the later ones wait for it.
    Failing,
    /// The receiver answered 410. Nothing is sent until an owner retries.
    Disabled,
}

/// A new webhook, with its secret.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct AddedWebhook {
    /// Verifies each delivery, by Standard Webhooks. It cannot be shown again.
    pub secret: String,
    #[serde(flatten)]
    pub view: WebhookView,
}

#[derive(Clone, Serialize, Deserialize)]
struct Kept {
    /// Tells a retry of the request that made it from another use of the same idempotency key.
    request: Option<Id>,
    webhook: Webhook,
}

impl Project {
    pub fn add_webhook(
        &self,
        actor: &Actor,
        new: &NewWebhook,
        guard: &Guard,
    ) -> Result<AddedWebhook> {
        let signer = self.signer()?;
        let retry = actor.retry_id(signer);
        let id = retry.map_or_else(fresh_id, |retry| Ok(id_at_every_try(retry)))?;
        let kept = match self.added_earlier(id, retry)? {
            Some(earlier) => earlier,
            None => self.keep_webhook(self.draft_webhook(id, actor, new, guard)?, retry)?,
        };
        Ok(AddedWebhook { secret: Secret::of(&signer.key, id).shown(), view: self.view_of(kept)? })
    }

    /// In order of id.
    pub fn webhooks(&self) -> Result<Vec<WebhookView>> {
        block_on(self.kept_webhooks())?.into_iter().map(|kept| self.view_of(kept)).collect()
    }

    pub fn webhook(&self, id: &str) -> Result<WebhookView> {
        self.view_of(block_on(self.kept_webhook(id))?.1)
    }

    /// A courier looks for the record before each request, so it prepares none after this returns.
    pub fn remove_webhook(&self, id: &str) -> Result<WebhookView> {
        loop {
            let (version, kept) = block_on(self.kept_webhook(id))?;
            if kept.request.is_some() {
                self.update_record(&format!("{REMOVED}{id}"), |_| Ok(()))?;
            }
            if block_on(self.store.swap(&key(id), Some(version), None))? {
                return self.view_of(kept);
            }
        }
    }

    /// Ends a webhook's pause, or enables it again. It goes on from its cursor.
    pub fn retry_webhook(&self, id: &str) -> Result<WebhookView> {
        self.view_of(self.change_webhook(id, Webhook::resume)?)
    }

    fn draft_webhook(
        &self,
        id: Id,
        actor: &Actor,
        new: &NewWebhook,
        guard: &Guard,
    ) -> Result<Webhook> {
        if new.selection.types.as_ref().is_some_and(|types| types.len() > MAX_TYPES_BYTES) {
            let message = format!("a webhook's types take at most {MAX_TYPES_BYTES} bytes");
            return Err(ErrorKind::Invalid.with(message, "Name each once, or write as in run.*."));
        }
        new.selection.validate()?;
        Ok(Webhook {
            id,
            cursor: self.first_to_send(new.after)?,
            url: guard.vet(&new.url)?.into(),
            selection: new.selection.clone(),
            words: new.words,
            created: format!("{:.3}", Timestamp::now()),
            created_by: actor.name().into(),
            state: WebhookState::Active,
            failures: 0,
            last_error: None,
            next_try: None,
        })
    }

    fn first_to_send(&self, after: Option<i64>) -> Result<u64> {
        match after.map(|after| (after, u64::try_from(after))) {
            None => block_on(self.size()),
            Some((_, Ok(after))) => block_on(self.check_history(after, None)).map(|()| after + 1),
            Some((-1, _)) => Ok(0),
            Some(_) => Err(ErrorKind::Invalid
                .with("a position is at least -1", "Give -1 to start at the first event.")),
        }
    }

    fn keep_webhook(&self, webhook: Webhook, retry: Option<RetryId>) -> Result<Kept> {
        // Counting and adding are one turn, or several at once could pass the limit.
        let _turn = block_on(self.store.lock())?;
        if let Some(earlier) = self.added_earlier(webhook.id, retry)? {
            return Ok(earlier);
        }
        if block_on(self.kept_webhooks())?.len() >= MAX_WEBHOOKS {
            let message = format!("a project has at most {MAX_WEBHOOKS} webhooks");
            return Err(ErrorKind::Conflict.with(message, "Remove one first."));
        }
        let kept = Kept { request: retry.map(|retry| retry.first_statement()), webhook };
        self.update_record(&key(kept.webhook.id), |_| Ok(kept.clone()))
    }

    fn added_earlier(&self, id: Id, retry: Option<RetryId>) -> Result<Option<Kept>> {
        let Some(retry) = retry else { return Ok(None) };
        let earlier = block_on(self.record::<Kept>(&key(id)))?.map(|(_, kept)| kept);
        if block_on(self.record::<()>(&format!("{REMOVED}{id}")))?.is_some() {
            return Err(ErrorKind::Conflict.with(
                "this idempotency key added a webhook that has since been removed",
                "Nothing was written. Give a new key to add it again.",
            ));
        }
        earlier.iter().flat_map(|kept| kept.request).try_for_each(|first| retry.repeats(first))?;
        Ok(earlier)
    }

    async fn kept_webhooks(&self) -> Result<Vec<Kept>> {
        self.store.records(WEBHOOKS).await?.iter().map(|record| parsed(&record.value)).collect()
    }

    async fn kept_webhook(&self, id: impl std::fmt::Display) -> Result<(u64, Kept)> {
        self.record(&key(id)).await?.ok_or_else(no_such_webhook)
    }

    fn change_webhook(&self, id: &str, change: impl Fn(&mut Webhook)) -> Result<Kept> {
        self.update_record(&key(id), |kept: Option<Kept>| {
            let mut kept = kept.ok_or_else(no_such_webhook)?;
            change(&mut kept.webhook);
            Ok(kept)
        })
    }

    fn view_of(&self, Kept { webhook, .. }: Kept) -> Result<WebhookView> {
        Ok(WebhookView { backlog: block_on(self.size())?.saturating_sub(webhook.cursor), webhook })
    }
}

impl Webhook {
    fn resume(&mut self) {
        (self.state, self.failures, self.next_try) = (WebhookState::Active, 0, None);
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let help = match refusal {
            Refusal::Address(_) => {
                "Give a public address, or open this one with --allow-webhooks-to."
            }
            Refusal::Credentials => "Leave them out. The receiver knows us by the signature.",
            _ => "Check the URL and try again.",
        };
        ErrorKind::Invalid.with(refusal.to_string(), help)
    }
}

fn key(id: impl std::fmt::Display) -> String {
    format!("{WEBHOOKS}{id}")
}

/// Hashed again, since the same idempotency key could have made a token of that secret.
fn id_at_every_try(retry: RetryId) -> Id {
    let hash = blake3::derive_key("warrant 2027-01-04 webhook ids", &retry.secret());
    Id(std::array::from_fn(|index| hash[index]))
}

fn no_such_webhook() -> Error {
    ErrorKind::NotFound
        .with("the project has no webhook with that id", "List the webhooks for their ids.")
}
