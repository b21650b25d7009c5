//! An event that has passed its schema and is not yet signed.

use serde_json::{Map, Value};
use warrant_log::{Id, Subjects, canonical};
use warrant_method::record::Record;

use crate::{Facts, Kind, Malformed, schema};

#[derive(Debug, Clone)]
pub struct Draft {
    pub subjects: Subjects,
    pub facts: Facts,
    pub facts_json: String,
    pub body_json: String,
}

impl Draft {
    pub fn new<K: Kind>(subjects: Subjects, facts: K, body: &K::Body) -> Result<Self, Malformed> {
        let unwritable = |error: &dyn std::fmt::Display| Malformed::Shape {
            kind: K::NAME,
            part: "contents",
            problem: error.to_string(),
        };
        let parts = [("facts", serde_json::to_value(&facts)), ("body", serde_json::to_value(body))];
        let parts = parts.into_iter().map(|(name, part)| Ok((name.to_owned(), part?)));
        let event = parts.collect::<serde_json::Result<Map<_, _>>>().map_err(|e| unwritable(&e))?;
        let event = Value::Object(event);
        schema::validate::<K>(&event)?;
        let written = |part| canonical::to_string(&event[part]).map_err(|e| unwritable(&e));
        let (facts_json, body_json) = (written("facts")?, written("body")?);
        Ok(Self { subjects, facts: facts.into(), facts_json, body_json })
    }

    pub fn of_record(run: Id, source: Option<Id>, record: Record) -> Result<Self, Malformed> {
        let subjects = Subjects { run: Some(run), source, ..Subjects::default() };
        match record {
            Record::Cut { facts, body } => Self::new(subjects, facts, &body),
            Record::Call { facts, body } => Self::new(subjects, facts, &body),
            Record::Quote { facts, body } => Self::new(subjects, facts, &body),
            Record::Closed { facts, body } => Self::new(subjects, facts, &body),
            Record::Result { facts, body } => Self::new(subjects, facts, &body),
        }
    }
}
