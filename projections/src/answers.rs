//! Questions, the answers accepted for them, and whether a result has gone stale.

use std::collections::HashMap;

use warrant_log::Id;
use warrant_method::check::Plan;
use warrant_method::language::{Spec, Workflow};
use warrant_method::product::Product;
use warrant_method::record::StepIndex;
use warrant_method::staleness::{Footing, Stale, lineage};

use crate::{Result, Run, Views};

#[derive(Debug, Clone, PartialEq)]
pub struct Question {
    pub id: Id,
    pub text: String,
    pub position: u64,
}

/// One acceptance.
#[derive(Debug, Clone, PartialEq)]
pub struct Answer {
    pub position: u64,
    pub accepted: String,
    pub by: String,
    pub run: Id,
    pub step: StepIndex,
    /// The position at which it was superseded or withdrawn.
    pub until: Option<u64>,
    pub withdrawn_because: Option<String>,
}

impl Views {
    /// In the order in which they were first asked.
    pub fn questions(&self) -> Result<Vec<Question>> {
        self.all("SELECT id, text, position FROM questions ORDER BY position", [], |row| {
            Ok(Question { id: Id(row.get(0)?), text: row.get(1)?, position: row.get(2)? })
        })
    }

    pub fn question_worded(&self, text: &str) -> Result<Option<Id>> {
        self.one("SELECT id FROM questions WHERE text = ?", [text], |row| row.get(0).map(Id))
    }

    /// Newest first. Only the first can be standing.
    pub fn answers(&self, question: Id) -> Result<Vec<Answer>> {
        let sql = "SELECT a.position, recorded, name, run, step, until, withdrawn_because \
                   FROM answers a JOIN people p ON p.id = actor \
                   WHERE question = ? ORDER BY a.position DESC";
        self.all(sql, [question.0], |row| {
            Ok(Answer {
                position: row.get(0)?,
                accepted: row.get(1)?,
                by: row.get(2)?,
                run: Id(row.get(3)?),
                step: row.get(4)?,
                until: row.get(5)?,
                withdrawn_because: row.get(6)?,
            })
        })
    }

    /// Why a step's result no longer follows from today's sources, by source. Empty if it does.
    pub fn staleness(
        &self,
        run: &Run,
        workflow: &Workflow,
        plan: &Plan,
        step: usize,
    ) -> Result<Vec<Stale>> {
        let touched = self.sources_touched_since(run.position)?;
        if touched.is_empty() {
            return Ok(Vec::new());
        }
        let footing = self.footing(run, workflow, plan, step)?;
        let mut reasons = Vec::new();
        for id in touched {
            reasons.extend(self.reason(&footing, run.position, id)?);
        }
        reasons.sort();
        Ok(reasons)
    }

    pub(crate) fn footing(
        &self,
        run: &Run,
        workflow: &Workflow,
        plan: &Plan,
        step: usize,
    ) -> Result<Footing> {
        let mut samples = HashMap::new();
        for index in lineage(plan, step) {
            if matches!(workflow.steps[index].spec, Spec::Sample(_))
                && let Some(produced) = self.result(run.id, index as StepIndex)?
                && let Product::SourceSet(sample) = produced.named.result
            {
                samples.insert(index, sample);
            }
        }
        Ok(Footing::of(workflow, plan, step, |index| samples.get(&index)))
    }

    /// How `source` has moved a result, since its run started at the position `started`.
    pub(crate) fn reason(
        &self,
        footing: &Footing,
        started: u64,
        source: Id,
    ) -> Result<Option<Stale>> {
        let (then, now) =
            (self.source_at(source, started)?, self.source_at(source, i64::MAX as u64)?);
        Ok(footing.reason(then.as_ref(), now.as_ref()))
    }
}
