//! Splits delimited text into records, with the line on which each starts.

use std::borrow::Cow;

use csv::{Reader, ReaderBuilder, StringRecord};

pub(super) struct Records<'a> {
    text: &'a str,
    reader: Reader<&'a [u8]>,
    first_line: u64,
}

/// Where a record lies in the text.
pub(super) struct Place<'a> {
    pub line: u64,
    pub start: usize,
    pub raw: &'a str,
}

impl<'a> Records<'a> {
    /// `text` has LF line endings, and starts on `first_line` of its file.
    pub fn new(text: &'a str, separator: u8, first_line: u64) -> Self {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(separator).has_headers(false).flexible(true);
        Self { text, reader: builder.from_reader(text.as_bytes()), first_line }
    }

    /// Fills `record` with the next one that is not wholly blank.
    pub fn next(&mut self, record: &mut StringRecord) -> Option<Place<'a>> {
        loop {
            let before = self.reader.position().clone();
            // Valid UTF-8 in memory, split at ASCII bytes into rows of any length, cannot fail.
            if !self.reader.read_record(record).ok()? {
                return None;
            }
            let span = &self.text[before.byte() as usize..self.reader.position().byte() as usize];
            // The reader's position lies before the empty lines that it skips.
            let skipped = span.len() - span.trim_start_matches('\n').len();
            if !record.as_slice().trim_start().is_empty() {
                return Some(Place {
                    line: self.first_line + (before.line() - 1) + skipped as u64,
                    start: before.byte() as usize + skipped,
                    raw: span.trim_matches('\n'),
                });
            }
        }
    }
}

/// Whether every cell that opens with a quotation mark also ends with one.
///
/// The `csv` crate never refuses: it lets an unclosed cell swallow the rows below. So this walks
/// the raw text by the length that each cell would have if it were quoted rightly.
pub(super) fn is_well_quoted(raw: &str, record: &StringRecord) -> bool {
    let raw = raw.as_bytes();
    let mut cursor = 0;
    for cell in record {
        if raw.get(cursor) == Some(&b'"') {
            cursor += memchr::memchr_iter(b'"', cell.as_bytes()).count() + 2;
            if raw.get(cursor + cell.len() - 1) != Some(&b'"') {
                return false;
            }
        }
        cursor += cell.len() + 1;
    }
    cursor == raw.len() + 1
}

/// Takes out the space after each separator, if the header has one after each of its own.
/// Otherwise a quotation mark after such a space would be read as part of the cell.
pub(super) fn unpad<'a>(text: &'a str, header: &StringRecord, separator: u8) -> Cow<'a, str> {
    let mut later_headings = header.iter().skip(1).filter(|cell| !cell.is_empty()).peekable();
    if later_headings.peek().is_none() || !later_headings.all(|cell| cell.starts_with(' ')) {
        return Cow::Borrowed(text);
    }
    let separator = char::from(separator);
    let mut unpadded = String::with_capacity(text.len());
    let (mut quoted, mut may_open) = (false, true);
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        unpadded.push(c);
        if c == '"' && (quoted || may_open) {
            // A doubled mark closes the cell and opens it again.
            (quoted, may_open) = (!quoted, true);
        } else if !quoted {
            may_open = c == separator || c == '\n';
            if c == separator {
                chars.next_if_eq(&' ');
            }
        }
    }
    Cow::Owned(unpadded)
}
