//! Starts or resumes a run, and takes it as far as it will go.

mod lease;
mod live;
mod pacing;
mod posting;
mod supply;

use std::collections::BTreeMap;
use std::pin::pin;

use futures::executor::block_on;
use futures::future::{pending, select};
use warrant_events::{
    Claim, Draft, Explanation, Facts, RunFinished, RunResumed, RunStarted, RunStopped, StopCause,
};
use warrant_log::{Hash, Id, Subjects};
use warrant_method::corpus::Corpus;
use warrant_method::estimate::estimate;
use warrant_method::interpreter::Interpreter;
use warrant_method::language::{Coder, Spec, Workflow};
use warrant_method::record::StepIndex;
use warrant_method::world::Halt;
use warrant_models::Client;
use warrant_projections::{Status, Views};

pub use live::Progress;
pub(crate) use posting::OpenSteps;
pub use posting::{
    Closed, GivenRow, OpenStep, Posted, Posting, ReadSources, ReportedCall, RowOutcome,
};
pub use supply::SuppliedTable;

use crate::signing::fresh_id;
use crate::workflows::Candidate;
use crate::{Actor, Error, ErrorKind, Project, Result};
use lease::Lease;
use live::{Live, Stop};
use supply::Supplies;

#[derive(Debug, Clone)]
pub struct RunCommand {
    pub target: Target,
    pub supplied: Vec<SuppliedTable>,
    /// In place of the ceiling that the estimate gives.
    pub max_calls: Option<u64>,
    /// Start a new run even where an unfinished one could go on.
    pub restart: bool,
    /// A service is doing the work, and will take it up again after a restart.
    pub background: bool,
}

#[derive(Debug, Clone)]
pub enum Target {
    /// A workflow's text. It is registered first, if need be.
    Workflow(String),
    Version(Hash),
    /// An unfinished run, which goes on over the sources as they stood at its start.
    Run(Id),
}

impl RunCommand {
    pub fn of(target: Target) -> Self {
        Self { target, supplied: Vec::new(), max_calls: None, restart: false, background: false }
    }
}

pub enum Begun<'a> {
    Now(Box<Sitting<'a>>),
    /// This is a retry, and its first try began this run.
    Earlier {
        run: Id,
        resumed: bool,
    },
}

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

impl Project {
    /// Refuses whatever can be refused before anything is written or spent.
    pub fn begin_run(
        &self,
        actor: &Actor,
        command: RunCommand,
        models: &Client,
    ) -> Result<Begun<'_>> {
        let RunCommand { target, supplied, max_calls, restart, background } = command;
        let (candidate, named_run) = match target {
            Target::Workflow(text) => (Candidate::read(&text)?, None),
            Target::Version(version) => {
                (self.read(|views| Candidate::registered(views, version))?, None)
            }
            Target::Run(id) => {
                let run = self.run(&id.into())?;
                (self.read(|views| Candidate::registered(views, run.version))?, Some(run))
            }
        };
        let workflow = candidate.workflow();
        let recall = |_: &Views, claims: &[Claim]| {
            let begun = claims.iter().find_map(|claim| Some((claim.subjects.run?, &claim.facts)));
            let (run, facts) =
                begun.ok_or_else(|| Error::damaged("the log lacks a run's start"))?;
            Ok(Err((run, matches!(facts, Facts::RunResumed(_)))))
        };
        let decided = self.decide(actor, recall, |views, drafts| {
            let corpus = named_run
                .as_ref()
                .map_or_else(|| views.corpus(), |run| views.corpus_at(run.position))?;
            candidate.check_against(&corpus)?;
            require_models(workflow, models)?;
            let supplies = Supplies::check(supplied, workflow, &candidate.plan, &corpus)?;
            let ceiling =
                max_calls.unwrap_or_else(|| estimate(workflow, &candidate.plan, &corpus).ceiling);
            let sitting = warrant_events::Sitting {
                engine: engine(),
                supplied: supplies.fingerprints(),
                background,
            };

            let (version, question) = candidate.register(views, drafts)?;
            let unfinished = match &named_run {
                Some(run) => Some(self.take_named(views, run.id)?),
                None if restart => None,
                None => self.take_unfinished(views, version, &supplies, &sitting.supplied)?,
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
            Ok(Ok((corpus, supplies, ceiling, lease, resumed)))
        })?;
        let (corpus, mut supplies, ceiling, lease, resumed) = match decided.reply {
            Ok(begun) => begun,
            Err((run, resumed)) => return Ok(Begun::Earlier { run, resumed }),
        };
        Ok(Begun::Now(Box::new(Sitting {
            run: lease.run,
            resumed,
            notes: std::mem::take(&mut supplies.notes),
            project: self,
            actor: decided.actor,
            candidate,
            corpus,
            supplies,
            models: models.clone(),
            ceiling,
            _lease: lease,
        })))
    }

    /// Each run that a service left going and that nobody holds, with who started it.
    pub fn runs_to_carry_on(&self) -> Result<Vec<(Id, Actor)>> {
        self.read(|views| {
            let mut runs = Vec::new();
            for run in views.runs_left_going()? {
                let of_service =
                    views.sittings(run.id)?.last().is_some_and(|sitting| sitting.background);
                if (of_service || run.status == Status::Waiting) && !lease::is_taken(self, run.id) {
                    runs.push((run.id, Actor::named(&run.by)?));
                }
            }
            Ok(runs)
        })
    }

    /// Whether the step at which the run waits has been closed.
    pub fn can_carry_on(&self, id: Id) -> Result<bool> {
        self.read(|views| {
            let waiting = views.run(id)?.filter(|run| run.status == Status::Waiting);
            let records = waiting.and_then(|run| run.step).map(|step| views.own_records(id, step));
            Ok(records.transpose()?.is_some_and(|own| !own.is_empty()))
        })
    }

    fn take_named(&self, views: &Views, id: Id) -> Result<Lease> {
        if views.run(id)?.is_none_or(|run| matches!(run.status, Status::Finished | Status::Refused))
        {
            return Err(ErrorKind::Conflict
                .with(format!("run {} has ended", id.short()), "Start a new run."));
        }
        let busy = || {
            ErrorKind::Conflict
                .with(format!("run {} is under way", id.short()), "Wait for it to end or stop.")
        };
        Lease::try_take(self, id)?.ok_or_else(busy)
    }

    /// The latest unfinished run that nobody holds, and that has no rows but those of these tables.
    fn take_unfinished(
        &self,
        views: &Views,
        version: Id,
        supplies: &Supplies,
        fingerprints: &BTreeMap<String, Hash>,
    ) -> Result<Option<Lease>> {
        'runs: for run in views.resumable_runs(version)? {
            let earlier: BTreeMap<_, _> =
                views.sittings(run.id)?.into_iter().flat_map(|sitting| sitting.supplied).collect();
            for (index, step) in supplies.steps() {
                let agrees = match earlier.get(step) {
                    Some(fingerprint) => fingerprints.get(step) == Some(fingerprint),
                    None => views.records(run.id, index)?.is_empty(),
                };
                if !agrees {
                    continue 'runs;
                }
            }
            if let Some(lease) = Lease::try_take(self, run.id)? {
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
        }
        Ok(run)
    }
}

fn require_models(workflow: &Workflow, models: &Client) -> Result<()> {
    for step in &workflow.steps {
        if let Spec::Code(spec) = &step.spec
            && spec.coder() == Coder::Model
        {
            let unready = |fault: warrant_models::NotConfigured| {
                ErrorKind::Conflict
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
