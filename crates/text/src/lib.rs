//! Chunks, segments, sentences, keywords and quote matching, as `spec/quotes.md` states them.
//!
//! Every public offset counts Unicode code points of the stored text, end exclusive.

mod bounds;
mod chars;
mod cuts;
mod fold;
mod keywords;
mod passage;
mod quote;
mod sentences;

pub use cuts::{Cuts, DEFAULT_CHUNK_SIZE, MIN_CHUNK_SIZE, check_cuts, cut};
pub use keywords::{Keywords, check_keyword};
pub use passage::{Passage, Span};
pub use quote::{Match, MatchRule, Matcher, Placer, Tier, marked};
pub use sentences::{check_sentences, sentences};

/// The most code points in a quote, a matched span or a sentence.
pub const MAX_QUOTE_CHARS: usize = 10_000;
