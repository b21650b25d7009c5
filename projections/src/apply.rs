//! Applies entries to the tables.

use rusqlite::{Connection, Params, params};
use serde::Deserialize;
use serde_json::value::RawValue;
use warrant_events::{
    AnswerWithdrawn, Claim, Facts, LedgerCreated, PersonEnrolled, RunResumed, RunStarted,
    SourceAdded, SourceDescribed, SourceRevised, State, StopCause, WorkflowRegistered, evolve,
    read_body,
};
use warrant_log::{Entry, Hash, Id, leaf_hash};
use warrant_method::asking::Ending;
use warrant_method::record::{Caller, ModelCalled};
use warrant_store::Stored;

use crate::stale::Watch;
use crate::writing::{MAY_BE_RETRIED, load_standings};
use crate::{Error, Result, Status, Views};

/// Applies consecutive entries, and moves the mark past them.
pub(crate) fn page<'a>(views: &Views, entries: impl IntoIterator<Item = &'a Stored>) -> Result<()> {
    let (db, mut watch) = (views.db(), Watch::default());
    let (mut ids, mut stretch) = (None, None);
    let mut state = State::new();
    let mut last = None;
    for stored in entries {
        let unreadable = |problem: String| Error::Entry { position: stored.position, problem };
        let entry = Entry::parse(&stored.leaf).map_err(|error| unreadable(error.to_string()))?;
        let claim = Claim::of(&entry).map_err(|error| unreadable(error.to_string()))?;
        let recorded = entry.recorded;
        last = Some((stored, recorded));

        let id = u128::from_be_bytes(entry.statement.id.0);
        if entry.statement.id.0[0] & MAY_BE_RETRIED != 0 {
            let ahead = id.wrapping_sub(claim.position.into());
            Consecutive::extend(&mut ids, ahead, claim.position, |run| save_ids(db, run))?;
        }
        if let (Some(step), Some(run)) = (claim.facts.recorded_step(), claim.subjects.run) {
            let key = (run, step, claim.subjects.source);
            Consecutive::extend(&mut stretch, key, claim.position, |run| save_stretch(db, run))?;
        }
        if claim.moves_state() {
            load_standings(db, &mut state, &claim)?;
            evolve(&mut state, &claim);
        }
        let body = stored.body.as_ref().map(|body| body.json.as_str());
        Event { db, claim: &claim, recorded, body }.apply()?;
        watch.notice(views, &claim)?;
    }
    let Some((last, recorded)) = last else { return Ok(()) };
    ids.map(|run| save_ids(db, run)).transpose()?;
    stretch.map(|run| save_stretch(db, run)).transpose()?;
    for (id, standing) in state {
        run(db, "INSERT OR REPLACE INTO standings VALUES (?, ?)", (id.0, to_json(&standing)))?;
    }
    run(db, "DELETE FROM mark", [])?;
    let mark = (last.position + 1, leaf_hash(last.leaf.as_bytes()).0, recorded);
    run(db, "INSERT INTO mark VALUES (?, ?, ?)", mark)
}

/// Entries at consecutive positions that share a key.
struct Consecutive<K> {
    key: K,
    first: u64,
    count: u64,
}

impl<K: PartialEq> Consecutive<K> {
    fn extend(
        open: &mut Option<Self>,
        key: K,
        position: u64,
        save: impl FnOnce(Self) -> Result<()>,
    ) -> Result<()> {
        match open {
            Some(run) if run.key == key && run.first + run.count == position => run.count += 1,
            _ => drop(open.replace(Self { key, first: position, count: 1 }).map(save).transpose()?),
        }
        Ok(())
    }
}

/// The key is how far the ids are ahead of the positions.
fn save_ids(db: &Connection, ids: Consecutive<u128>) -> Result<()> {
    let at = |position: u64| ids.key.wrapping_add(position.into()).to_be_bytes();
    let row = (at(ids.first), at(ids.first + ids.count - 1), ids.first);
    run(db, "INSERT INTO statement_ids VALUES (?, ?, ?)", row)
}

fn save_stretch(db: &Connection, stretch: Consecutive<(Id, u16, Option<Id>)>) -> Result<()> {
    let (of_run, step, source) = stretch.key;
    let row = (of_run.0, step, source.map(|id| id.0), stretch.first, stretch.count);
    run(db, "INSERT INTO stretches VALUES (?, ?, ?, ?, ?)", row)
}

