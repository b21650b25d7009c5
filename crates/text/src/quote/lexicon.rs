//! The rule's word lists, indexed for looking up runs of atoms.

use std::ops::Range;

use foldhash::HashMap;

use super::MatchRule;
use crate::chars::Class;
use crate::fold::{Folded, Gap};

const MAX_ENTRY_ATOMS: usize = 12;
const MAX_ENTRY_BYTES: usize = 128;
/// Patterns are tried one by one, so a list's later ones are ignored.
const MAX_PATTERNS: usize = 512;

#[derive(Debug)]
pub(super) struct Lexicon {
    pub negations: WordList,
    pub lookalikes: WordList,
    numbers: WordList,
}

impl Lexicon {
    pub fn new(rule: &MatchRule) -> Self {
        Self {
            negations: WordList::new(&rule.negations),
            lookalikes: WordList::new(&rule.lookalikes),
            numbers: WordList::new(&rule.numbers),
        }
    }

    /// Whether these atoms hold any part of a negation or a number word.
    pub fn guards(&self, text: &Folded, atoms: Range<usize>) -> bool {
        self.negations.touches(text, atoms.clone()) || self.numbers.touches(text, atoms)
    }
}

#[derive(Debug, Default)]
pub(super) struct WordList {
    /// Every entry, mapped to true, and every run of atoms that only begins one, mapped to false.
    keys: HashMap<String, bool>,
    patterns: Vec<Pattern>,
}

/// An entry with a `*`, which is matched against one atom.
#[derive(Debug)]
struct Pattern {
    stem: String,
    any_start: bool,
    any_end: bool,
}

impl WordList {
    fn new(entries: &[String]) -> Self {
        let mut list = Self::default();
        for entry in entries {
            let folded = Folded::new(entry);
            let (any_start, any_end) = (entry.starts_with('*'), entry.ends_with('*'));
            if !any_start && !any_end {
                list.insert(&folded);
            } else if folded.len() == 1 && list.patterns.len() < MAX_PATTERNS {
                list.patterns.push(Pattern { stem: folded.letters, any_start, any_end });
            }
        }
        list
    }

    fn insert(&mut self, entry: &Folded) {
        let mut key = String::new();
        for atom in 0..entry.len().min(MAX_ENTRY_ATOMS) {
            if !extend(&mut key, entry, atom) {
                return;
            }
            *self.keys.entry(key.clone()).or_default() |= atom + 1 == entry.len();
        }
    }

    /// Whether an entry stands in the text and covers any of these atoms.
    pub fn touches(&self, text: &Folded, atoms: Range<usize>) -> bool {
        self.any_ending_in(text, atoms.clone(), atoms.start..usize::MAX)
    }

    /// Whether an entry ends just before this atom.
    pub fn ends_before(&self, text: &Folded, atom: usize) -> bool {
        atom > 0 && self.any_ending_in(text, atom - 1..atom, atom - 1..atom)
    }

    fn any_ending_in(&self, text: &Folded, atoms: Range<usize>, last: Range<usize>) -> bool {
        let mut key = String::with_capacity(MAX_ENTRY_BYTES);
        let mut is_entry_from = |first: usize| {
            key.clear();
            for atom in first..text.len().min(last.end) {
                match extend(&mut key, text, atom).then(|| self.keys.get(&key)).flatten() {
                    Some(true) if atom >= last.start => return true,
                    Some(_) => {}
                    None => break,
                }
            }
            false
        };
        (atoms.start.saturating_sub(MAX_ENTRY_ATOMS - 1)..atoms.end).any(&mut is_entry_from)
            || atoms.into_iter().any(|atom| self.has_pattern_for(text.atom(atom)))
    }

    fn has_pattern_for(&self, word: &str) -> bool {
        let mut present = [false; 256];
        word.bytes().take(MAX_ENTRY_BYTES).for_each(|byte| present[byte as usize] = true);
        // Most patterns are of another language, and fail on their first letter.
        let is_plausible =
            |pattern: &&Pattern| pattern.stem.bytes().all(|byte| present[byte as usize]);
        word.len() <= MAX_ENTRY_BYTES
            && self.patterns.iter().filter(is_plausible).any(|pattern| {
                match (pattern.any_start, pattern.any_end) {
                    (true, true) => word.contains(&pattern.stem),
                    (true, false) => word.ends_with(&pattern.stem),
                    (false, _) => word.starts_with(&pattern.stem),
                }
            })
    }
}

/// Adds an atom to a key, with a space if it starts a spaced word. False if the key grows too long.
fn extend(key: &mut String, text: &Folded, atom: usize) -> bool {
    let letters = text.atom(atom);
    if !key.is_empty()
        && text.atoms[atom].class == Class::Letter
        && text.atoms[atom].gap != Gap::Joined
    {
        key.push(' ');
    }
    let fits = key.len() + letters.len() <= MAX_ENTRY_BYTES;
    if fits {
        key.push_str(letters);
    }
    fits
}
