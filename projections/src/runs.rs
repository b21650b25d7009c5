//! Versions, their runs, and each run's costs, records and results.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use rusqlite::Row;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warrant_events::{Explanation, Sitting};
use warrant_log::{Hash, Id};
use warrant_method::method::Method;
use warrant_method::record::{Named, StepIndex};

use crate::file::json;
use crate::{Result, Views};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Version {
    #[serde(rename = "version_id")]
    pub id: Id,
    #[serde(rename = "question_id")]
    pub question: Id,
    #[serde(rename = "version")]
    pub hash: Hash,
    pub workflow: String,
    pub position: u64,
    pub registered: String,
    pub by: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    #[serde(rename = "run")]
    pub id: Id,
    #[serde(rename = "question_id")]
    pub question: Id,
    pub version: Hash,
    pub workflow: String,
    pub status: Status,
    /// The step at which it waits, stopped or was refused.
    #[serde(skip)]
    pub step: Option<StepIndex>,
    #[serde(flatten)]
    pub explanation: Explanation,
    pub position: u64,
    pub started: String,
    pub by: String,
    pub calls: Calls,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Running,
    Waiting,
    Stopped,
    Refused,
    Finished,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Waiting => "waiting",
            Self::Stopped => "stopped",
            Self::Refused => "refused",
            Self::Finished => "finished",
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Calls {
    /// Every attempt, including those that `failed`.
    pub made: u64,
    pub reused: u64,
    pub failed: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: f64,
    /// Calls that suppliers say they made. They are in none of the other totals.
    pub reported: u64,
}

pub type Stretches = HashMap<Option<Id>, Vec<Range<u64>>>;

/// A step's result, and the positions of those that it read.
#[derive(Debug, Clone, PartialEq)]
pub struct Produced {
    pub position: u64,
    pub inputs: Vec<u64>,
    pub named: Named,
}

macro_rules! select_versions {
    ($condition:literal) => {
        concat!(
            "SELECT v.id, question, hash, workflow, v.position, recorded, name \
             FROM versions v JOIN people p ON p.id = actor WHERE ",
            $condition
        )
    };
}

macro_rules! select_runs {
    ($condition:literal) => {
        concat!(
            "SELECT r.id, r.question, hash, workflow, status, step, detail, r.position, r.recorded, \
             name, made, reused, failed, input_tokens, output_tokens, cost, reported \
             FROM runs r JOIN versions v ON v.id = version JOIN people p ON p.id = r.actor \
             JOIN run_states s ON s.run = r.id \
             AND s.position = (SELECT max(position) FROM run_states WHERE run = r.id) WHERE ",
            $condition
        )
    };
}

impl Views {
    pub fn version(&self, hash: Hash) -> Result<Option<Version>> {
        self.one(select_versions!("hash = ?"), [hash.0], version)
    }

    /// Oldest first.
    pub fn versions_of(&self, question: Id) -> Result<Vec<Version>> {
        self.all(select_versions!("question = ? ORDER BY v.position"), [question.0], version)
    }

    /// Oldest first, from just after the position `after`.
    pub fn versions_after(&self, after: u64, most: u32) -> Result<Vec<Version>> {
        self.all(
            select_versions!("v.position > ? ORDER BY v.position LIMIT ?"),
            (after, most),
            version,
        )
    }

    /// Oldest first, from just after the position `after`.
    pub fn runs_after(&self, after: u64, most: u32) -> Result<Vec<Run>> {
        self.all(select_runs!("r.position > ? ORDER BY r.position LIMIT ?"), (after, most), run)
    }

    /// The runs that nobody chose to stop: under way, cut off, or waiting at a step since closed.
    pub fn runs_left_going(&self) -> Result<Vec<Run>> {
        let sql = select_runs!(
            "status = '\"running\"' OR shutdown OR status = '\"waiting\"' AND EXISTS \
             (SELECT 1 FROM stretches t INDEXED BY stretches_of_steps \
             WHERE t.run = r.id AND t.step = s.step AND source IS NULL)"
        );
        self.all(sql, [], run)
    }

    pub fn method(&self, version: Hash) -> Result<Option<Method>> {
        self.one("SELECT method FROM versions WHERE hash = ?", [version.0], |row| json(row, 0))
    }

    /// Up to `most` runs whose ids lie from `first` to `last`.
    pub fn runs_between(&self, first: Id, last: Id, most: u32) -> Result<Vec<Run>> {
        self.all(select_runs!("r.id BETWEEN ? AND ? LIMIT ?"), (first.0, last.0, most), run)
    }

    pub fn run(&self, id: Id) -> Result<Option<Run>> {
        Ok(self.runs_between(id, id, 1)?.pop())
    }

    pub fn latest_run(&self) -> Result<Option<Run>> {
        self.one(select_runs!("r.position = (SELECT max(position) FROM runs)"), [], run)
    }

    /// Newest first.
    pub fn recent_runs(&self, question: Id, most: u32) -> Result<Vec<Run>> {
        let sql = select_runs!("r.question = ? ORDER BY r.position DESC LIMIT ?");
        self.all(sql, (question.0, most), run)
    }

    /// The runs of a version that could go on, since no source has changed. Newest first.
    pub fn resumable_runs(&self, version: Id) -> Result<Vec<Run>> {
        let sql = select_runs!(
            "r.version = ? AND r.position > (SELECT coalesce(max(position), 0) FROM source_states) \
             ORDER BY r.position DESC"
        );
        let mut runs = self.all(sql, [version.0], run)?;
        // Once a later run has finished, an abandoned one is history.
        let since_last_end = runs.iter().take_while(|run| run.status != Status::Finished).count();
        runs.truncate(since_last_end);
        runs.retain(|run| run.status != Status::Refused);
        Ok(runs)
    }

    /// What each sitting of a run was given.
    pub fn sittings(&self, run: Id) -> Result<Vec<Sitting>> {
        let sql = "SELECT detail FROM run_states WHERE run = ? AND status = '\"running\"'";
        self.all(sql, [run.0], |row| json(row, 0))
    }

    /// How many more calls the ceiling of the run's last sitting allows.
    pub fn calls_left(&self, run: Id) -> Result<u64> {
        let sql = "SELECT max(0, ceiling - (SELECT count(*) FROM calls c \
                   WHERE c.position > s.position AND c.run = s.run AND sent)) \
                   FROM run_states s WHERE run = ? AND ceiling IS NOT NULL ORDER BY position DESC LIMIT 1";
        Ok(self.one(sql, [run.0], |row| row.get(0))?.unwrap_or(0))
    }

    /// How many runs a question has had, and what they all cost.
    pub fn spending(&self, question: Id) -> Result<(u64, Calls)> {
        let sql = "SELECT count(*), sum(made), sum(reused), sum(failed), sum(input_tokens), \
                   sum(output_tokens), sum(cost), sum(reported) \
                   FROM runs WHERE question = ? GROUP BY question";
        let totals = self.one(sql, [question.0], |row| Ok((row.get(0)?, calls(row, 1)?)))?;
        Ok(totals.unwrap_or_default())
    }

    pub fn result(&self, run: Id, step: StepIndex) -> Result<Option<Produced>> {
        let sql = "SELECT position, inputs, body FROM results WHERE run = ? AND step = ?";
        self.one(sql, (run.0, step), |row| {
            Ok(Produced { position: row.get(0)?, inputs: json(row, 1)?, named: json(row, 2)? })
        })
    }

    /// Where the log holds a step's records about no source: its closing and its result.
    pub fn own_records(&self, run: Id, step: StepIndex) -> Result<Vec<Range<u64>>> {
        let sql = "SELECT first, first + count FROM stretches INDEXED BY stretches_of_steps \
                   WHERE run = ? AND step = ? AND source IS NULL ORDER BY first";
        self.all(sql, (run.0, step), |row| Ok(row.get(0)?..row.get(1)?))
    }

    /// Where the log holds a step's records about each source, or about none, in log order.
    pub fn records(&self, run: Id, step: StepIndex) -> Result<Stretches> {
        let sql = "SELECT source, first, first + count FROM stretches \
                   WHERE run = ? AND step = ? ORDER BY first";
        let mut by_source = Stretches::new();
        self.all(sql, (run.0, step), |row| {
            let source = row.get::<_, Option<_>>(0)?.map(Id);
            by_source.entry(source).or_default().push(row.get(1)?..row.get(2)?);
            Ok(())
        })?;
        Ok(by_source)
    }

    /// The same for each source, by its name, in order of name.
    pub fn records_by_name(
        &self,
        run: Id,
        step: StepIndex,
    ) -> Result<BTreeMap<String, Vec<Range<u64>>>> {
        let mut by_name = BTreeMap::new();
        for (source, ranges) in self.records(run, step)? {
            let name = source.map(|id| self.name_of_source(id)).transpose()?.flatten();
            by_name.extend(name.map(|name| (name, ranges)));
        }
        Ok(by_name)
    }

    /// The latest call that made the request with this hash and was answered.
    pub fn answered_call(&self, request: Hash) -> Result<Option<u64>> {
        let sql = "SELECT position FROM calls WHERE request = ? ORDER BY position DESC LIMIT 1";
        self.one(sql, [request.0], |row| row.get(0))
    }
}

fn version(row: &Row) -> rusqlite::Result<Version> {
    Ok(Version {
        id: Id(row.get(0)?),
        question: Id(row.get(1)?),
        hash: Hash(row.get(2)?),
        workflow: row.get(3)?,
        position: row.get(4)?,
        registered: row.get(5)?,
        by: row.get(6)?,
    })
}

fn run(row: &Row) -> rusqlite::Result<Run> {
    let status = json(row, 4)?;
    Ok(Run {
        id: Id(row.get(0)?),
        question: Id(row.get(1)?),
        version: Hash(row.get(2)?),
        workflow: row.get(3)?,
        status,
        step: row.get(5)?,
        explanation: if status == Status::Running { Explanation::default() } else { json(row, 6)? },
        position: row.get(7)?,
        started: row.get(8)?,
        by: row.get(9)?,
        calls: calls(row, 10)?,
    })
}

fn calls(row: &Row, first: usize) -> rusqlite::Result<Calls> {
    Ok(Calls {
        made: row.get(first)?,
        reused: row.get(first + 1)?,
        failed: row.get(first + 2)?,
        input_tokens: row.get(first + 3)?,
        output_tokens: row.get(first + 4)?,
        cost_usd: row.get::<_, f64>(first + 5)? / 1e6,
        reported: row.get(first + 6)?,
    })
}
