//! Chooses among a quote's places, so that repeats of a phrase spread over its occurrences.

use std::collections::HashSet;

use super::Match;
use crate::Span;

/// Places the quotes of one reply or table, in the order in which they were given.
#[derive(Debug, Default)]
pub struct Placer {
    used: HashSet<(u64, Span)>,
}

impl Placer {
    pub fn new() -> Self {
        Self::default()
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
