//! Cuts a text into sentences. Where a full stop may be an abbreviation's, the cut is a heuristic's
//! choice; everywhere else the rule forces or forbids it.

use std::ops::Range;

use crate::bounds::is_bound;
use crate::chars::{Class, class, is_line_break, is_stop, plain};
use crate::{MAX_QUOTE_CHARS, Passage, Span};

/// Abbreviations that are often followed by a capital or a number.
const ABBREVIATIONS: &[&str] = &[
    "abb", "abs", "approx", "apr", "aug", "av", "ave", "bspw", "bzgl", "bzw", "ca", "capt", "cf",
    "ch", "co", "dec", "dept", "dr", "dra", "evtl", "feb", "fig", "fr", "ggf", "gov", "hon", "hr",
    "inkl", "jan", "jr", "mlle", "mme", "mr", "mrs", "ms", "mt", "nov", "nr", "oct", "pp", "prof",
    "rev", "rs", "sept", "sog", "sr", "sra", "srta", "st", "str", "tel", "vgl", "viz", "vol", "vs",
    "zb", "zzgl", "гг", "им", "руб", "см", "стр", "тыс", "ул", "डॉ",
];

/// After a day's number, these make its full stop an ordinal's.
const GERMAN_MONTHS: &[&str] = &[
    "Januar",
    "Februar",
    "März",
    "April",
    "Mai",
    "Juni",
    "Juli",
    "August",
    "September",
    "Oktober",
    "November",
    "Dezember",
];

/// A longer word is taken to be no abbreviation.
const MAX_ABBREVIATION: usize = 6;
/// The most closing marks after a stop, and the most spaces looked past.
const REACH: usize = 8;

/// The text's sentences, trimmed and in order. None crosses a line break.
pub fn sentences(passage: &Passage) -> Vec<Span> {
    let text = passage.text();
    let mut found = Vec::new();
    let mut at = 0;
    while let Some(start) = next_start(text, at) {
        at = scan(text, start, |end| ends_sentence(text, end));
        found.push(passage.span(start..at));
    }
    found
}

/// Whether recorded sentences cover the text, cut where they must be and only where they may be.
pub fn check_sentences(passage: &Passage, sentences: &[Span]) -> bool {
    let text = passage.text();
    let mut at = 0;
    sentences.iter().all(|&span| {
        let Some(Range { start, end }) = passage.bytes(span) else { return false };
        let is_end = |byte| match ending(text, byte) {
            Ending::Sure => true,
            Ending::Possible => byte == end,
            Ending::No => false,
        };
        let follows = next_start(text, std::mem::replace(&mut at, end)) == Some(start);
        follows && scan(text, start, is_end) == end
    }) && next_start(text, at).is_none()
}

fn next_start(text: &str, from: usize) -> Option<usize> {
    text[from..].find(|c: char| !c.is_whitespace()).map(|skipped| from + skipped)
}

/// Where the sentence from `start` ends: where `is_end` says, with its line, or at the limit.
fn scan(text: &str, start: usize, is_end: impl Fn(usize) -> bool) -> usize {
    let trimmed = |end: usize| start + text[start..end].trim_end().len();
    for (count, (at, c)) in text[start..].char_indices().enumerate() {
        let at = start + at;
        if is_line_break(c) {
            return trimmed(at);
        }
        if count == MAX_QUOTE_CHARS {
            return trimmed(forced_cut(text, start, at));
        }
        if !c.is_ascii_alphanumeric() && c != ' ' && is_end(at + c.len_utf8()) {
            return at + c.len_utf8();
        }
    }
    trimmed(text.len())
}

/// The last space in the second half of an overlong sentence, or else the last bound there.
fn forced_cut(text: &str, start: usize, limit: usize) -> usize {
    let earlier = text[start..limit].char_indices().rev().map(|(at, _)| start + at);
    let mut places = std::iter::once(limit).chain(earlier).take(MAX_QUOTE_CHARS / 2);
    let is_space = |&at: &usize| text[at..].starts_with(char::is_whitespace);
    places.clone().find(is_space).or_else(|| places.find(|&at| is_bound(text, at))).unwrap_or(limit)
}

enum Ending {
    No,
    Possible,
    Sure,
}

/// A stop, with the closing marks after it, that ends at some byte.
struct Stop<'a> {
    before: &'a str,
    mark: char,
    is_closed: bool,
    /// What follows, after any spaces.
    next: &'a str,
}

