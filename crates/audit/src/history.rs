//! Follows the log in order: admits each event, keeps the story, and replays each run as it ends.

use std::collections::{HashMap, HashSet};

use warrant_events::{
    AnswerWithdrawn, Claim, Facts, Kind, LedgerCreated, PersonEnrolled, Registration,
    SourceDescribed, State, WorkflowRegistered, admit, evolve, read_body,
};
use warrant_log::{Hash, Id};
use warrant_method::check::{self, Plan};
use warrant_method::method::Method;
use warrant_method::staleness::lineage;

use crate::Focus;
use crate::decode::Decoded;
use crate::library::Library;
use crate::replay::{Evidence, Trail, replay};
use crate::report::{AnswerStory, Deed, QuestionStory, RegistrationStory, RunStory, SourceCounts};
use crate::scan::Fault;
use crate::spool::{Line, Place, Spool};

pub(crate) struct History<'a> {
    pub focus: Option<&'a Focus>,
    pub entries: u64,
    pub project: Option<String>,
    pub source_counts: SourceCounts,
    pub questions: Vec<QuestionStory>,
    pub library: Library,
    pub spool: Spool,
    pub runs: HashMap<Id, Run>,
    pub versions: HashMap<Id, Registered>,
    state: State,
    statement_ids: HashSet<Id>,
    people: HashMap<Id, String>,
    question_places: HashMap<Id, usize>,
    questions_by_wording: HashMap<String, Id>,
    calls: Vec<(u64, Place)>,
}

pub(crate) struct Registered {
    pub hash: Hash,
    pub method: Method,
    pub plan: Plan,
}

pub(crate) struct Run {
    pub version: Id,
    pub trail: Trail,
    /// The place of its question, and of its story among that question's runs.
    story: (usize, usize),
    ended: bool,
}

impl<'a> History<'a> {
    pub fn new(focus: Option<&'a Focus>) -> Self {
        Self {
            focus,
            entries: 0,
            project: None,
            source_counts: SourceCounts::default(),
            questions: Vec::new(),
            library: Library::default(),
            spool: Spool::new(),
            runs: HashMap::new(),
            versions: HashMap::new(),
            state: State::new(),
            statement_ids: HashSet::new(),
            people: HashMap::new(),
            question_places: HashMap::new(),
            questions_by_wording: HashMap::new(),
            calls: Vec::new(),
        }
    }

    pub fn take(&mut self, mut decoded: Decoded) -> Result<(), Fault> {
        let (position, kind) = (decoded.claim.position, decoded.claim.facts.name());
        let fault = |problem: &dyn std::fmt::Display| {
            Fault::at(position, format!("this `{kind}` may not stand here: {problem}"))
        };
        if !self.statement_ids.insert(decoded.id) {
            return Err(fault(&"its statement's id occurs earlier in the log"));
        }
        admit(&self.state, &decoded.claim).map_err(|refusal| fault(&refusal))?;
        evolve(&mut self.state, &decoded.claim);

        self.file_record(&decoded)?;
        if let Some(at) = decoded.recorded.take() {
            let by = self.people.get(&decoded.claim.actor).cloned();
            let by = by.unwrap_or_else(|| format!("person {}", decoded.claim.actor.short()));
            let body = Line::read(&decoded.line)?.body;
            let event = Event { claim: &decoded.claim, body, deed: Deed { position, at, by } };
            if let Some(id) = event.claim.subjects.source {
                let place = self.spool.push(&decoded.line)?;
                self.source_event(id, &event, decoded.source.map(|source| *source), place)
            } else {
                self.other_event(event)
            }
            .map_err(|problem| fault(&problem))?;
        }
        if let (Facts::RunFinished(_), Some(run)) =
            (&decoded.claim.facts, decoded.claim.subjects.run)
        {
            self.replay(run)?;
        }
        self.entries += 1;
        Ok(())
    }

    /// Replays the runs that never ended, as far as they got.
    pub fn finish(&mut self) -> Result<(), Fault> {
        let open = self.runs.iter().filter(|(_, run)| !run.ended);
        let mut open: Vec<_> = open.map(|(id, run)| (run.trail.started, *id)).collect();
        open.sort_unstable();
        open.into_iter().try_for_each(|(_, id)| self.replay(id))
    }

