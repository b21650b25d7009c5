//! An event as a CloudEvent 1.0 in structured JSON.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use warrant_events::{
    AnswerAccepted, AnswerWithdrawn, Kind, LedgerCreated, PersonEnrolled, RunFinished, RunResumed,
    RunStarted, SourceDescribed, SourceRemoved, WorkflowRegistered,
};
use warrant_log::{Hash, Id, Salt, Subjects};
use warrant_method::record::{ResultProduced, SourceCut, StepClosed};

use super::{FeedEvent, Moved, NamedAnswer};

/// Types whose bodies hold no source text, prompt, reply or quote. Any other is withheld, and that
/// includes the explanation of why a run ended, which can quote a model server's reply.
const WITHOUT_WORDS: &[&str] = &[
    LedgerCreated::NAME,
    PersonEnrolled::NAME,
    SourceDescribed::NAME,
    SourceRemoved::NAME,
    WorkflowRegistered::NAME,
    RunStarted::NAME,
    RunResumed::NAME,
    SourceCut::NAME,
    StepClosed::NAME,
    ResultProduced::NAME,
    AnswerAccepted::NAME,
    AnswerWithdrawn::NAME,
];

/// One entry of the log, as a CloudEvent.
#[derive(Serialize, JsonSchema)]
pub struct CloudEvent<'a> {
    specversion: &'static str,
    /// The position. CloudEvents' own integers have only 32 bits.
    id: String,
    /// Names the ledger.
    source: String,
    #[serde(rename = "type")]
    kind: &'a str,
    /// The first that the entry has of a run, a question, a source and a person.
    #[serde(skip_serializing_if = "Option::is_none")]
    subject: Option<Id>,
    time: &'a str,
    /// The position, padded with zeros so that it sorts as text.
    sequence: String,
    datacontenttype: &'static str,
    data: EventData<'a>,
}

#[derive(Serialize, JsonSchema)]
struct EventData<'a> {
    position: u64,
    /// The signed entry. Its UTF-8 is the leaf, byte for byte.
    entry: &'a str,
    leaf_hash: Hash,
    /// The name of the person who acted. Null where the ledger itself did.
    actor: Option<&'a str>,
    subjects: Subjects,
    #[schemars(with = "Option<Map<String, Value>>")]
    facts: Option<&'a RawValue>,
    /// Null if it is withheld, or the ledger does not hold it.
    #[schemars(with = "Option<Map<String, Value>>")]
    body: Option<&'a RawValue>,
    salt: Option<Salt>,
    /// The body may hold words that this subscriber has not been granted.
    withheld: bool,
    /// The answer that this event accepts or withdraws.
    #[serde(skip_serializing_if = "Option::is_none")]
    answer: Option<&'a NamedAnswer>,
    stale: &'a [Moved],
    fresh: &'a [Moved],
}

impl FeedEvent {
    /// One line of JSON, made once however many subscribers ask. `words` is the grant to see
    /// source text, prompts, replies and quotes.
    pub fn cloud_event(&self, words: bool) -> &str {
        if words || self.holds_no_words() {
            self.with_words.get_or_init(|| self.render(false))
        } else {
            self.without_words.get_or_init(|| self.render(true))
        }
    }

    fn holds_no_words(&self) -> bool {
        let unexplained = self.body.as_ref().is_some_and(|body| body.json == "{}");
        WITHOUT_WORDS.contains(&self.kind.as_str()) || self.kind == RunFinished::NAME && unexplained
    }

    fn render(&self, withheld: bool) -> String {
        let Self { position, subjects, .. } = *self;
        let body = self.body.as_ref().filter(|_| !withheld);
        let event = CloudEvent {
            specversion: "1.0",
            id: position.to_string(),
            source: format!("urn:warrant:{}", self.ledger),
            kind: &self.kind,
            subject: subjects.run.or(subjects.question).or(subjects.source).or(subjects.person),
            time: &self.recorded,
            sequence: format!("{position:020}"),
            datacontenttype: "application/json",
            data: EventData {
                position,
                entry: &self.leaf,
                leaf_hash: self.leaf_hash(),
                actor: self.actor.as_deref(),
                subjects,
                facts: one_line_of_json(&self.facts),
                body: body.and_then(|body| one_line_of_json(&body.json)),
                salt: body.map(|body| body.salt),
                withheld,
                answer: self.answer.as_ref(),
                stale: &self.stale,
                fresh: &self.fresh,
            },
        };
        serde_json::to_string(&event).expect("plain data with string keys")
    }
}

/// A body that was damaged in the store must not break the framing of the events around it.
fn one_line_of_json(json: &str) -> Option<&RawValue> {
    serde_json::from_str(json).ok().filter(|_| !json.contains('\n') && !json.contains('\r'))
}
