//! Chooses among a quote's places, so that repeats of a phrase spread over its occurrences.

use std::collections::HashSet;

use super::{Match, Matcher};
use crate::{Passage, Span};

/// Places the quotes of one reply or table, in the order in which they were given.
#[derive(Debug, Default)]
pub struct Placer {
    used: HashSet<(u64, Span)>,
}

impl Placer {
    pub fn new() -> Self {
        Self::default()
    }

    /// Where a row's quote stands: at its `start` if its words are there, and otherwise at a place
    /// chosen for it, favouring `near` or else that start.
    pub fn place(
        &mut self,
        matcher: &Matcher,
        passage: &Passage,
        quote: &str,
        key: u64,
        start: Option<u32>,
        near: Option<Span>,
    ) -> Option<Match> {
        start.and_then(|start| matcher.at(passage, quote, start)).or_else(|| {
            let from = |start: u32| Span {
                start,
                end: start.saturating_add(quote.chars().count() as u32),
            };
            self.choose(key, matcher.find(passage, quote), near.or(start.map(from)))
        })
    }

    /// The first place that no row with this `key` has taken, favouring those that overlap
    /// `prefer`. When all are taken, one is used again.
    pub fn choose(&mut self, key: u64, places: Vec<Match>, prefer: Option<Span>) -> Option<Match> {
        let chosen = places.into_iter().min_by_key(|place| {
            let is_elsewhere = prefer.is_some_and(|prefer| !prefer.overlaps(place.span));
            (self.used.contains(&(key, place.span)), is_elsewhere)
        })?;
        self.used.insert((key, chosen.span));
        Some(chosen)
    }
}
