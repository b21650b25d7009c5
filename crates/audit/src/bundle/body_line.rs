//! A line of `bodies.jsonl`: `{"body":…,"position":…,"salt":"…"}`.

use std::io::{self, Write};

use warrant_log::Body;

const BEFORE_BODY: &str = r#"{"body":"#;
const BEFORE_POSITION: &str = r#","position":"#;
const BEFORE_SALT: &str = r#","salt":""#;
const END: &str = r#""}"#;

pub fn write(out: &mut impl Write, position: u64, body: &Body) -> io::Result<()> {
    let Body { json, salt } = body;
    writeln!(out, "{BEFORE_BODY}{json}{BEFORE_POSITION}{position}{BEFORE_SALT}{salt}{END}")
}

/// Reads from both ends, leaving the body between them for a scan to check.
pub fn parse(mut line: String) -> Option<(u64, Body)> {
    let rest = line.strip_prefix(BEFORE_BODY)?.strip_suffix(END)?;
    let (rest, salt) = rest.split_at(rest.rfind('"')? + 1);
    let rest = rest.strip_suffix(BEFORE_SALT)?;
    let (rest, digits) = rest.split_at(rest.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let json_length = rest.strip_suffix(BEFORE_POSITION)?.len();
    if digits.len() > 1 && digits.starts_with('0') {
        return None;
    }
    let (position, salt) = (digits.parse().ok()?, salt.parse().ok()?);

    // In place, because a body can be very large.
    line.truncate(BEFORE_BODY.len() + json_length);
    line.drain(..BEFORE_BODY.len());
    Some((position, Body { salt, json: line }))
}

#[cfg(test)]
mod tests {
    use warrant_log::Salt;

    use super::*;

    fn line(position: u64, body: &Body) -> String {
        let mut line = Vec::new();
        write(&mut line, position, body).unwrap();
        line.pop();
        String::from_utf8(line).unwrap()
    }

    #[test]
    fn a_line_has_one_spelling() {
        let body = Body { salt: Salt([7; 32]), json: r#"{"a":1,"position":2,"salt":"é"}"#.into() };
        let original = line(10, &body);
        assert!(warrant_log::canonical::is_canonical(&original));
        assert_eq!(parse(original.clone()), Some((10, body)));

        for (at, byte) in (0..original.len()).flat_map(|at| (0..=255).map(move |byte| (at, byte))) {
            let mut changed = original.clone().into_bytes();
            changed[at] = byte;
            if let Ok(changed) = String::from_utf8(changed)
                && let Some((position, body)) = parse(changed.clone())
            {
                assert_eq!(line(position, &body), changed);
            }
        }
    }
}
