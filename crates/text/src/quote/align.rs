//! Walks a quote and a passage side by side, atom by atom. A walk to the quote's end is a canonical
//! match; the looser tiers are made of shorter walks.

use std::cell::OnceCell;
use std::ops::Range;

use super::exact::occurrences;
use super::{Match, MatchRule, Matcher, Tier};
use crate::bounds::is_bound;
use crate::chars::{Class, plain};
use crate::fold::Folded;
use crate::{MAX_QUOTE_CHARS, Passage, Span};

/// The most atom boundaries that one step may find in only one of the texts.
const MAX_FUSIONS: usize = 8;

/// The next atom of the quote and of the source.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    pub quote: usize,
    pub source: usize,
}

/// A quote and the passage in which it is sought.
pub(super) struct Pair<'a> {
    pub matcher: &'a Matcher,
    pub rule: &'a MatchRule,
    pub source: &'a Folded,
    pub quote: Folded,
    passage: &'a Passage,
    quote_text: &'a str,
    /// For each atom of the quote, once asked.
    follows_negation: OnceCell<Vec<OnceCell<bool>>>,
}

impl<'a> Pair<'a> {
    pub fn new(matcher: &'a Matcher, passage: &'a Passage, quote_text: &'a str) -> Option<Self> {
        let quote = Folded::new(quote_text);
        (quote.len() > 0).then(|| Self {
            matcher,
            rule: &matcher.rule,
            source: passage.folded(),
            quote,
            passage,
            quote_text,
            follows_negation: OnceCell::new(),
        })
    }

