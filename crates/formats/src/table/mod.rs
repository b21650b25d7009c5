//! Reads a table however it was saved: finds its separator and header, and checks every row.

mod records;

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;

use csv::StringRecord;

use crate::error::{Cause, Error, excerpt};
use crate::names::tidy;
use records::{Records, is_well_quoted, unpad};

const SEPARATORS: &[u8] = b",;\t|";

/// The header is looked for this far down, below any title and export details.
const PREVIEW_ROWS: usize = 30;
const PREVIEW_BYTES: usize = 1 << 18;

/// Headings for the column that names sources, the surest first.
pub(crate) const SOURCE_HEADINGS: &[&str] = &[
    "source",
    "sources",
    "sourcename",
    "sourceid",
    "file",
    "filename",
    "document",
    "documentname",
    "documentid",
    "doc",
    "docid",
    "transcript",
    "interview",
    "name",
    "id",
];

/// Whether `cell` is one of `spellings`, ignoring case, spaces and punctuation.
pub(crate) fn is_heading(cell: &str, spellings: &[&str]) -> bool {
    let letters = cell.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase());
    spellings.iter().any(|spelling| letters.clone().eq(spelling.chars()))
}

pub(crate) fn filled_cells(row: &StringRecord) -> usize {
    row.iter().filter(|cell| !cell.trim().is_empty()).count()
}

pub(crate) struct Table<'a> {
    path: &'a Path,
    /// From the header onward.
    text: Cow<'a, str>,
    separator: u8,
    header_line: u64,
    /// Trimmed and in lower case; empty where a column has no name.
    pub columns: Vec<String>,
}

impl<'a> Table<'a> {
    /// `choose_header` sees the first rows under each separator, and answers with the index of the
    /// likeliest header and a rank. The highest rank wins. `wanted` describes a header to the user.
    pub fn find<Rank: Ord>(
        path: &'a Path,
        text: &'a str,
        wanted: &'static str,
        choose_header: impl Fn(&[StringRecord]) -> Option<(usize, Rank)>,
    ) -> Result<Self, Error> {
        let Some(first_line) = text.trim_start().lines().next() else {
            return Err(Cause::Empty.in_file(path));
        };
        let (separators, text, line) = separators_of(text);
        let preview = &text[..text.floor_char_boundary(PREVIEW_BYTES)];
        // Of equals `max_by` keeps the last, and the commonest separator should win.
        let candidates = separators.iter().rev().filter_map(|&separator| {
            let mut records = Records::new(preview, separator, line);
            let next = || {
                let mut record = StringRecord::new();
                records.next(&mut record).map(|place| (place, record))
            };
            let (mut places, mut rows): (Vec<_>, Vec<_>) =
                std::iter::from_fn(next).take(PREVIEW_ROWS).unzip();
            let (index, rank) = choose_header(&rows)?;
            Some((rank, separator, places.swap_remove(index), rows.swap_remove(index)))
        });
        let Some((_, separator, place, header)) = candidates.max_by(|a, b| a.0.cmp(&b.0)) else {
            return Err(Cause::NoHeader { wanted, start: excerpt(first_line) }.in_file(path));
        };
        let text = unpad(&text[place.start..], &header, separator);
        let mut table = Self { path, text, separator, header_line: place.line, columns: vec![] };
        table.columns = table.read_header().map_err(|cause| cause.at(path, place.line))?;
        Ok(table)
    }

    fn records(&self) -> Records<'_> {
        Records::new(&self.text, self.separator, self.header_line)
    }

    fn read_header(&self) -> Result<Vec<String>, Cause> {
        let mut header = StringRecord::new();
        let place = self.records().next(&mut header).ok_or(Cause::Empty)?;
        if !is_well_quoted(place.raw, &header) {
            return Err(Cause::UnclosedQuote);
        }
        let words = |cell| tidy(cell).split_whitespace().collect::<Vec<_>>().join(" ");
        let columns: Vec<String> = header.iter().map(|cell| words(cell).to_lowercase()).collect();
        let mut numbers = HashMap::new();
        for (second, name) in (1..).zip(&columns).filter(|(_, name)| !name.is_empty()) {
            if let Some(first) = numbers.insert(name, second) {
                return Err(Cause::RepeatedColumn { name: excerpt(name), first, second });
            }
        }
        Ok(columns)
    }

    /// The column with the earliest of these headings.
    pub fn column(&self, spellings: &[&str]) -> Option<usize> {
        spellings.iter().find_map(|s| self.columns.iter().position(|name| is_heading(name, &[s])))
    }

    /// Visits each row that is not blank, with its line. A row has a cell for every named column.
    pub fn for_each_row(
        &self,
        mut visit: impl FnMut(u64, &StringRecord) -> Result<(), Cause>,
    ) -> Result<(), Error> {
        let (mut records, mut row) = (self.records(), StringRecord::new());
        records.next(&mut row);
        let mut shape = Shape::new(&self.columns, self.header_line);
        while let Some(place) = records.next(&mut row) {
            if !is_well_quoted(place.raw, &row) {
                return Err(Cause::UnclosedQuote.at(self.path, place.line));
            }
            let outcome = shape.check(place.line, &row).and_then(|()| visit(place.line, &row));
            outcome.map_err(|cause| cause.at(self.path, place.line))?;
        }
        Ok(())
    }
}

/// The separators to try, the text to try them on and its first line, heeding Excel's `sep=`.
fn separators_of(text: &str) -> (&[u8], &str, u64) {
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    match first.trim_matches('"').as_bytes().split_at_checked(4) {
        Some((key, [separator, ..]))
            if key.eq_ignore_ascii_case(b"sep=") && separator.is_ascii() =>
        {
            (std::slice::from_ref(separator), rest, 2)
        }
        _ => (SEPARATORS, text, 1),
    }
}

/// How many cells a row may have, so that a stray separator never shifts values to other columns.
struct Shape<'a> {
    columns: &'a [String],
    fewest: usize,
    most: usize,
    /// The line that set these bounds.
    model: u64,
    is_first_row: bool,
}

impl<'a> Shape<'a> {
    fn new(columns: &'a [String], header_line: u64) -> Self {
        let fewest = columns.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        Self { columns, fewest, most: columns.len(), model: header_line, is_first_row: true }
    }

    fn check(&mut self, line: u64, row: &StringRecord) -> Result<(), Cause> {
        let found = row.len();
        // Some tools end each row but the header with a separator. Then every row must do so.
        if std::mem::take(&mut self.is_first_row)
            && found > self.most
            && row.iter().skip(self.most).all(|cell| cell.trim().is_empty())
        {
            (self.fewest, self.most, self.model) = (found, found, line);
        }
        if !(self.fewest..=self.most).contains(&found) {
            return Err(Cause::RaggedRow { found, expected: self.most, model: self.model });
        }
        // R and pandas put row labels in a first column with no name.
        for (index, cell) in row.iter().enumerate().skip(1) {
            if self.columns.get(index).is_none_or(String::is_empty) && !cell.trim().is_empty() {
                return Err(Cause::UnnamedColumn { column: index + 1, value: excerpt(cell) });
            }
        }
        Ok(())
    }
}
