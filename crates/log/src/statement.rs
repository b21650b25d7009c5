//! What an actor signs, and the leaf that the sequencer makes of it.

use std::borrow::Cow;
use std::fmt::Write;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Commitment, Error, Head, Id, PublicKey, Signature, SigningKey, canonical};

/// A tile of entries gives each one's length in sixteen bits.
pub const MAX_LEAF_BYTES: usize = 65_535;

/// Precedes a statement when it is signed. No signed note can hold its NUL.
pub const STATEMENT_DOMAIN: &str = "warrant statement v1\0";

/// The most that a leaf adds to its statement.
const ENVELOPE_BYTES: usize = Signature::TEXT_LENGTH
    + r#"{"position":9007199254740992,"recorded":"2027-01-04T10:15:02.113Z","#.len()
    + r#""signature":"","statement":}"#.len();

/// Facts lie two levels inside a leaf.
pub(crate) const FACTS_DEPTH: usize = canonical::MAX_DEPTH - 2;

pub(crate) const KIND_FORM: &str = "a type of 1 to 64 characters from a-z, 0-9, `_` and `.`";

/// What an event is about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Subjects {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub person: Option<Id>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<Id>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Id>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Id>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<Id>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement<'a> {
    pub actor: Id,
    pub body: Commitment,
    /// A canonical JSON object.
    pub facts: Cow<'a, str>,
    pub id: Id,
    pub key: PublicKey,
    pub ledger: Id,
    /// The log as the signer saw it. Only a person's own statement has this.
    pub seen: Option<Head>,
    pub subjects: Subjects,
    /// `type` in JSON.
    pub kind: Cow<'a, str>,
    pub v: u32,
}

impl Statement<'_> {
    /// Refuses a statement whose leaf, at any position, would not be read back.
    pub fn sign(&self, key: &SigningKey) -> Result<Signed, Error> {
        if self.key != key.public() {
            return Err(Error::WrongSigningKey);
        }
        let message = self.message()?;
        let longest_leaf = message.len() - STATEMENT_DOMAIN.len() + ENVELOPE_BYTES;
        if longest_leaf > MAX_LEAF_BYTES {
            return Err(Error::LeafTooLong(longest_leaf));
        }
        Ok(Signed { signature: key.sign(message.as_bytes()), message })
    }

    pub fn into_owned(self) -> Statement<'static> {
        let (facts, kind) = (self.facts.into_owned().into(), self.kind.into_owned().into());
        Statement { facts, kind, ..self }
    }

    fn message(&self) -> Result<String, Error> {
        let Self { actor, body, facts, id, key, ledger, seen, subjects, kind, v } = self;
        if facts_length(facts) != Some(facts.len()) {
            return Err(Error::Malformed { what: "facts", form: "a canonical JSON object" });
        }
        if kind_length(kind) != Some(kind.len()) {
            return Err(Error::Malformed { what: "an event's name", form: KIND_FORM });
        }
        let seen = match seen {
            Some(head) => format!(r#""seen":{},"#, canonical::to_string(head)?),
            None => String::new(),
        };
        let subjects = canonical::to_string(subjects)?;

        let mut message = String::with_capacity(facts.len() + seen.len() + subjects.len() + 384);
        // Writing to a string cannot fail.
        let _ = write!(
            message,
            r#"{STATEMENT_DOMAIN}{{"actor":"{actor}","body":"{body}","facts":{facts},"id":"{id}","key":"{key}","ledger":"{ledger}",{seen}"subjects":{subjects},"type":"{kind}","v":{v}}}"#
        );
        Ok(message)
    }
}

/// The length of the facts that `text` starts with.
pub(crate) fn facts_length(text: &str) -> Option<usize> {
    canonical::value_length(text, FACTS_DEPTH).filter(|_| text.starts_with('{'))
}

/// The length of the event type that `text` starts with.
pub(crate) fn kind_length(text: &str) -> Option<usize> {
    let allowed = |byte: &u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'.');
    Some(text.bytes().take_while(allowed).count()).filter(|length| (1..=64).contains(length))
}

/// A statement with its signature, which has no place in the log yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signed {
    message: String,
    signature: Signature,
}

impl Signed {
    /// The statement's canonical JSON.
    pub fn statement(&self) -> &str {
        &self.message[STATEMENT_DOMAIN.len()..]
    }

    pub fn signature(&self) -> Signature {
        self.signature
    }

    /// The entry's line, without a line break. `recorded` is like `2027-01-04T10:15:02.113Z`.
    pub fn leaf(&self, position: u64, recorded: &str) -> String {
        let (signature, statement) = (self.signature, self.statement());
        let mut leaf = String::with_capacity(statement.len() + ENVELOPE_BYTES);
        let _ = write!(
            leaf,
            r#"{{"position":{position},"recorded":"{recorded}","signature":"{signature}","statement":{statement}}}"#
        );
        leaf
    }
}
