//! Verifies one page of entries, apart from all the others.

use warrant_log::{Body, Entry, Error, Hash, Id, PublicKey, SignatureBatch, canonical, leaf_hash};

use super::{Fault, RawEntry};

/// An entry whose form, signature and body hold. Only a scan makes one.
pub struct Verified<'a> {
    entry: &'a Entry<'a>,
    body: Option<&'a str>,
    leaf_hash: Hash,
}

impl<'a> Verified<'a> {
    pub fn entry(&self) -> &'a Entry<'a> {
        self.entry
    }

    /// The canonical JSON that the statement commits to, unless it was withheld.
    pub fn body(&self) -> Option<&'a str> {
        self.body
    }

    pub fn leaf_hash(&self) -> Hash {
        self.leaf_hash
    }
}

/// Whose log this is, according to its first entry.
pub struct Ledger {
    pub id: Id,
    pub key: PublicKey,
}

pub struct Page {
    pub start: u64,
    /// The leaf before the first of `entries`, whose time they must not precede.
    pub previous_leaf: Option<String>,
    pub entries: Vec<RawEntry>,
}

/// The entries of a page up to its first fault, each with its leaf hash.
pub struct Checked<T> {
    pub entries: Vec<(Hash, T)>,
    pub bodies_missing: u64,
    pub fault: Option<Fault>,
}

impl Page {
    pub fn end(&self) -> u64 {
        self.start + self.entries.len() as u64
    }

    pub fn bytes(&self) -> usize {
        self.entries.iter().map(RawEntry::bytes).sum()
    }

    pub fn check<T>(
        &self,
        ledger: &Ledger,
        decode: impl Fn(&Verified) -> Result<T, Fault>,
    ) -> Checked<T> {
        let (signed, fault) = self.signed_entries(ledger);
        let entries = Vec::with_capacity(signed.len());
        let mut checked = Checked { entries, bodies_missing: 0, fault };
        for (entry, raw) in signed.iter().zip(&self.entries) {
            let leaf_hash = leaf_hash(raw.leaf.as_bytes());
            let body = raw.body.as_ref().map(|body| check_body(entry, body)).transpose();
            match body.and_then(|body| decode(&Verified { entry, body, leaf_hash })) {
                Ok(decoded) => checked.entries.push((leaf_hash, decoded)),
                Err(fault) => {
                    let fault = Some(fault.with_name_from(raw.body.as_ref()));
                    return Checked { fault, ..checked };
                }
            }
            checked.bodies_missing += u64::from(raw.body.is_none());
        }
        checked
    }

    /// The entries before the first whose leaf or signature fails, and that one's fault.
    fn signed_entries(&self, ledger: &Ledger) -> (Vec<Entry<'_>>, Option<Fault>) {
        let previous = self.previous_leaf.as_deref().and_then(|leaf| Entry::parse(leaf).ok());
        let mut latest = previous.map_or("", |entry| entry.recorded);
        let mut entries = Vec::with_capacity(self.entries.len());
        let mut batch = SignatureBatch::new();
        let mut leaves = (self.start..).zip(&self.entries);
        let outcome = leaves.try_for_each(|(position, raw)| {
            let entry = Entry::parse(&raw.leaf).map_err(|error| Fault::at(position, error))?;
            check_place(&entry, position, latest, ledger)
                .map_err(|why| Fault::at(position, why))?;
            if entry.statement.key == ledger.key {
                batch.push(&entry);
            } else {
                entry.verify_strict().map_err(|error| Fault::at(position, error))?;
            }
            latest = entry.recorded;
            entries.push(entry);
            Ok(())
        });

        let mut random = [0; 32];
        if let Err(error) = getrandom::fill(&mut random) {
            let problem = format!("the system gave no randomness to verify signatures: {error}");
            return (Vec::new(), Some(Fault::whole(problem)));
        }
        let Some(bad) = batch.first_bad(random) else { return (entries, outcome.err()) };
        entries.retain(|entry| entry.position < bad);
        (entries, Some(Fault::at(bad, Error::BadSignature)))
    }
}

fn check_place(
    entry: &Entry<'_>,
    position: u64,
    latest: &str,
    ledger: &Ledger,
) -> Result<(), String> {
    if entry.position != position {
        return Err(format!(
            "it is missing or out of order: entry {} is in its place",
            entry.position
        ));
    }
    if entry.statement.ledger != ledger.id {
        return Err(format!(
            "it belongs to the ledger {}, not {}",
            entry.statement.ledger, ledger.id
        ));
    }
    if entry.recorded < latest {
        return Err(format!(
            "it is dated {}, but the entry before it is dated {latest}",
            entry.recorded
        ));
    }
    Ok(())
}

fn check_body<'a>(entry: &Entry<'_>, body: &'a Body) -> Result<&'a str, Fault> {
    if body.commitment() != entry.statement.body {
        return Err(Fault::in_event(entry, "its body is not the one that was signed"));
    }
    if !canonical::is_canonical(&body.json) {
        return Err(Fault::in_event(entry, "its body is not canonical JSON"));
    }
    Ok(&body.json)
}
