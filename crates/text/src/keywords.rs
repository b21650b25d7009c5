//! Dictionary coding: which lists of keywords a sentence holds.

use std::collections::BTreeMap;

use aho_corasick::AhoCorasick;

use crate::MAX_QUOTE_CHARS;
use crate::chars::{Class, class, is_line_break, plain, push_folded};

/// Lists of keywords, searched all at once.
#[derive(Clone, Debug)]
pub struct Keywords {
    /// Absent only if the keywords run to gigabytes.
    stems: Option<AhoCorasick>,
    /// The keywords that share each stem.
    uses: Vec<Vec<Use>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Use {
    list: usize,
    any_ending: bool,
}

impl Keywords {
    /// Keywords that [`check_keyword`] refuses never hit.
    pub fn new<S: AsRef<str>>(lists: &[Vec<S>]) -> Self {
        let mut uses: BTreeMap<String, Vec<Use>> = BTreeMap::new();
        for (list, keywords) in lists.iter().enumerate() {
            for (stem, any_ending) in keywords.iter().filter_map(|word| parse(word.as_ref()).ok()) {
                uses.entry(stem).or_default().push(Use { list, any_ending });
            }
        }
        uses.values_mut().for_each(Vec::dedup);
        Self { stems: AhoCorasick::new(uses.keys()).ok(), uses: uses.into_values().collect() }
    }

    /// The indexes of the lists that hit, ascending, each once.
    pub fn hits(&self, sentence: &str) -> Vec<usize> {
        let text = comparable(sentence);
        let mut stems: Vec<(usize, bool)> = (self.stems.iter())
            .flat_map(|stems| stems.find_overlapping_iter(&text))
            .filter(|found| !splits_word(&text, found.start()))
            .map(|found| (found.pattern().as_usize(), !splits_word(&text, found.end())))
            .collect();
        stems.sort_unstable();
        stems.dedup();
        let mut lists = Vec::new();
        for (stem, is_whole) in stems {
            let hits = self.uses[stem].iter().filter(|keyword| is_whole || keyword.any_ending);
            lists.extend(hits.map(|keyword| keyword.list));
        }
        lists.sort_unstable();
        lists.dedup();
        lists
    }
}

/// Says why a keyword can never match, or would not match what was meant.
pub fn check_keyword(keyword: &str) -> Result<(), &'static str> {
    parse(keyword).map(drop)
}

/// A keyword's comparable stem, and whether it takes any ending.
fn parse(keyword: &str) -> Result<(String, bool), &'static str> {
    let keyword = keyword.trim();
    let stem = keyword.strip_suffix('*').unwrap_or(keyword);
    if keyword.is_empty() {
        Err("it is empty")
    } else if stem.contains('*') {
        Err("`*` may stand only at the end")
    } else if !stem.chars().any(|c| class(c).is_content()) {
        Err("it holds no letter, digit or symbol")
    } else if stem.ends_with(char::is_whitespace) {
        Err("`*` must follow the start of a word, with no space between")
    } else if stem.contains(is_line_break) {
        Err("it holds a line break, which ends a sentence")
    } else if stem.chars().count() > MAX_QUOTE_CHARS {
        Err("it is longer than any sentence")
    } else if let Some(reason) = query_syntax(stem) {
        Err(reason)
    } else {
        Ok((comparable(stem), stem.len() < keyword.len()))
    }
}

/// Why a stem was plainly meant as a search query. Taken literally, it would find nothing.
fn query_syntax(stem: &str) -> Option<&'static str> {
    let is_operator = |word| ["OR", "AND", "NOT", "NEAR"].contains(&word);
    let is_followed =
        |mark, next: fn(char) -> bool| stem.split(mark).skip(1).any(|rest| rest.starts_with(next));
    if stem.contains(char::is_whitespace) && stem.split_whitespace().any(is_operator) {
        Some(
            "`OR`, `AND`, `NOT` and `NEAR` are not operators here (as words, write them in lower case)",
        )
    } else if stem.contains([';', '|', '；', '，', '、', '،'])
        || is_followed(',', |next| !next.is_numeric())
    {
        Some("a comma, a semicolon or `|` does not separate alternatives here")
    } else if is_followed('?', char::is_alphanumeric) || stem.contains(['[', '\\']) {
        Some("`?`, `[` and `\\` do not make a pattern here")
    } else if stem.starts_with(['"', '“']) && stem.ends_with(['"', '”']) {
        Some("its quotation marks would be looked for too")
    } else {
        None
    }
}

/// The folded text, with plain punctuation and single spaces.
fn comparable(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    for word in text.split_whitespace() {
        if !folded.is_empty() {
            folded.push(' ');
        }
        if word.is_ascii() && !word.contains('`') {
            push_folded(&mut folded, word);
        } else {
            push_folded(&mut folded, &word.chars().map(plain).collect::<String>());
        }
    }
    folded
}

/// Hyphens and apostrophes end a word here, unlike in a quote: `école` is in `l'école`.
fn splits_word(text: &str, at: usize) -> bool {
    let (before, after) = text.split_at(at);
    let mut earlier = before.chars().rev().take(16).map(class);
    match after.chars().next().map(class) {
        Some(Class::Mark) => true,
        Some(next) => {
            next.is_spaced() && earlier.find(|&c| c != Class::Mark).is_some_and(Class::is_spaced)
        }
        None => false,
    }
}
