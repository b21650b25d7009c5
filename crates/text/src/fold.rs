//! A text as a row of atoms: what is left when case, spacing and punctuation are set aside.

use std::ops::Range;

use crate::bounds::{is_digit_separator, joins, opens_number};
use crate::chars::{Class, class, is_line_break, is_pause, plain, push_folded};

/// What lies between an atom and the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gap {
    /// Both are parts of one word or number.
    Joined,
    Empty,
    Space,
    Pause,
    Ellipsis,
}

impl Gap {
    pub fn is_pause(self) -> bool {
        matches!(self, Gap::Pause | Gap::Ellipsis)
    }

    pub fn is_tight(self) -> bool {
        matches!(self, Gap::Joined | Gap::Empty)
    }
}

/// A run of spaced letters, a number, or one character of any other kind.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Atom {
    /// Where its folded form starts in [`Folded::letters`].
    at: u32,
    start: u32,
    end: u32,
    pub class: Class,
    pub gap: Gap,
}

#[derive(Clone, Debug)]
pub(crate) struct Folded {
    /// The folded atoms, with nothing between them.
    pub letters: String,
    pub atoms: Vec<Atom>,
    /// The low byte of each atom's first folded character, which rules out most comparisons.
    pub initials: Vec<u8>,
}

impl Folded {
    pub fn new(text: &str) -> Self {
        let words = text.len() / 4;
        let mut folded = Self {
            letters: String::with_capacity(text.len()),
            atoms: Vec::with_capacity(words),
            initials: Vec::with_capacity(words),
        };
        let (mut start, mut previous_end) = (0, 0);
        while let Some(first) = text[start..].chars().next() {
            let class = match class(first) {
                Class::Filler if first != ' ' && opens_number(text, start) => Class::Digit,
                Class::Sign if first == '>' && is_block_quote(text, start) => Class::Filler,
                class => class,
            };
            let mut end = start + first.len_utf8();
            if class.is_content() {
                end = atom_end(text, end, class);
                folded.push(text, start..end, class, gap(text, previous_end, start));
                previous_end = end;
            }
            start = end;
        }
        folded
    }

    fn push(&mut self, text: &str, bytes: Range<usize>, class: Class, gap: Gap) {
        let (at, start, end) = (self.letters.len(), bytes.start as u32, bytes.end as u32);
        match &text[bytes] {
            number if class == Class::Digit && !number.is_ascii() => {
                push_folded(&mut self.letters, &number.chars().map(plain).collect::<String>());
            }
            atom => push_folded(&mut self.letters, atom),
        }
        if let Some(initial) = self.letters[at..].chars().next() {
            self.atoms.push(Atom { at: at as u32, start, end, class, gap });
            self.initials.push(initial as u8);
        }
    }

    pub fn len(&self) -> usize {
        self.atoms.len()
    }

    /// Where an atom starts in `letters`; their end for the atom after the last.
    pub fn at(&self, atom: usize) -> usize {
        self.atoms.get(atom).map_or(self.letters.len(), |atom| atom.at as usize)
    }

    pub fn atom(&self, atom: usize) -> &str {
        self.run(atom..atom + 1)
    }

    pub fn run(&self, atoms: Range<usize>) -> &str {
        &self.letters[self.at(atoms.start)..self.at(atoms.end)]
    }

    /// The bytes of the original text from the first of these atoms to the last.
    pub fn bytes(&self, atoms: Range<usize>) -> Range<usize> {
        self.atoms[atoms.start].start as usize..self.atoms[atoms.end - 1].end as usize
    }

    /// The atom that starts at this byte of `letters`, looked for from the atom `from` onwards.
    pub fn starting_at(&self, at: usize, from: usize) -> Option<usize> {
        // Atoms are never empty, which bounds the search when hits lie close together.
        let beyond = (from + at - self.at(from) + 1).min(self.len());
        let found = self.atoms[from..beyond].binary_search_by_key(&(at as u32), |atom| atom.at);
        found.ok().map(|index| from + index)
    }

    /// The first atom that starts at or after this byte of the original text.
    pub fn first_from(&self, byte: usize) -> usize {
        self.atoms.partition_point(|atom| (atom.start as usize) < byte)
    }

    /// Whether a word or number ends just before this atom.
    pub fn is_edge(&self, atom: usize) -> bool {
        self.atoms.get(atom).is_none_or(|atom| atom.gap != Gap::Joined)
    }

    /// What an atom adds to a count of half-words. A word of an unspaced script is taken to have
    /// two letters.
    pub fn half_words(&self, atom: usize) -> usize {
        match self.atoms[atom] {
            Atom { class: Class::Letter | Class::Digit, gap, .. } if gap != Gap::Joined => 2,
            _ => 1,
        }
    }
}

fn atom_end(text: &str, from: usize, kind: Class) -> usize {
    let ascii_letters = text.as_bytes()[from..].iter().take_while(|b| b.is_ascii_alphabetic());
    let from = if kind == Class::Letter { from + ascii_letters.count() } else { from };
    let mut rest = text[from..].char_indices();
    while let Some((at, c)) = rest.next() {
        let continues = match class(c) {
            Class::Mark => true,
            Class::Filler => {
                kind == Class::Digit
                    && is_digit_separator(c)
                    && rest.as_str().chars().next().map(class) == Some(Class::Digit)
            }
            other => other == kind && kind.is_spaced(),
        };
        if !continues {
            return from + at;
        }
    }
    text.len()
}

fn gap(text: &str, from: usize, to: usize) -> Gap {
    let filler = &text[from..to];
    if filler == " " && text.as_bytes()[to].is_ascii_alphabetic() {
        Gap::Space
    } else if joins(text, from, to) {
        Gap::Joined
    } else if filler.is_empty() {
        Gap::Empty
    } else if filler.contains(['…', '⋯']) || filler.contains("...") || filler.contains(". . .")
    {
        Gap::Ellipsis
    } else if filler.contains(is_pause) {
        Gap::Pause
    } else {
        Gap::Space
    }
}

/// Whether the `>` at this byte marks a quoted line, as in Markdown or an email.
fn is_block_quote(text: &str, at: usize) -> bool {
    let mut after = text[at + 1..].chars().take(8).skip_while(|&c| c == ' ');
    let mut before = text[..at].chars().rev().take(8).skip_while(|c| matches!(c, ' ' | '>'));
    before.next().is_none_or(is_line_break) && after.next().map(class) != Some(Class::Digit)
}