    /// Sets aside an entry that the interpreter will ask for.
    fn file_record(&mut self, Decoded { claim, line, .. }: &Decoded) -> Result<(), Fault> {
        let run = claim.subjects.run.and_then(|id| self.runs.get_mut(&id));
        let (Some(step), Some(run)) = (claim.facts.recorded_step(), run) else { return Ok(()) };
        let place = self.spool.push(line)?;
        match &claim.facts {
            Facts::ModelCalled(call) => {
                let counts = &mut self.questions[run.story.0].runs[run.story.1].calls;
                *(if call.reused.is_some() { &mut counts.reused } else { &mut counts.made }) += 1;
                self.calls.push((claim.position, place.clone()));
            }
            Facts::ResultProduced(_) => {
                run.trail.results.insert(step, (claim.position, place.clone()));
            }
            _ => {}
        }
        run.trail.note(step, claim.subjects.source, claim.position, place);
        Ok(())
    }

    fn source_event(
        &mut self,
        id: Id,
        event: &Event,
        source: Option<warrant_method::corpus::Source>,
        place: Place,
    ) -> Result<(), String> {
        let (position, counts) = (event.claim.position, &mut self.source_counts);
        match &event.claim.facts {
            Facts::SourceDescribed(described) => {
                counts.described += 1;
                let words = event.words::<SourceDescribed>()?;
                let description = words.map(|words| (words.attributes, described.background));
                self.library.describe(id, position, description);
            }
            Facts::SourceRemoved(_) => {
                counts.removed += 1;
                self.library.remove(id, position);
            }
            facts => {
                let is_new = matches!(facts, Facts::SourceAdded(_));
                *(if is_new { &mut counts.added } else { &mut counts.revised }) += 1;
                self.library.give_text(id, position, source, place)?;
            }
        }
        Ok(())
    }

