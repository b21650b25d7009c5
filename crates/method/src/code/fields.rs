//! Holds a row's cells to the declared columns.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;
use serde_json::value::RawValue;
use warrant_log::canonical;

use crate::coding::Fields;
use crate::language::{Column, ColumnKind, truth};
use crate::record::FieldSet;

/// Beyond this a whole number would not survive as a JSON double.
const LARGEST_NUMBER: f64 = 9e15;

/// A row's fields in their declared spelling and type. A cell that fits no value stays as given.
#[derive(Debug, Clone)]
pub struct Checked {
    pub fields: FieldSet,
    pub flaw: Option<Flaw>,
}

/// The first column that a row breaks.
#[derive(Debug, Clone)]
pub struct Flaw {
    pub column: Arc<str>,
    /// `None` where a required column is blank.
    pub given: Option<String>,
}

pub fn check_fields(columns: &[Column], cell: impl Fn(&str) -> Option<String>) -> Checked {
    let mut fields = Fields::new();
    let mut flaw = None;
    for column in columns {
        let given = cell(&column.name).map(|text| text.trim().to_owned());
        let given = given.filter(|text| !text.is_empty());
        let typed = given.as_deref().and_then(|text| typed(column, text));
        if typed.is_none() && (given.is_some() || column.required) {
            flaw.get_or_insert(Flaw { column: column.name.as_str().into(), given: given.clone() });
        }
        if let Some(value) = typed.or(given.map(Value::String)) {
            fields.insert(column.name.clone(), value);
        }
    }
    let json = canonical::to_string(&fields).expect("strings, booleans and bounded numbers");
    let json = RawValue::from_string(json).expect("canonical JSON is JSON");
    Checked { fields: FieldSet(json.into()), flaw }
}

/// A JSON value as the cell that a person would have typed.
pub fn as_cell(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

fn typed(column: &Column, text: &str) -> Option<Value> {
    match column.kind {
        ColumnKind::Text => Some(text.into()),
        ColumnKind::Category | ColumnKind::Ordinal => {
            let names = || column.values.iter().map(|level| level.name.as_str());
            let lower = text.to_lowercase();
            let exact = names().find(|name| *name == text);
            exact.or_else(|| names().find(|name| name.to_lowercase() == lower)).map(Value::from)
        }
        ColumnKind::Boolean => truth(text).map(Value::from),
        ColumnKind::Number => {
            text.parse::<f64>().ok().filter(|number| number.abs() < LARGEST_NUMBER).map(Value::from)
        }
    }
}

/// Numbers each distinct set of fields that a step meets.
#[derive(Default)]
pub(super) struct FieldSets {
    numbers: HashMap<Box<str>, u32>,
    parsed: Vec<Fields>,
}

impl FieldSets {
    pub fn number(&mut self, fields: &FieldSet) -> u32 {
        if let Some(&number) = self.numbers.get(fields.json()) {
            return number;
        }
        let number = self.parsed.len() as u32;
        self.numbers.insert(fields.json().into(), number);
        self.parsed.push(fields.parse());
        number
    }

    pub fn into_parsed(self) -> Vec<Fields> {
        self.parsed
    }
}
