//! The gapped tier: the pieces between a quote's ellipses, in order and close together.

use std::ops::Range;

use super::align::Pair;
use super::{Match, Tier};
use crate::Span;
use crate::fold::Gap;

/// A place of one piece from which all later pieces can be reached.
struct Link {
    run: Range<usize>,
    /// The nearest such place of the next piece.
    next: usize,
}

pub(super) fn find(pair: &Pair) -> Vec<Match> {
    let Some(pieces) = pieces(pair) else { return Vec::new() };
    let mut layers: Vec<Vec<Link>> = Vec::new();
    for piece in pieces.into_iter().rev() {
        let link = |run: Range<usize>| {
            let next = layers.last().map_or(Some(0), |later| nearest(pair, run.end, later))?;
            Some(Link { run, next })
        };
        let links: Vec<Link> = pair.runs(piece).filter_map(link).collect();
        if links.is_empty() {
            return Vec::new();
        }
        layers.push(links);
    }
    let chain = |mut index: usize| -> Vec<Range<usize>> {
        let links = layers.iter().rev().map(|layer| {
            let link = &layer[index];
            index = link.next;
            link.run.clone()
        });
        links.collect()
    };
    let firsts = 0..layers.last().map_or(0, Vec::len);
    pair.tightest(firsts.filter_map(|first| matched(pair, &chain(first))))
}

pub(super) fn rebuild(pair: &Pair, start: usize, omitted: &[Span]) -> Option<Match> {
    let mut gaps = omitted.iter().map_while(|&span| pair.atoms_in(span)).peekable();
    let mut runs: Vec<Range<usize>> = Vec::new();
    for piece in pieces(pair)? {
        let from = runs.last().map_or(start, |run| run.end);
        let to = gaps.next_if(|gap| gap.start == from).map_or(from, |gap| gap.end);
        let run = pair.run_at(piece, to)?;
        if !runs.is_empty() && (!is_near(pair, from..to) || hides_negation(pair, from..to)) {
            return None;
        }
        runs.push(run);
    }
    matched(pair, &runs)
}

/// The quote's atoms, parted at each ellipsis that has enough letters on both sides.
fn pieces(pair: &Pair) -> Option<Vec<Range<usize>>> {
    let quote = &pair.quote;
    let is_enough = |atoms| quote.run(atoms).len() >= pair.rule.min_piece_bytes as usize;
    let mut pieces = Vec::new();
    let mut start = 0;
    for atom in (1..quote.len()).filter(|&atom| quote.atoms[atom].gap == Gap::Ellipsis) {
        if is_enough(start..atom) && is_enough(atom..quote.len()) {
            pieces.push(start..atom);
            start = atom;
        }
    }
    pieces.push(start..quote.len());
    (2..=pair.rule.max_pieces as usize).contains(&pieces.len()).then_some(pieces)
}

fn nearest(pair: &Pair, from: usize, later: &[Link]) -> Option<usize> {
    let gap = |index: usize| from..later[index].run.start;
    (later.partition_point(|link| link.run.start < from)..later.len())
        .take_while(|&index| is_near(pair, gap(index)))
        .find(|&index| !hides_negation(pair, gap(index)))
}

fn is_near(pair: &Pair, gap: Range<usize>) -> bool {
    pair.distance(gap.start - 1, gap.end) <= pair.rule.max_gap_chars
}

/// An ellipsis that saves only a few words, one of them a negation, reverses the sense.
fn hides_negation(pair: &Pair, gap: Range<usize>) -> bool {
    let short = 2 * pair.rule.max_omitted_words as usize;
    !gap.is_empty()
        && gap.len() <= short
        && gap.clone().map(|atom| pair.source.half_words(atom)).sum::<usize>() <= short
        && pair.matcher.lexicon().negations.touches(pair.source, gap)
}

fn matched(pair: &Pair, runs: &[Range<usize>]) -> Option<Match> {
    let gaps = runs.windows(2).map(|two| two[0].end..two[1].start);
    let omitted: Vec<_> = gaps.filter(|gap| !gap.is_empty()).collect();
    pair.matched(Tier::Gapped, runs.first()?.start..runs.last()?.end, &omitted)
}
