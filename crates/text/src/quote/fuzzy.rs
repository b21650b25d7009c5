//! The fuzzy tier: a walk that gets past a difference as a typo or as one short omission.

use std::ops::Range;

use super::align::{Cursor, Pair};
use super::{Match, Tier};
use crate::Span;
use crate::chars::Class;

/// A start from which this many of the quote's atoms fit counts against `max_trials`. Others cost
/// next to nothing, so the search stays linear.
const TRIAL_ATOMS: usize = 8;

/// A longer run of letters is no word, and cannot be mistyped.
const MAX_WORD_BYTES: usize = 128;

pub(super) fn find(pair: &Pair) -> Vec<Match> {
    if !is_long_enough(pair) {
        return Vec::new();
    }
    let trial = Search::new(pair, TRIAL_ATOMS.min(pair.quote.len()), false);
    // Neither a typo nor an omission can touch the first letter.
    let trials = memchr::memchr_iter(pair.quote.initials[0], &pair.source.initials)
        .filter(|&start| pair.source.is_edge(start) && trial.from(start).is_some())
        .take(pair.rule.max_trials as usize);
    pair.tightest(trials.filter_map(|start| rebuild(pair, start, &[])))
}

pub(super) fn rebuild(pair: &Pair, start: usize, _omitted: &[Span]) -> Option<Match> {
    if !is_long_enough(pair) || !pair.source.is_edge(start) {
        return None;
    }
    let (end, omitted) = Search::new(pair, pair.quote.len(), true).from(start)?;
    pair.matched(Tier::Fuzzy, start..end, omitted.as_slice())
}

fn is_long_enough(pair: &Pair) -> bool {
    let needed = 2 * pair.rule.min_fuzzy_words as usize;
    (0..pair.quote.len()).take(needed).map(|atom| pair.quote.half_words(atom)).sum::<usize>()
        >= needed
}

/// Where a walk ended in the source, and the run that it omitted.
type Outcome = (usize, Option<Range<usize>>);

struct Search<'a> {
    pair: &'a Pair<'a>,
    /// How many of the quote's atoms have to fit.
    goal: usize,
    /// Whether the word lists and the last word's end are heeded, which a trial does not do.
    strict: bool,
}

impl<'a> Search<'a> {
    fn new(pair: &'a Pair<'a>, goal: usize, strict: bool) -> Self {
        Self { pair, goal, strict }
    }

    fn from(&self, start: usize) -> Option<Outcome> {
        self.resume(Cursor { quote: 0, source: start }, self.pair.rule.max_typos, None)
    }

    fn resume(&self, from: Cursor, typos: u32, omitted: Option<Range<usize>>) -> Option<Outcome> {
        let Pair { source, rule, .. } = self.pair;
        let at = self.pair.walk(from, self.goal, self.pair.quote.len());
        if at.quote >= self.goal {
            return (!self.strict || source.is_edge(at.source)).then_some((at.source, omitted));
        }
        if at.source >= source.len() {
            return None;
        }
        if typos > 0 && self.is_typo(at) && (at.quote == from.quote || self.pair.pauses_agree(at)) {
            let next = Cursor { quote: at.quote + 1, source: at.source + 1 };
            if (next.quote == self.pair.quote.len() || self.pair.pauses_agree(next))
                && let Some(outcome) = self.resume(next, typos - 1, omitted.clone())
            {
                return Some(outcome);
            }
        }
        if omitted.is_some() || at.quote == 0 || !source.is_edge(at.source) {
            return None;
        }
        let mut half_words = 0;
        for end in at.source + 1..source.len() {
            half_words += source.half_words(end - 1);
            if half_words > 2 * rule.max_omitted_words as usize
                || source.atoms[end - 1].class.is_numeric()
            {
                break;
            }
            if source.initials[end] == self.pair.quote.initials[at.quote]
                && source.is_edge(end)
                && let Some(outcome) =
                    self.resume(Cursor { source: end, ..at }, typos, Some(at.source..end))
                && !(self.strict && self.pair.matcher.lexicon().guards(source, at.source..end))
            {
                return Some(outcome);
            }
        }
        None
    }

    fn is_typo(&self, at: Cursor) -> bool {
        let Pair { source, quote, rule, matcher, .. } = self.pair;
        if quote.initials[at.quote] != source.initials[at.source] {
            return false;
        }
        let (ours, theirs) = (quote.atom(at.quote), source.atom(at.source));
        let is_shaped_like_one = quote.atoms[at.quote].class == Class::Letter
            && source.atoms[at.source].class == Class::Letter
            && ours.len().max(theirs.len()) <= MAX_WORD_BYTES
            && ours.len().abs_diff(theirs.len()) <= 4
            && ours.chars().count().max(theirs.chars().count()) >= rule.min_typo_letters as usize
            && differ_by_one_inner_letter(ours, theirs, rule.typo_keeps_first as usize);
        is_shaped_like_one
            && !(self.strict && {
                let lexicon = matcher.lexicon();
                let (ours, theirs) = (at.quote..at.quote + 1, at.source..at.source + 1);
                lexicon.guards(quote, ours.clone())
                    || lexicon.guards(source, theirs.clone())
                    || (lexicon.lookalikes.touches(quote, ours)
                        && lexicon.lookalikes.touches(source, theirs))
            })
    }
}

/// One letter changed, added, lost or swapped with the next, after the first `kept` letters and
/// before the last. Words are negated at their start and inflected at their end.
fn differ_by_one_inner_letter(a: &str, b: &str, kept: usize) -> bool {
    let same = |(x, y): &(char, char)| x == y;
    let (length_a, length_b) = (a.chars().count(), b.chars().count());
    let head = a.chars().zip(b.chars()).take_while(same).count();
    let tail = a.chars().rev().zip(b.chars().rev()).take_while(same).count();
    let tail = tail.min(length_a.min(length_b) - head);
    let two = |word: &str| (word.chars().nth(head), word.chars().nth(head + 1));
    head >= kept
        && tail >= 1
        && match (length_a - head - tail, length_b - head - tail) {
            (1, 1) | (1, 0) | (0, 1) => true,
            (2, 2) => two(a) == (two(b).1, two(b).0),
            _ => false,
        }
}
