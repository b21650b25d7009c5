//! Checks of names, sentences and the lengths of lists, which every kind of step needs.

use std::collections::HashSet;

use crate::language::{Key, Path, Problems, quoted};

const MAX_IDENTIFIER: usize = 64;
const MAX_LABEL: usize = 200;

/// A name that appears in commands and addresses.
pub(super) fn identifier(name: &str, at: &Path, problems: &mut Problems) {
    let plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    if !plain || name.is_empty() || name.starts_with('-') || name.len() > MAX_IDENTIFIER {
        problems.add(
            at,
            format!("{} cannot be used as a name here.", quoted(name)),
            format!("Use up to {MAX_IDENTIFIER} unaccented letters, digits, `_` and `-`, such as `first_pass`."),
        );
    }
}

/// A name for people, in any script.
pub(super) fn label(name: &str, at: &Path, problems: &mut Problems) {
    let too_long = name.chars().count() > MAX_LABEL;
    if name.is_empty() || name.trim() != name || too_long || name.contains(char::is_control) {
        problems.add(
            at,
            format!("{} cannot be used as a name.", quoted(name)),
            format!("Write from 1 to {MAX_LABEL} characters on one line."),
        );
    }
}

pub(super) fn sentence(text: &str, at: &Path, problems: &mut Problems) {
    if text.trim().is_empty() {
        problems.add(at, format!("{} says nothing.", subject(at)), "Write a sentence here.");
    }
}

/// Whether a list has from one to `most` items.
pub(super) fn count(length: usize, most: usize, at: &Path, problems: &mut Problems) -> bool {
    if length == 0 {
        problems.add(at, format!("{} is empty.", subject(at)), "Add at least one.");
    } else if length > most {
        let message = format!("{} has {length} items, and the limit is {most}.", subject(at));
        problems.add(at, message, "Remove some.");
    }
    (1..=most).contains(&length)
}

/// Refuses a name that is already among the `seen`. `what` is a plural.
pub(super) fn once<'a>(
    name: &'a str,
    seen: &mut HashSet<&'a str>,
    what: &str,
    at: &Path,
    problems: &mut Problems,
) {
    if !seen.insert(name) {
        let message = format!("Two {what} are named {}.", quoted(name));
        problems.add(at, message, "Rename or remove one of them.");
    }
}

fn subject(at: &Path) -> String {
    match at.keys().last() {
        Some(Key::Name(name)) => quoted(name),
        _ => "This".into(),
    }
}
