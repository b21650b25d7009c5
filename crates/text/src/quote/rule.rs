//! The thresholds and word lists of quote matching, as data that a registration pins.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How far a quote may depart from its source. A value above its ceiling counts as the ceiling.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MatchRule {
    /// The most places reported for one quote.
    pub max_places: u32,
    /// The most promising starts that one search for a near match examines.
    pub max_trials: u32,
    /// The most pieces into which ellipses may part a quote.
    pub max_pieces: u32,
    /// The fewest UTF-8 bytes in the folded letters of a piece.
    pub min_piece_bytes: u32,
    /// The most code points that one ellipsis may stand for.
    pub max_gap_chars: u32,
    /// The fewest words in a quote that is matched fuzzily.
    pub min_fuzzy_words: u32,
    /// The most words in the one run that a fuzzy match may omit.
    pub max_omitted_words: u32,
    /// The most mistyped words in a fuzzy match.
    pub max_typos: u32,
    /// The fewest letters in a word that may be mistyped.
    pub min_typo_letters: u32,
    /// How many of a word's first letters a typo must leave alone.
    pub typo_keeps_first: u32,
    /// Words and phrases that negate. They are never omitted unmarked, nor mistyped.
    pub negations: Vec<String>,
    /// Number words. They are never omitted unmarked, nor mistyped.
    pub numbers: Vec<String>,
    /// Words that are one letter from another word, and are never taken for its typo.
    pub lookalikes: Vec<String>,
}

impl Default for MatchRule {
    fn default() -> Self {
        Self {
            max_places: 256,
            max_trials: 2_000,
            max_pieces: 8,
            min_piece_bytes: 4,
            max_gap_chars: 1_000,
            min_fuzzy_words: 4,
            max_omitted_words: 3,
            max_typos: 1,
            min_typo_letters: 8,
            typo_keeps_first: 3,
            negations: entries(include_str!("../../data/negations.txt")),
            numbers: entries(include_str!("../../data/numbers.txt")),
            lookalikes: entries(include_str!("../../data/lookalikes.txt")),
        }
    }
}

impl MatchRule {
    /// A rule comes from the bundle under audit, so it must not be able to make a search slow.
    pub(super) fn within_ceilings(&self) -> Self {
        Self {
            max_places: self.max_places.clamp(1, 4_096),
            max_trials: self.max_trials.min(4_096),
            max_pieces: self.max_pieces.min(16),
            max_omitted_words: self.max_omitted_words.min(6),
            max_typos: self.max_typos.min(2),
            min_fuzzy_words: self.min_fuzzy_words.min(100),
            typo_keeps_first: self.typo_keeps_first.max(1),
            ..self.clone()
        }
    }
}

/// The entries of a list whose lines read `language: entry, entry, …`, sorted, each once.
fn entries(list: &str) -> Vec<String> {
    let lines = list.lines().filter(|line| !line.starts_with('#'));
    let mut entries: Vec<&str> = lines
        .filter_map(|line| line.split_once(": "))
        .flat_map(|line| line.1.split(", "))
        .collect();
    entries.sort_unstable();
    entries.dedup();
    entries.into_iter().map(String::from).collect()
}
