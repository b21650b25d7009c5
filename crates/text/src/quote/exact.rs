//! The exact tier, which needs no derived form of the passage.

use std::ops::Range;

use memchr::memmem::Finder;

use super::{Match, Tier};
use crate::bounds::is_bound;
use crate::{Passage, Span};

/// A finder for a needle this short costs next to nothing to build. One for the whole needle is
/// built only if its head keeps turning up without the rest.
const HEAD_BYTES: usize = 16;
const MAX_FALSE_HEADS: usize = 8;

pub(super) fn find(passage: &Passage, quote: &str, max_places: usize) -> Vec<Match> {
    let text = passage.text();
    occurrences(text, quote)
        .filter(|&start| is_bound(text, start) && is_bound(text, start + quote.len()))
        .take(max_places)
        .map(|start| at(passage.offset_at(start), quote.chars().count() as u32))
        .collect()
}

pub(super) fn stands(passage: &Passage, quote: &str, bytes: Range<usize>) -> bool {
    let text = passage.text();
    is_bound(text, bytes.start) && is_bound(text, bytes.end) && text[bytes] == *quote
}

pub(super) fn at(start: u32, length: u32) -> Match {
    Match { span: Span { start, end: start + length }, tier: Tier::Exact, omitted: Vec::new() }
}

/// Every byte at which `needle` starts, overlaps included, in linear time.
pub(super) fn occurrences<'a>(text: &'a str, needle: &'a str) -> impl Iterator<Item = usize> + 'a {
    let (text, needle) = (text.as_bytes(), needle.as_bytes());
    let mut finder = Finder::new(&needle[..needle.len().min(HEAD_BYTES)]);
    let mut false_heads = 0;
    let mut find = move |text: &[u8]| {
        let mut at = finder.find(text)?;
        while finder.needle().len() < needle.len() && !text[at..].starts_with(needle) {
            false_heads += 1;
            if false_heads == MAX_FALSE_HEADS {
                finder = Finder::new(needle);
            }
            at += 1 + finder.find(&text[at + 1..])?;
        }
        Some(at)
    };
    let mut period = None;
    std::iter::successors(find(text), move |&last| {
        // Two neighbouring hits that overlap by half are the needle's shortest period apart. From
        // then on only the new bytes are compared, or `aaaa…` would take quadratic time.
        if let Some(period) = period
            && text[last + needle.len()..].starts_with(&needle[needle.len() - period..])
        {
            return Some(last + period);
        }
        let distance = 1 + find(text.get(last + 1..)?)?;
        if distance <= needle.len() / 2 {
            period = Some(distance);
        }
        Some(last + distance)
    })
}

#[cfg(test)]
mod tests {
    use super::occurrences;

    #[test]
    fn occurrences_agree_with_trying_every_position() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5_000 {
            let rarity = rng.u8(2..60);
            let mut word = |length| -> String {
                (0..rng.usize(1..length))
                    .map(|_| if rng.u8(..rarity) == 0 { 'b' } else { 'a' })
                    .collect()
            };
            let (text, needle) = (word(200), word(40));
            let expected = (0..text.len()).filter(|&at| text[at..].starts_with(&needle));
            assert!(occurrences(&text, &needle).eq(expected), "{needle} in {text}");
        }
    }
}
