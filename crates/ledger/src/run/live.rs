//! The interpreter's world during a run: the log first, and then models and suppliers.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::pin::pin;
use std::sync::Arc;

use futures::future::{Either, select};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::{Instant, sleep, sleep_until};
use warrant_events::{Draft, Explanation, StopCause};
use warrant_log::{Hash, Id, canonical};
use warrant_method::asking::{Ending, Reply, Request};
use warrant_method::code::Offer;
use warrant_method::corpus::Source;
use warrant_method::language::Workflow;
use warrant_method::record::{Declared, Record, Recorded, StepClosed, StepIndex};
use warrant_method::world::{Halt, World};
use warrant_models::{Attempt, Client, backoff};
use warrant_projections::{Stretches, Views};

use super::lease::interrupted;
use super::pacing::Pacing;
use super::supply::Supplies;
use crate::{Error, Project, Result};

const CALLS_IN_FLIGHT: usize = 6;
/// Records that wait for the log. More would only hold memory, since every core is busy by then.
const RECORDS_IN_FLIGHT: u32 = 32_768;

#[derive(Debug, Clone, Copy)]
pub enum Progress<'a> {
    /// A coding is about to read this many characters.
    Began {
        step: &'a str,
        characters: u64,
    },
    Read {
        characters: u64,
    },
    /// How many calls this sitting has sent.
    Called {
        calls: u64,
    },
    /// An attempt came to nothing, for this reason.
    Setback {
        reason: &'a str,
    },
}

/// Why the world gave up.
pub(super) enum Stop {
    Paused(StopCause, Explanation),
    Fault(Error),
}

/// How far a sitting is from its end. Whatever it has begun to write is always written.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Phase {
    Going,
    /// No call is sent, and those in flight are waited for.
    Stopping,
    /// No source is taken up, and the calls in flight are given up.
    Interrupted,
}

pub(super) struct Live<'a> {
    project: &'a Project,
    views: Views,
    actor: Id,
    run: Id,
    workflow: &'a Workflow,
    recorded: RefCell<Option<(StepIndex, Stretches)>>,
    supplies: RefCell<Supplies>,
    models: Client,
    ceiling: u64,
    progress: &'a dyn Fn(Progress),
    slots: Arc<Semaphore>,
    unwritten: Semaphore,
    sent: Cell<u64>,
    pacing: RefCell<Pacing>,
    phase: watch::Sender<Phase>,
    stop: RefCell<Option<Stop>>,
}

impl<'a> Live<'a> {
    pub fn new(
        project: &'a Project,
        (actor, run): (Id, Id),
        workflow: &'a Workflow,
        supplies: Supplies,
        models: Client,
        ceiling: u64,
        progress: &'a dyn Fn(Progress),
    ) -> Result<Self> {
        Ok(Self {
            project,
            views: project.own_views()?,
            actor,
            run,
            workflow,
            recorded: RefCell::default(),
            supplies: RefCell::new(supplies),
            models,
            ceiling,
            progress,
            slots: Arc::new(Semaphore::new(CALLS_IN_FLIGHT)),
            unwritten: Semaphore::new(RECORDS_IN_FLIGHT as usize),
            sent: Cell::new(0),
            pacing: RefCell::new(Pacing::new(Instant::now())),
            phase: watch::Sender::new(Phase::Going),
            stop: RefCell::new(None),
        })
    }

    pub fn take_stop(&self) -> Option<Stop> {
        self.stop.take()
    }

    pub fn interrupt(&self, cause: StopCause) {
        self.pause(cause, interrupted());
        self.enter(Phase::Interrupted);
    }

    /// The interpreter asks for each source once in a step, so the step's records are listed once.
    fn unrecalled(&self, step: StepIndex, source: Option<Id>) -> Result<Vec<Range<u64>>> {
        let mut recorded = self.recorded.borrow_mut();
        let (_, stretches) = match recorded.take().filter(|(listed, _)| *listed == step) {
            Some(listed) => recorded.insert(listed),
            None => recorded.insert((step, self.views.records(self.run, step)?)),
        };
        Ok(stretches.remove(&source).unwrap_or_default())
    }

    fn enter(&self, phase: Phase) {
        if *self.phase.borrow() < phase {
            self.phase.send_replace(phase);
        }
    }

    fn fail(&self, error: impl Into<Error>) -> Halt {
        self.stop.replace(Some(Stop::Fault(error.into())));
        self.enter(Phase::Stopping);
        Halt::Stopped
    }

    fn pause(&self, cause: StopCause, words: Explanation) {
        self.stop.borrow_mut().get_or_insert(Stop::Paused(cause, words));
        self.enter(Phase::Stopping);
    }

    /// The outcome of `work`, unless the sitting reaches `phase` first.
    async fn before<T>(
        &self,
        phase: Phase,
        work: impl Future<Output = T>,
    ) -> std::result::Result<T, Halt> {
        let mut phases = self.phase.subscribe();
        match select(pin!(phases.wait_for(|now| *now >= phase)), pin!(work)).await {
            Either::Left(_) => Err(Halt::Stopped),
            Either::Right((outcome, _)) => Ok(outcome),
        }
    }

