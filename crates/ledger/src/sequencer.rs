//! Puts signed events in order. A writer takes the store's lock, catches up, admits and appends,
//! so any number of processes can share a log.
//!
//! A busy writer keeps its turn for several groups. The bulk of a run's events changes nothing that
//! the rules read, so those are acknowledged once durable and reach the views when the turn ends.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::time::{Duration, Instant};

use futures::channel::oneshot;
use futures::executor::block_on;
use tokio::sync::watch;
use warrant_events::{Claim, State, admit, evolve};
use warrant_log::{Checkpoint, Frontier, VerifierKey, leaf_hash};
use warrant_projections::Views;
use warrant_store::{Group, Store, Stored, WriteLock};

use crate::project::lock;
use crate::retry::{RetryId, RetryKey};
use crate::signing::{Batch, Signer};
use crate::{ErrorKind, Result};

/// A group stops gathering batches at this many events, so that no writer waits long.
const GROUP_EVENTS: usize = 8192;
/// Other writers get their turn after this long.
const LONGEST_TURN: Duration = Duration::from_millis(20);
/// A turn ends when no batch has come for this long.
const LULL: Duration = Duration::from_micros(500);

/// How far this process has written.
#[derive(Debug, Clone, Copy, Default)]
pub struct Appended {
    /// The log's size.
    pub size: u64,
    /// Up to this size, entries are in the views. Those after it are only a run's calls and quotes.
    pub(crate) settled: u64,
}

pub(crate) struct Sequencer {
    store: Arc<dyn Store>,
    signer: Arc<Signer>,
    views: Views,
    /// The last checkpoint known to be good, which need not be verified again.
    checkpoint: Option<String>,
    appended: watch::Sender<Appended>,
}

/// A sequencer that threads take in turn. A mutex alone would let a busy writer take it back at once,
/// time after time. So whoever waits for it holds the door, which its last holder must pass too.
pub(crate) struct Shared {
    door: Mutex<()>,
    sequencer: Mutex<Sequencer>,
}

impl Shared {
    pub fn new(sequencer: Sequencer) -> Self {
        Self { door: Mutex::default(), sequencer: Mutex::new(sequencer) }
    }

    pub fn take(&self) -> MutexGuard<'_, Sequencer> {
        let _door = lock(&self.door);
        lock(&self.sequencer)
    }
}

/// The turn to write, with views that hold all that the rules read.
pub(crate) struct Turn<'a> {
    sequencer: &'a mut Sequencer,
    tree: Frontier,
    recorded: String,
    state: State,
    /// Groups that are durable and not yet in the views, and the retries among them.
    unsettled: Vec<Arc<Group>>,
    tried: HashMap<RetryKey, (RetryId, u64)>,
    _lock: WriteLock,
}

