//! Reads a table of quotes, as made by people or by another tool.

use std::path::Path;
use std::sync::Arc;

use csv::StringRecord;

use crate::error::{Cause, Error, excerpt};
use crate::names::tidy;
use crate::table::{SOURCE_HEADINGS, Table, filled_cells, is_heading};
use crate::text::read_text;

const QUOTE_HEADINGS: &[&str] = &["quote", "quotes", "quotation", "excerpt"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct QuoteRow {
    /// The line of the file on which the row starts.
    pub line: u64,
    /// Trimmed, and still to be resolved by [`Names`](crate::Names).
    pub source: String,
    /// As typed, untrimmed. It may be empty.
    pub quote: String,
    pub start: Option<u32>,
    /// The other cells that are not blank, trimmed, each under its lower-case heading.
    pub cells: Vec<(Arc<str>, String)>,
}

/// Reads a table with the columns `source` and `quote`, and perhaps `start` and others.
pub fn read_quotes(path: &Path) -> Result<Vec<QuoteRow>, Error> {
    const WANTED: &str = "`source` and `quote`";
    let text = read_text(path)?;
    let table = Table::find(path, &text, WANTED, |rows| {
        let has = |row: &StringRecord, headings| row.iter().any(|cell| is_heading(cell, headings));
        let index = rows.iter().position(|r| has(r, SOURCE_HEADINGS) && has(r, QUOTE_HEADINGS))?;
        Some((index, filled_cells(&rows[index])))
    })?;
    let (Some(source), Some(quote)) = (table.column(SOURCE_HEADINGS), table.column(QUOTE_HEADINGS))
    else {
        let start = excerpt(&table.columns.join(","));
        return Err(Cause::NoHeader { wanted: WANTED, start }.in_file(path));
    };
    let start = table.column(&["start"]);
    let others: Vec<(usize, Arc<str>)> = (table.columns.iter().enumerate())
        .filter(|&(i, name)| !name.is_empty() && i != source && i != quote && Some(i) != start)
        .map(|(i, name)| (i, name.as_str().into()))
        .collect();

    let mut rows = Vec::new();
    let mut habits = Habits::default();
    let mut unsettled = Vec::new();
    table.for_each_row(|line, row| {
        let source = row[source].trim().to_owned();
        if source.is_empty() {
            return Err(Cause::BlankSource);
        }
        let start = start.map(|i| row[i].trim()).filter(|cell| !cell.is_empty());
        let start = match start.map(|cell| (cell, readings(cell))) {
            None => None,
            Some((cell, (Some(start), None) | (None, Some(start)))) => {
                habits.note(cell);
                Some(start)
            }
            Some((cell, (Some(_), Some(_)))) => {
                unsettled.push((rows.len(), cell.to_owned()));
                None
            }
            Some((cell, (None, None))) => return Err(Cause::UnclearStart(excerpt(cell))),
        };
        let mut cells = Vec::with_capacity(others.len());
        for (i, name) in &others {
            let value = tidy(&row[*i]);
            if !value.is_empty() {
                cells.push((Arc::clone(name), value.into_owned()));
            }
        }
        rows.push(QuoteRow { line, source, quote: row[quote].to_owned(), start, cells });
        Ok(())
    })?;
    for (index, cell) in unsettled {
        let row = &mut rows[index];
        let unclear = || Cause::UnclearStart(excerpt(&cell)).at(path, row.line);
        row.start = Some(habits.settle(&cell).ok_or_else(unclear)?);
    }
    Ok(rows)
}

/// How the starts that have only one reading are written.
#[derive(Default)]
struct Habits {
    cells: usize,
    /// How many of them have each of [`MARKS`] as a decimal mark.
    decimals: [usize; 2],
}

const MARKS: [char; 2] = [',', '.'];

impl Habits {
    fn note(&mut self, cell: &str) {
        self.cells += 1;
        for (count, mark) in self.decimals.iter_mut().zip(MARKS) {
            *count += usize::from(cell.contains(mark) && as_decimal(cell).is_some());
        }
    }

    /// `1,000` is one if every other start has decimals after that mark, and a thousand if none has.
    fn settle(&self, cell: &str) -> Option<u32> {
        let decimals = self.decimals[MARKS.iter().position(|&mark| cell.contains(mark))?];
        match decimals {
            _ if self.cells == 0 => None,
            0 => as_thousands(cell),
            _ => as_decimal(cell).filter(|_| decimals == self.cells),
        }
    }
}

/// A whole number as a spreadsheet shows it: `1234`, `1234.0`, `1.234E+3`, `1,234` or `1 234`.
/// Only the likes of `1.000` are whole both with decimals and with thousands.
fn readings(cell: &str) -> (Option<u32>, Option<u32>) {
    match cell.parse() {
        Ok(start) => (Some(start), None),
        Err(_) => (as_decimal(cell), as_thousands(cell)),
    }
}

fn as_decimal(cell: &str) -> Option<u32> {
    let number: f64 = cell.replace(',', ".").parse().ok()?;
    let whole = number as u32;
    (f64::from(whole) == number).then_some(whole)
}

fn as_thousands(cell: &str) -> Option<u32> {
    let groups: Vec<&str> = cell.split([',', '.', '\'', ' ', '\u{A0}', '\u{202F}']).collect();
    let (first, rest) = groups.split_first()?;
    let leads = (1..=3).contains(&first.len()) && !first.starts_with('0');
    (leads && rest.iter().all(|group| group.len() == 3)).then(|| groups.concat().parse().ok())?
}
