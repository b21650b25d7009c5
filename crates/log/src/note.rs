//! C2SP signed notes: text, a blank line, and a line for each signature.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::bytes::padded_base64;
use crate::{Error, Hash, Id, PublicKey, Signature, SigningKey};

const ED25519: u8 = 1;
const SIGNATURE_MARK: &str = "\u{2014} ";
const MAX_SIGNATURES: usize = 100;

/// A named public key, written as `name+id+key`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct VerifierKey {
    pub name: String,
    pub key: PublicKey,
}

impl VerifierKey {
    pub fn of_ledger(ledger: Id, key: PublicKey) -> Self {
        Self { name: format!("warrant/{ledger}"), key }
    }

    fn typed_key(&self) -> Vec<u8> {
        [&[ED25519][..], &self.key.0].concat()
    }

    fn id(&self) -> [u8; 4] {
        let [a, b, c, d, ..] =
            Hash::of(&[self.name.as_bytes(), b"\n", &self.typed_key()].concat()).0;
        [a, b, c, d]
    }
}

impl fmt::Display for VerifierKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = u32::from_be_bytes(self.id());
        write!(f, "{}+{id:08x}+{}", self.name, STANDARD.encode(self.typed_key()))
    }
}

impl FromStr for VerifierKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = || {
            let (name, rest) = text.split_once('+')?;
            let [_, key @ ..] = padded_base64::decode::<33>(rest.split_once('+')?.1)?;
            let key = Self { name: name.to_owned(), key: PublicKey(key) };
            // Writing it again checks the key's type and id.
            (is_name(name) && key.to_string() == text).then_some(key)
        };
        parse().ok_or(Error::Malformed {
            what: "a key",
            form: "a name, its key id and its Ed25519 key, joined by `+`",
        })
    }
}

impl Serialize for VerifierKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for VerifierKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

fn is_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || c.is_control() || c == '+')
}

/// Signs `text`, which ends in a line break, under the key name `name`.
pub fn sign_note(text: &str, name: &str, key: &SigningKey) -> String {
    let id = VerifierKey { name: name.to_owned(), key: key.public() }.id();
    let signature = STANDARD.encode([&id[..], &key.sign(text.as_bytes()).0].concat());
    format!("{text}\n{SIGNATURE_MARK}{name} {signature}\n")
}

/// The text of a note that `key` signed. Signatures by other keys are passed over.
pub fn open_note<'a>(note: &'a str, key: &VerifierKey) -> Result<&'a str, Error> {
    Note::parse(note)?.verify(key)
}

pub(crate) struct Note<'a> {
    text: &'a str,
    /// Each signer's name, with its key id and signature.
    signatures: Vec<(&'a str, Vec<u8>)>,
}

impl<'a> Note<'a> {
    pub fn parse(note: &'a str) -> Result<Self, Error> {
        let signature = |line: &'a str| {
            let (name, encoded) = line.strip_prefix(SIGNATURE_MARK)?.split_once(' ')?;
            let bytes = STANDARD.decode(encoded).ok()?;
            (is_name(name) && bytes.len() > 4).then_some((name, bytes))
        };
        let parse = || {
            let blank = note.rfind("\n\n")? + 1;
            let lines = note[blank + 1..].strip_suffix('\n')?.split('\n').take(MAX_SIGNATURES + 1);
            let signatures: Vec<_> = lines.map(signature).collect::<Option<_>>()?;
            let printable = note.bytes().all(|byte| byte >= b' ' || byte == b'\n');
            (printable && signatures.len() <= MAX_SIGNATURES)
                .then_some(Self { text: &note[..blank], signatures })
        };
        parse().ok_or(Error::Malformed {
            what: "a signed note",
            form: "lines of text, a blank line, and a line for each signature",
        })
    }

    pub fn signature_count(&self) -> usize {
        self.signatures.len()
    }

    pub fn verify(&self, key: &VerifierKey) -> Result<&'a str, Error> {
        let id = key.id();
        let by_name = self.signatures.iter().filter(|(name, _)| *name == key.name);
        let mut signed = false;
        for signature in by_name.filter_map(|(_, bytes)| bytes.strip_prefix(&id)) {
            let signature = Signature(signature.try_into().map_err(|_| Error::BadSignature)?);
            key.key.verify_strict(self.text.as_bytes(), &signature)?;
            signed = true;
        }
        if signed { Ok(self.text) } else { Err(Error::UnknownKey(key.to_string())) }
    }
}
