//! Reads the table that describes sources: a row for each source, a column for each attribute.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use csv::StringRecord;
use icu_normalizer::ComposingNormalizer;

use crate::error::{Cause, Error, excerpt};
use crate::names::{Names, tidy};
use crate::table::{SOURCE_HEADINGS, Table, filled_cells, is_heading};
use crate::text::Decoded;

const BACKGROUND_HEADINGS: &[&str] =
    &["background", "isbackground", "backgrounddocument", "backgrounddoc", "backgroundsource"];

const YES: &[&str] = &[
    "yes", "y", "true", "t", "1", "1.0", "x", "✓", "oui", "ja", "sí", "si", "sim", "vrai", "wahr",
];
const NO: &[&str] =
    &["no", "n", "false", "f", "0", "0.0", "-", "non", "nein", "não", "faux", "falsch"];

const SPREADSHEET_ERRORS: &[&str] =
    &["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct AttributeTable {
    /// At most one for each source, in the table's order.
    pub rows: Vec<AttributeRow>,
    /// The attributes' names, in the table's order.
    pub columns: Vec<String>,
    /// What each row that names no source has in place of a name.
    pub unmatched: Vec<String>,
    /// Sentences about values that were kept as typed, but that someone should look at.
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AttributeRow {
    /// One of the names given to [`read_attributes`].
    pub source: String,
    /// Trimmed, in NFC and otherwise as typed. Blank cells are absent.
    pub attributes: BTreeMap<String, String>,
    /// `None` if the table has no `background` column. A blank cell in that column means no.
    pub background: Option<bool>,
}

/// Reads a table of attributes for `names`, the sources that exist or are being added.
pub fn read_attributes(path: &Path, names: &[&str]) -> Result<AttributeTable, Error> {
    attributes_in(path, &Decoded::read(path)?, names)
}

/// As [`read_attributes`], for a file that was sent and is not on this machine.
pub fn sent_attributes(
    name: &Path,
    bytes: Vec<u8>,
    names: &[&str],
) -> Result<AttributeTable, Error> {
    attributes_in(name, &Decoded::of(bytes, name)?, names)
}

fn attributes_in(path: &Path, decoded: &Decoded, names: &[&str]) -> Result<AttributeTable, Error> {
    let names = Names::new(names);
    let wanted = "(`source`, then the attributes)";
    let table = Table::find(path, &decoded.text, wanted, |rows| choose_header(rows, &names))?;
    let mut lines = Vec::new();
    table.for_each_row(|line, row| {
        lines.push((line, row.clone()));
        Ok(())
    })?;
    let name = name_column(&table, &lines, &names).map_err(|cause| cause.in_file(path))?;
    let layout = Layout::new(&table, name);

    let mut read = AttributeTable {
        columns: layout.attributes.iter().map(|&i| table.columns[i].clone()).collect(),
        warnings: decoded.warning(path).into_iter().collect(),
        ..AttributeTable::default()
    };
    let mut doubts = Doubts::default();
    let mut first_rows = HashMap::new();
    for (line, cells) in &lines {
        let typed = cells[name].trim();
        let Some(source) = names.resolve(typed) else {
            let blank = typed.is_empty().then(|| format!("(no name, line {line})"));
            read.unmatched.push(blank.unwrap_or_else(|| excerpt(typed)));
            continue;
        };
        let row = layout.row(source, cells).map_err(|cause| cause.at(path, *line))?;
        if let Some(&(first, index)) = first_rows.get(source) {
            let Some(column) = read.difference(index, &row) else { continue };
            return Err(Cause::ConflictingRows { name: row.source, first, column }.at(path, *line));
        }
        for (column, value) in &row.attributes {
            let doubt = doubts.about(column, value);
            read.warnings.extend(doubt.map(|d| format!("{}, line {line}: {d}", path.display())));
        }
        first_rows.insert(source, (*line, read.rows.len()));
        read.rows.push(row);
    }
    Ok(read)
}

impl AttributeTable {
    /// A column in which `later` differs from the row at `index`.
    fn difference(&self, index: usize, later: &AttributeRow) -> Option<String> {
        let first = &self.rows[index];
        if first.background != later.background {
            return Some("background".to_owned());
        }
        self.columns.iter().find(|&c| first.attributes.get(c) != later.attributes.get(c)).cloned()
    }
}

/// The header lies above the first row that names a source. It is the widest row there with a
/// usual heading over that name or, if none has one, the widest of all.
fn choose_header(rows: &[StringRecord], names: &Names) -> Option<(usize, (bool, bool, usize))> {
    let is_usual = |cell: &str| is_heading(cell, SOURCE_HEADINGS);
    // A heading may happen to be a source's name too, such as `notes`.
    let may_be_data = |row: &StringRecord| !row.iter().any(|cell| is_heading(cell, &["source"]));
    let first_name =
        rows.iter().enumerate().filter(|(_, row)| may_be_data(row)).find_map(|(i, row)| {
            Some((i, row.iter().position(|cell| !is_usual(cell) && names.resolve(cell).is_some())?))
        });
    let above = rows[..first_name.map_or(rows.len(), |(row, _)| row)].iter().enumerate();
    // Of equally wide rows, export details such as `Source,Kobo` come before the header, and rows
    // for unknown sources after it.
    let headed = first_name.and_then(|(_, column)| {
        let headed = above.clone().filter(|(_, row)| row.get(column).is_some_and(is_usual));
        headed.max_by_key(|(_, row)| filled_cells(row))
    });
    let (index, row) = headed.or_else(|| above.min_by_key(|(_, r)| Reverse(filled_cells(r))))?;
    Some((index, (row.iter().any(is_usual), first_name.is_some(), filled_cells(row))))
}

/// Of the columns that name sources: `source`, else a usual heading, else the one naming most.
fn name_column(
    table: &Table,
    lines: &[(u64, StringRecord)],
    names: &Names,
) -> Result<usize, Cause> {
    let named_by = |i| lines.iter().map(move |(_, row)| names.resolve(row.get(i)?));
    if let Some(source) = table.column(&["source"]).filter(|&i| named_by(i).any(|n| n.is_some())) {
        return Ok(source);
    }
    let mut ranked: Vec<_> = (table.columns.iter().enumerate())
        .map(|(i, name)| ((is_heading(name, SOURCE_HEADINGS), named_by(i).flatten().count()), i))
        .filter(|&((_, count), _)| count > 0)
        .collect();
    ranked.sort_by_key(|&(rank, _)| Reverse(rank));
    let Some(&((is_usual, _), best)) = ranked.first() else {
        return table.column(SOURCE_HEADINGS).ok_or(Cause::NoNameColumn);
    };
    let disagrees = |i| named_by(i).zip(named_by(best)).any(|(a, b)| a.is_some() && a != b);
    match ranked.iter().find(|&&((usual, _), i)| usual == is_usual && disagrees(i)) {
        Some(&(_, rival)) => {
            Err(Cause::TwoNameColumns(table.columns[best].clone(), table.columns[rival].clone()))
        }
        None => Ok(best),
    }
}

/// What each column other than the names is for.
struct Layout<'a> {
    columns: &'a [String],
    background: Option<usize>,
    attributes: Vec<usize>,
}