impl Sequencer {
    pub fn new(
        store: Arc<dyn Store>,
        signer: Arc<Signer>,
        views: Views,
        appended: watch::Sender<Appended>,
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
        let mut mark = self.views.mark()?;
        // An unchanged checkpoint means that nobody else has written since this writer's last turn.
        if tip.checkpoint != self.checkpoint
            || mark.as_ref().map(|mark| mark.size) != Some(tip.frontier.size())
        {
            self.views.catch_up(&*self.store)?;
            mark = self.views.mark()?;
        }
        let (size, recorded) =
            (tip.frontier.size(), mark.map(|mark| mark.recorded).unwrap_or_default());
        self.appended.send_if_modified(|appended| {
            appended.settled = size;
            false
        });
        let (state, unsettled, tried) = Default::default();
        Ok(Turn {
            sequencer: self,
            tree: tip.frontier,
            recorded,
            state,
            unsettled,
            tried,
            _lock: lock,
        })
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
    /// which for a retry is that of the earlier try. After an error the turn must be given up.
    pub fn commit(&mut self, batches: Vec<Batch>) -> Result<Vec<Result<u64>>> {
        // A clock that is set back must not put an entry before the one that it follows.
        self.recorded =
            format!("{:.3}", jiff::Timestamp::now()).max(std::mem::take(&mut self.recorded));
        let mut group =
            Group { entries: Vec::new(), hashes: Vec::new(), checkpoint: String::new() };
        let (mut outcomes, mut moves_state) = (Vec::with_capacity(batches.len()), false);
        let earlier_tries = self.views().at_one_moment(|views| {
            let earlier = |batch: &Batch| batch.retry.map(|retry| retry.earlier(views)).transpose();
            batches.iter().map(earlier).collect::<Vec<_>>()
        })?;
        for (mut batch, in_views) in batches.into_iter().zip(earlier_tries) {
            let in_turn = batch.retry.and_then(|retry| {
                let (earlier, position) = self.tried.get(&retry.key())?;
                Some(retry.repeats(earlier.first_statement()).map(|()| *position))
            });
            let in_views = in_views.map(|found| found.flatten().map(|positions| positions.start));
            if let Some(earlier) = in_turn.or(in_views.transpose()) {
                outcomes.push(earlier);
                continue;
            }
            let first = self.tree.size();
            if let Err(refusal) = self.admit(&mut batch) {
                outcomes.push(Err(refusal));
                continue;
            }
            self.tried.extend(
                batch
                    .retry
                    .filter(|_| !batch.events.is_empty())
                    .map(|retry| (retry.key(), (retry, first))),
            );
            for event in batch.events {
                let position = event.claim.position;
                let leaf = event.signed.leaf(position, &self.recorded);
                let hash = leaf_hash(leaf.as_bytes());
                self.tree.push(hash);
                group.hashes.push(hash);
                group.entries.push(Stored { position, leaf, body: Some(event.body) });
                moves_state |= event.claim.moves_state();
            }
            outcomes.push(Ok(first));
        }
        if !group.entries.is_empty() {
            self.append(group, moves_state)?;
        }
        Ok(outcomes)
    }

    fn append(&mut self, mut group: Group, moves_state: bool) -> Result<()> {
        let checkpoint = Checkpoint { origin: self.sequencer.key().name, head: self.tree.head() };
        group.checkpoint = checkpoint.sign(&self.sequencer.signer.key);
        let group = Arc::new(group);
        block_on(self.sequencer.store.append(group.clone()))?;
        self.sequencer.checkpoint = Some(group.checkpoint.clone());
        self.unsettled.push(group);
        let size = self.tree.size();
        // The events are durable whatever becomes of the views. The next reader catches up, or says why not.
        let settled = moves_state.then(|| self.settle()).map(|_| size);
        self.sequencer.appended.send_modify(|appended| {
            *appended = Appended { size, settled: settled.unwrap_or(appended.settled) };
        });
        Ok(())
    }

    fn settle(&mut self) -> Result<()> {
        let groups = std::mem::take(&mut self.unsettled);
        Ok(self.sequencer.views.extend(groups.iter().flat_map(|group| &group.entries))?)
    }

    /// Gives the events their positions. The state changes only if every one of them is admitted.
    fn admit(&mut self, batch: &mut Batch) -> Result<()> {
        let (views, state) = (&self.sequencer.views, &mut self.state);
        for (position, event) in (self.tree.size()..).zip(&mut batch.events) {
            event.claim.position = position;
        }
        let claims = || batch.events.iter().map(|event| &event.claim);
        for alike in batch
            .events
            .chunk_by(|a, b| (a.claim.actor, a.claim.subjects) == (b.claim.actor, b.claim.subjects))
        {
            views.load_standings(state, &alike[0].claim)?;
        }
        if !claims().any(Claim::moves_state) {
            return Ok(claims().try_for_each(|claim| admit(state, claim))?);
        }
        let mentioned = claims().flat_map(Claim::mentions);
        let mut trial: State =
            mentioned.filter_map(|id| Some((id, state.get(&id)?.clone()))).collect();
        for claim in claims() {
            admit(&trial, claim)?;
            evolve(&mut trial, claim);
        }
        state.extend(trial);
        Ok(())
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if !self.unsettled.is_empty() {
            let _ = self.settle();
        }
    }
}

pub(crate) type Job = (Batch, oneshot::Sender<Result<u64>>);

/// Commits together whatever has arrived while the last group was being written.
pub(crate) fn commit_in_groups(sequencer: &Shared, jobs: &mpsc::Receiver<Job>) {
    while let Ok(first) = jobs.recv() {
        let mut sequencer = sequencer.take();
        let (mut turn, began, mut next) = (sequencer.turn(), Instant::now(), Some(first));
        while let Some(first) = next.take() {
            let (batches, waiting): (Vec<_>, Vec<_>) = gather(first, jobs).into_iter().unzip();
            let outcomes =
                turn.as_mut().map_err(|error| error.clone()).and_then(|turn| turn.commit(batches));
            let goes_on = outcomes.is_ok() && began.elapsed() < LONGEST_TURN;
            let outcomes = outcomes.unwrap_or_else(|error| vec![Err(error); waiting.len()]);
            for (waiter, outcome) in waiting.into_iter().zip(outcomes) {
                let _ = waiter.send(outcome);
            }
            next = goes_on.then(|| jobs.recv_timeout(LULL).ok()).flatten();
        }
    }
}

fn gather(first: Job, jobs: &mpsc::Receiver<Job>) -> Vec<Job> {
    let (mut events, mut group) = (first.0.events.len(), vec![first]);
    while let Some(job) = (events < GROUP_EVENTS).then(|| jobs.try_recv().ok()).flatten() {
        events += job.0.events.len();
        group.push(job);
    }
    group
}
