//! Delivers one webhook's events, at least once each and in order.
//!
//! The saved cursor never passes an event that the receiver has not acknowledged. It may lag, so a
//! crash repeats the last few events, with the same ids.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use tokio::time::{Instant, sleep, timeout_at};
use warrant_log::Id;
use warrant_net::{Answered, Backoff, GuardedClient};

use super::dispatch::LOOK_EVERY;
use super::signature::Secret;
use super::{Webhook, WebhookState};
use crate::{Audience, Error, ErrorKind, FeedEvent, Project, Result};

const MEDIA_TYPE: &str = "application/cloudevents+json; charset=utf-8";
const TIMEOUT: Duration = Duration::from_secs(20);
/// Each save is a sync on the store's one writer, which the log needs more.
const SAVE_EVERY: Duration = Duration::from_millis(500);
const BACKOFF: Backoff = Backoff {
    first: Duration::from_millis(500),
    longest: Duration::from_secs(10 * 60),
    longest_requested: Duration::from_secs(24 * 3600),
};
/// Where not even a failure can be saved, the next courier would repeat the same events at once.
const PAUSE_AFTER_FAULT: Duration = Duration::from_secs(30);
const GONE: u16 = 410;
/// The cause can name the server's files, so only its operator is told that.
const OWN_FAULT: &str = "the server cannot use this project's files or key";

/// A failed attempt, for the operator. It holds no URL, secret or words.
#[derive(Debug, Serialize)]
pub struct Setback {
    pub webhook: Id,
    pub position: u64,
    pub cause: String,
}

pub(super) struct Courier<'a> {
    pub project: &'a Arc<Project>,
    pub audience: &'a Audience,
    pub client: &'a GuardedClient,
    pub report: &'a (dyn Fn(Setback) + Sync),
    /// As it was last saved, apart from the cursor.
    pub webhook: Webhook,
}

enum Failure {
    Rejected(Answered),
    Unanswered(warrant_net::Unanswered),
    Own(Error),
}

impl Courier<'_> {
    /// Works until the webhook is disabled or removed, or `dismissed` completes.
    pub async fn work(mut self, dismissed: impl Future) {
        let deliver = async {
            if let Err(error) = self.deliver_until_disabled().await
                && error.kind != ErrorKind::NotFound
            {
                self.tell(error.message);
                sleep(PAUSE_AFTER_FAULT).await;
            }
        };
        tokio::select! {
            () = deliver => {}
            // A cursor that is not saved only repeats some events.
            _ = dismissed => drop(self.save(|_| {}).await),
        }
    }

    async fn deliver_until_disabled(&mut self) -> Result<()> {
        while self.webhook.state != WebhookState::Disabled {
            self.wait_until_due().await?;
            let Err(failure) = self.follow_log().await;
            self.record(failure).await?;
        }
        Ok(())
    }

    /// Reads the record again and again, because an owner may end the pause.
    async fn wait_until_due(&self) -> Result<()> {
        loop {
            let (_, kept) = self.project.kept_webhook(self.webhook.id).await?;
            let due = kept.webhook.next_try.and_then(|due| due.parse::<Timestamp>().ok());
            match due.and_then(|due| Duration::try_from(due.duration_since(Timestamp::now())).ok())
            {
                Some(left) => sleep(left.min(LOOK_EVERY)).await,
                None => return Ok(()),
            }
        }
    }

    /// The subscription ends at a failure, so a dead receiver holds no events in memory.
    async fn follow_log(&mut self) -> std::result::Result<Infallible, Failure> {
        let mut subscription = self.audience.subscribe(self.webhook.cursor);
        let mut save_by = None;
        loop {
            if let Some(due) = save_by
                && timeout_at(due, subscription.ready()).await.is_err()
            {
                self.save(|_| {}).await?;
                save_by = None;
            }
            for event in subscription.take().await? {
                let is_selected = event.matches(&self.webhook.selection);
                if is_selected {
                    self.send(&event).await?;
                }
                self.webhook.cursor = event.position + 1;
                let now = Instant::now();
                if is_selected && self.webhook.last_error.is_some() {
                    self.save(recovered).await?;
                } else if now >= *save_by.get_or_insert(now + SAVE_EVERY) {
                    self.save(|_| {}).await?;
                    save_by = None;
                }
            }
        }
    }

    async fn send(&self, event: &Arc<FeedEvent>) -> std::result::Result<(), Failure> {
        let (event, Webhook { id, words, .. }) = (event.clone(), &self.webhook);
        let (id, words) = (*id, *words);
        let signed = self.aside(move |project| {
            let body = event.cloud_event(words).to_owned();
            let (secret, now) = (Secret::of(&project.signer()?.key, id), Timestamp::now());
            Ok((secret.headers(format!("msg_{id}_{}", event.id()), now.as_second(), &body), body))
        });
        let (mut headers, body) = signed.await?;
        headers.push(("content-type", MEDIA_TYPE.into()));
        // Last of all, so that nothing is sent for a webhook that has just been removed.
        self.project.kept_webhook(id).await?;
        match self.client.post(&self.webhook.url, &headers, body, TIMEOUT).await {
            Ok(Answered { status: 200..300, .. }) => Ok(()),
            Ok(answered) => Err(Failure::Rejected(answered)),
            Err(unanswered) => Err(Failure::Unanswered(unanswered)),
        }
    }

    async fn record(&mut self, failure: Failure) -> Result<()> {
        let (shown, answered) = match &failure {
            Failure::Own(error) if error.kind == ErrorKind::NotFound => return Err(error.clone()),
            Failure::Own(_) => (OWN_FAULT.into(), None),
            Failure::Unanswered(why) => (why.to_string(), None),
            Failure::Rejected(answered) => (account_of(answered.status), Some(*answered)),
        };
        self.tell(if let Failure::Own(error) = failure { error.message } else { shown.clone() });
        self.save(move |webhook| failed(webhook, shown.clone(), answered)).await
    }

    /// Saves the cursor, and whatever else `change` does.
    async fn save(&mut self, change: impl Fn(&mut Webhook) + Send + 'static) -> Result<()> {
        let (id, cursor) = (self.webhook.id.to_string(), self.webhook.cursor);
        let saved = self.aside(move |project| {
            project.change_webhook(&id, |webhook| {
                webhook.cursor = webhook.cursor.max(cursor);
                change(webhook);
            })
        });
        self.webhook = saved.await?.webhook;
        Ok(())
    }

    fn tell(&self, cause: String) {
        (self.report)(Setback { webhook: self.webhook.id, position: self.webhook.cursor, cause });
    }

    async fn aside<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Project) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let project = self.project.clone();
        tokio::task::spawn_blocking(move || work(&project)).await.map_err(Error::damaged)?
    }
}

fn recovered(webhook: &mut Webhook) {
    webhook.resume();
    webhook.last_error = None;
}

fn failed(webhook: &mut Webhook, error: String, answered: Option<Answered>) {
    webhook.failures = webhook.failures.saturating_add(1);
    webhook.last_error = Some(error);
    (webhook.state, webhook.next_try) = match answered {
        Some(Answered { status: GONE, .. }) => (WebhookState::Disabled, None),
        _ => {
            let pause = BACKOFF.pause(webhook.failures, answered.and_then(|it| it.retry_after));
            (WebhookState::Failing, Some(format!("{:.3}", Timestamp::now() + pause)))
        }
    };
}

fn account_of(status: u16) -> String {
    let aside = if (300..400).contains(&status) { ", and redirects are not followed" } else { "" };
    format!("the receiver answered {status}{aside}")
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Own(error)
    }
}
