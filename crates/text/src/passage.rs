//! A text addressed by code points. Inside the crate, positions are bytes.

use std::ops::Range;
use std::sync::OnceLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::fold::Folded;

/// Code points between two entries of a passage's index.
const STRIDE: usize = 128;

/// A range of code points, end exclusive.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(deny_unknown_fields)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn len(self) -> u32 {
        self.end.saturating_sub(self.start)
    }

    pub fn is_empty(self) -> bool {
        self.end <= self.start
    }

    pub fn overlaps(self, other: Span) -> bool {
        self.start < other.end && other.start < self.end
    }

    /// The same span, in a text that has `by` more code points before it.
    pub fn shifted(self, by: u32) -> Span {
        Span { start: self.start.saturating_add(by), end: self.end.saturating_add(by) }
    }
}

/// A text of less than 4 GB. Its derived forms are built on first use, once.
#[derive(Clone, Debug)]
pub struct Passage {
    text: String,
    chars: u32,
    index: OnceLock<Vec<u32>>,
    folded: OnceLock<Folded>,
}

impl Passage {
    pub fn new(text: impl Into<String>) -> Self {
        let text = text.into();
        let chars = text.chars().count() as u32;
        Self { text, chars, index: OnceLock::new(), folded: OnceLock::new() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The length in code points.
    pub fn chars(&self) -> u32 {
        self.chars
    }

    /// The text of a span, unless it is reversed or runs past the end.
    pub fn slice(&self, span: Span) -> Option<&str> {
        self.text.get(self.bytes(span)?)
    }

    pub(crate) fn folded(&self) -> &Folded {
        self.folded.get_or_init(|| Folded::new(&self.text))
    }

    pub(crate) fn bytes(&self, span: Span) -> Option<Range<usize>> {
        (span.start <= span.end && span.end <= self.chars)
            .then(|| self.byte_at(span.start)..self.byte_at(span.end))
    }

    pub(crate) fn span(&self, bytes: Range<usize>) -> Span {
        Span { start: self.offset_at(bytes.start), end: self.offset_at(bytes.end) }
    }

    /// Where a code point starts; the text's end for any offset beyond it.
    pub(crate) fn byte_at(&self, offset: u32) -> usize {
        if offset >= self.chars {
            return self.text.len();
        }
        let offset = offset as usize;
        if self.is_ascii() {
            return offset;
        }
        let base = if offset < STRIDE { 0 } else { self.index()[offset / STRIDE] as usize };
        self.skip(base, offset % STRIDE)
    }

    /// The byte that lies this many code points after `from`. `Chars::nth` counts many at a time.
    fn skip(&self, from: usize, code_points: usize) -> usize {
        let mut rest = self.text[from..].chars();
        if code_points > 0 {
            rest.nth(code_points - 1);
        }
        self.text.len() - rest.as_str().len()
    }

    pub(crate) fn offset_at(&self, byte: usize) -> u32 {
        if self.is_ascii() {
            return byte as u32;
        }
        // Counting a short prefix is cheaper than building the index.
        if byte <= 4 * STRIDE {
            return self.text[..byte].chars().count() as u32;
        }
        let index = self.index();
        let block = index.partition_point(|&start| start as usize <= byte) - 1;
        (block * STRIDE + self.text[index[block] as usize..byte].chars().count()) as u32
    }

    fn is_ascii(&self) -> bool {
        self.chars as usize == self.text.len()
    }

    fn index(&self) -> &[u32] {
        self.index.get_or_init(|| {
            let next = |&at: &usize| Some(self.skip(at, STRIDE)).filter(|&at| at < self.text.len());
            std::iter::successors(Some(0), next).map(|at| at as u32).collect()
        })
    }
}
