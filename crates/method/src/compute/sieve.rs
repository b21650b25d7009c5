//! A `where`, worked out once for each source and once for each distinct set of fields.

use serde_json::Value;

use super::scope::Scope;
use crate::language::{Column, ColumnKind, Condition, Filter, source_value};

#[derive(Clone)]
pub(super) struct Sieve {
    /// By member of the scope.
    sources: Vec<bool>,
    /// By set of fields. `None` where no condition is on a coded column.
    fields: Option<Vec<bool>>,
}

impl Sieve {
    pub fn new(filter: &Filter, scope: &Scope) -> Self {
        Self { sources: vec![true; scope.members.len()], fields: None }.and(filter, scope)
    }

    pub fn and(mut self, filter: &Filter, scope: &Scope) -> Self {
        for (name, condition) in filter {
            if let Some(column) = scope.coded(name) {
                let passing = self.fields.get_or_insert_with(|| vec![true; scope.field_sets.len()]);
                for (passes, fields) in passing.iter_mut().zip(scope.field_sets) {
                    *passes = *passes && admits(condition, column, fields.get(name));
                }
            } else {
                for (passes, member) in self.sources.iter_mut().zip(&scope.members) {
                    *passes = *passes && condition.admits_text(source_value(member.source, name));
                }
            }
        }
        self
    }

    pub fn passes_source(&self, member: usize) -> bool {
        self.sources[member]
    }

    pub fn passes_fields(&self, fields: usize) -> bool {
        self.fields.as_ref().is_none_or(|passing| passing[fields])
    }

    pub fn reads_coding(&self) -> bool {
        self.fields.is_some()
    }
}

fn admits(condition: &Condition, column: &Column, value: Option<&Value>) -> bool {
    if column.kind == ColumnKind::Number {
        return condition.admits_number(value.and_then(Value::as_f64));
    }
    let text = value.and_then(as_text);
    let within_levels = condition.test().is_none_or(|test| {
        let place = |level: Option<&str>| column.position(level?);
        let (least, most) = (place(test.at_least.as_deref()), place(test.at_most.as_deref()));
        (least, most) == (None, None)
            || place(text)
                .is_some_and(|own| (least.unwrap_or(0)..=most.unwrap_or(own)).contains(&own))
    });
    within_levels && condition.admits_text(text)
}

/// A field that is not a number, as conditions and keys spell it.
pub(super) fn as_text(value: &Value) -> Option<&str> {
    match value {
        Value::Bool(true) => Some("true"),
        Value::Bool(false) => Some("false"),
        other => other.as_str(),
    }
}
