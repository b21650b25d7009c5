//! Who may write what, and when. `spec/events.md` states the same rules.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use warrant_log::{Entry, Id, PublicKey, Subjects};
use warrant_method::record::StepIndex;

use crate::{Facts, Malformed};

/// Bounds the work of admitting a result, even where the workflow itself is withheld.
const MAX_STEPS: StepIndex = 256;

/// All of an event that the rules may read.
#[derive(Debug, Clone, PartialEq)]
pub struct Claim {
    pub position: u64,
    pub ledger: Id,
    pub actor: Id,
    pub key: PublicKey,
    pub subjects: Subjects,
    pub facts: Facts,
}

impl Claim {
    pub fn of(entry: &Entry) -> Result<Self, Malformed> {
        let statement = &entry.statement;
        Ok(Self {
            position: entry.position,
            ledger: statement.ledger,
            actor: statement.actor,
            key: statement.key,
            subjects: statement.subjects,
            facts: Facts::parse(&statement.kind, statement.v, &statement.facts)?,
        })
    }

    /// The ids whose standing [`admit`] and [`evolve`] may look up.
    pub fn mentions(&self) -> impl Iterator<Item = Id> + use<> {
        let Subjects { person, question, run, source, version } = self.subjects;
        [Some(self.ledger), Some(self.actor), person, question, run, source, version]
            .into_iter()
            .flatten()
    }

    /// False for the bulk of a run's events, for which [`evolve`] does nothing.
    pub fn moves_state(&self) -> bool {
        !matches!(self.facts, Facts::SourceCut(_) | Facts::ModelCalled(_) | Facts::QuoteMatched(_))
    }
}

/// What the rules remember. It need hold only what a claim [mentions](Claim::mentions).
pub type State = HashMap<Id, Standing>;

/// What is remembered about one id.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Ledger {
        key: PublicKey,
    },
    Person,
    Source {
        removed: bool,
    },
    /// The position of the standing acceptance, and the run that it is from.
    Question {
        answer: Option<(u64, Id)>,
    },
    Version {
        question: Id,
        steps: StepIndex,
    },
    Run(Run),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    question: Id,
    steps: StepIndex,
    /// The position of each finished step's result.
    results: BTreeMap<StepIndex, u64>,
    closed: BTreeSet<StepIndex>,
    phase: Phase,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Phase {
    Open,
    Finished,
    Refused,
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("a log opens with `ledger.created`, written by the ledger itself, and has only one")]
    Creation,
    #[error("it is signed by a key that is not in force in this ledger")]
    Key,
    #[error("its actor was never enrolled")]
    Actor,
    #[error("its subjects are not those of its type")]
    Subjects,
    #[error("the id of its new {0} is already in use")]
    Taken(&'static str),
    #[error("it is about a {0} that the ledger does not have")]
    Unknown(&'static str),
    #[error("its workflow has more than {MAX_STEPS} steps")]
    TooManySteps,
    #[error("its question is not the one that the method was registered for")]
    OtherQuestion,
    #[error("the run has already ended")]
    RunEnded,
    #[error("step {0} is not in the workflow, or takes nothing more")]
    StepEnded(StepIndex),
    #[error("it cites entry {0}, which is not what it is cited as")]
    Citation(u64),
    #[error("the run is not finished")]
    Unfinished,
    #[error("the answer that it names is not the one standing")]
    Superseded { standing: Option<u64> },
}

pub fn admit(state: &State, claim: &Claim) -> Result<(), Refusal> {
    require(claim.facts.fits(&claim.subjects), Refusal::Subjects)?;
    if let Facts::LedgerCreated(created) = &claim.facts {
        let by_itself = claim.actor == claim.ledger && claim.key == created.key;
        return require(claim.position == 0 && by_itself, Refusal::Creation);
    }
    match state.get(&claim.ledger) {
        Some(Standing::Ledger { key }) => require(*key == claim.key, Refusal::Key)?,
        _ => return Err(Refusal::Creation),
    }
    let enrolling = matches!(claim.facts, Facts::PersonEnrolled(_)) && claim.actor == claim.ledger;
    require(enrolling || state.get(&claim.actor) == Some(&Standing::Person), Refusal::Actor)?;

    let of = |subject: Option<Id>| subject.and_then(|id| state.get(&id));
    let Subjects { person, question, run, source, version } = claim.subjects;
    match &claim.facts {
        Facts::PersonEnrolled(_) => require(of(person).is_none(), Refusal::Taken("person")),
        Facts::SourceAdded(_) => require(
            matches!(of(source), None | Some(Standing::Source { removed: true })),
            Refusal::Taken("source"),
        ),
        Facts::SourceRevised(_) | Facts::SourceDescribed(_) | Facts::SourceRemoved(_) => require(
            of(source) == Some(&Standing::Source { removed: false }),
            Refusal::Unknown("source"),
        ),
        Facts::WorkflowRegistered(registered) => {
            require(registered.steps <= MAX_STEPS, Refusal::TooManySteps)?;
            require(of(version).is_none() && version != question, Refusal::Taken("version"))?;
            let fits = matches!(of(question), None | Some(Standing::Question { .. }));
            require(fits, Refusal::Taken("question"))
        }
        Facts::RunStarted(_) => {
            require(of(run).is_none(), Refusal::Taken("run"))?;
            let Some(Standing::Version { question: registered, .. }) = of(version) else {
                return Err(Refusal::Unknown("version"));
            };
            require(question == Some(*registered), Refusal::OtherQuestion)
        }
        facts => {
            let Some(Standing::Run(of_run)) = of(run) else { return Err(Refusal::Unknown("run")) };
            match of(question) {
                Some(Standing::Question { answer }) if question == Some(of_run.question) => {
                    admit_answer(of_run, *answer, claim)
                }
                _ if question.is_some() => Err(Refusal::OtherQuestion),
                _ => {
                    let known =
                        source.is_none() || matches!(of(source), Some(Standing::Source { .. }));
                    require(known, Refusal::Unknown("source"))?;
                    admit_work(of_run, facts, claim.position)
                }
            }
        }
    }
}

fn admit_work(run: &Run, facts: &Facts, position: u64) -> Result<(), Refusal> {
    require(run.phase == Phase::Open, Refusal::RunEnded)?;
    let pending = |step: StepIndex| {
        require(step < run.steps && !run.results.contains_key(&step), Refusal::StepEnded(step))
    };
    match facts {
        Facts::ResultProduced(produced) => {
            pending(produced.step)?;
            let is_result = |input: &u64| run.results.values().any(|result| result == input);
            let stray = produced.inputs.iter().find(|input| !is_result(input));
            stray.map_or(Ok(()), |input| Err(Refusal::Citation(*input)))
        }
        Facts::RunFinished(finished) => match finished.refused {
            Some(step) => pending(step),
            None => require(run.results.len() == usize::from(run.steps), Refusal::Unfinished),
        },
        Facts::RunStopped(stopped) => {
            require(stopped.step < run.steps, Refusal::StepEnded(stopped.step))
        }
        facts => {
            let step = match facts {
                Facts::CallReported(call) => Some(call.step),
                facts => facts.recorded_step(),
            };
            let Some(step) = step else { return Ok(()) };
            pending(step)?;
            require(!run.closed.contains(&step), Refusal::StepEnded(step))?;
            match facts {
                Facts::ModelCalled(call) => match call.reused {
                    Some(original) => require(original < position, Refusal::Citation(original)),
                    None => Ok(()),
                },
                _ => Ok(()),
            }
        }
    }
}

fn admit_answer(run: &Run, answer: Option<(u64, Id)>, claim: &Claim) -> Result<(), Refusal> {
    let standing = answer.map(|(position, _)| position);
    let names_standing = match &claim.facts {
        Facts::AnswerAccepted(accepted) => {
            require(run.phase == Phase::Finished, Refusal::Unfinished)?;
            let is_result = run.results.get(&accepted.step) == Some(&accepted.result);
            require(is_result, Refusal::Citation(accepted.result))?;
            accepted.replaces == standing
        }
        Facts::AnswerWithdrawn(withdrawn) => {
            answer == claim.subjects.run.map(|run| (withdrawn.accepted, run))
        }
        _ => false,
    };
    require(names_standing, Refusal::Superseded { standing })
}

fn require(holds: bool, otherwise: Refusal) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(otherwise) }
}

