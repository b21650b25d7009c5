//! The interpreter's world during a run: the log first, and then models and suppliers.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep, sleep_until};
use warrant_events::{Explanation, StopCause};
use warrant_log::{Hash, Id, canonical};
use warrant_method::asking::{Ending, Reply, Request};
use warrant_method::code::Offer;
use warrant_method::corpus::Source;
use warrant_method::language::Workflow;
use warrant_method::record::{Declared, Record, Recorded, StepClosed, StepIndex};
use warrant_method::world::{Halt, World};
use warrant_models::{Client, backoff};
use warrant_projections::Views;

use super::supply::Supplies;
use crate::{Error, Project, Result};

const CALLS_IN_FLIGHT: usize = 6;
/// Records that wait for the log. More would only hold memory, since every core is busy by then.
const RECORDS_IN_FLIGHT: u32 = 32_768;
/// A server that has asked for this many pauses, with no reply between, is taken to be unavailable.
const THROTTLES_IN_A_ROW: u32 = 8 * CALLS_IN_FLIGHT as u32;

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

pub(super) struct Live<'a> {
    project: &'a Project,
    views: Views,
    actor: Id,
    run: Id,
    workflow: &'a Workflow,
    supplies: RefCell<Supplies>,
    models: Client,
    ceiling: u64,
    progress: &'a dyn Fn(Progress),
    slots: Arc<Semaphore>,
    unwritten: Semaphore,
    sent: Cell<u64>,
    throttles: Cell<u32>,
    /// A server that asks for a pause gets it from every call.
    paused_until: Cell<Instant>,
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
            supplies: RefCell::new(supplies),
            models,
            ceiling,
            progress,
            slots: Arc::new(Semaphore::new(CALLS_IN_FLIGHT)),
            unwritten: Semaphore::new(RECORDS_IN_FLIGHT as usize),
            sent: Cell::new(0),
            throttles: Cell::new(0),
            paused_until: Cell::new(Instant::now()),
            stop: RefCell::new(None),
        })
    }

    pub fn take_stop(&self) -> Option<Stop> {
        self.stop.take()
    }

    fn fail(&self, error: impl Into<Error>) -> Halt {
        self.stop.replace(Some(Stop::Fault(error.into())));
        Halt::Stopped
    }

    fn pause(&self, cause: StopCause, message: String, help: &str) {
        let words = Explanation { message, help: help.into() };
        self.stop.borrow_mut().get_or_insert(Stop::Paused(cause, words));
    }

    fn may_send(&self) -> std::result::Result<(), Halt> {
        if self.sent.get() >= self.ceiling {
            self.pause(
                StopCause::Ceiling,
                format!("The run reached its ceiling of {} calls.", self.ceiling),
                "Run the workflow again to go on from where it stopped; --max-calls sets another ceiling.",
            );
        }
        if self.stop.borrow().is_some() { Err(Halt::Stopped) } else { Ok(()) }
    }

    fn heed(&self, reply: &Reply, retry_after: Option<Duration>) {
        if !reply.ending.is_answer() {
            (self.progress)(Progress::Setback { reason: &reply.text });
        }
        if let Some(wait) = retry_after {
            self.paused_until
                .set(self.paused_until.get().max(Instant::now() + backoff(0, Some(wait))));
        }
        if reply.ending == Ending::Throttled {
            // A request that was turned away cost nothing.
            self.sent.set(self.sent.get() - 1);
            self.throttles.set(self.throttles.get() + 1);
        } else {
            self.throttles.set(0);
        }
        if reply.ending == Ending::Unavailable || self.throttles.get() >= THROTTLES_IN_A_ROW {
            let help =
                "Once that is put right, run the workflow again to go on from where it stopped.";
            self.pause(
                StopCause::Unavailable,
                format!("The model is unavailable. {}", reply.text),
                help,
            );
        }
    }
}

impl World for Live<'_> {
    type Slot = OwnedSemaphorePermit;

    async fn text(&self, source: &Source) -> std::result::Result<String, Halt> {
        self.project.text_at(source.revision).await.map_err(|error| self.fail(error))
    }

    async fn recall(
        &self,
        step: StepIndex,
        source: Option<Id>,
    ) -> std::result::Result<Vec<Recorded>, Halt> {
        let ranges =
            self.views.records(self.run, step, source).map_err(|error| self.fail(error))?;
        self.project.records_in(ranges).await.map_err(|error| self.fail(error))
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
        let written = self.project.submit((self.actor, self.run, source), records).await;
        written.map_err(|error| self.fail(error))
    }

    async fn ask(
        &self,
        request: &Request,
        failures: u32,
    ) -> std::result::Result<(Reply, Self::Slot), Halt> {
        let slot = self.slots.clone().acquire_owned().await.map_err(|_| Halt::Stopped)?;
        // The pause keeps its slot, so that a struggling server is sent less.
        if failures > 0 && self.stop.borrow().is_none() {
            sleep(backoff(failures, None)).await;
        }
        while self.paused_until.get() > Instant::now() && self.stop.borrow().is_none() {
            sleep_until(self.paused_until.get()).await;
        }
        self.may_send()?;
        self.sent.set(self.sent.get() + 1);
        let attempt = self.models.ask(request).await;
        self.heed(&attempt.reply, attempt.retry_after);
        (self.progress)(Progress::Called { calls: self.sent.get() });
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
