//! Gathers what each source yielded into one coding, and refuses one that would mislead.

use std::collections::BTreeMap;

use warrant_text::Span;

use crate::coding::{Coding, Extent, Fields, Reading, Row};
use crate::corpus::{Corpus, SourceIndex};
use crate::language::{CodeSpec, Problem};
use crate::product::{Coded, Unread, WhyUnread};

/// What reading one source, or one chunk of it, yielded.
#[derive(Default)]
pub(super) struct Harvest {
    pub kept: Vec<Kept>,
    pub dropped: u64,
    pub refused: u64,
    /// A supplied row said that the source was read.
    pub declared: bool,
    pub chunks: u64,
    pub unread: Vec<(u32, WhyUnread)>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Kept {
    pub span: Span,
    pub fields: u32,
    pub position: u64,
}

impl Harvest {
    pub fn absorb(&mut self, part: Self) {
        self.kept.extend(part.kept);
        self.dropped += part.dropped;
        self.refused += part.refused;
        self.chunks += part.chunks;
        self.unread.extend(part.unread);
    }
}

pub(super) fn assemble(
    corpus: &Corpus,
    sources: &[SourceIndex],
    harvests: Vec<Harvest>,
    field_sets: Vec<Fields>,
) -> (Coded, Coding) {
    let mut coded = Coded { sources: sources.len() as u64, ..Coded::default() };
    let mut coding = Coding { field_sets, ..Coding::default() };
    let mut positions = Vec::new();
    for (&source, harvest) in sources.iter().zip(harvests) {
        let Harvest { mut kept, dropped, refused, chunks, unread, .. } = harvest;
        let offered = kept.len();
        kept.sort_unstable();
        kept.dedup_by_key(|row| (row.span, row.fields));
        // Field sets are numbered as replies arrive, so that number must not order anything.
        kept.sort_unstable_by_key(|row| (row.span, row.position));
        positions.extend(kept.iter().map(|row| row.position));
        coding.rows.extend(kept.iter().map(|row| Row { source, fields: row.fields }));

        let extent = match unread.len() as u64 {
            0 => Extent::Whole,
            count if count < chunks => Extent::Part,
            _ => Extent::Nothing,
        };
        coding.readings.push(Reading { source, extent, dropped: dropped + refused });
        coded.repeated += (offered - kept.len()) as u64;
        coded.dropped += dropped;
        coded.refused += refused;
        coded.chunks += chunks;
        let source = corpus[source].id;
        coded.unread.extend(unread.into_iter().map(|(chunk, why)| Unread { source, chunk, why }));
    }
    positions.sort_unstable();
    coded.rows = positions.len() as u64;
    let stretches = positions.chunk_by(|a, b| a + 1 == *b);
    coded.cites = stretches.map(|run| (run[0], run[0] + run.len() as u64)).collect();
    (coded, coding)
}

pub(super) fn refuse_if_unsound(spec: &CodeSpec, coded: &Coded) -> Result<(), Problem> {
    if coded.rows == 0 && coded.dropped == 0 && coded.refused > 0 {
        return Err(Problem::new(
            format!("All {} rows broke the declared columns.", coded.refused),
            "Check that each column's values fit what is marked, and give `required: false` to a \
             column that applies to some rows only.",
        ));
    }
    let unread = coded.unread.len();
    let Some(allowed) = spec.max_unread_share else { return Ok(()) };
    let mut reasons = BTreeMap::new();
    coded.unread.iter().for_each(|chunk| *reasons.entry(chunk.why).or_insert(0) += 1);
    match reasons.into_iter().max_by_key(|&(_, count)| count) {
        Some((why, count)) if unread as f64 / coded.chunks as f64 > allowed => Err(Problem::new(
            format!(
                "{unread} of {} chunks went unread, and `max_unread_share` allows {allowed}. In \
                 {count} of them, {}.",
                coded.chunks,
                why.in_words()
            ),
            format!("{}. What was read is kept, and is not paid for again.", why.remedy()),
        )),
        _ => Ok(()),
    }
}