    async fn turn_to_send(&self, failures: u32) -> OwnedSemaphorePermit {
        let slot = self.slots.clone().acquire_owned().await.expect("slots are never closed");
        // The pause keeps its slot, so that a struggling server is sent less.
        if failures > 0 {
            sleep(backoff(failures, None)).await;
        }
        let paused_until = || self.pacing.borrow().paused_until;
        while paused_until() > Instant::now() {
            sleep_until(paused_until()).await;
        }
        slot
    }

    fn count_call(&self) -> std::result::Result<(), Halt> {
        if self.sent.get() >= self.ceiling {
            let message = format!("The run reached its ceiling of {} calls.", self.ceiling);
            let help = "Run the workflow again, or resume the run over the API, to go on from where it stopped. --max-calls, or `max_calls`, sets another ceiling.";
            self.pause(StopCause::Ceiling, Explanation { message, help: help.into() });
            return Err(Halt::Stopped);
        }
        self.sent.set(self.sent.get() + 1);
        self.pacing.borrow_mut().send();
        Ok(())
    }

    fn heed(&self, Attempt { reply, retry_after, .. }: &Attempt, sent: Instant) {
        if !reply.ending.is_answer() {
            (self.progress)(Progress::Setback { reason: &reply.text });
        }
        if reply.ending == Ending::Throttled {
            // A request that was turned away cost nothing.
            self.sent.set(self.sent.get() - 1);
        }
        (self.progress)(Progress::Called { calls: self.sent.get() });
        let mut pacing = self.pacing.borrow_mut();
        pacing.hear(reply.ending, *retry_after, sent, Instant::now());
        if reply.ending == Ending::Unavailable || pacing.is_hopeless() {
            let message = format!("The model is unavailable. {}", reply.text);
            let help =
                "Once that is put right, run the workflow again, or resume the run over the API.";
            self.pause(StopCause::Unavailable, Explanation { message, help: help.into() });
        }
    }
}

impl World for Live<'_> {
    type Slot = OwnedSemaphorePermit;

    async fn text(&self, source: &Source) -> std::result::Result<String, Halt> {
        let text = self.before(Phase::Interrupted, self.project.text_at(source.revision)).await?;
        text.map_err(|error| self.fail(error))
    }

    async fn recall(
        &self,
        step: StepIndex,
        source: Option<Id>,
    ) -> std::result::Result<Vec<Recorded>, Halt> {
        let ranges = self.unrecalled(step, source).map_err(|error| self.fail(error))?;
        let records = self.before(Phase::Interrupted, self.project.records_in(ranges)).await?;
        records.map_err(|error| self.fail(error))
    }

    async fn call_at(&self, position: u64) -> std::result::Result<Option<Record>, Halt> {
        let range = position..position + 1;
        let mut found =
            self.project.records_in(vec![range]).await.map_err(|error| self.fail(error))?;
        Ok(found.pop().map(|recorded| recorded.record))
    }

    async fn record(
        &self,
        source: Option<Id>,
        records: Vec<Record>,
    ) -> std::result::Result<u64, Halt> {
        let room = records.len().min(RECORDS_IN_FLIGHT as usize) as u32;
        let _room = self.unwritten.acquire_many(room).await;
        let run = self.run;
        let draft = move |record| Ok(Draft::of_record(run, source, record)?);
        let written = self.project.submit((self.actor, None), records, draft).await;
        written.map_err(|error| self.fail(error))
    }

    async fn ask(
        &self,
        request: &Request,
        failures: u32,
    ) -> std::result::Result<(Reply, Self::Slot), Halt> {
        let slot = self.before(Phase::Stopping, self.turn_to_send(failures)).await?;
        self.count_call()?;
        let sent = Instant::now();
        let attempt = self.before(Phase::Interrupted, self.models.ask(request)).await?;
        self.heed(&attempt, sent);
        Ok((attempt.reply, slot))
    }

    fn same_call(&self, request: &Request) -> std::result::Result<Option<u64>, Halt> {
        let json = canonical::to_string(request).map_err(|error| self.fail(error))?;
        self.views.answered_call(Hash::of(json.as_bytes())).map_err(|error| self.fail(error))
    }

    fn supplied(&self, step: StepIndex, source: Id) -> Vec<Offer> {
        self.supplies.borrow_mut().take_rows(step, source)
    }

    fn closing(&self, step: StepIndex) -> Option<(StepClosed, Declared)> {
        self.supplies.borrow().closing(step)
    }

    fn begin_reading(&self, step: StepIndex, characters: u64) {
        (self.progress)(Progress::Began {
            step: &self.workflow.steps[usize::from(step)].id,
            characters,
        });
    }

    fn has_read(&self, characters: u64) {
        (self.progress)(Progress::Read { characters });
    }
}
