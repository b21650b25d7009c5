//! Takes a run as far as it will go, and records how it ended.

mod beginning;
mod kept;
mod lease;
mod live;
mod pacing;
mod posting;
mod supply;

use std::pin::pin;

use futures::executor::block_on;
use futures::future::{pending, select};
use warrant_events::{Draft, Explanation, Facts, RunFinished, RunStopped, StopCause};
use warrant_log::{Id, Subjects};
use warrant_method::corpus::Corpus;
use warrant_method::interpreter::Interpreter;
use warrant_method::record::StepIndex;
use warrant_method::world::Halt;
use warrant_models::Client;

pub use beginning::{Begun, RunCommand, Target};
pub use live::Progress;
pub(crate) use posting::OpenSteps;
pub use posting::{
    Closed, GivenRow, OpenStep, Posted, Posting, ReadSources, ReportedCall, RowOutcome,
};
pub use supply::SuppliedTable;

use crate::workflows::Candidate;
use crate::{Actor, Error, ErrorKind, Project, Result};
use lease::Lease;
use live::{Live, Stop};
use supply::Supplies;

/// Why a sitting is being ended from outside.
#[derive(Debug, Clone)]
pub enum Interruption {
    /// By this person, or else by whoever began the sitting.
    Asked(Option<Actor>),
    Shutdown,
}

/// A run that this process holds, from its start or resumption until it ends or stops.
pub struct Sitting<'a> {
    pub run: Id,
    pub resumed: bool,
    /// Things about the supplied tables that someone should know.
    pub notes: Vec<String>,
    project: &'a Project,
    actor: Id,
    candidate: Candidate,
    corpus: Corpus,
    supplies: Supplies,
    models: Client,
    ceiling: u64,
    _lease: Lease,
}

impl Sitting<'_> {
    /// Works until the run finishes, is refused, waits or stops, and records which. When
    /// `interrupt` completes, only the calls in flight are lost. `runtime` needs I/O and time.
    pub fn work(
        self,
        runtime: &tokio::runtime::Runtime,
        progress: &dyn Fn(Progress),
        interrupt: impl Future<Output = Interruption>,
    ) -> Result<Id> {
        let Self {
            run, project, actor, candidate, corpus, supplies, models, ceiling, _lease, ..
        } = self;
        let (method, plan) = (&candidate.registration.method, &candidate.plan);
        let world = Live::new(
            project,
            (actor, run),
            &method.workflow,
            supplies,
            models,
            ceiling,
            progress,
        )?;
        let mut interpreter = Interpreter::new(method, plan, &corpus, &world);
        let stopper = std::cell::Cell::new(None);
        // The steps wind down and are not dropped, so that no record can land after the stop.
        let listen = pin!(async {
            world.interrupt(match interrupt.await {
                Interruption::Asked(by) => {
                    stopper.set(by.and_then(|by| by.id));
                    StopCause::Interrupted
                }
                Interruption::Shutdown => StopCause::Shutdown,
            });
            pending().await
        });
        let steps = pin!(async {
            for &index in &plan.order {
                if let Err(halt) = interpreter.step(index).await {
                    return Some((index, halt));
                }
            }
            None
        });
        let (halted, _) = runtime.block_on(select(listen, steps)).factor_first();

        let about = Subjects { run: Some(run), ..Subjects::default() };
        let last = match halted {
            None => Draft::new(about, RunFinished { refused: None }, &Explanation::default())?,
            Some((index, halt)) => {
                let (step, id) = (index as StepIndex, &method.workflow.steps[index].id);
                let stopped = |cause, words| Draft::new(about, RunStopped { step, cause }, &words);
                match (halt, world.take_stop()) {
                    (_, Some(Stop::Fault(error))) => return Err(error),
                    (Halt::Refused(problem), _) => {
                        let words = Explanation { message: problem.message, help: problem.help };
                        Draft::new(about, RunFinished { refused: Some(step) }, &words)?
                    }
                    (Halt::Waiting, _) => stopped(StopCause::Waiting, waiting(id))?,
                    (Halt::Stopped, Some(Stop::Paused(cause, words))) => stopped(cause, words)?,
                    (other, _) => return Err(cannot_resume(run, &other)),
                }
            }
        };
        let finished = matches!(last.facts, Facts::RunFinished(_));
        block_on(project.submit(
            (stopper.get().filter(|_| !finished).unwrap_or(actor), None),
            vec![last],
            Ok,
        ))?;
        if finished {
            lease::discard(project, run);
            project.discard_tables(run)?;
        }
        Ok(run)
    }
}

fn waiting(step: &str) -> Explanation {
    Explanation {
        message: format!("Step `{step}` is waiting for its rows."),
        help: format!(
            "Run the workflow again with --supply {step}=TABLE, or post its rows and close it."
        ),
    }
}

fn cannot_resume(run: Id, halt: &Halt) -> Error {
    let cause = match halt {
        Halt::Mismatch { position, problem } => format!("at entry {position}, {problem}"),
        _ => "the log lacks some of its earlier work".into(),
    };
    ErrorKind::Conflict.with(
        format!("run {} cannot go on: {cause}", run.short()),
        "Run `warrant audit` to check the log, and start afresh with --restart.",
    )
}