impl<'a> Layout<'a> {
    fn new(table: &'a Table, name: usize) -> Self {
        let (columns, background) = (&table.columns, table.column(BACKGROUND_HEADINGS));
        let is_attribute =
            |&i: &usize| i != name && Some(i) != background && !columns[i].is_empty();
        Self { columns, background, attributes: (0..columns.len()).filter(is_attribute).collect() }
    }

    fn row(&self, source: &str, cells: &StringRecord) -> Result<AttributeRow, Cause> {
        let attributes = (self.attributes.iter())
            .map(|&i| (self.columns[i].clone(), tidy(&cells[i]).into_owned()))
            .filter(|(_, value)| !value.is_empty())
            .collect();
        let background = self.background.map(|i| flag(&self.columns[i], &cells[i])).transpose()?;
        Ok(AttributeRow { source: source.to_owned(), attributes, background })
    }
}

fn flag(column: &str, cell: &str) -> Result<bool, Cause> {
    match tidy(cell).to_lowercase().as_str() {
        yes if YES.contains(&yes) => Ok(true),
        no if no.is_empty() || NO.contains(&no) => Ok(false),
        _ => Err(Cause::UnclearFlag { column: column.to_owned(), value: excerpt(cell.trim()) }),
    }
}

/// Notices values that would become a group of their own by accident. Each is mentioned once.
#[derive(Default)]
struct Doubts {
    /// The spellings seen, by column and by what is left of a value without its accidents.
    spellings: HashMap<(String, String), Vec<String>>,
}

impl Doubts {
    fn about(&mut self, column: &str, value: &str) -> Option<String> {
        let plain = ComposingNormalizer::new_nfkc().normalize(value).to_lowercase();
        let plain = plain.trim_end_matches('.').split_whitespace().collect();
        match self.spellings.entry((column.to_owned(), plain)) {
            Entry::Vacant(entry) => {
                entry.insert(vec![value.to_owned()]);
                let is_error = SPREADSHEET_ERRORS.contains(&value);
                is_error.then(|| format!("`{value}` in `{column}` is a spreadsheet's error mark."))
            }
            Entry::Occupied(entry) => {
                let seen = entry.into_mut();
                if seen.iter().any(|spelling| spelling == value) {
                    return None;
                }
                seen.push(value.to_owned());
                let (value, first) = (excerpt(value), excerpt(&seen[0]));
                Some(format!(
                    "`{value}` and `{first}` in `{column}` will be counted as different values. \
                     If they are one, spell them alike."
                ))
            }
        }
    }
}