pub(crate) fn run(db: &Connection, sql: &str, params: impl Params) -> Result<()> {
    db.prepare_cached(sql)?.execute(params)?;
    Ok(())
}

pub(crate) fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("plain data with string or number keys")
}

struct Event<'a> {
    db: &'a Connection,
    claim: &'a Claim,
    recorded: &'a str,
    body: Option<&'a str>,
}

impl Event<'_> {
    fn apply(&self) -> Result<()> {
        let Claim { position, ledger, actor, subjects, facts, .. } = self.claim;
        let (db, recorded, actor) = (self.db, self.recorded, actor.0);
        let [person, question, of_run, version] =
            [subjects.person, subjects.question, subjects.run, subjects.version]
                .map(|subject| subject.map(|id| id.0));
        match facts {
            Facts::SourceCut(_) | Facts::QuoteMatched(_) | Facts::StepClosed(_) => Ok(()),
            Facts::LedgerCreated(created) => {
                let row = (ledger.0, created.key.0, self.words::<LedgerCreated>()?.name, recorded);
                run(db, "INSERT INTO project VALUES (?, ?, ?, ?)", row)
            }
            Facts::PersonEnrolled(_) => {
                let row = (person, self.words::<PersonEnrolled>()?.name, position);
                run(db, "INSERT INTO people VALUES (?, ?, ?)", row)
            }
            Facts::SourceAdded(SourceAdded { background })
            | Facts::SourceRevised(SourceRevised { background }) => self.give_text(*background),
            Facts::SourceDescribed(described) => {
                let attributes = to_json(&self.words::<SourceDescribed>()?.attributes);
                self.change_source(false, Some((attributes, described.background)))
            }
            Facts::SourceRemoved(_) => self.change_source(true, None),
            Facts::WorkflowRegistered(_) => {
                let body = self.words::<WorkflowRegistered>()?;
                let row = (position, question, body.method.question());
                run(db, "INSERT OR IGNORE INTO questions VALUES (?, ?, ?)", row)?;
                let (hash, name, method) =
                    (body.version.0, &body.method.workflow.id, to_json(&body.method));
                let row = (position, recorded, actor, version, hash, question, name, method);
                run(db, "INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
            }
            Facts::RunStarted(_) => {
                let sql = "INSERT INTO runs (position, recorded, actor, id, question, version) \
                           VALUES (?, ?, ?, ?, ?, ?)";
                run(db, sql, (position, recorded, actor, of_run, question, version))?;
                self.enter(Status::Running, None)
            }
            Facts::RunResumed(_) => self.enter(Status::Running, None),
            Facts::RunStopped(stopped) => match stopped.cause {
                StopCause::Waiting => self.enter(Status::Waiting, Some(stopped.step)),
                _ => self.enter(Status::Stopped, Some(stopped.step)),
            },
            Facts::RunFinished(finished) => match finished.refused {
                Some(step) => self.enter(Status::Refused, Some(step)),
                None => self.enter(Status::Finished, None),
            },
            Facts::CallReported(_) => {
                run(db, "UPDATE runs SET reported = reported + 1 WHERE id = ?", [of_run])
            }
            Facts::ModelCalled(call) => self.count_call(call),
            Facts::ResultProduced(produced) => {
                let row =
                    (position, of_run, produced.step, to_json(&produced.inputs), self.json()?);
                run(db, "INSERT INTO results VALUES (?, ?, ?, ?, ?)", row)
            }
            Facts::AnswerAccepted(accepted) => {
                run(
                    db,
                    "UPDATE answers SET until = ? WHERE position = ?",
                    (position, accepted.replaces),
                )?;
                let row = (position, recorded, actor, question, of_run, accepted.step);
                run(db, "INSERT INTO answers VALUES (?, ?, ?, ?, ?, ?, NULL, NULL)", row)
            }
            Facts::AnswerWithdrawn(withdrawn) => {
                let row = (position, self.words::<AnswerWithdrawn>()?.reason, withdrawn.accepted);
                run(
                    db,
                    "UPDATE answers SET until = ?, withdrawn_because = ? WHERE position = ?",
                    row,
                )
            }
        }
    }

    fn give_text(&self, background: bool) -> Result<()> {
        let (id, position) = (self.source()?, self.claim.position);
        let source = self.words::<SourceAdded>()?.as_source(id, background, position);
        run(self.db, END_SOURCE_STATE, (position, id.0))?;
        let row = params![
            position,
            id.0,
            source.name,
            to_json(&source.attributes),
            background,
            source.characters,
            source.fingerprint
        ];
        run(
            self.db,
            "INSERT INTO source_states VALUES (?1, NULL, ?2, 0, ?3, ?4, ?5, ?1, ?6, ?7)",
            row,
        )
    }

    /// The source keeps its text, and its description too unless one is given.
    fn change_source(&self, removed: bool, description: Option<(String, bool)>) -> Result<()> {
        let (id, position) = (self.source()?, self.claim.position);
        let (attributes, background) = description.unzip();
        run(self.db, END_SOURCE_STATE, (position, id.0))?;
        let sql = "INSERT INTO source_states SELECT ?1, NULL, id, ?3, name, \
                   coalesce(?4, attributes), coalesce(?5, background), revision, characters, \
                   fingerprint FROM source_states WHERE id = ?2 AND until = ?1";
        run(self.db, sql, (position, id.0, removed, attributes, background))
    }

    fn enter(&self, status: Status, step: Option<u16>) -> Result<()> {
        let of_run = self.claim.subjects.run.map(|id| id.0);
        let ceiling = match &self.claim.facts {
            Facts::RunStarted(RunStarted { ceiling })
            | Facts::RunResumed(RunResumed { ceiling }) => Some(ceiling),
            _ => None,
        };
        let shutdown = matches!(&self.claim.facts, Facts::RunStopped(stopped) if stopped.cause == StopCause::Shutdown);
        let row =
            (of_run, self.claim.position, to_json(&status), step, self.json()?, shutdown, ceiling);
        run(self.db, "INSERT INTO run_states VALUES (?, ?, ?, ?, ?, ?, ?)", row)
    }

    fn count_call(&self, call: &ModelCalled) -> Result<()> {
        /// A body is canonical, so the request's own bytes are its identity.
        #[derive(Deserialize)]
        struct Asked<'a> {
            #[serde(borrow)]
            request: Option<&'a RawValue>,
        }
        let answered = call.ending.is_answer();
        let asked = self.body.filter(|_| answered).map(serde_json::from_str::<Asked>);
        let asked = asked.transpose().map_err(|error| self.unreadable(error))?;
        let request =
            asked.and_then(|asked| asked.request).map(|json| Hash::of(json.get().as_bytes()).0);

        let of_run = self.claim.subjects.run.map(|id| id.0);
        let sent = call.coder == Caller::Model
            && call.reused.is_none()
            && call.ending != Ending::Throttled;
        let (input, output) = (call.usage.input_tokens, call.usage.output_tokens);
        let row = (
            self.claim.position,
            of_run,
            call.reused,
            !answered,
            input,
            output,
            call.cost,
            request,
            sent,
        );
        run(self.db, "INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)?;
        let sql = "UPDATE runs SET made = made + 1 - ?2, reused = reused + ?2, failed = failed + ?3, \
                   input_tokens = input_tokens + ?4, output_tokens = output_tokens + ?5, \
                   cost = cost + ?6 WHERE id = ?1";
        run(self.db, sql, (of_run, call.reused.is_some(), !answered, input, output, call.cost))
    }

    fn source(&self) -> Result<Id> {
        self.claim.subjects.source.ok_or_else(|| self.unreadable("it names no source"))
    }

    fn json(&self) -> Result<&str> {
        self.body.ok_or_else(|| self.unreadable("its body is missing"))
    }

    fn words<K: warrant_events::Kind>(&self) -> Result<K::Body> {
        read_body::<K>(self.json()?).map_err(|error| self.unreadable(error))
    }

    fn unreadable(&self, problem: impl ToString) -> Error {
        Error::Entry { position: self.claim.position, problem: problem.to_string() }
    }
}

const END_SOURCE_STATE: &str = "UPDATE source_states SET until = ?1 WHERE position = \
                                (SELECT max(position) FROM source_states WHERE id = ?2)";
