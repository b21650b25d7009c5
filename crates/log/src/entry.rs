//! Reads a leaf. Canonical JSON fixes the order of its keys, so the parser is a straight line, and
//! whatever it accepts is canonical.

use std::str::FromStr;

use crate::canonical::MAX_INTEGER;
use crate::statement::{KIND_FORM, facts_length, kind_length};
use crate::time::time_length;
use crate::{
    Commitment, Error, Hash, Head, Id, MAX_LEAF_BYTES, PublicKey, STATEMENT_DOMAIN, Signature,
    Statement, Subjects,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    pub position: u64,
    pub recorded: &'a str,
    pub signature: Signature,
    pub statement: Statement<'a>,
    statement_json: &'a str,
}

impl<'a> Entry<'a> {
    /// Checks the leaf's form, but not its signature.
    pub fn parse(leaf: &'a str) -> Result<Self, Error> {
        if leaf.len() > MAX_LEAF_BYTES {
            return Err(Error::LeafTooLong(leaf.len()));
        }
        let mut reader = Reader { length: leaf.len(), rest: leaf };
        let position = reader.after(r#"{"position":"#)?.integer()?;
        let recorded = reader
            .after(r#","recorded":""#)?
            .take("a time like 2027-01-04T10:15:02.113Z", time_length)?;
        let signature =
            reader.after(r#"","signature":""#)?.fixed("a signature", Signature::TEXT_LENGTH)?;
        let from_statement = reader.after(r#"","statement":"#)?.rest;
        let statement = reader.statement()?;
        let statement_json = &from_statement[..from_statement.len() - reader.rest.len()];
        if !reader.after("}")?.rest.is_empty() {
            return Err(reader.expected("the end of the line"));
        }
        Ok(Self { position, recorded, signature, statement, statement_json })
    }

    /// The statement's canonical JSON, exactly as it was signed.
    pub fn statement_json(&self) -> &'a str {
        self.statement_json
    }

    /// Checks the signature against the key that the statement names.
    pub fn verify_strict(&self) -> Result<(), Error> {
        self.statement.key.verify_strict(self.message(&mut Vec::new()), &self.signature)
    }

    pub(crate) fn message<'b>(&self, buffer: &'b mut Vec<u8>) -> &'b [u8] {
        buffer.clear();
        buffer.extend_from_slice(STATEMENT_DOMAIN.as_bytes());
        buffer.extend_from_slice(self.statement_json.as_bytes());
        buffer
    }
}

struct Reader<'a> {
    length: usize,
    rest: &'a str,
}

impl<'a> Reader<'a> {
    fn statement(&mut self) -> Result<Statement<'a>, Error> {
        let actor = self.after(r#"{"actor":""#)?.id()?;
        let body = self.after(r#"","body":""#)?.fixed("a commitment", Commitment::TEXT_LENGTH)?;
        let facts = self.after(r#"","facts":"#)?.take("a canonical object", facts_length)?.into();
        let id = self.after(r#","id":""#)?.id()?;
        let key = self.after(r#"","key":""#)?.fixed("a public key", PublicKey::TEXT_LENGTH)?;
        let ledger = self.after(r#"","ledger":""#)?.id()?;
        let seen = self.after(r#"","#)?.seen()?;
        let subjects = self.after(r#""subjects":{"#)?.subjects()?;
        let kind = self.after(r#"},"type":""#)?.take(KIND_FORM, kind_length)?.into();
        let v = self.after(r#"","v":"#)?.integer()?;
        self.after("}")?;
        Ok(Statement { actor, body, facts, id, key, ledger, seen, subjects, kind, v })
    }

    fn seen(&mut self) -> Result<Option<Head>, Error> {
        if !self.skip(r#""seen":{"root":""#) {
            return Ok(None);
        }
        let root = self.fixed("a hash", Hash::TEXT_LENGTH)?;
        let size = self.after(r#"","size":"#)?.integer()?;
        self.after("},")?;
        Ok(Some(Head { size, root }))
    }

    fn subjects(&mut self) -> Result<Subjects, Error> {
        let mut first = true;
        let mut subject = |key: &str| -> Result<Option<Id>, Error> {
            if !self.skip(&key[usize::from(first)..]) {
                return Ok(None);
            }
            first = false;
            let id = self.id()?;
            self.after("\"")?;
            Ok(Some(id))
        };
        Ok(Subjects {
            person: subject(r#","person":""#)?,
            question: subject(r#","question":""#)?,
            run: subject(r#","run":""#)?,
            source: subject(r#","source":""#)?,
            version: subject(r#","version":""#)?,
        })
    }

    fn id(&mut self) -> Result<Id, Error> {
        self.fixed("an id", Id::TEXT_LENGTH)
    }

    fn integer<T: TryFrom<u64>>(&mut self) -> Result<T, Error> {
        let length = self.rest.bytes().take_while(u8::is_ascii_digit).count();
        let (digits, rest) = self.rest.split_at(length);
        let value = (digits.parse().ok())
            .filter(|&value: &u64| {
                value <= MAX_INTEGER && (length == 1 || !digits.starts_with('0'))
            })
            .and_then(|value| T::try_from(value).ok())
            .ok_or_else(|| self.expected("a whole number"))?;
        self.rest = rest;
        Ok(value)
    }

    fn fixed<T: FromStr>(&mut self, what: &'static str, length: usize) -> Result<T, Error> {
        let value = self.rest.get(..length).and_then(|text| text.parse().ok());
        let value = value.ok_or_else(|| self.expected(what))?;
        self.rest = &self.rest[length..];
        Ok(value)
    }

    fn take(
        &mut self,
        what: &'static str,
        measure: fn(&str) -> Option<usize>,
    ) -> Result<&'a str, Error> {
        let length = measure(self.rest).ok_or_else(|| self.expected(what))?;
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        Ok(taken)
    }

    #[inline]
    fn skip(&mut self, literal: &str) -> bool {
        self.rest.strip_prefix(literal).map(|rest| self.rest = rest).is_some()
    }

    #[inline]
    fn after(&mut self, literal: &'static str) -> Result<&mut Self, Error> {
        if self.skip(literal) { Ok(self) } else { Err(self.expected(literal)) }
    }

    fn expected(&self, expected: &'static str) -> Error {
        Error::MalformedEntry { expected, offset: self.length - self.rest.len() }
    }
}
