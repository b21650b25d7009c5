//! Puts signed events in order. A writer takes the store's lock, catches up, admits and appends,
//! so any number of processes can share a log.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, mpsc};

use futures::channel::oneshot;
use futures::executor::block_on;
use tokio::sync::watch;
use warrant_events::{State, admit, evolve};
use warrant_log::{Checkpoint, Frontier, VerifierKey, leaf_hash};
use warrant_projections::Views;
use warrant_store::{Group, Store, Stored, WriteLock};

use crate::retry::{RetryId, RetryKey};
use crate::signing::{Batch, Signer};
use crate::{Error, ErrorKind, Result};

/// A group stops gathering batches at this many events, so that no writer waits long.
const GROUP_EVENTS: usize = 8192;

pub(crate) struct Sequencer {
    store: Arc<dyn Store>,
    signer: Arc<Signer>,
    views: Views,
    /// The last checkpoint known to be good, which need not be verified again.
    checkpoint: Option<String>,
    appended: watch::Sender<u64>,
}

/// The turn to write, with views that are level with the log.
pub(crate) struct Turn<'a> {
    sequencer: &'a mut Sequencer,
    tree: Frontier,
    _lock: WriteLock,
}

impl Sequencer {
    pub fn new(
        store: Arc<dyn Store>,
        signer: Arc<Signer>,
        views: Views,
        appended: watch::Sender<u64>,
    ) -> Self {
        Self { store, signer, views, checkpoint: None, appended }
    }

    pub fn turn(&mut self) -> Result<Turn<'_>> {
        let lock = block_on(self.store.lock())?;
        let tip = block_on(self.store.tip())?;
        // A new checkpoint vouches for all that lies under it, so never build on an unsigned tree.
        if tip.checkpoint != self.checkpoint || self.checkpoint.is_none() && tip.frontier.size() > 0
        {
            let signed =
                Checkpoint::open(tip.checkpoint.as_deref().unwrap_or_default(), &self.key());
            if !signed.is_ok_and(|signed| signed.head == tip.frontier.head()) {
                return Err(ErrorKind::Unavailable.with(
                    "the log's last checkpoint does not match the log, or this machine's key",
                    "Nothing was written. Run `warrant audit` to see where the log is at fault.",
                ));
            }
        }
        self.views.catch_up(&*self.store)?;
        Ok(Turn { sequencer: self, tree: tip.frontier, _lock: lock })
    }

    fn key(&self) -> VerifierKey {
        VerifierKey::of_ledger(self.signer.ledger, self.signer.key.public())
    }
}

impl Turn<'_> {
    pub fn views(&self) -> &Views {
        &self.sequencer.views
    }

    /// Appends, in one durable write, each batch that the rules admit. Gives its first position,
    /// which for a retry is that of the earlier try.
    pub fn commit(mut self, batches: Vec<Batch>) -> Result<Vec<Result<u64>>> {
        let now = format!("{:.3}", jiff::Timestamp::now());
        // A clock that is set back must not put an entry before the one that it follows.
        let recorded = self.views().mark()?.map(|mark| mark.recorded).unwrap_or_default().max(now);
        let mut group =
            Group { entries: Vec::new(), hashes: Vec::new(), checkpoint: String::new() };
        let (mut state, mut tried) = (State::new(), HashMap::new());
        let mut outcomes = Vec::with_capacity(batches.len());
        for mut batch in batches {
            let first = self.tree.size();
            if let Some(earlier) =
                batch.retry.and_then(|retry| self.earlier(retry, &tried).transpose())
            {
                outcomes.push(earlier);
                continue;
            }
            let admitted = self.admit(&mut batch, &mut state);
            if let Some(retry) = batch.retry.filter(|_| admitted.is_ok()) {
                tried.insert(retry.key(), (retry, first));
            }
            for event in batch.events.into_iter().filter(|_| admitted.is_ok()) {
                let position = event.claim.position;
                let leaf = event.signed.leaf(position, &recorded);
                let hash = leaf_hash(leaf.as_bytes());
                self.tree.push(hash);
                group.hashes.push(hash);
                group.entries.push(Stored { position, leaf, body: Some(event.body) });
            }
            outcomes.push(admitted.map(|()| first));
        }
        if !group.entries.is_empty() {
            let sequencer = &mut *self.sequencer;
            let checkpoint = Checkpoint { origin: sequencer.key().name, head: self.tree.head() };
            group.checkpoint = checkpoint.sign(&sequencer.signer.key);
            let group = Arc::new(group);
            block_on(sequencer.store.append(group.clone()))?;
            sequencer.checkpoint = Some(group.checkpoint.clone());
            // The events are durable whatever happens here. The next reader catches up, or says why not.
            let _ = sequencer.views.extend(&group.entries);
            sequencer.appended.send_replace(self.tree.size());
        }
        Ok(outcomes)
    }

    /// Where an earlier try begins, in the log or among those `tried` in this group.
    fn earlier(
        &self,
        retry: RetryId,
        tried: &HashMap<RetryKey, (RetryId, u64)>,
    ) -> Result<Option<u64>> {
        match tried.get(&retry.key()) {
            Some((earlier, position)) => {
                retry.repeats(earlier.first_statement()).map(|()| Some(*position))
            }
            None => Ok(retry.earlier(self.views())?.map(|positions| positions.start)),
        }
    }

    /// Gives the events their positions. `state` changes only if every one of them is admitted.
    fn admit(&self, batch: &mut Batch, state: &mut State) -> Result<()> {
        let mut trial = State::new();
        let mut loaded_for = None;
        for (position, event) in (self.tree.size()..).zip(&mut batch.events) {
            let claim = &mut event.claim;
            claim.position = position;
            if loaded_for.replace((claim.actor, claim.subjects))
                != Some((claim.actor, claim.subjects))
            {
                self.views().load_standings(state, claim)?;
                for id in claim.mentions().filter(|id| state.contains_key(id)) {
                    trial.entry(id).or_insert_with(|| state[&id].clone());
                }
            }
            admit(&trial, claim)?;
            evolve(&mut trial, claim);
        }
        state.extend(trial);
        Ok(())
    }
}

pub(crate) type Job = (Batch, oneshot::Sender<Result<u64>>);

/// Commits together whatever has arrived while the last group was being written.
pub(crate) fn commit_in_groups(sequencer: &Mutex<Sequencer>, jobs: &mpsc::Receiver<Job>) {
    while let Ok(first) = jobs.recv() {
        let mut sequencer = sequencer.lock().unwrap_or_else(PoisonError::into_inner);
        let turn = sequencer.turn();
        let mut events = first.0.events.len();
        let mut group = vec![first];
        while let Some(job) = (events < GROUP_EVENTS).then(|| jobs.try_recv().ok()).flatten() {
            events += job.0.events.len();
            group.push(job);
        }
        let (batches, waiting): (Vec<_>, Vec<_>) = group.into_iter().unzip();
        let outcomes = turn.and_then(|turn| turn.commit(batches));
        let outcomes = outcomes.unwrap_or_else(|error: Error| vec![Err(error); waiting.len()]);
        for (waiter, outcome) in waiting.into_iter().zip(outcomes) {
            let _ = waiter.send(outcome);
        }
    }
}
