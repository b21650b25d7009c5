//! C2SP checkpoints: a signed note of a log's origin, size and root.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::bytes::padded_base64;
use crate::note::Note;
use crate::{Error, Hash, Head, SigningKey, VerifierKey, open_note, sign_note};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    /// Names the log, and also the key that signs for it.
    pub origin: String,
    pub head: Head,
}

impl Checkpoint {
    pub fn sign(&self, key: &SigningKey) -> String {
        sign_note(&self.text(), &self.origin, key)
    }

    /// Verifies a checkpoint that others, such as witnesses, may have signed too.
    pub fn open(note: &str, key: &VerifierKey) -> Result<Self, Error> {
        Self::from_text(open_note(note, key)?, key)
    }

    /// Verifies a checkpoint that has no other signature, so that none of its bytes goes unchecked.
    pub fn open_sole(note: &str, key: &VerifierKey) -> Result<Self, Error> {
        let note = Note::parse(note)?;
        let text = note.verify(key)?;
        match note.signature_count() {
            1 => Self::from_text(text, key),
            count => Err(Error::ExtraSignatures(count)),
        }
    }

    fn text(&self) -> String {
        format!("{}\n{}\n{}\n", self.origin, self.head.size, STANDARD.encode(self.head.root.0))
    }

    fn from_text(text: &str, key: &VerifierKey) -> Result<Self, Error> {
        let parse = || {
            let mut lines = text.split('\n');
            let origin = lines.next()?.to_owned();
            let size = lines.next()?.parse().ok()?;
            let root = Hash(padded_base64::decode(lines.next()?)?);
            Some(Self { origin, head: Head { size, root } }).filter(|read| read.text() == text)
        };
        let checkpoint = parse().ok_or(Error::Malformed {
            what: "a checkpoint",
            form: "three lines: an origin, a size and a root",
        })?;
        if checkpoint.origin != key.name {
            return Err(Error::WrongOrigin {
                expected: key.name.clone(),
                found: checkpoint.origin,
            });
        }
        Ok(checkpoint)
    }
}