    fn other_event(&mut self, event: Event) -> Result<(), String> {
        let subjects = event.claim.subjects;
        match (&event.claim.facts, subjects.question) {
            (Facts::LedgerCreated(_), _) => {
                self.project = event.words::<LedgerCreated>()?.map(|words| words.name);
            }
            (Facts::PersonEnrolled(_), _) => {
                let name = event.words::<PersonEnrolled>()?.map(|words| words.name);
                self.people.extend(subjects.person.zip(name));
            }
            (_, Some(question)) => return self.question_event(question, event),
            (facts, None) => {
                let Some(run) = subjects.run.and_then(|id| self.runs.get_mut(&id)) else {
                    return Ok(());
                };
                let story = &mut self.questions[run.story.0].runs[run.story.1];
                match facts {
                    Facts::StepClosed(_) => story.supplied_by.push(event.deed.by),
                    Facts::RunFinished(finished) => {
                        run.trail.refused =
                            finished.refused.map(|step| (event.deed.position, step));
                        story.status =
                            if finished.refused.is_some() { "refused" } else { "finished" };
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn question_event(&mut self, question: Id, event: Event) -> Result<(), String> {
        let place = *self.question_places.entry(question).or_insert_with(|| {
            self.questions.push(QuestionStory::default());
            self.questions.len() - 1
        });
        let subjects = event.claim.subjects;
        match (&event.claim.facts, subjects.run, subjects.version) {
            (Facts::WorkflowRegistered(facts), _, Some(version)) => {
                let registration = event.words::<WorkflowRegistered>()?;
                let told = RegistrationStory {
                    version: registration.as_ref().map(|words| words.version),
                    workflow: registration.as_ref().map(|words| words.method.workflow.id.clone()),
                    other_pins: registration.as_ref().is_some_and(|words| {
                        words.method != Method::pin(words.method.workflow.clone())
                    }),
                    registered: event.deed,
                };
                self.questions[place].registrations.push(told);
                if let Some(registration) = registration {
                    self.word_question(question, place, registration.method.question())?;
                    self.versions.insert(version, registered(registration, facts)?);
                }
            }
            (Facts::RunStarted(_), Some(run), Some(version)) => {
                let runs = &mut self.questions[place].runs;
                let (trail, story) = (Trail::starting_at(event.deed.position), (place, runs.len()));
                self.runs.insert(run, Run { version, trail, story, ended: false });
                runs.push(RunStory {
                    run,
                    version: self.versions.get(&version).map(|registered| registered.hash),
                    started: event.deed,
                    status: "unfinished",
                    calls: Default::default(),
                    supplied_by: Vec::new(),
                    results: Vec::new(),
                });
            }
            (Facts::AnswerAccepted(accepted), Some(run), _) => {
                let method = self.method_of(run).map(|registered| &registered.method);
                let step = method.and_then(|m| m.workflow.steps.get(usize::from(accepted.step)));
                let name = step.map(|step| step.output().to_owned());
                let answers = &mut self.questions[place].answers;
                if let Some(earlier) = answers.last_mut().filter(|_| accepted.replaces.is_some()) {
                    (earlier.state, earlier.ended) = ("superseded", Some(event.deed.clone()));
                }
                answers.push(AnswerStory {
                    run,
                    name,
                    accepted: event.deed,
                    state: "standing",
                    ended: None,
                    reason: None,
                    verified: false,
                    stale: Vec::new(),
                    step: accepted.step,
                });
            }
            (Facts::AnswerWithdrawn(_), ..) => {
                let reason = event.words::<AnswerWithdrawn>()?.map(|words| words.reason);
                if let Some(answer) = self.questions[place].answers.last_mut() {
                    (answer.state, answer.ended, answer.reason) =
                        ("withdrawn", Some(event.deed), reason);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// One wording is one question, or two answers to it could stand at once.
    fn word_question(&mut self, id: Id, place: usize, wording: String) -> Result<(), String> {
        let same_id = *self.questions_by_wording.entry(wording.clone()).or_insert(id) == id;
        let same_words = *self.questions[place].question.get_or_insert(wording.clone()) == wording;
        if same_id && same_words {
            return Ok(());
        }
        Err("its question's id and wording do not go together as they did before".into())
    }

    /// `None` where the registration's body is withheld.
    pub fn method_of(&self, run: Id) -> Option<&Registered> {
        self.versions.get(&self.runs.get(&run)?.version)
    }

    fn replay(&mut self, id: Id) -> Result<(), Fault> {
        let Some(run) = self.runs.get_mut(&id) else { return Ok(()) };
        run.ended = true;
        let Some(Registered { method, plan, .. }) = self.versions.get(&run.version) else {
            return Ok(());
        };
        let steps = match self.focus {
            None => plan.order.clone(),
            Some(focus) if focus.is_of(id) => {
                let named =
                    method.workflow.steps.iter().position(|step| step.output() == focus.name);
                named.map(|step| lineage(plan, step)).unwrap_or_default()
            }
            Some(_) => Vec::new(),
        };
        if !steps.is_empty() {
            let evidence =
                Evidence { spool: &self.spool, library: &self.library, calls: &self.calls };
            let results = replay(&evidence, &mut run.trail, (method, plan), &steps);
            let in_run = |fault: Fault| Fault {
                problem: format!("in run {}, {}", id.short(), fault.problem),
                ..fault
            };
            self.questions[run.story.0].runs[run.story.1].results = results.map_err(in_run)?;
        }
        Ok(())
    }
}

struct Event<'a> {
    claim: &'a Claim,
    body: Option<&'a str>,
    deed: Deed,
}

impl Event<'_> {
    fn words<K: Kind>(&self) -> Result<Option<K::Body>, String> {
        self.body.map(read_body::<K>).transpose().map_err(|error| error.to_string())
    }
}

fn registered(
    registration: Registration,
    facts: &WorkflowRegistered,
) -> Result<Registered, String> {
    let Registration { version, method } = registration;
    if method.version().ok() != Some(version) {
        return Err("its version is not the hash of its method".into());
    }
    if method.workflow.steps.len() != usize::from(facts.steps) {
        return Err("its number of steps is not that of its workflow".into());
    }
    let plan = check::plan(&method.workflow).map_err(|problems| {
        let first = problems.first().map(|problem| problem.message.as_str());
        format!("its workflow is not a valid one: {}", first.unwrap_or_default())
    })?;
    Ok(Registered { hash: version, method, plan })
}
