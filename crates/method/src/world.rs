//! Everything that the interpreter takes from outside.
//!
//! The audit answers from the log alone. The runner answers from the log and then goes live, which
//! is also how it resumes. Requests are keyed by step and source, never by order.

use warrant_log::Id;

use crate::asking::{Reply, Request};
use crate::code::Offer;
use crate::corpus::Source;
use crate::language::Problem;
use crate::record::{Declared, Record, Recorded, StepClosed, StepIndex};

/// Why a step did not finish.
#[derive(Debug)]
pub enum Halt {
    /// The method forbids going on. The problem's path starts at the step's `spec`.
    Refused(Box<Problem>),
    /// A supplied step has not been closed.
    Waiting,
    /// The log holds no more of this step, and this world cannot go live.
    Unrecorded,
    /// The body at this position is needed and is not there.
    Withheld(u64),
    /// The log holds something other than what the method gives.
    Mismatch { position: u64, problem: String },
    /// The world gave up, for a reason that it keeps.
    Stopped,
}

impl From<Problem> for Halt {
    fn from(problem: Problem) -> Self {
        Self::Refused(Box::new(problem))
    }
}

// A run stays on one thread, so its futures need not be `Send`.
#[allow(async_fn_in_trait)]
pub trait World {
    /// Held from sending a call until its reply is on the log.
    type Slot;

    async fn text(&self, source: &Source) -> Result<String, Halt>;

    /// This run's records of a step, in log order: those about `source`, or those about none.
    async fn recall(&self, step: StepIndex, source: Option<Id>) -> Result<Vec<Recorded>, Halt>;

    /// The `model.called` record at `position`, from any run.
    async fn call_at(&self, position: u64) -> Result<Option<Record>, Halt>;

    /// Appends all of `records` or none, side by side, and gives the position of the first.
    async fn record(&self, source: Option<Id>, records: Vec<Record>) -> Result<u64, Halt>;

    /// Sends one attempt, after the pause that `failures` earlier ones call for.
    async fn ask(&self, request: &Request, failures: u32) -> Result<(Reply, Self::Slot), Halt>;

    /// The position of the latest call that made this same request and got a model's reply.
    fn same_call(&self, _request: &Request) -> Result<Option<u64>, Halt> {
        Ok(None)
    }

    /// Rows for `source` that wait to be recorded.
    fn supplied(&self, _step: StepIndex, _source: Id) -> Vec<Offer> {
        Vec::new()
    }

    /// How the supplier closes the step, if they do.
    fn closing(&self, _step: StepIndex) -> Option<(StepClosed, Declared)> {
        None
    }

    /// A coding is about to read this many characters.
    fn begin_reading(&self, _step: StepIndex, _characters: u64) {}

    fn has_read(&self, _characters: u64) {}
}
