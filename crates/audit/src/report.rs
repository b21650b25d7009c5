//! What an audit found, for people and for programs.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;
use warrant_log::{Hash, Id};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Verified,
    Failed,
    /// Nothing was wrong, and something could not be checked.
    Incomplete,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Report {
    pub outcome: Outcome,
    /// The first point of failure. The rest of the report then covers only what came before it.
    pub failure: Option<Failure>,
    /// What could not be checked.
    pub unchecked: Vec<String>,
    /// Why the answer that was asked about is not in the log, which is the asker's mistake and no
    /// fault of the log. It is among `unchecked` too.
    #[serde(skip)]
    pub unknown_answer: Option<String>,
    pub project: Option<String>,
    /// The key that the log itself names, once the whole log has verified under it.
    pub key: Option<String>,
    pub key_trusted: bool,
    pub entries: u64,
    pub root: Option<Hash>,
    pub sources: SourceCounts,
    pub questions: Vec<QuestionStory>,
    /// Empty unless the outcome is `verified`.
    pub proves: Vec<String>,
    pub does_not_prove: Vec<String>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Failure {
    pub position: Option<u64>,
    /// The event's type, and the source or run that it is about.
    pub about: Option<String>,
    pub problem: String,
}

/// How many entries of each kind the log holds about sources.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct SourceCounts {
    pub added: u64,
    pub revised: u64,
    pub described: u64,
    pub removed: u64,
}

/// Who did something, and when by the ledger's own clock.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Deed {
    pub position: u64,
    pub at: String,
    pub by: String,
}

#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct QuestionStory {
    /// `None` where every body that words it is withheld.
    pub question: Option<String>,
    pub registrations: Vec<RegistrationStory>,
    pub runs: Vec<RunStory>,
    pub answers: Vec<AnswerStory>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct RegistrationStory {
    pub version: Option<Hash>,
    pub workflow: Option<String>,
    /// The pinned matching rule or prompts are not those of the release that is auditing.
    pub other_pins: bool,
    /// How many sources had been added when it was registered.
    pub sources_before: u64,
    /// How many sources the whole log adds.
    pub sources_in_all: u64,
    #[serde(flatten)]
    pub registered: Deed,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct RunStory {
    pub run: Id,
    pub version: Option<Hash>,
    #[serde(flatten)]
    pub started: Deed,
    /// `finished`, `refused` or `unfinished`.
    pub status: &'static str,
    pub calls: CallCounts,
    /// Who gave rows to a supplied step, or closed it.
    pub supplied_by: BTreeSet<String>,
    /// Empty for a run that was not replayed.
    pub left_out: LeftOut,
    /// In the order of the steps. Empty for a run that the audit was asked to pass over.
    pub results: Vec<ResultStory>,
}

/// The sources that were on the log when a run started, and that no step could take as evidence.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct LeftOut {
    pub removed: Vec<String>,
    pub background: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, JsonSchema)]
pub struct CallCounts {
    pub made: u64,
    pub reused: u64,
    /// Calls that a supplier says it made. Nothing vouches for them.
    pub reported: u64,
    /// Those of `made` and `reused` that involved no model.
    #[serde(skip)]
    pub keyword_passes: u64,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ResultStory {
    pub name: String,
    pub step: String,
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub position: u64,
    /// The audit worked this result out again, and got what the log holds.
    pub replayed: bool,
    /// The position of a missing body that kept it from being replayed.
    pub lacks_body: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<String>,
    /// The replayed result in words.
    pub account: Vec<String>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct AnswerStory {
    pub run: Id,
    pub name: Option<String>,
    #[serde(flatten)]
    pub accepted: Deed,
    /// `standing`, `superseded` or `withdrawn`.
    pub state: &'static str,
    pub ended: Option<Deed>,
    pub reason: Option<String>,
    /// Its result was replayed, in a log that passed every check under a trusted key.
    pub verified: bool,
    /// For a standing answer, how the sources that it rests on have changed since its run.
    pub stale: Vec<String>,
    #[serde(skip)]
    pub(crate) step: u16,
}

pub(crate) fn proves(entries: u64, whole_log: bool) -> Vec<String> {
    let replayed = if whole_log { "Every" } else { "Behind this answer, every" };
    vec![
        format!(
            "The trusted key signed {}, in this order, and none has been changed, removed or \
             moved since.",
            these(entries)
        ),
        "Each run followed a method that stands earlier in the log.".into(),
        format!(
            "{replayed} draw, quote, figure and verdict follows from the recorded sources and \
             replies by the registered method."
        ),
    ]
}

pub(crate) fn does_not_prove(entries: u64) -> Vec<String> {
    vec![
        "The dates, which rest on the ledger's own clock, or the names, which rest on its word."
            .into(),
        format!("That nothing followed {}, or that no other log was kept.", these(entries)),
        "That a model really gave the recorded replies, that supplied rows are all that their \
         supplier gave, or that the sources are genuine."
            .into(),
        "That nobody read the sources, or tried other methods or seeds elsewhere, first.".into(),
    ]
}

fn these(entries: u64) -> String {
    if entries == 1 { "this one entry".into() } else { format!("these {entries} entries") }
}
