//! Makes logs, honest and otherwise.

use warrant_audit::scan::{Fault, LogSource, RawEntry, Scanned, scan};
use warrant_log::{
    Body, Checkpoint, Frontier, Id, Salt, SigningKey, Statement, Subjects, VerifierKey, leaf_hash,
};

pub const LEDGER: Id = Id([0xaa; 16]);
pub const SOURCE: Id = Id([0xbb; 16]);
pub const NOON: &str = "2027-01-04T12:00:00.000Z";

pub fn ledger_key() -> SigningKey {
    SigningKey::from_seed([1; 32])
}

pub fn trusted() -> VerifierKey {
    VerifierKey::of_ledger(LEDGER, ledger_key().public())
}

/// An entry before it is signed.
pub struct Draft {
    pub position: u64,
    pub recorded: &'static str,
    pub ledger: Id,
    pub key: SigningKey,
    pub json: String,
}

impl Draft {
    pub fn new(position: u64) -> Self {
        let json = format!(r#"{{"share":0.09090909090909091,"text":"We got {position} goats."}}"#);
        Self { position, recorded: NOON, ledger: LEDGER, key: ledger_key(), json }
    }

    pub fn sign(self) -> RawEntry {
        let body = Body { salt: Salt([self.position as u8; 32]), json: self.json };
        let statement = Statement {
            actor: LEDGER,
            body: body.commitment(),
            facts: "{}".into(),
            id: Id(u128::from(self.position).to_be_bytes()),
            key: self.key.public(),
            ledger: self.ledger,
            seen: None,
            subjects: Subjects { source: Some(SOURCE), ..Subjects::default() },
            kind: "source.added".into(),
            v: 1,
        };
        let leaf = statement.sign(&self.key).unwrap().leaf(self.position, self.recorded);
        RawEntry { leaf, body: Some(body) }
    }
}

#[derive(Clone)]
pub struct Log {
    pub checkpoint: String,
    pub entries: Vec<RawEntry>,
    pub page_size: usize,
}

impl Log {
    pub fn of(size: u64) -> Self {
        let entries = (0..size).map(|position| Draft::new(position).sign()).collect();
        Self { checkpoint: String::new(), entries, page_size: 3 }.sealed()
    }

    /// Signs a checkpoint over the entries as they now are, as a forger with the key would.
    pub fn sealed(self) -> Self {
        let mut tree = Frontier::new();
        self.entries.iter().for_each(|entry| tree.push(leaf_hash(entry.leaf.as_bytes())));
        let checkpoint = Checkpoint { origin: trusted().name, head: tree.head() };
        Self { checkpoint: checkpoint.sign(&ledger_key()), ..self }
    }

    pub fn with(mut self, draft: Draft) -> Self {
        let position = draft.position as usize;
        self.entries[position] = draft.sign();
        self.sealed()
    }
}

impl LogSource for Log {
    fn checkpoint(&mut self) -> Result<String, Fault> {
        Ok(self.checkpoint.clone())
    }

    fn next_page(&mut self) -> Result<Vec<RawEntry>, Fault> {
        Ok(self.entries.drain(..self.page_size.min(self.entries.len())).collect())
    }
}

/// Trusts no key, which leaves a forger the most room.
pub fn verify(mut source: impl LogSource) -> Result<Scanned, Fault> {
    scan(&mut source, None, |_| Ok(()), |()| Ok(()))
}

#[track_caller]
pub fn assert_fault(outcome: Result<Scanned, Fault>, position: Option<u64>, words: &str) {
    let fault = outcome.unwrap_err();
    assert!(fault.position == position && fault.problem.contains(words), "{fault}");
}
