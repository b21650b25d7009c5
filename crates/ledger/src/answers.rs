//! Accepting and withdrawing answers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warrant_events::{AnswerAccepted, AnswerWithdrawn, Claim, Draft, Reason, Wordless};
use warrant_log::{Id, Subjects};
use warrant_projections::{Answer, Run, Status, Views};

use crate::show::{Found, Reference};
use crate::status::{AnswerView, answer_view};
use crate::{Actor, Error, ErrorKind, Project, Result};

const MAX_REASON_CHARACTERS: usize = 10_000;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Accepted {
    pub question: String,
    #[serde(flatten)]
    pub answer: AnswerView,
    /// The answer that stood until now.
    pub replaces: Option<AnswerView>,
    /// False if this was the standing answer already, and nothing was written.
    pub new: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Withdrawn {
    pub question: String,
    pub run: Id,
    pub name: String,
    pub reason: String,
    pub position: u64,
}

/// The answer that an acceptance means to supersede.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Replaces {
    /// The position of its acceptance.
    Position(u64),
    /// `RUN/NAME`.
    Result(String),
    /// No answer stands.
    Nothing,
}

impl Project {
    /// Makes a result the answer to its question. It is a conflict unless what it `replaces` still
    /// stands, which by default is whatever stood when it was asked for.
    pub fn accept(
        &self,
        actor: &Actor,
        result: &Reference,
        replaces: Option<Replaces>,
    ) -> Result<Accepted> {
        let (found, expected) = self.read(|views| {
            let found = Found::in_views(views, result)?;
            let expected = expected_position(views, standing_answer(views, &found.run)?, replaces)?;
            Ok((found, expected))
        })?;
        let (step, run) = (found.named_step()?, &found.run);
        let recall = |_: &Views, claims: &[Claim]| {
            Ok((claims.iter().find_map(|claim| claim.subjects.question), None))
        };
        let decided = self.decide(actor, recall, |views, drafts| {
            let produced = views.result(run.id, step)?.filter(|_| run.status == Status::Finished);
            let produced = produced.ok_or_else(|| {
                let message =
                    format!("run {} did not finish, so it has no answer to accept", run.id.short());
                ErrorKind::Conflict
                    .with(message, format!("`warrant show {}` says why.", run.id.short()))
            })?;
            let standing = standing_answer(views, run)?;
            if let Some(same) = standing.as_ref().filter(|s| (s.run, s.step) == (run.id, step)) {
                return Ok((None, Some(same.position)));
            }
            let replaces = standing.as_ref().map(|answer| answer.position);
            if replaces != expected {
                return Err(superseded(views, standing)?);
            }
            let facts = AnswerAccepted { step, result: produced.position, replaces };
            drafts.push(Draft::new(about(run), facts, &Wordless {})?);
            Ok((None, None))
        })?;
        let (recalled, already) = decided.reply;
        let (question, id) = (found.question(), recalled.unwrap_or(run.question));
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
        let found = self.read(|views| Found::in_views(views, result))?;
        let (step, run) = (found.named_step()?, &found.run);
        let name = found.method.workflow.steps[usize::from(step)].output().to_owned();
        let recall =
            |_: &Views, claims: &[Claim]| Ok(claims.iter().find_map(|claim| claim.subjects.run));
        let decided = self.decide(actor, recall, |views, drafts| {
            let standing =
                standing_answer(views, run)?.filter(|s| (s.run, s.step) == (run.id, step));
            let standing = standing.ok_or_else(|| {
                let message =
                    format!("{}/{name} is not the standing answer to its question", run.id.short());
                ErrorKind::Conflict.with(message, "`warrant status` shows the answers that stand.")
            })?;
            let facts = AnswerWithdrawn { accepted: standing.position };
            drafts.push(Draft::new(about(run), facts, &Reason { reason: reason.clone() })?);
            Ok(None)
        })?;
        let (question, run) = (found.question(), decided.reply.unwrap_or(run.id));
        Ok(Withdrawn { question, run, name, reason, position: decided.position })
    }
}

/// The position of the acceptance that is to be superseded. No acceptance stands at position 0.
fn expected_position(
    views: &Views,
    standing: Option<Answer>,
    replaces: Option<Replaces>,
) -> Result<Option<u64>> {
    Ok(match replaces {
        None => standing.map(|answer| answer.position),
        Some(Replaces::Nothing) => None,
        Some(Replaces::Position(position)) => Some(position),
        Some(Replaces::Result(text)) => {
            let Ok(reference) = text.parse();
            let found = Found::in_views(views, &reference)?;
            let named = (found.run.id, found.named_step()?);
            Some(
                standing
                    .filter(|answer| (answer.run, answer.step) == named)
                    .map_or(0, |answer| answer.position),
            )
        }
    })
}

fn superseded(views: &Views, standing: Option<Answer>) -> Result<Error> {
    let stands = match standing.map(|answer| answer_view(views, &answer)).transpose()? {
        None => "no answer stands".into(),
        Some(AnswerView { by, run, name, position, .. }) => {
            format!("{by} accepted {}/{name} at position {position}", run.short())
        }
    };
    Ok(ErrorKind::Conflict.with(
        format!("the answer that this would replace is not the one standing: {stands}"),
        "Nothing was written. Look at how the question now stands, and accept again if you mean to replace that.",
    ))
}

fn standing_answer(views: &Views, run: &Run) -> Result<Option<Answer>> {
    Ok(views.answers(run.question)?.into_iter().find(|answer| answer.until.is_none()))
}

fn about(run: &Run) -> Subjects {
    Subjects { run: Some(run.id), question: Some(run.question), ..Subjects::default() }
}
