//! How strings are escaped (RFC 8785 §3.2.2.2) and keys ordered (§3.2.3).

use std::cmp::Ordering;

const SHORT_ESCAPES: [(u8, u8); 7] = [
    (b'"', b'"'),
    (b'\n', b'n'),
    (b'\\', b'\\'),
    (b'\t', b't'),
    (b'\r', b'r'),
    (0x08, b'b'),
    (0x0c, b'f'),
];

fn short_escape(byte: u8) -> Option<u8> {
    SHORT_ESCAPES.iter().find(|(plain, _)| *plain == byte).map(|(_, letter)| *letter)
}

/// How many bytes at the start need no escape. Looks at eight at a time.
#[inline]
pub fn plain_length(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let any_below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES << 7);
    let any_equal = |word: u64, byte: u8| any_below(word ^ (ONES * u64::from(byte)), 1);

    let (words, rest) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        // Borrows only run upward, so the lowest mark is always a true one.
        let marks = any_below(word, 0x20) | any_equal(word, b'"') | any_equal(word, b'\\');
        if marks != 0 {
            return index * 8 + marks.trailing_zeros() as usize / 8;
        }
    }
    let plain = rest.iter().take_while(|&&byte| byte >= 0x20 && byte != b'"' && byte != b'\\');
    words.len() * 8 + plain.count()
}

pub fn write_quoted(mut text: &str, out: &mut String) {
    out.reserve(text.len() + 2);
    out.push('"');
    loop {
        let (plain, rest) = text.split_at(plain_length(text.as_bytes()));
        out.push_str(plain);
        let Some(&byte) = rest.as_bytes().first() else { break };
        out.push('\\');
        match short_escape(byte) {
            Some(letter) => out.push(char::from(letter)),
            None => out.push_str(&format!("u{byte:04x}")),
        }
        text = &rest[1..];
    }
    out.push('"');
}

/// Reads a canonical escape from just after its backslash, giving the byte and the length read.
pub fn read_escape(bytes: &[u8]) -> Option<(u8, usize)> {
    match *bytes {
        [b'u', b'0', b'0', high @ (b'0' | b'1'), low @ (b'0'..=b'9' | b'a'..=b'f'), ..] => {
            let byte = (high - b'0') * 16 + char::from(low).to_digit(16)? as u8;
            short_escape(byte).is_none().then_some((byte, 5))
        }
        [letter, ..] => SHORT_ESCAPES.iter().find(|pair| pair.1 == letter).map(|pair| (pair.0, 1)),
        [] => None,
    }
}

/// Orders two canonically escaped keys, without their quotes, by their UTF-16 code units.
pub fn compare_keys(mut left: &[u8], mut right: &[u8]) -> Ordering {
    loop {
        let (a, b) = (next_rank(&mut left), next_rank(&mut right));
        if a != b || a.is_none() {
            return a.cmp(&b);
        }
    }
}

#[inline]
fn next_rank(key: &mut &[u8]) -> Option<u8> {
    let byte = *key.split_off_first()?;
    match byte {
        b'\\' => {
            let (plain, length) = read_escape(key)?;
            *key = &key[length..];
            Some(plain)
        }
        // UTF-8 sorts as UTF-16 does, except that U+E000 to U+FFFF belong after the surrogate
        // pairs. Their lead bytes move to values that UTF-8 never uses.
        0xee | 0xef => Some(byte + 0x10),
        _ => Some(byte),
    }
}
