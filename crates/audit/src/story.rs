//! Keeps who did what, and when, for the report. It checks nothing.

use std::collections::HashMap;

use warrant_events::{
    AnswerAccepted, AnswerWithdrawn, Facts, LedgerCreated, Malformed, PersonEnrolled,
};
use warrant_log::Id;
use warrant_method::method::Method;

use crate::decode::Event;
use crate::registry::Registered;
use crate::report::{AnswerStory, Deed, QuestionStory, RegistrationStory, RunStory, SourceCounts};

#[derive(Default)]
pub(crate) struct Story {
    pub project: Option<String>,
    pub sources: SourceCounts,
    pub questions: Vec<QuestionStory>,
    people: HashMap<Id, String>,
    question_places: HashMap<Id, usize>,
    /// The place of each run's question, and of the run among that question's.
    run_places: HashMap<Id, (usize, usize)>,
}

impl Story {
    /// `method` is the one that the event or its run is about, unless that is withheld.
    pub fn tell(&mut self, event: &Event, method: Option<&Registered>) -> Result<(), Malformed> {
        let subjects = event.claim.subjects;
        match &event.claim.facts {
            Facts::LedgerCreated(_) => {
                self.project = event.words::<LedgerCreated>()?.map(|words| words.name);
            }
            Facts::PersonEnrolled(_) => {
                let name = event.words::<PersonEnrolled>()?.map(|words| words.name);
                self.people.extend(subjects.person.zip(name));
            }
            Facts::SourceAdded(_) => self.sources.added += 1,
            Facts::SourceRevised(_) => self.sources.revised += 1,
            Facts::SourceDescribed(_) => self.sources.described += 1,
            Facts::SourceRemoved(_) => self.sources.removed += 1,
            Facts::RunFinished(finished) => {
                if let Some(run) = subjects.run.and_then(|id| self.run(id)) {
                    run.status = if finished.refused.is_some() { "refused" } else { "finished" };
                }
            }
            _ => {
                if let Some(question) = subjects.question {
                    self.tell_of_question(question, event, method)?;
                }
            }
        }
        Ok(())
    }

    pub fn run(&mut self, id: Id) -> Option<&mut RunStory> {
        let &(question, run) = self.run_places.get(&id)?;
        Some(&mut self.questions[question].runs[run])
    }

    pub fn credit_supplier(&mut self, run: Id, actor: Id) {
        let name = self.name(actor);
        if let Some(run) = self.run(run) {
            run.supplied_by.insert(name);
        }
    }

    fn name(&self, actor: Id) -> String {
        self.people.get(&actor).cloned().unwrap_or_else(|| format!("person {}", actor.short()))
    }

    fn tell_of_question(
        &mut self,
        id: Id,
        event: &Event,
        registered: Option<&Registered>,
    ) -> Result<(), Malformed> {
        let claim = event.claim;
        let deed = Deed {
            position: claim.position,
            at: event.recorded.into(),
            by: self.name(claim.actor),
        };
        let place = *self.question_places.entry(id).or_insert_with(|| {
            self.questions.push(QuestionStory::default());
            self.questions.len() - 1
        });
        let question = &mut self.questions[place];
        let version = registered.map(|registered| registered.hash);
        let method = registered.map(|registered| &registered.method);
        match (&claim.facts, claim.subjects.run) {
            (Facts::WorkflowRegistered(_), _) => {
                question.question = question.question.take().or(method.map(Method::question));
                question.registrations.push(RegistrationStory {
                    version,
                    workflow: method.map(|method| method.workflow.id.clone()),
                    other_pins: method.is_some_and(|m| *m != Method::pin(m.workflow.clone())),
                    sources_before: self.sources.added,
                    sources_in_all: self.sources.added,
                    registered: deed,
                });
            }
            (Facts::RunStarted(_), Some(run)) => {
                self.run_places.insert(run, (place, question.runs.len()));
                question.runs.push(RunStory {
                    run,
                    version,
                    started: deed,
                    status: "unfinished",
                    calls: Default::default(),
                    supplied_by: Default::default(),
                    left_out: Default::default(),
                    results: Vec::new(),
                });
            }
            (Facts::AnswerAccepted(accepted), Some(run)) => {
                accept(&mut question.answers, (run, method), accepted, deed);
            }
            (Facts::AnswerWithdrawn(_), _) => {
                let reason = event.words::<AnswerWithdrawn>()?.map(|words| words.reason);
                if let Some(answer) = question.answers.last_mut() {
                    (answer.state, answer.ended, answer.reason) = ("withdrawn", Some(deed), reason);
                }
            }
            _ => {}
        }
        Ok(())
    }
}

fn accept(
    answers: &mut Vec<AnswerStory>,
    (run, method): (Id, Option<&Method>),
    accepted: &AnswerAccepted,
    deed: Deed,
) {
    if let Some(earlier) = answers.last_mut().filter(|_| accepted.replaces.is_some()) {
        (earlier.state, earlier.ended) = ("superseded", Some(deed.clone()));
    }
    let step = method.and_then(|method| method.workflow.steps.get(usize::from(accepted.step)));
    answers.push(AnswerStory {
        run,
        name: step.map(|step| step.output().to_owned()),
        accepted: deed,
        state: "standing",
        ended: None,
        reason: None,
        verified: false,
        stale: Vec::new(),
        step: accepted.step,
    });
}
