//! Keeps credentials out of whatever a server says back.

use std::cmp::Reverse;

const REDACTED: &str = "[redacted]";
const LONGEST_COMPLAINT_CHARS: usize = 1000;

pub(crate) struct Secrets {
    /// Longest first, so that a secret which holds another goes whole.
    spellings: Vec<String>,
}

impl Secrets {
    pub fn new(secrets: impl Iterator<Item = String>) -> Self {
        let with_json_escapes = |secret: String| {
            let escaped = secret.replace('\\', "\\\\").replace('"', "\\\"");
            [escaped.replace('/', "\\/"), escaped, secret]
        };
        let mut spellings: Vec<_> =
            secrets.filter(|secret| !secret.is_empty()).flat_map(with_json_escapes).collect();
        spellings.sort_by_key(|spelling| Reverse(spelling.len()));
        spellings.dedup();
        Self { spellings }
    }

    /// A server's account of a failure, fit to record and to print: one short line with no secret.
    pub fn clean_complaint(&self, complaint: &str) -> String {
        // Cutting first could leave half of a key.
        let complaint = redact(complaint.to_owned(), self.spellings.iter());
        let printable = complaint.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
        printable.take(LONGEST_COMPLAINT_CHARS).collect()
    }

    /// A model's text with no secret, apart from words that were `sent` to it and so are recorded
    /// anyway. Local servers take any key, and a key such as `none` must not damage a quote.
    pub fn clean_answer(&self, answer: String, sent: &str) -> String {
        redact(answer, self.spellings.iter().filter(|secret| !sent.contains(*secret)))
    }
}

fn redact<'a>(text: String, secrets: impl Iterator<Item = &'a String>) -> String {
    secrets.fold(text, |text, secret| text.replace(secret, REDACTED))
}
