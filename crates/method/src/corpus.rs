//! The project's sources as one run sees them.

use std::collections::BTreeMap;

use warrant_log::Id;

/// A source's columns. A blank cell is absent, never an empty string.
pub type Attributes = BTreeMap<String, String>;

/// One document, without its text.
#[derive(Debug, Clone, PartialEq)]
pub struct Source {
    pub id: Id,
    pub name: String,
    pub attributes: Attributes,
    /// A background document is the standard and never the evidence.
    pub background: bool,
    /// The position of the event whose body is this text.
    pub revision: u64,
    pub characters: u32,
    /// The SHA-256 of the text.
    pub fingerprint: [u8; 32],
}

/// Every source that stood when a run started, in order of name.
#[derive(Debug, Clone, Default)]
pub struct Corpus {
    sources: Vec<Source>,
}

/// A source's place in its [`Corpus`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceIndex(pub u32);

impl Corpus {
    pub fn new(mut sources: Vec<Source>) -> Self {
        // Sort first: every store must give the interpreter the same order.
        sources.sort_by(|a, b| a.name.cmp(&b.name));
        Self { sources }
    }

    pub fn iter(&self) -> impl Iterator<Item = (SourceIndex, &Source)> {
        (0..).map(SourceIndex).zip(&self.sources)
    }

    /// The sources that may be sampled, coded and counted.
    pub fn evidence(&self) -> impl Iterator<Item = (SourceIndex, &Source)> {
        self.iter().filter(|(_, source)| !source.background)
    }

    pub fn named(&self, name: &str) -> Option<SourceIndex> {
        let found = self.sources.binary_search_by(|source| source.name.as_str().cmp(name));
        found.ok().map(|index| SourceIndex(index as u32))
    }
}

impl std::ops::Index<SourceIndex> for Corpus {
    type Output = Source;

    fn index(&self, index: SourceIndex) -> &Source {
        &self.sources[index.0 as usize]
    }
}
