//! Which standing answers each event made stale or fresh.
//!
//! `stale_sources` holds the sources that count against each standing answer. An event about a
//! source is weighed against that source alone, and is a transition if it fills or empties the set.

use warrant_events::{Claim, Facts};
use warrant_log::Id;
use warrant_method::check;
use warrant_method::record::StepIndex;
use warrant_method::staleness::{Footing, Stale};

use crate::apply::{run, to_json};
use crate::file::json;
use crate::{Result, Views};

/// A standing answer became stale, or fresh again.
#[derive(Debug, Clone, PartialEq)]
pub struct Transition {
    /// The position of the event that did it.
    pub position: u64,
    /// The position of the acceptance.
    pub answer: u64,
    /// Why the answer is now stale. Empty if it is now fresh.
    pub reasons: Vec<String>,
}

impl Views {
    /// Those of the events from `first` to `last`, in log order.
    pub fn transitions(&self, first: u64, last: u64) -> Result<Vec<Transition>> {
        let sql = "SELECT position, answer, reasons FROM transitions \
                   WHERE position BETWEEN ? AND ? ORDER BY position, answer";
        self.all(sql, (first, last), |row| {
            Ok(Transition { position: row.get(0)?, answer: row.get(1)?, reasons: json(row, 2)? })
        })
    }

    /// The run and the step that the acceptance at `position` chose.
    pub fn accepted_at(&self, position: u64) -> Result<Option<(Id, StepIndex)>> {
        let sql = "SELECT run, step FROM answers WHERE position = ?";
        self.one(sql, [position], |row| Ok((Id(row.get(0)?), row.get(1)?)))
    }
}

/// Follows a page of events. The standing answers are loaded only if a source changes in it.
#[derive(Default)]
pub(crate) struct Watch {
    standing: Option<Vec<Watched>>,
}

impl Watch {
    /// Call this once the event is in the other tables.
    pub fn notice(&mut self, views: &Views, claim: &Claim) -> Result<()> {
        match &claim.facts {
            Facts::SourceAdded(_)
            | Facts::SourceRevised(_)
            | Facts::SourceDescribed(_)
            | Facts::SourceRemoved(_) => self.source_changed(views, claim),
            Facts::AnswerAccepted(accepted) => {
                self.forget(views, accepted.replaces)?;
                Watched::load(views, claim.position)?.map_or(Ok(()), |answer| answer.begin(views))
            }
            Facts::AnswerWithdrawn(withdrawn) => self.forget(views, Some(withdrawn.accepted)),
            _ => Ok(()),
        }
    }

    fn source_changed(&mut self, views: &Views, claim: &Claim) -> Result<()> {
        let Some(source) = claim.subjects.source else { return Ok(()) };
        let standing = self.standing.take().map_or_else(|| Watched::standing(views), Ok)?;
        for answer in self.standing.insert(standing) {
            let was_stale = answer.is_stale(views)?;
            let reason = answer.weigh(views, source)?;
            if answer.is_stale(views)? != was_stale {
                answer.record(views, claim.position, reason.as_slice())?;
            }
        }
        Ok(())
    }

    fn forget(&mut self, views: &Views, answer: Option<u64>) -> Result<()> {
        self.standing = None;
        run(views.db(), "DELETE FROM stale_sources WHERE answer = ?", [answer])
    }
}

struct Watched {
    accepted: u64,
    run_started: u64,
    footing: Footing,
}

impl Watched {
    fn standing(views: &Views) -> Result<Vec<Self>> {
        let sql = "SELECT position FROM answers WHERE until IS NULL";
        let positions = views.all(sql, [], |row| row.get(0))?;
        positions.into_iter().filter_map(|at| Self::load(views, at).transpose()).collect()
    }

    /// `None` for an acceptance that makes no sense, which must not stop the other views.
    fn load(views: &Views, accepted: u64) -> Result<Option<Self>> {
        let Some((run, step)) = views.accepted_at(accepted)? else { return Ok(None) };
        let Some(run) = views.run(run)? else { return Ok(None) };
        let Some(method) = views.method(run.version)? else { return Ok(None) };
        let (workflow, step) = (&method.workflow, usize::from(step));
        let plan = check::plan(workflow).ok().filter(|_| step < workflow.steps.len());
        let footing = plan.map(|plan| views.footing(&run, workflow, &plan, step)).transpose()?;
        Ok(footing.map(|footing| Self { accepted, run_started: run.position, footing }))
    }

    /// A result can be stale already when it is accepted.
    fn begin(&self, views: &Views) -> Result<()> {
        let mut reasons = Vec::new();
        for source in views.sources_touched_since(self.run_started)? {
            reasons.extend(self.weigh(views, source)?);
        }
        reasons.sort();
        if reasons.is_empty() { Ok(()) } else { self.record(views, self.accepted, &reasons) }
    }

    /// Notes whether `source` now counts against the answer, and gives the reason if so.
    fn weigh(&self, views: &Views, source: Id) -> Result<Option<Stale>> {
        let reason = views.reason(&self.footing, self.run_started, source)?;
        let sql = match reason {
            Some(_) => "INSERT OR IGNORE INTO stale_sources VALUES (?, ?)",
            None => "DELETE FROM stale_sources WHERE answer = ? AND source = ?",
        };
        run(views.db(), sql, (self.accepted, source.0))?;
        Ok(reason)
    }

    fn is_stale(&self, views: &Views) -> Result<bool> {
        let sql = "SELECT 1 FROM stale_sources WHERE answer = ? LIMIT 1";
        Ok(views.one(sql, [self.accepted], |_| Ok(()))?.is_some())
    }

    fn record(&self, views: &Views, position: u64, reasons: &[Stale]) -> Result<()> {
        let reasons: Vec<_> = reasons.iter().map(Stale::to_string).collect();
        let row = (position, self.accepted, to_json(&reasons));
        run(views.db(), "INSERT INTO transitions VALUES (?, ?, ?)", row)
    }
}
