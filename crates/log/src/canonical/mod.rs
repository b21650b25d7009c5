//! RFC 8785 canonical JSON.
//!
//! Nothing is changed in silence: a duplicate key, a number that is not finite and an integer that
//! a double might round are all refused. [`is_canonical`] accepts exactly what [`to_string`] can
//! write.

mod check;
mod parse;
mod strings;
mod write;

use serde::Serialize;

use crate::Error;

pub(crate) use check::value_length;

/// How deep arrays and objects may nest. It leaves room to wrap a value and still be read by
/// parsers that stop at 128.
pub const MAX_DEPTH: usize = 100;

/// Every integer up to this size is a double.
pub const MAX_INTEGER: u64 = 1 << 53;

/// Writes a value in the shape that `serde_json` would give it, but canonically.
pub fn to_string<T: Serialize + ?Sized>(value: &T) -> Result<String, Error> {
    let mut writer = write::Writer::new();
    value.serialize(&mut writer)?;
    Ok(writer.finish())
}

/// Rewrites any JSON text canonically.
pub fn from_json(json: &str) -> Result<String, Error> {
    if is_canonical(json) { Ok(json.to_owned()) } else { to_string(&parse::Json::parse(json)?) }
}

/// Whether the text is one canonical value and nothing else. Takes one pass and never allocates.
pub fn is_canonical(json: &str) -> bool {
    value_length(json, MAX_DEPTH) == Some(json.len())
}
