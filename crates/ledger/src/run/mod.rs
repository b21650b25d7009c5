//! Starts or resumes a run, and takes it as far as it will go.

mod lease;
mod live;
mod pacing;
mod supply;

use std::collections::BTreeMap;
use std::pin::pin;

use futures::future::{pending, select};
use warrant_events::{
    Draft, Explanation, RunFinished, RunResumed, RunStarted, RunStopped, StopCause,
};
use warrant_log::{Hash, Id, Subjects};
use warrant_method::corpus::Corpus;
use warrant_method::estimate::estimate;
use warrant_method::interpreter::Interpreter;
use warrant_method::language::{Coder, Spec};
use warrant_method::record::StepIndex;
use warrant_method::world::Halt;
use warrant_models::Client;
use warrant_projections::Views;

pub use live::Progress;
pub use supply::SuppliedTable;

use crate::signing::fresh_id;
use crate::workflows::Candidate;
use crate::{Actor, ErrorKind, Project, Result};
use lease::Lease;
use live::{Live, Stop};
use supply::Supplies;

#[derive(Debug, Clone, Default)]
pub struct RunCommand {
    /// The workflow's text. It is registered first, if need be.
    pub workflow: String,
    pub supplied: Vec<SuppliedTable>,
    /// In place of the ceiling that the estimate gives.
    pub max_calls: Option<u64>,
    /// Start a new run even where an unfinished one could go on.
    pub restart: bool,
}

/// A run that this process holds, from its start or resumption until it ends or stops.
pub struct Sitting<'a> {
    pub run: Id,
    pub resumed: bool,
    /// Things about the supplied tables that someone should know.
    pub notes: Vec<String>,
    project: &'a Project,
    actor: (Actor, Id),
    candidate: Candidate,
    corpus: Corpus,
    supplies: Supplies,
    models: Client,
    ceiling: u64,
    _lease: Lease,
}

impl Project {
    /// Refuses whatever can be refused before anything is written or spent.
    pub fn begin_run(
        &self,
        actor: &Actor,
        command: RunCommand,
        models: &Client,
    ) -> Result<Sitting<'_>> {
        let candidate = Candidate::read(&command.workflow)?;
        let workflow = &candidate.parsed.workflow;
        let decided = self.decide(actor, |views, drafts| {
            let corpus = views.corpus()?;
            candidate.check_against(&corpus)?;
            require_models(&candidate, models)?;
            let supplies = Supplies::check(command.supplied, workflow, &candidate.plan, &corpus)?;
            let estimated = || estimate(workflow, &candidate.plan, &corpus).ceiling;
            let ceiling = command.max_calls.unwrap_or_else(estimated);
            let sitting =
                warrant_events::Sitting { engine: engine(), supplied: supplies.fingerprints() };

            let (version, question) = candidate.register(views, drafts)?;
            let unfinished = match command.restart {
                true => None,
                false => self.take_unfinished(views, version, &sitting.supplied)?,
            };
            let resumed = unfinished.is_some();
            let lease = unfinished.map_or_else(|| Lease::of_new(self, fresh_id()?), Ok)?;
            let about = Subjects { run: Some(lease.run), ..Subjects::default() };
            drafts.push(if resumed {
                Draft::new(about, RunResumed { ceiling }, &sitting)?
            } else {
                let about = Subjects { version: Some(version), question: Some(question), ..about };
                Draft::new(about, RunStarted { ceiling }, &sitting)?
            });
            Ok((corpus, supplies, ceiling, lease, resumed))
        })?;
        let (corpus, mut supplies, ceiling, lease, resumed) = decided.reply;
        Ok(Sitting {
            run: lease.run,
            resumed,
            notes: std::mem::take(&mut supplies.notes),
            project: self,
            actor: (actor.clone(), decided.actor),
            candidate,
            corpus,
            supplies,
            models: models.clone(),
            ceiling,
            _lease: lease,
        })
    }

    /// The latest unfinished run that nobody holds, and that was not given other tables.
    fn take_unfinished(
        &self,
        views: &Views,
        version: Id,
        supplied: &BTreeMap<String, Hash>,
    ) -> Result<Option<Lease>> {
        for run in views.resumable_runs(version)? {
            let earlier = views.sittings(run.id)?.into_iter().flat_map(|sitting| sitting.supplied);
            let mut earlier =
                earlier.map(|(step, hash)| supplied.get(&step).is_none_or(|h| *h == hash));
            if earlier.all(|agrees| agrees)
                && let Some(lease) = Lease::try_take(self, run.id)?
            {
                return Ok(Some(lease));
            }
        }
        Ok(None)
    }
}

impl Sitting<'_> {
    /// Works until the run finishes, is refused, waits or stops, and records which. When
    /// `interrupt` completes, only the calls in flight are lost. `runtime` needs I/O and time.
    pub fn work(
        self,
        runtime: &tokio::runtime::Runtime,
        progress: &dyn Fn(Progress),
        interrupt: impl Future<Output = ()>,
    ) -> Result<Id> {
        let Self {
            run, project, actor, candidate, corpus, supplies, models, ceiling, _lease, ..
        } = self;
        let (method, plan) = (&candidate.registration.method, &candidate.plan);
        let world = Live::new(
            project,
            (actor.1, run),
            &method.workflow,
            supplies,
            models,
            ceiling,
            progress,
        )?;
        let mut interpreter = Interpreter::new(method, plan, &corpus, &world);
        // The steps wind down and are not dropped, so that no record can land after the stop.
        let listen = pin!(async {
            interrupt.await;
            world.interrupt();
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
        project.decide(&actor.0, |_, drafts| {
            drafts.push(last);
            Ok(())
        })?;
        Ok(run)
    }
}

fn require_models(candidate: &Candidate, models: &Client) -> Result<()> {
    for step in &candidate.parsed.workflow.steps {
        if let Spec::Code(spec) = &step.spec
            && spec.coder() == Coder::Model
        {
            let unready = |fault: warrant_models::NotConfigured| {
                ErrorKind::Unavailable
                    .with(format!("step `{}` cannot run: {fault}", step.id), fault.help())
            };
            models.ready(&spec.model).map_err(unready)?;
        }
    }
    Ok(())
}

fn engine() -> String {
    let commit = option_env!("WARRANT_COMMIT").map(|commit| format!(" ({commit})"));
    format!("warrant {}{}", env!("CARGO_PKG_VERSION"), commit.unwrap_or_default())
}

fn waiting(step: &str) -> Explanation {
    Explanation {
        message: format!("Step `{step}` is waiting for its rows."),
        help: format!("Run the workflow again with --supply {step}=TABLE."),
    }
}

fn cannot_resume(run: Id, halt: &Halt) -> crate::Error {
    let cause = match halt {
        Halt::Mismatch { position, problem } => format!("at entry {position}, {problem}"),
        _ => "the log lacks some of its earlier work".into(),
    };
    ErrorKind::Conflict.with(
        format!("run {} cannot go on: {cause}", run.short()),
        "Run `warrant audit` to check the log, and start afresh with --restart.",
    )
}
