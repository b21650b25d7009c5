//! Keeps one courier at work for each of a project's webhooks, in one process at a time.

use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::sync::oneshot;
use tokio::time::{MissedTickBehavior, interval};
use warrant_log::Id;
use warrant_net::GuardedClient;

use super::courier::{Courier, Setback};
use super::{Webhook, WebhookState};
use crate::{Audience, Error, Project, Result};

/// How soon a webhook that was added, removed or retried is noticed.
pub(super) const LOOK_EVERY: Duration = Duration::from_millis(500);
/// Whoever locks this file delivers. The system frees it when that process dies.
const LEASE: &str = "webhooks.lock";

impl Project {
    /// Delivers until `stop` completes, and then saves every cursor. While the project has no
    /// webhook, or another process delivers, it only looks at the records now and then.
    pub async fn deliver_webhooks(
        self: &Arc<Self>,
        audience: &Audience,
        client: &GuardedClient,
        report: &(dyn Fn(Setback) + Sync),
        stop: impl Future<Output = ()>,
    ) -> Result<()> {
        let (mut lease, mut couriers) = (None, FuturesUnordered::new());
        // Dropping a sender dismisses its courier, and a courier that ends closes its channel.
        let mut at_work = HashMap::<Id, oneshot::Sender<()>>::new();
        let mut looks = interval(LOOK_EVERY);
        looks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut stop = std::pin::pin!(stop);
        let outcome = loop {
            tokio::select! {
                () = &mut stop => break Ok(()),
                Some(()) = couriers.next() => continue,
                _ = looks.tick() => {}
            }
            let enabled = match self.webhooks_to_deliver(&mut lease).await {
                Ok(enabled) => enabled,
                Err(error) => break Err(error),
            };
            at_work.retain(|id, courier| {
                !courier.is_closed() && enabled.iter().any(|webhook| webhook.id == *id)
            });
            for webhook in enabled {
                at_work.entry(webhook.id).or_insert_with(|| {
                    let (dismiss, dismissed) = oneshot::channel();
                    let courier = Courier { project: self, audience, client, report, webhook };
                    couriers.push(courier.work(dismissed));
                    dismiss
                });
            }
        };
        drop(at_work);
        couriers.count().await;
        outcome
    }

    /// None, unless this process holds the lease or can take it now.
    async fn webhooks_to_deliver(&self, lease: &mut Option<File>) -> Result<Vec<Webhook>> {
        if lease.is_none() && !self.kept_webhooks().await?.is_empty() {
            *lease = self.take_lease()?;
        }
        // Read with the lease in hand, so that the cursors are those its last holder left.
        let kept = if lease.is_some() { self.kept_webhooks().await? } else { Vec::new() };
        let all = kept.into_iter().map(|kept| kept.webhook);
        Ok(all.filter(|webhook| webhook.state != WebhookState::Disabled).collect())
    }

    fn take_lease(&self) -> Result<Option<File>> {
        let path = self.folder.join(LEASE);
        let file = File::create(&path).map_err(|error| Error::io("lock", &path, error))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(Error::io("lock", &path, error)),
        }
    }
}
