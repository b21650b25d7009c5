//! Cuts a text into the chunks that a model reads and the segments by which it cites them.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::bounds::is_bound;
use crate::chars::{is_line_break, is_pause};
use crate::sentences::ends_sentence;
use crate::{Passage, Span};

pub const DEFAULT_CHUNK_SIZE: u32 = 16_000;
/// A smaller chunk size counts as this one.
pub const MIN_CHUNK_SIZE: u32 = 200;

/// A cut may split a word only if no bound lies within this many code points.
const BOUND_REACH: u32 = 10;

/// The offsets at which chunks and segments end, ascending. Every chunk's end is a segment's end,
/// and the last of each is the text's length. An empty text has neither.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cuts {
    pub chunks: Vec<u32>,
    pub segments: Vec<u32>,
}

impl Cuts {
    pub fn chunk_spans(&self) -> impl Iterator<Item = Span> + '_ {
        spans(0, &self.chunks)
    }

    /// The segments of one of the chunks.
    pub fn segment_spans(&self, chunk: Span) -> impl Iterator<Item = Span> + '_ {
        spans(chunk.start, self.segment_ends(chunk))
    }

    fn segment_ends(&self, chunk: Span) -> &[u32] {
        let ending_by = |offset| self.segments.partition_point(|&end| end <= offset);
        self.segments.get(ending_by(chunk.start)..ending_by(chunk.end)).unwrap_or_default()
    }
}

fn spans(start: u32, ends: &[u32]) -> impl Iterator<Item = Span> + '_ {
    ends.iter().scan(start, |start, &end| Some(Span { start: std::mem::replace(start, end), end }))
}

/// Near-equal chunks of at most `chunk_size`, and their segments.
pub fn cut(passage: &Passage, chunk_size: u32) -> Cuts {
    let (max_chunk, max_segment) = limits(chunk_size);
    let chunks = divide(passage, Span { start: 0, end: passage.chars() }, max_chunk, 85);
    let segments = spans(0, &chunks).flat_map(|chunk| divide(passage, chunk, max_segment, 70));
    Cuts { segments: segments.collect(), chunks }
}

/// Whether recorded cuts keep to the rule, which stops a forger from shredding a text.
pub fn check_cuts(passage: &Passage, chunk_size: u32, cuts: &Cuts) -> bool {
    let (max_chunk, max_segment) = limits(chunk_size);
    cuts.segments.is_sorted_by(|a, b| a < b)
        && cuts.segments.first() != Some(&0)
        && cuts.segments.last() == cuts.chunks.last()
        && divides(Span { start: 0, end: passage.chars() }, &cuts.chunks, max_chunk)
        && cuts.chunk_spans().all(|chunk| divides(chunk, cuts.segment_ends(chunk), max_segment))
        && cuts.segments.iter().all(|&end| spares_words(passage, end))
}

fn limits(chunk_size: u32) -> (u32, u32) {
    (chunk_size.max(MIN_CHUNK_SIZE), (chunk_size / 4).clamp(MIN_CHUNK_SIZE, 1_400))
}

fn divides(whole: Span, ends: &[u32], max: u32) -> bool {
    if whole.len() <= max {
        return if whole.is_empty() { ends.is_empty() } else { ends == [whole.end] };
    }
    ends.last() == Some(&whole.end)
        && spans(whole.start, ends).all(|part| (max / 5..=max).contains(&part.len()))
}

fn spares_words(passage: &Passage, offset: u32) -> bool {
    let is_bound = |offset| is_bound(passage.text(), passage.byte_at(offset));
    is_bound(offset)
        || !(offset.saturating_sub(BOUND_REACH)..=offset.saturating_add(BOUND_REACH)).any(is_bound)
}

/// The ends of parts of at most `max`. They are planned at no more than `fill` per cent of it,
/// which leaves each cut room to move to a good place.
fn divide(passage: &Passage, whole: Span, max: u32, fill: u64) -> Vec<u32> {
    if whole.len() <= max {
        return Vec::from_iter((!whole.is_empty()).then_some(whole.end));
    }
    let (length, max) = (u64::from(whole.len()), u64::from(max));
    let parts = length.div_ceil(max * fill / 100);
    let room = ((max - length.div_ceil(parts)) / 2).min(length / parts / 4) as u32;
    let planned = (1..parts).map(|part| whole.start + (part * length / parts) as u32);
    planned.map(|offset| best_cut(passage, offset, room)).chain([whole.end]).collect()
}

/// Kinds of place to cut, worst first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Seam {
    InsideWord,
    Bound,
    Word,
    Line,
    Sentence,
    SentenceAndLine,
    Paragraph,
}

fn best_cut(passage: &Passage, planned: u32, room: u32) -> u32 {
    let text = passage.text();
    let from = passage.byte_at(planned - room);
    (planned - room..=planned + room)
        .zip(text[from..].char_indices())
        .max_by_key(|&(offset, (at, _))| (seam(text, from + at), Reverse(offset.abs_diff(planned))))
        .map_or(planned, |(offset, _)| offset)
}

/// White space stays with what comes before it, so that a part starts with a word.
fn seam(text: &str, at: usize) -> Seam {
    let (before, after) = text.split_at(at);
    if !is_bound(text, at) {
        return Seam::InsideWord;
    }
    if after.starts_with(char::is_whitespace) {
        return Seam::Bound;
    }
    let space = before.chars().rev().take(32).take_while(|c| c.is_whitespace());
    let words = &before[..at - space.map(char::len_utf8).sum::<usize>()];
    let space = &before[words.len()..];
    let line_breaks = space.matches(is_line_break).count() - space.matches("\r\n").count();
    match (line_breaks, ends_sentence(text, words.len())) {
        (2.., _) => Seam::Paragraph,
        (1, true) => Seam::SentenceAndLine,
        (0, true) => Seam::Sentence,
        (1, false) => Seam::Line,
        _ if !space.is_empty() || words.ends_with(|c: char| !c.is_ascii() && is_pause(c)) => {
            Seam::Word
        }
        _ => Seam::Bound,
    }
}
