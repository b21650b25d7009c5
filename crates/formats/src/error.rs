//! Why a file was refused, and what to do about it.

use std::io;
use std::path::{Path, PathBuf};

use crate::{MAX_FILE_BYTES, MAX_SOURCE_CHARS};

#[derive(Debug, thiserror::Error)]
#[error("{}{}: {cause}", path.display(), line.map(|n| format!(", line {n}")).unwrap_or_default())]
pub struct Error {
    pub path: PathBuf,
    /// Counted from 1, as an editor shows it.
    pub line: Option<u64>,
    pub cause: Cause,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    #[error("there is no such file or folder")]
    Missing,
    #[error("it cannot be read: {0}")]
    Unreadable(io::Error),
    #[error("it is a folder, where a file is needed")]
    Folder,
    #[error("it is larger than the limit of {} MB for a file", MAX_FILE_BYTES / 1_000_000)]
    FileTooLarge,
    #[error("it is longer than the limit of {} million characters for a source", MAX_SOURCE_CHARS / 1_000_000)]
    SourceTooLong,
    #[error("it is {0}, not plain text")]
    NotText(&'static str),
    #[error("it is not a .txt, .text, .md or .markdown file")]
    OtherType,
    #[error("it holds a NUL byte, so it is binary, UTF-32, or UTF-16 without a byte-order mark")]
    NulByte,
    #[error("it is partly UTF-8 and partly something else, so some letters would be garbled")]
    MixedEncodings,
    #[error("it holds bytes that are not text in {0}, its likeliest encoding")]
    Undecodable(&'static str),
    #[error("it is empty")]
    Empty,
    #[error("its name is blank, holds a control character or is not valid Unicode")]
    UnusableName,
    #[error("it and {} would both be the source `{name}`", other.display())]
    SameName { name: String, other: PathBuf },
    #[error("no row names the columns {wanted}; the table starts `{start}`")]
    NoHeader { wanted: &'static str, start: String },
    #[error("columns {first} and {second} are both named `{name}`")]
    RepeatedColumn { name: String, first: usize, second: usize },
    #[error("column {column} holds `{value}` but has no name")]
    UnnamedColumn { column: usize, value: String },
    #[error("a cell opens with a quotation mark and does not end with one")]
    UnclosedQuote,
    #[error("the number of cells is {found} here, but {expected} on line {model}")]
    RaggedRow { found: usize, expected: usize, model: u64 },
    #[error("no column is named `source`, and none holds the name of a source")]
    NoNameColumn,
    #[error("the columns `{0}` and `{1}` both name sources, and they disagree")]
    TwoNameColumns(String, String),
    #[error("`{name}` is also on line {first}, with a different `{column}`")]
    ConflictingRows { name: String, first: u64, column: String },
    #[error("`{value}` in the column `{column}` is neither yes nor no")]
    UnclearFlag { column: String, value: String },
    #[error("the row names no source")]
    BlankSource,
    #[error("the start `{0}` is not plainly a whole number")]
    UnclearStart(String),
}

impl Error {
    /// The next step for the person who gave the file.
    pub fn help(&self) -> String {
        match &self.cause {
            Cause::Missing => "Check the spelling of the path, and the folder that you are in.",
            Cause::Unreadable(_) => "Check its permissions, and close any program that locks it.",
            Cause::Folder => "Name a file inside it.",
            Cause::FileTooLarge | Cause::SourceTooLong => "Split it into smaller files.",
            Cause::NotText(_) | Cause::OtherType => {
                "Save a document as plain text (.txt, UTF-8), and a table as CSV UTF-8."
            }
            Cause::NulByte | Cause::MixedEncodings | Cause::Undecodable(_) => {
                "Open it in an editor, check that its letters look right, and save it as UTF-8."
            }
            Cause::Empty => "Check that it was saved or exported whole.",
            Cause::UnusableName => "Rename the file.",
            Cause::SameName { .. } => "A source is named by its file's stem. Rename one of them.",
            Cause::NoHeader { .. } => {
                "Name the columns in the first row, parted by commas, semicolons, tabs or pipes."
            }
            Cause::RepeatedColumn { .. } => "Rename or delete one of the two columns.",
            Cause::UnnamedColumn { .. } => "Give the column a name in the header, or delete it.",
            Cause::UnclosedQuote => {
                "Put quotation marks around the whole cell and double any inside it: \
                 \"She said \"\"no\"\".\""
            }
            Cause::RaggedRow { .. } => {
                "Give every row a cell for each column, put quotation marks around a cell that \
                 holds the separator, and delete any notes below the table."
            }
            Cause::NoNameColumn | Cause::TwoNameColumns(..) => {
                "Give the heading `source` to the column that holds the files' names."
            }
            Cause::ConflictingRows { .. } => "Keep one row for each source.",
            Cause::UnclearFlag { .. } => {
                "Write yes for a background document and no for evidence. If the column describes \
                 something else, such as a person's background, rename it."
            }
            Cause::BlankSource => "Fill in its source, or delete the row.",
            Cause::UnclearStart(_) => {
                "Write the number of characters before the quote in digits alone, or leave it blank."
            }
        }
        .to_owned()
    }
}

impl Cause {
    pub(crate) fn in_file(self, path: &Path) -> Error {
        Error { path: path.to_owned(), line: None, cause: self }
    }

    pub(crate) fn at(self, path: &Path, line: u64) -> Error {
        Error { line: Some(line), ..self.in_file(path) }
    }
}

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::Missing,
            io::ErrorKind::IsADirectory => Self::Folder,
            _ => Self::Unreadable(error),
        }
    }
}

/// The start of `text`, short enough for a message and with nothing that a terminal would obey.
pub(crate) fn excerpt(text: &str) -> String {
    const SHOWN: usize = 60;
    let mut chars = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut shown: String = chars.by_ref().take(SHOWN).collect();
    shown.extend(chars.next().map(|_| '…'));
    shown
}
