//! JSON Schemas, generated from the types. The files in `schemas/` are these same ones.

use std::sync::OnceLock;

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::{Kind, Malformed, VERSION};

/// Compiled at the first write of its type, so that a command pays only for what it writes.
pub struct LazyValidator(OnceLock<jsonschema::Validator>);

impl LazyValidator {
    pub(crate) const fn new() -> Self {
        Self(OnceLock::new())
    }
}

/// The file name and the schema of `{facts, body}`, for every type of event.
pub fn schemas() -> Vec<(String, Value)> {
    let named = |(name, schema)| (format!("{name}.v{VERSION}.json"), schema);
    crate::catalogue::each_schema().into_iter().map(named).collect()
}

pub(crate) fn of<K: Kind>() -> Value {
    let mut generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let (facts, body) = (generator.subschema_for::<K>(), generator.subschema_for::<K::Body>());
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": K::NAME,
        "type": "object",
        "properties": {"facts": facts, "body": body},
        "required": ["facts", "body"],
        "additionalProperties": false,
        "$defs": generator.take_definitions(true),
    })
}

pub(crate) fn validate<K: Kind>(event: &Value) -> Result<(), Malformed> {
    let validator = K::validator().0.get_or_init(|| {
        jsonschema::draft202012::new(&of::<K>()).expect("a generated schema compiles")
    });
    if validator.is_valid(event) {
        return Ok(());
    }
    validator.validate(event).map_err(|error| {
        // Masked, because the value may be a whole interview.
        let problem = format!("{} at {}", error.masked(), error.instance_path());
        Malformed::Shape { kind: K::NAME, part: "contents", problem }
    })
}
