//! Each question, its standing answer, and the work behind it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warrant_log::{Hash, Id};
use warrant_method::language::OutputKind;
use warrant_method::language::{Spec, Step};
use warrant_method::product::Product;
use warrant_method::record::StepIndex;
use warrant_method::staleness::Stale;
use warrant_projections::{Answer, Calls, Run, Status, Version, Views};

use crate::workflows::registered_method;
use crate::{Error, Project, Result};

const RECENT_RUNS: u32 = 10;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct StatusView {
    pub project: String,
    pub entries: u64,
    pub sources: u64,
    pub questions: Vec<QuestionView>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct QuestionView {
    pub question_id: Id,
    /// Of its first registration.
    pub position: u64,
    pub question: String,
    pub answer: Option<AnswerView>,
    /// Answers that were superseded or withdrawn, newest first.
    pub earlier_answers: Vec<AnswerView>,
    pub versions: Vec<Version>,
    pub run_count: u64,
    /// The latest few, newest first.
    pub runs: Vec<Run>,
    /// Over all its runs.
    pub calls: Calls,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct AnswerView {
    pub run: Id,
    pub name: String,
    #[serde(rename = "type")]
    pub kind: OutputKind,
    /// Null unless the result is a judgement that reached one.
    pub verdict: Option<String>,
    pub version: Hash,
    pub position: u64,
    pub accepted: String,
    pub by: String,
    pub state: AnswerState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// `changes` in words. Only a standing answer has either.
    pub stale: Vec<String>,
    pub changes: Vec<Stale>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AnswerState {
    Standing,
    Superseded,
    Withdrawn,
}

impl StatusView {
    /// For a reader who may not see what sources and models said.
    pub fn withhold_words(&mut self) {
        self.questions.iter_mut().flat_map(|question| &mut question.runs).for_each(withhold_words);
    }
}

/// Why a run stopped can quote a model server, which can quote its prompt.
pub fn withhold_words(run: &mut Run) {
    if run.status == Status::Stopped {
        run.explanation.message = "The run stopped.".into();
    }
}

impl Project {
    pub fn status(&self) -> Result<StatusView> {
        self.status_after(0, u32::MAX)
    }

    /// With up to `most` questions that were first asked after the position `after`.
    pub fn status_after(&self, after: u64, most: u32) -> Result<StatusView> {
        self.read(|views| {
            let mut questions = Vec::new();
            let asked = views.questions()?.into_iter().filter(|question| question.position > after);
            for question in asked.take(most as usize) {
                let answers = views.answers(question.id)?;
                let answers = answers.iter().map(|answer| answer_view(views, answer));
                let mut answers = answers.collect::<Result<Vec<_>>>()?;
                let stands =
                    answers.first().is_some_and(|answer| answer.state == AnswerState::Standing);
                let (run_count, calls) = views.spending(question.id)?;
                let runs = views.recent_runs(question.id, RECENT_RUNS)?;
                questions.push(QuestionView {
                    question_id: question.id,
                    position: question.position,
                    question: question.text,
                    answer: stands.then(|| answers.remove(0)),
                    earlier_answers: answers,
                    versions: views.versions_of(question.id)?,
                    run_count,
                    runs: runs.into_iter().map(|run| self.as_it_stands(run)).collect(),
                    calls,
                });
            }
            Ok(StatusView {
                project: views.project()?.map(|project| project.name).unwrap_or_default(),
                entries: views.mark()?.map_or(0, |mark| mark.size),
                sources: views.count_sources()?,
                questions,
            })
        })
    }
}

pub(crate) fn answer_view(views: &Views, answer: &Answer) -> Result<AnswerView> {
    let lacking = || Error::damaged("the views lack an answer's run");
    let run = views.run(answer.run)?.ok_or_else(lacking)?;
    let (method, plan) = registered_method(views, run.version)?;
    let step = method.workflow.steps.get(usize::from(answer.step)).ok_or_else(lacking)?;
    let kind = step.spec.produces();
    let changes = match answer.until {
        None => views.staleness(&run, &method.workflow, &plan, answer.step.into())?,
        Some(_) => Vec::new(),
    };
    Ok(AnswerView {
        run: run.id,
        name: step.output().into(),
        kind,
        verdict: verdict(views, run.id, answer.step, step)?,
        version: run.version,
        position: answer.position,
        accepted: answer.accepted.clone(),
        by: answer.by.clone(),
        state: match (answer.until, &answer.withdrawn_because) {
            (None, _) => AnswerState::Standing,
            (Some(_), None) => AnswerState::Superseded,
            (Some(_), Some(_)) => AnswerState::Withdrawn,
        },
        reason: answer.withdrawn_because.clone(),
        stale: changes.iter().map(ToString::to_string).collect(),
        changes,
    })
}

pub(crate) fn verdict(
    views: &Views,
    run: Id,
    index: StepIndex,
    step: &Step,
) -> Result<Option<String>> {
    // Only a judgement is read here, since the other results grow with the corpus.
    let judged =
        matches!(step.spec, Spec::Judge(_)).then(|| views.result(run, index)).transpose()?;
    Ok(match judged.flatten().map(|produced| produced.named.result) {
        Some(Product::Judgement(judgement)) => judgement.verdict,
        _ => None,
    })
}
