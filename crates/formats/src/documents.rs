//! Gathers documents from files and folders.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::error::{Cause, Error};
use crate::names::tidy;
use crate::text::Decoded;

pub const MAX_SOURCE_CHARS: usize = 20_000_000;

pub(crate) const TEXT_EXTENSIONS: &[&str] = &["txt", "text", "md", "markdown"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Document {
    /// The file's stem, in NFC.
    pub name: String,
    /// As written, without a byte-order mark and with every line ending as LF.
    pub text: String,
    pub path: PathBuf,
    pub encoding: &'static str,
}

/// A file in a folder that is no document.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Skipped {
    pub path: PathBuf,
    pub reason: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Found {
    pub documents: Vec<Document>,
    pub skipped: Vec<Skipped>,
    /// Sentences about documents that were read, but that someone should look at.
    pub warnings: Vec<String>,
}

/// Reads each file named, and each text file at any depth of each folder named, in order of name.
///
/// An empty file or one of another type is refused when it is named, and skipped when it is only
/// found in a folder. A text file that cannot be read rightly is always refused.
pub fn read_documents(paths: &[PathBuf]) -> Result<Found, Error> {
    let mut gathering = Gathering::default();
    for path in paths {
        if path.metadata().map_err(|error| Cause::from(error).in_file(path))?.is_dir() {
            gathering.add_folder(path)?;
        } else {
            gathering.add_file(path)?;
        }
    }
    Ok(gathering.found)
}

/// As [`read_documents`] given each file by name, for files that were sent. No path is opened.
pub fn sent_documents(files: Vec<(PathBuf, Vec<u8>)>) -> Result<Found, Error> {
    let mut gathering = Gathering::default();
    for (path, bytes) in files {
        gathering.add(&path, || Decoded::of(bytes, &path), |_| false)?;
    }
    Ok(gathering.found)
}

#[derive(Default)]
struct Gathering {
    found: Found,
    paths_by_name: HashMap<String, PathBuf>,
}

impl Gathering {
    fn add_folder(&mut self, folder: &Path) -> Result<(), Error> {
        let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_clutter(entry)) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                // Opening a pipe would wait for ever.
                Ok(entry) if !entry.file_type().is_file() => {
                    self.skip(entry.path(), "it is not an ordinary file");
                }
                Ok(entry) => match self.add_file(entry.path()) {
                    Err(Error {
                        cause: cause @ (Cause::OtherType | Cause::NotText(_) | Cause::Empty),
                        ..
                    }) => self.skip(entry.path(), cause),
                    outcome => outcome?,
                },
                Err(error) => {
                    let path = error.path().unwrap_or(folder).to_owned();
                    match error.into_io_error().map(Cause::from) {
                        None => self.skip(&path, "it is a link to a folder that holds it"),
                        Some(Cause::Missing) => self.skip(&path, "it is a link to nothing"),
                        Some(cause) => return Err(cause.in_file(&path)),
                    }
                }
            }
        }
        Ok(())
    }

    fn add_file(&mut self, path: &Path) -> Result<(), Error> {
        let is_same = |other: &Path| matches!((other.canonicalize(), path.canonicalize()), (Ok(a), Ok(b)) if a == b);
        self.add(path, || Decoded::read(path), is_same)
    }

    fn add(
        &mut self,
        path: &Path,
        decode: impl FnOnce() -> Result<Decoded, Error>,
        is_same_file: impl FnOnce(&Path) -> bool,
    ) -> Result<(), Error> {
        let name = source_name(path).map_err(|cause| cause.in_file(path))?;
        let decoded = decode()?;
        if decoded.text.trim_start().is_empty() {
            return Err(Cause::Empty.in_file(path));
        }
        if decoded.text.chars().count() > MAX_SOURCE_CHARS {
            return Err(Cause::SourceTooLong.in_file(path));
        }
        if let Some(other) = self.paths_by_name.get(&name) {
            return match is_same_file(other) {
                true => Ok(()),
                false => Err(Cause::SameName { name, other: other.clone() }.in_file(path)),
            };
        }
        self.paths_by_name.insert(name.clone(), path.to_owned());
        self.found.warnings.extend(decoded.warning(path));
        let (text, encoding) = (decoded.text, decoded.encoding.name());
        self.found.documents.push(Document { name, text, path: path.to_owned(), encoding });
        Ok(())
    }

    fn skip(&mut self, path: &Path, reason: impl ToString) {
        self.found.skipped.push(Skipped { path: path.to_owned(), reason: reason.to_string() });
    }
}

fn source_name(path: &Path) -> Result<String, Cause> {
    let extension = path.extension().and_then(|e| e.to_str()).unwrap_or_default();
    match extension.to_ascii_lowercase().as_str() {
        text if TEXT_EXTENSIONS.contains(&text) => {}
        "doc" | "docx" => return Err(Cause::NotText("a Word document")),
        "pdf" => return Err(Cause::NotText("a PDF")),
        _ => return Err(Cause::OtherType),
    }
    match path.file_stem().and_then(|stem| stem.to_str()).map(tidy) {
        Some(name) if !name.is_empty() && !name.contains(char::is_control) => Ok(name.into_owned()),
        _ => Err(Cause::UnusableName),
    }
}

/// What operating systems and Office leave in folders, unseen by the folder's owner.
fn is_clutter(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    name.starts_with('.')
        || name.starts_with("~$")
        || ["__MACOSX", "Thumbs.db", "desktop.ini"].iter().any(|n| name.eq_ignore_ascii_case(n))
}
