//! Recognises canonical JSON without building anything.
//!
//! Each function takes the offset at which its value starts, and gives the offset after it.

use super::strings::{compare_keys, plain_length, read_escape};

/// The length of the canonical value that `text` starts with, if it nests no deeper than `depth`.
pub fn value_length(text: &str, depth: usize) -> Option<usize> {
    value(text.as_bytes(), 0, depth)
}

fn value(bytes: &[u8], at: usize, depth: usize) -> Option<usize> {
    let literal = |word: &[u8]| bytes[at..].starts_with(word).then_some(at + word.len());
    match bytes.get(at)? {
        b'"' => string(bytes, at),
        b'{' => object(bytes, at, depth.checked_sub(1)?),
        b'[' => {
            let depth = depth.checked_sub(1)?;
            list(bytes, at, b']', |at| value(bytes, at, depth))
        }
        b't' => literal(b"true"),
        b'f' => literal(b"false"),
        b'n' => literal(b"null"),
        _ => number(bytes, at),
    }
}

fn object(bytes: &[u8], at: usize, depth: usize) -> Option<usize> {
    let mut previous = None;
    list(bytes, at, b'}', |at| {
        let colon = string(bytes, at)?;
        let key = &bytes[at + 1..colon - 1];
        let in_order = previous.replace(key).is_none_or(|before| compare_keys(before, key).is_lt());
        if in_order && bytes.get(colon) == Some(&b':') {
            value(bytes, colon + 1, depth)
        } else {
            None
        }
    })
}

fn list(
    bytes: &[u8],
    mut at: usize,
    close: u8,
    mut item: impl FnMut(usize) -> Option<usize>,
) -> Option<usize> {
    if bytes.get(at + 1) == Some(&close) {
        return Some(at + 2);
    }
    loop {
        at = item(at + 1)?;
        match *bytes.get(at)? {
            b',' => {}
            byte => return (byte == close).then_some(at + 1),
        }
    }
}

fn string(bytes: &[u8], mut at: usize) -> Option<usize> {
    if bytes.get(at) != Some(&b'"') {
        return None;
    }
    at += 1;
    loop {
        at += plain_length(&bytes[at..]);
        match bytes.get(at)? {
            b'"' => return Some(at + 1),
            b'\\' => at += 1 + read_escape(&bytes[at + 1..])?.1,
            _ => return None,
        }
    }
}

fn number(bytes: &[u8], at: usize) -> Option<usize> {
    let in_number = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e');
    let end = at + bytes[at..].iter().take_while(in_number).count();
    match &bytes[at..end] {
        [b'0'] => Some(end),
        // Fifteen digits always survive a trip through a double.
        [b'1'..=b'9', rest @ ..] if rest.len() < 15 && rest.iter().all(u8::is_ascii_digit) => {
            Some(end)
        }
        written => {
            let number: f64 = str::from_utf8(written).ok()?.parse().ok()?;
            (ryu_js::Buffer::new().format(number).as_bytes() == written).then_some(end)
        }
    }
}
