//! The part of an event that holds words, and so can be withheld or erased.

use crate::{Commitment, Salt};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Body {
    pub salt: Salt,
    /// Canonical JSON.
    pub json: String,
}

impl Body {
    pub fn commitment(&self) -> Commitment {
        Commitment::of(&self.salt, &self.json)
    }
}

impl Commitment {
    /// BLAKE3 of the JSON, keyed with the salt.
    pub fn of(salt: &Salt, json: &str) -> Self {
        Self(blake3::keyed_hash(&salt.0, json.as_bytes()).into())
    }
}