impl<'a> Stop<'a> {
    fn ending_at(text: &'a str, at: usize) -> Option<Self> {
        let (before, after) = text.split_at(at);
        let mut last = before.char_indices().rev().take(REACH + 1);
        let (mark_at, mark) = last.find(|&(_, c)| !is_closer(c)).filter(|&(_, c)| is_stop(c))?;
        let stands_free = if needs_space(mark) {
            after.chars().next().is_none_or(|c| c.is_whitespace() || class(c) == Class::Unspaced)
        } else {
            !after.starts_with(|c| is_stop(c) || (is_closer(c) && !is_cjk_opener(c)))
                && !before.ends_with(is_cjk_opener)
        };
        let spaces = after.chars().take(REACH).take_while(|c| c.is_whitespace());
        stands_free.then(|| Stop {
            before: &before[..mark_at],
            mark,
            is_closed: mark_at + mark.len_utf8() < at,
            next: &after[spaces.map(char::len_utf8).sum()..],
        })
    }

    /// The letters and digits before the stop, or the last few of them.
    fn word(&self) -> &'a str {
        let is_part = |c: &char| class(*c).is_spaced() || class(*c) == Class::Mark;
        let word = self.before.chars().rev().take(MAX_ABBREVIATION + 1).take_while(is_part);
        &self.before[self.before.len() - word.map(char::len_utf8).sum::<usize>()..]
    }

    fn is_sure(&self) -> bool {
        match self.mark {
            '!' | '?' => !self.is_closed && self.next.starts_with(char::is_uppercase),
            '.' => {
                self.next.starts_with(char::is_uppercase)
                    && self.word().chars().filter(|c| c.is_alphabetic()).count() > MAX_ABBREVIATION
            }
            '。' | '।' => !self.is_closed,
            _ => false,
        }
    }

    fn is_likely(&self) -> bool {
        let goes_on = self.next.starts_with(char::is_lowercase);
        match self.mark {
            '.' if self.before.ends_with('.') => self.next.starts_with(char::is_uppercase),
            // Thai uses the full stop only to abbreviate.
            '.' if self.before.ends_with(|c| matches!(c, '\u{e01}'..='\u{e4e}')) => false,
            '.' => !goes_on && !self.next.starts_with('.') && !self.is_abbreviation(),
            '…' => self.next.starts_with(char::is_uppercase),
            _ => !(self.is_closed && (goes_on || self.next.starts_with(['と', 'っ']))),
        }
    }

    fn is_abbreviation(&self) -> bool {
        let word = self.word();
        let earlier = &self.before[..self.before.len() - word.len()];
        if (1..=2).contains(&word.len()) && word.bytes().all(|b| b.is_ascii_digit()) {
            let mut margin = earlier.chars().rev().take(REACH).skip_while(|&c| c == ' ');
            let numbers_a_list = margin.next().is_none_or(is_line_break);
            return numbers_a_list
                || GERMAN_MONTHS.iter().any(|month| self.next.starts_with(month));
        }
        let is_initial = word.parse().is_ok_and(|c: char| c.is_uppercase() || c.is_lowercase())
            && word != "I"
            && !earlier.ends_with(|c| plain(c) == '\'');
        let lower = word.to_lowercase();
        is_initial
            || ABBREVIATIONS.contains(&lower.as_str())
            || (lower == "no" && self.next.starts_with(|c: char| c.is_ascii_digit()))
    }
}

fn ending(text: &str, at: usize) -> Ending {
    match Stop::ending_at(text, at) {
        None => Ending::No,
        Some(stop) if stop.is_sure() => Ending::Sure,
        Some(_) => Ending::Possible,
    }
}

/// Whether the heuristic ends a sentence at this byte, line breaks aside.
pub(crate) fn ends_sentence(text: &str, at: usize) -> bool {
    Stop::ending_at(text, at).is_some_and(|stop| stop.is_sure() || stop.is_likely())
}

/// These also occur inside numbers and addresses.
fn needs_space(stop: char) -> bool {
    matches!(stop, '.' | '!' | '?' | '…' | '．')
}

fn is_closer(c: char) -> bool {
    !matches!(c, '「' | '『')
        && matches!(plain(c), '"' | '\'' | ')' | ']' | '*' | '_' | '】' | '》' | '〉')
}

/// These close a quotation in German, but open one after a Chinese stop.
fn is_cjk_opener(c: char) -> bool {
    matches!(c, '“' | '‘')
}