/// This cannot refuse, because the event has already happened.
pub fn evolve(state: &mut State, claim: &Claim) {
    let Subjects { person, question, run, source, version } = claim.subjects;
    let changed = match &claim.facts {
        Facts::LedgerCreated(created) => {
            Some((claim.ledger, Standing::Ledger { key: created.key }))
        }
        Facts::PersonEnrolled(_) => person.map(|id| (id, Standing::Person)),
        Facts::SourceAdded(_) => source.map(|id| (id, Standing::Source { removed: false })),
        Facts::SourceRemoved(_) => source.map(|id| (id, Standing::Source { removed: true })),
        Facts::WorkflowRegistered(registered) => version.zip(question).map(|(id, question)| {
            state.entry(question).or_insert(Standing::Question { answer: None });
            (id, Standing::Version { question, steps: registered.steps })
        }),
        Facts::RunStarted(_) => match version.and_then(|id| state.get(&id)) {
            Some(&Standing::Version { question, steps }) => run.map(|id| {
                let (results, closed) = Default::default();
                (id, Standing::Run(Run { question, steps, results, closed, phase: Phase::Open }))
            }),
            _ => None,
        },
        Facts::AnswerAccepted(_) => {
            let answer = run.map(|run| (claim.position, run));
            question.map(|id| (id, Standing::Question { answer }))
        }
        Facts::AnswerWithdrawn(_) => question.map(|id| (id, Standing::Question { answer: None })),
        _ if claim.moves_state() => {
            if let Some(Standing::Run(run)) = run.and_then(|id| state.get_mut(&id)) {
                evolve_run(run, claim);
            }
            None
        }
        _ => None,
    };
    state.extend(changed);
}

fn evolve_run(run: &mut Run, claim: &Claim) {
    match &claim.facts {
        Facts::StepClosed(closed) => run.closed.extend([closed.step]),
        Facts::ResultProduced(produced) => run.results.extend([(produced.step, claim.position)]),
        Facts::RunFinished(finished) if finished.refused.is_some() => run.phase = Phase::Refused,
        Facts::RunFinished(_) => run.phase = Phase::Finished,
        _ => {}
    }
}