    /// The runs of source atoms that match these atoms of the quote, in order.
    pub fn runs(&self, piece: Range<usize>) -> impl Iterator<Item = Range<usize>> + '_ {
        let mut last = 0;
        occurrences(&self.source.letters, self.quote.run(piece.clone()))
            .filter_map(move |at| {
                last = self.source.starting_at(at, last)?;
                self.source.is_edge(last).then_some(last)
            })
            .take(self.rule.max_trials as usize)
            .filter_map(move |start| self.run_at(piece.clone(), start))
    }

    pub fn run_at(&self, piece: Range<usize>, start: usize) -> Option<Range<usize>> {
        let end = self.walk(Cursor { quote: piece.start, source: start }, piece.end, piece.end);
        (end.quote == piece.end && self.source.is_edge(start) && self.source.is_edge(end.source))
            .then_some(start..end.source)
    }

    /// Advances while the two agree and the quote's atom `goal` is not reached, never past `until`.
    pub fn walk(&self, from: Cursor, goal: usize, until: usize) -> Cursor {
        let mut at = from;
        while at.quote < goal
            && let Some(next) = self.step(at, until)
            && (at.quote == from.quote || self.pauses_agree(at))
        {
            at = next;
        }
        at
    }

    /// Passes one atom of each, or several where only one text has a hyphen or an apostrophe.
    fn step(&self, from: Cursor, until: usize) -> Option<Cursor> {
        let (quote, source) = (&self.quote, self.source);
        if source.initials.get(from.source) != Some(&quote.initials[from.quote]) {
            return None;
        }
        let mut to = Cursor { quote: from.quote + 1, source: from.source + 1 };
        let mut compared = 0;
        for _ in 0..=MAX_FUSIONS {
            let ours = &quote.run(from.quote..to.quote).as_bytes()[compared..];
            let theirs = &source.run(from.source..to.source).as_bytes()[compared..];
            let shared = ours.len().min(theirs.len());
            if ours[..shared] != theirs[..shared] {
                return None;
            }
            compared += shared;
            if ours.len() == theirs.len() {
                return Some(to);
            } else if ours.len() == shared && to.quote < until && can_fuse(quote, to.quote) {
                to.quote += 1;
            } else if theirs.len() == shared && can_fuse(source, to.source) {
                to.source += 1;
            } else {
                return None;
            }
        }
        None
    }

    /// Punctuation is ignored, except that `No, people came` is not `No people came`.
    pub fn pauses_agree(&self, at: Cursor) -> bool {
        let Some(theirs) = self.source.atoms.get(at.source) else { return true };
        theirs.gap.is_pause() == self.quote.atoms[at.quote].gap.is_pause()
            || !self.follows_negation(at.quote)
    }

    fn follows_negation(&self, atom: usize) -> bool {
        let answers = self.follows_negation.get_or_init(|| vec![OnceCell::new(); self.quote.len()]);
        *answers[atom]
            .get_or_init(|| self.matcher.lexicon().negations.ends_before(&self.quote, atom))
    }

    /// The places to report. Of neighbours that end together, the later omits less and is kept.
    pub fn tightest(&self, found: impl Iterator<Item = Match>) -> Vec<Match> {
        let mut places: Vec<Match> = Vec::new();
        for place in found {
            places.pop_if(|wider| wider.span.end == place.span.end);
            if places.len() == self.rule.max_places as usize {
                break;
            }
            places.push(place);
        }
        places
    }

    /// The code points between two atoms of the source.
    pub fn distance(&self, earlier: usize, later: usize) -> u32 {
        let bytes = |atom| self.source.bytes(atom..atom + 1);
        self.passage.span(bytes(earlier).end..bytes(later).start).len()
    }

    /// The match that covers these source atoms, unless its span breaks the rule.
    pub fn matched(
        &self,
        tier: Tier,
        run: Range<usize>,
        omitted: &[Range<usize>],
    ) -> Option<Match> {
        let (text, words) = (self.passage.text(), self.source.bytes(run.clone()));
        if !is_bound(text, words.start) || !is_bound(text, words.end) {
            return None;
        }
        let floor = if run.start == 0 { 0 } else { self.source.bytes(0..run.start).end };
        let rest = run.end..self.source.len();
        let ceiling = if rest.is_empty() { text.len() } else { self.source.bytes(rest).start };
        let quoted = self.quote.bytes(0..self.quote.len());
        let lead = shared_punctuation(
            self.quote_text[..quoted.start].chars().rev(),
            text[floor..words.start].chars().rev(),
        );
        let tail = shared_punctuation(
            self.quote_text[quoted.end..].chars(),
            text[words.end..ceiling].chars(),
        );
        let span = self.passage.span(words.start - lead..words.end + tail);
        let omitted = omitted.iter().map(|run| self.passage.span(self.source.bytes(run.clone())));
        (span.len() as usize <= MAX_QUOTE_CHARS).then(|| Match {
            span,
            tier,
            omitted: omitted.collect(),
        })
    }

    /// The source's atoms that start inside a span.
    pub fn atoms_in(&self, span: Span) -> Option<Range<usize>> {
        let bytes = self.passage.bytes(span)?;
        Some(self.source.first_from(bytes.start)..self.source.first_from(bytes.end))
    }
}

/// Whether the other text may write this atom and the one before it as one. `10-15` is not `1015`.
fn can_fuse(text: &Folded, atom: usize) -> bool {
    text.atoms.get(atom).is_some_and(|next| {
        let is_amount = |class| matches!(class, Class::Digit | Class::Sign);
        next.gap.is_tight() && !(is_amount(next.class) && is_amount(text.atoms[atom - 1].class))
    })
}

/// How many bytes of the source's punctuation, read away from the words, the quote has too.
fn shared_punctuation(
    quote: impl Iterator<Item = char>,
    source: impl Iterator<Item = char>,
) -> usize {
    let mut source = source.peekable();
    let (mut read, mut kept) = (0, 0);
    for ours in quote {
        if let Some(theirs) = source.next_if(|&theirs| plain(theirs) == plain(ours)) {
            read += theirs.len_utf8();
            if !theirs.is_whitespace() {
                kept = read;
            }
        }
    }
    kept
}

pub(super) fn find_canonical(pair: &Pair) -> Vec<Match> {
    let runs = pair.runs(0..pair.quote.len());
    pair.tightest(runs.filter_map(|run| pair.matched(Tier::Canonical, run, &[])))
}

pub(super) fn rebuild_canonical(pair: &Pair, start: usize, _omitted: &[Span]) -> Option<Match> {
    pair.matched(Tier::Canonical, pair.run_at(0..pair.quote.len(), start)?, &[])
}
