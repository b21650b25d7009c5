//! Every type of event, with its name, its subjects and its body. A new type is one line here.

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use warrant_log::{Subjects, canonical};
use warrant_method::record::{
    Declared, Exchange, ModelCalled, Named, Quote, QuoteMatched, Record, ResultProduced, SourceCut,
    StepClosed,
};
use warrant_text::Cuts;

use crate::Malformed;
use crate::kinds::*;
use crate::schema::LazyValidator;

/// The `v` of every event that this release writes.
pub const VERSION: u32 = 1;

/// The facts of one type of event.
pub trait Kind: Clone + Serialize + DeserializeOwned + JsonSchema + Into<Facts> {
    const NAME: &'static str;
    type Body: Serialize + DeserializeOwned + JsonSchema;

    #[doc(hidden)]
    fn validator() -> &'static LazyValidator;
}

macro_rules! catalogue {
    ($($name:literal: $facts:ident, $body:ty, [$($subject:ident),*];)*) => {
        #[derive(Debug, Clone, PartialEq)]
        pub enum Facts {
            $($facts($facts),)*
        }

        $(
            impl Kind for $facts {
                const NAME: &'static str = $name;
                type Body = $body;

                fn validator() -> &'static LazyValidator {
                    static VALIDATOR: LazyValidator = LazyValidator::new();
                    &VALIDATOR
                }
            }

            impl From<$facts> for Facts {
                fn from(facts: $facts) -> Self {
                    Self::$facts(facts)
                }
            }
        )*

        impl Facts {
            pub const NAMES: &[&str] = &[$($name),*];

            pub fn parse(kind: &str, v: u32, json: &str) -> Result<Self, Malformed> {
                match (kind, v) {
                    $(($name, VERSION) => read($name, "facts", json).map(Self::$facts),)*
                    _ => Err(Malformed::Unknown { kind: kind.into(), v }),
                }
            }

            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$facts(_) => $name,)*
                }
            }

            /// Checks that `json`, which these facts were read from, is how they are written.
            pub fn check_spelling(&self, json: &str) -> Result<(), Malformed> {
                // Quotes are most of a log, and every other spelling of their facts holds a null.
                if matches!(self, Self::QuoteMatched(_)) && !json.contains("null") {
                    return Ok(());
                }
                match self {
                    $(Self::$facts(facts) => require_written_as(facts, json, $name, "facts"),)*
                }
            }

            /// Checks that a body is of this type and holds nothing that the type would ignore.
            pub fn check_body(&self, json: &str) -> Result<(), Malformed> {
                match self {
                    $(Self::$facts(_) => {
                        require_written_as(&read_body::<$facts>(json)?, json, $name, "words")
                    })*
                }
            }

            /// Whether `subjects` has exactly those that this type is about.
            pub(crate) fn fits(&self, subjects: &Subjects) -> bool {
                match self {
                    $(Self::$facts(_) => {
                        let wanted = Subjects { $($subject: subjects.$subject,)* ..Subjects::default() };
                        wanted == *subjects $(&& subjects.$subject.is_some())*
                    })*
                }
            }
        }

        pub(crate) fn each_schema() -> Vec<(&'static str, serde_json::Value)> {
            vec![$(($name, crate::schema::of::<$facts>()),)*]
        }
    };
}

catalogue! {
    "ledger.created": LedgerCreated, Name, [];
    "person.enrolled": PersonEnrolled, Name, [person];
    "source.added": SourceAdded, Document, [source];
    "source.revised": SourceRevised, Document, [source];
    "source.described": SourceDescribed, Description, [source];
    "source.removed": SourceRemoved, Wordless, [source];
    "workflow.registered": WorkflowRegistered, Registration, [question, version];
    "run.started": RunStarted, Sitting, [question, run, version];
    "run.resumed": RunResumed, Sitting, [run];
    "source.cut": SourceCut, Cuts, [run, source];
    "model.called": ModelCalled, Exchange, [run, source];
    "call.reported": CallReported, Reported, [run, source];
    "quote.matched": QuoteMatched, Quote, [run, source];
    "step.closed": StepClosed, Declared, [run];
    "result.produced": ResultProduced, Named, [run];
    "run.stopped": RunStopped, Explanation, [run];
    "run.finished": RunFinished, Explanation, [run];
    "answer.accepted": AnswerAccepted, Wordless, [question, run];
    "answer.withdrawn": AnswerWithdrawn, Reason, [question, run];
}

impl Facts {
    /// The step whose [`Record`] this is, if the interpreter wrote it.
    pub fn recorded_step(&self) -> Option<u16> {
        match self {
            Self::SourceCut(SourceCut { step })
            | Self::ModelCalled(ModelCalled { step, .. })
            | Self::QuoteMatched(QuoteMatched { step, .. })
            | Self::StepClosed(StepClosed { step, .. })
            | Self::ResultProduced(ResultProduced { step, .. }) => Some(*step),
            _ => None,
        }
    }

    /// The interpreter's view of this event, if it has one.
    pub fn into_record(self, body: &str) -> Result<Option<Record>, Malformed> {
        Ok(Some(match self {
            Self::SourceCut(facts) => Record::Cut { facts, body: read_body::<SourceCut>(body)? },
            Self::ModelCalled(facts) => {
                Record::Call { facts, body: read_body::<ModelCalled>(body)?.into() }
            }
            Self::QuoteMatched(facts) => {
                Record::Quote { facts, body: read_body::<QuoteMatched>(body)? }
            }
            Self::StepClosed(facts) => {
                Record::Closed { facts, body: read_body::<StepClosed>(body)? }
            }
            Self::ResultProduced(facts) => {
                Record::Result { facts, body: read_body::<ResultProduced>(body)?.into() }
            }
            _ => return Ok(None),
        }))
    }
}

pub fn read_body<K: Kind>(json: &str) -> Result<K::Body, Malformed> {
    read(K::NAME, "words", json)
}

fn read<T: DeserializeOwned>(
    kind: &'static str,
    part: &'static str,
    json: &str,
) -> Result<T, Malformed> {
    serde_json::from_str(json).map_err(|error| Malformed::Shape {
        kind,
        part,
        problem: error.to_string(),
    })
}

fn require_written_as(
    value: &impl Serialize,
    json: &str,
    kind: &'static str,
    part: &'static str,
) -> Result<(), Malformed> {
    if canonical::to_string(value).is_ok_and(|written| written == json) {
        return Ok(());
    }
    let problem = "they hold a key or a spelling that warrant never writes".into();
    Err(Malformed::Shape { kind, part, problem })
}
