//! Accepting and withdrawing answers.

use serde::Serialize;
use warrant_events::{AnswerAccepted, AnswerWithdrawn, Draft, Reason, Wordless};
use warrant_log::{Id, Subjects};
use warrant_projections::{Answer, Run, Status, Views};

use crate::show::{Found, Reference};
use crate::status::{AnswerView, answer_view};
use crate::{Actor, Error, ErrorKind, Project, Result};

const MAX_REASON_CHARACTERS: usize = 10_000;

#[derive(Debug, Clone, Serialize)]
pub struct Accepted {
    pub question: String,
    #[serde(flatten)]
    pub answer: AnswerView,
    /// The answer that stood until now.
    pub replaces: Option<AnswerView>,
    /// False if this was the standing answer already, and nothing was written.
    pub new: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct Withdrawn {
    pub question: String,
    pub run: Id,
    pub name: String,
    pub reason: String,
    pub position: u64,
}

impl Project {
    /// Makes a result the answer to its question, superseding the one that stands.
    pub fn accept(&self, actor: &Actor, result: &Reference) -> Result<Accepted> {
        let decided = self.decide(actor, |views, drafts| {
            let found = Found::in_views(views, result)?;
            let (step, run) = (found.named_step()?, &found.run);
            let produced = views.result(run.id, step)?.filter(|_| run.status == Status::Finished);
            let produced = produced.ok_or_else(|| {
                let message =
                    format!("run {} did not finish, so it has no answer to accept", run.id.short());
                ErrorKind::Conflict
                    .with(message, format!("`warrant show {}` says why.", run.id.short()))
            })?;
            let standing = standing_answer(views, run)?;
            if let Some(same) = standing.as_ref().filter(|s| (s.run, s.step) == (run.id, step)) {
                return Ok((found.question(), run.question, Some(same.position)));
            }
            let replaces = standing.map(|answer| answer.position);
            let facts = AnswerAccepted { step, result: produced.position, replaces };
            drafts.push(Draft::new(about(run), facts, &Wordless {})?);
            Ok((found.question(), run.question, None))
        })?;
        let (question, id, already) = decided.reply;
        let position = already.unwrap_or(decided.position);
        self.read(|views| {
            let answers = views.answers(id)?;
            let view = |wanted: &dyn Fn(&Answer) -> bool| {
                answers
                    .iter()
                    .find(|a| wanted(a))
                    .map(|answer| answer_view(views, answer))
                    .transpose()
            };
            let answer = view(&|answer| answer.position == position)?;
            let answer = answer.ok_or_else(|| Error::damaged("the views lack the acceptance"))?;
            let replaces = view(&|earlier| already.is_none() && earlier.until == Some(position))?;
            Ok(Accepted { question, answer, replaces, new: already.is_none() })
        })
    }

    /// Leaves the question with no answer. The one that this had superseded does not come back.
    pub fn withdraw(&self, actor: &Actor, result: &Reference, reason: &str) -> Result<Withdrawn> {
        let reason = reason.trim().to_owned();
        if !(1..=MAX_REASON_CHARACTERS).contains(&reason.chars().count()) {
            let message = format!(
                "a withdrawal takes a reason, of at most {MAX_REASON_CHARACTERS} characters"
            );
            return Err(ErrorKind::Invalid.with(message, "Say why with --reason."));
        }
        let decided = self.decide(actor, |views, drafts| {
            let found = Found::in_views(views, result)?;
            let (step, run) = (found.named_step()?, &found.run);
            let name = found.method.workflow.steps[usize::from(step)].output().to_owned();
            let standing =
                standing_answer(views, run)?.filter(|s| (s.run, s.step) == (run.id, step));
            let standing = standing.ok_or_else(|| {
                let message =
                    format!("{}/{name} is not the standing answer to its question", run.id.short());
                ErrorKind::Conflict.with(message, "`warrant status` shows the answers that stand.")
            })?;
            let facts = AnswerWithdrawn { accepted: standing.position };
            drafts.push(Draft::new(about(run), facts, &Reason { reason: reason.clone() })?);
            Ok((found.question(), run.id, name))
        })?;
        let (question, run, name) = decided.reply;
        Ok(Withdrawn { question, run, name, reason, position: decided.position })
    }
}

fn standing_answer(views: &Views, run: &Run) -> Result<Option<Answer>> {
    Ok(views.answers(run.question)?.into_iter().find(|answer| answer.until.is_none()))
}

fn about(run: &Run) -> Subjects {
    Subjects { run: Some(run.id), question: Some(run.question), ..Subjects::default() }
}
