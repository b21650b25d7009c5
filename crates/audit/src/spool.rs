//! Sets entries aside until a replay asks for them, so that memory does not grow with the log.

use std::cell::RefCell;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use tempfile::SpooledTempFile;
use warrant_events::{Facts, VERSION};
use warrant_log::Entry;

use crate::scan::Fault;

/// Up to this much stays in memory. The rest goes to a file that has no name.
const MEMORY_BYTES: usize = 32 << 20;

/// Where some consecutive lines lie in the spool.
pub(crate) type Place = Range<u64>;

pub(crate) struct Spool {
    file: RefCell<BufWriter<SpooledTempFile>>,
    length: u64,
}

/// An entry as it comes back from the spool.
pub(crate) struct Line<'a> {
    pub position: u64,
    pub facts: Facts,
    pub body: Option<&'a str>,
}

impl<'a> Line<'a> {
    /// Canonical JSON holds no raw tab or line break, so these can part the fields.
    pub fn write(entry: &Entry, body: Option<&str>) -> String {
        let (statement, body) = (&entry.statement, body.unwrap_or_default());
        let position = entry.position.to_string();
        [&position, "\t", &statement.kind, "\t", &statement.facts, "\t", body, "\n"].concat()
    }

    pub fn read(line: &'a str) -> Result<Self, Fault> {
        let mut fields = line.trim_end_matches('\n').splitn(4, '\t');
        let mut next = || fields.next().unwrap_or_default();
        let position = next().parse().map_err(failed)?;
        let facts = Facts::parse(next(), VERSION, next()).map_err(failed)?;
        Ok(Self { position, facts, body: Some(next()).filter(|body| !body.is_empty()) })
    }
}

impl Spool {
    pub fn new() -> Self {
        let file = BufWriter::with_capacity(256 << 10, SpooledTempFile::new(MEMORY_BYTES));
        Self { file: RefCell::new(file), length: 0 }
    }

    pub fn push(&mut self, line: &str) -> Result<Place, Fault> {
        self.file.get_mut().write_all(line.as_bytes()).map_err(failed)?;
        let start = self.length;
        self.length += line.len() as u64;
        Ok(start..self.length)
    }

    pub fn get(&self, place: &Place) -> Result<String, Fault> {
        let read = || -> io::Result<Vec<u8>> {
            let mut file = self.file.borrow_mut();
            file.seek(SeekFrom::Start(place.start))?;
            let mut bytes = vec![0; (place.end - place.start) as usize];
            file.get_mut().read_exact(&mut bytes)?;
            file.seek(SeekFrom::End(0))?;
            Ok(bytes)
        };
        String::from_utf8(read().map_err(failed)?).map_err(failed)
    }
}

fn failed(error: impl std::fmt::Display) -> Fault {
    Fault::whole(format!(
        "the audit could not use its temporary file ({error}); set TMPDIR to a folder with room \
         for the unpacked log"
    ))
}
