//! Starts a run, or chooses an unfinished one to go on with.

use std::collections::BTreeMap;

use warrant_events::{Claim, Draft, Facts, RunResumed, RunStarted};
use warrant_log::{Hash, Id, Subjects};
use warrant_method::estimate::estimate;
use warrant_method::language::{Coder, Spec, Workflow};
use warrant_models::Client;
use warrant_projections::{Status, Views};

use super::Sitting;
use super::kept::KeptTable;
use super::lease::{self, Lease};
use super::supply::{SuppliedTable, Supplies};
use crate::signing::fresh_id;
use crate::workflows::Candidate;
use crate::{Actor, Error, ErrorKind, Project, Result};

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
    /// The same, where a service takes it up by itself.
    LeftGoing(Id),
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

impl Project {
    /// Refuses whatever can be refused before anything is written or spent.
    pub fn begin_run(
        &self,
        actor: &Actor,
        command: RunCommand,
        models: &Client,
    ) -> Result<Begun<'_>> {
        let RunCommand { target, supplied, max_calls, restart, background } = command;
        let unasked = matches!(target, Target::LeftGoing(_));
        let (candidate, named_run) = match target {
            Target::Workflow(text) => (Candidate::read(&text)?, None),
            Target::Version(version) => {
                (self.read(|views| Candidate::registered(views, version))?, None)
            }
            Target::Run(id) | Target::LeftGoing(id) => {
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
            let kept = supplied.iter().filter(|_| background).map(KeptTable::of).collect();
            let supplied =
                named_run.as_ref().map_or(Ok(supplied), |run| self.kept_tables(run.id))?;
            let supplies = Supplies::check(supplied, workflow, &candidate.plan, &corpus)?;
            // Only a person who resumes a run that has used up its ceiling gets it a new one.
            let left = named_run
                .as_ref()
                .map(|run| Ok::<_, Error>((run.status, views.calls_left(run.id)?)))
                .transpose()?;
            let left =
                left.filter(|&(status, left)| left > 0 || unasked || status == Status::Waiting);
            let ceiling = max_calls.or(left.map(|(_, left)| left));
            let ceiling =
                ceiling.unwrap_or_else(|| estimate(workflow, &candidate.plan, &corpus).ceiling);
            let sitting = warrant_events::Sitting {
                engine: engine(),
                supplied: supplies.fingerprints(),
                background,
                unasked,
            };

            let (version, question) = candidate.register(views, drafts)?;
            let unfinished = match &named_run {
                Some(run) => Some(self.take_named(views, run.id)?),
                None if restart => None,
                None => self.take_unfinished(views, version, &supplies, &sitting.supplied)?,
            };
            let resumed = unfinished.is_some();
            let lease = unfinished.map_or_else(|| Lease::of_new(self, fresh_id()?), Ok)?;
            self.keep_tables(lease.run, kept)?;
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
