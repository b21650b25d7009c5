//! Where words and numbers begin and end. Every question is answered from a few characters on
//! either side, so no text can make it slow.

use crate::chars::{Class, class, is_combining, is_hyphen, is_line_break, plain};

/// The most filler characters that can lie inside a word, and the most marks looked past.
const REACH: usize = 16;

/// Whether a match or a cut may fall at this byte.
pub(crate) fn is_bound(text: &str, at: usize) -> bool {
    let (before, after) = text.split_at(at);
    let (Some(previous), Some(next)) = (before.chars().next_back(), after.chars().next()) else {
        return true;
    };
    if is_combining(next) && !previous.is_whitespace() {
        return false;
    }
    if class(next) == Class::Digit && opens_number(text, at - previous.len_utf8()) {
        return false;
    }
    let fillers = |c: &char| class(*c) == Class::Filler;
    let back: usize =
        before.chars().rev().take(REACH).take_while(fillers).map(char::len_utf8).sum();
    let unseen = |c: &char| !class(*c).is_content();
    let on: usize = after.chars().take(REACH).take_while(unseen).map(char::len_utf8).sum();
    let marks = after[..on].chars().take_while(|&c| back == 0 && class(c) == Class::Mark);
    let marks: usize = marks.map(char::len_utf8).sum();
    !joins(text, at - back + marks, at + on)
}

/// Whether the filler at `from..to`, which may be empty, lies inside one word or number.
pub(crate) fn joins(text: &str, from: usize, to: usize) -> bool {
    let (before, gap, after) = (&text[..from], &text[from..to], &text[to..]);
    let Some(next) = after.chars().next() else { return false };
    let Some(left) = before.chars().rev().take(REACH).map(class).find(|&c| c != Class::Mark) else {
        return !before.is_empty() && gap.is_empty();
    };
    let right = class(next);
    let mut filler = gap.chars();
    let Some(first) = filler.next() else {
        let counts = |class| matches!(class, Class::Digit | Class::Numeral);
        return (left.is_spaced() && right.is_spaced()) || (counts(left) && counts(right));
    };
    let rest = filler.as_str();
    match (left, right) {
        (Class::Digit, Class::Digit) if rest.is_empty() => {
            is_digit_separator(first)
                || is_hyphen(first)
                || first == '–'
                || (matches!(first, ' ' | '\u{a0}' | '\u{2009}' | '\u{202f}')
                    && groups_thousands(before, after))
        }
        _ if !left.is_spaced() || !right.is_spaced() => false,
        _ if rest.is_empty() => is_hyphen(first) || plain(first) == '\'',
        (Class::Letter, Class::Letter) => {
            is_hyphen(first) && !next.is_uppercase() && is_one_line_break(rest)
        }
        _ => false,
    }
}

/// Whether the character at this byte is the minus sign or the bare decimal point of a number.
pub(crate) fn opens_number(text: &str, at: usize) -> bool {
    let mut after = text[at..].chars();
    let Some(opener @ ('-' | '−' | '–' | '－' | '.')) = after.next() else { return false };
    if after.next().map(class) != Some(Class::Digit) {
        return false;
    }
    text[..at].chars().next_back().is_none_or(|previous| {
        previous.is_whitespace()
            || matches!(plain(previous), '(' | '[' | '"' | '=' | '<' | '>' | '$' | '€' | '£')
            || (opener != '.' && class(previous) == Class::Unspaced)
    })
}

/// Punctuation that is part of a number when it stands between two digits.
pub(crate) fn is_digit_separator(c: char) -> bool {
    !matches!(c, '。' | '、') && matches!(plain(c), '.' | ',' | ':' | '/' | '\'' | '٫' | '٬')
}

fn groups_thousands(before: &str, after: &str) -> bool {
    let digit = |c: &char| class(*c) == Class::Digit;
    before.chars().rev().take(4).take_while(digit).count() <= 3
        && after.chars().take(4).take_while(digit).count() == 3
}

fn is_one_line_break(space: &str) -> bool {
    space.len() < REACH && {
        let blank = |c: char| c.is_whitespace() && !is_line_break(c);
        let line_break = space.trim_matches(blank);
        line_break == "\r\n" || line_break.parse().is_ok_and(is_line_break)
    }
}
