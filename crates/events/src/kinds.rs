//! The facts and bodies of events, other than those that the interpreter writes.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warrant_log::{Hash, Id, PublicKey};
use warrant_method::asking::Usage;
use warrant_method::corpus::{Attributes, Source};
use warrant_method::method::Method;
use warrant_method::record::StepIndex;

/// The body of an event that needs no words.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wordless {}

/// Entry 0. Every later key chains from this one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LedgerCreated {
    pub key: PublicKey,
}

/// Someone may now act. The ledger's key signs for them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PersonEnrolled {}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Name {
    #[schemars(length(min = 1, max = 200))]
    pub name: String,
}

/// A source entered the project, or came back after its removal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SourceAdded {
    pub background: bool,
}

/// A source has another text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SourceRevised {
    pub background: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Document {
    #[schemars(length(min = 1, max = 255))]
    pub name: String,
    pub attributes: Attributes,
    pub text: String,
    /// Who speaks where, in a text that has speakers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub turns: Vec<Turn>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Turn {
    pub start: u32,
    pub end: u32,
    pub speaker: String,
    /// What an interviewer or a form asks.
    pub context: bool,
}

impl Document {
    /// Holds it to the rules on which a replay relies, and that its types cannot state.
    pub fn check(&self) -> Result<(), &'static str> {
        if self.name.is_empty() {
            return Err("it gives a source no name");
        }
        let Some(last) = self.turns.last() else { return Ok(()) };
        let in_order = self.turns.iter().flat_map(|turn| [turn.start, turn.end]).is_sorted();
        if in_order && last.end as usize <= self.text.chars().count() {
            return Ok(());
        }
        Err("its turns overlap, are out of order or lie outside its text")
    }

    /// The source as it stands once the event at `revision` has given it this text.
    pub fn as_source(&self, id: Id, background: bool, revision: u64) -> Source {
        Source {
            id,
            name: self.name.clone(),
            attributes: self.attributes.clone(),
            background,
            revision,
            characters: self.text.chars().count().try_into().unwrap_or(u32::MAX),
            fingerprint: Hash::of(self.text.as_bytes()).0,
        }
    }
}

/// A source keeps its text, and has other attributes or another flag.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SourceDescribed {
    pub background: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Description {
    pub attributes: Attributes,
}

/// Later runs do not see the source. Its text stays on the log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SourceRemoved {}

/// A method was fixed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkflowRegistered {
    pub steps: StepIndex,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Registration {
    /// The SHA-256 of `method` as canonical JSON.
    pub version: Hash,
    pub method: Method,
}

/// The run reads the sources as they stand at this entry.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunStarted {
    /// The most calls that may be sent before the run stops.
    pub ceiling: u64,
}

/// A run that had stopped goes on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunResumed {
    pub ceiling: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sitting {
    /// The release of warrant, and the commit that it was built from where that is known.
    pub engine: String,
    /// For each step that is given a table, a fingerprint of its rows.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub supplied: BTreeMap<String, Hash>,
    /// A service is doing the work, and takes it up again after a restart.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub background: bool,
    /// The service took the run up by itself. The actor is only whoever had started it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unasked: bool,
}

/// A supplier says that it made this model call to get its rows. The ledger saw none of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CallReported {
    pub step: StepIndex,
    pub usage: Usage,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reported {
    #[schemars(length(min = 1, max = 200))]
    pub model: String,
    pub prompt: String,
    pub reply: String,
}

/// A run paused, and can be resumed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunStopped {
    pub step: StepIndex,
    pub cause: StopCause,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StopCause {
    Waiting,
    Interrupted,
    Ceiling,
    Unavailable,
    /// The service that was running it shut down.
    Shutdown,
}

/// A run ended for good.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunFinished {
    /// The step that refused to give a result, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refused: Option<StepIndex>,
}

/// What the evaluator was told. Both are empty after a run that finished whole.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Explanation {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub help: String,
}

/// A result now stands as the answer to its question.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AnswerAccepted {
    pub step: StepIndex,
    /// The position of the result.
    pub result: u64,
    /// The position of the acceptance that this supersedes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaces: Option<u64>,
}

/// The question has no standing answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AnswerWithdrawn {
    /// The position of the acceptance.
    pub accepted: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reason {
    #[schemars(length(min = 1, max = 10_000))]
    pub reason: String,
}
