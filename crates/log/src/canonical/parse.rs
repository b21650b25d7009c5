//! Reads JSON text into a tree that, unlike `serde_json::Value`, keeps duplicate keys, so that
//! the writer can refuse them.

use std::fmt;

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::MAX_INTEGER;
use crate::Error;

pub enum Json {
    Scalar(Value),
    Array(Vec<Json>),
    Object(Vec<(String, Json)>),
}

impl Json {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let json = serde_json::from_str(text).map_err(|error| Error::Json(error.to_string()))?;
        refuse_large_integers(text)?;
        Ok(json)
    }
}

/// The parser rounds an integer beyond 64 bits without saying so, so look at the text itself.
fn refuse_large_integers(valid_json: &str) -> Result<(), Error> {
    let (mut in_string, mut escaped) = (false, false);
    let tokens = valid_json.split(|character: char| {
        let was_in_string = in_string;
        in_string ^= character == '"' && !escaped;
        escaped = character == '\\' && !escaped;
        was_in_string || !(character.is_ascii_alphanumeric() || "+-.".contains(character))
    });
    for token in tokens {
        let digits = token.trim_start_matches('-');
        let is_integer = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        if is_integer && !digits.parse::<u64>().is_ok_and(|size| size <= MAX_INTEGER) {
            return Err(Error::IntegerTooLarge(token.chars().take(40).collect()));
        }
    }
    Ok(())
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Scalar(value) => value.serialize(serializer),
            Self::Array(items) => serializer.collect_seq(items),
            Self::Object(members) => serializer.collect_map(members.iter().map(|(k, v)| (k, v))),
        }
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(JsonVisitor)
    }
}

struct JsonVisitor;

macro_rules! visit_scalars {
    ($($method:ident($type:ty)),*) => {$(
        fn $method<E>(self, value: $type) -> Result<Json, E> {
            Ok(Json::Scalar(value.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for JsonVisitor {
    type Value = Json;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    visit_scalars!(
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_unit<E>(self) -> Result<Json, E> {
        Ok(Json::Scalar(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Json, A::Error> {
        let items = std::iter::from_fn(|| items.next_element().transpose());
        items.collect::<Result<_, _>>().map(Json::Array)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Json, A::Error> {
        let members = std::iter::from_fn(|| members.next_entry().transpose());
        members.collect::<Result<_, _>>().map(Json::Object)
    }
}
