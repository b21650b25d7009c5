//! Streams one member of a zip file.
//!
//! The `zip` crate lends out one member at a time, and entries and bodies are read side by side.
//! So it only locates them, and each is inflated here through a handle of its own.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use flate2::CrcReader;
use flate2::bufread::DeflateDecoder;
use zip::{CompressionMethod, ZipArchive};

use super::{BODIES, CHECKPOINT, ENTRIES};

const BUFFER_BYTES: usize = 256 << 10;

pub struct Member {
    name: &'static str,
    reader: BufReader<Contents>,
    lines_read: u64,
}

/// The checkpoint, entries and bodies of an archive that holds those and nothing else.
pub fn open_all(path: &Path) -> Result<[Member; 3], String> {
    let unreadable = |error: io::Error| format!("could not read {}: {error}", path.display());
    let not_a_bundle = |why: String| format!("{} is not a bundle: {why}", path.display());

    let file = File::open(path).map_err(unreadable)?;
    if !file.metadata().map_err(unreadable)?.is_file() {
        return Err(not_a_bundle("it is not a file".into()));
    }
    let mut archive = ZipArchive::new(BufReader::new(file))
        .map_err(|error| not_a_bundle(format!("it is not a whole zip file ({error})")))?;
    check_directory(&mut archive).map_err(not_a_bundle)?;
    let mut open = |name| {
        let file = File::open(path).map_err(unreadable)?;
        Member::open(&mut archive, name, file).map_err(not_a_bundle)
    };
    Ok([open(CHECKPOINT)?, open(ENTRIES)?, open(BODIES)?])
}

/// Refuses whatever could make another zip tool show something other than what was audited.
fn check_directory(archive: &mut ZipArchive<BufReader<File>>) -> Result<(), String> {
    if archive.has_duplicate_names() {
        return Err("it holds two files of one name".into());
    }
    let known = [CHECKPOINT, ENTRIES, BODIES].map(str::as_bytes);
    if let Some(name) = archive.file_names_raw().find(|name| !known.contains(name)) {
        return Err(format!("it holds an unknown file, {:.100}", name.escape_ascii().to_string()));
    }
    archive.validate_header_consistency().map_err(|error| format!("its headers disagree ({error})"))
}

impl Member {
    fn open(
        archive: &mut ZipArchive<BufReader<File>>,
        name: &'static str,
        mut file: File,
    ) -> Result<Self, String> {
        let index = archive.index_for_name(name).ok_or(format!("it has no {name}"))?;
        let damaged = |error: io::Error| format!("its {name} is damaged ({error})");
        let header = archive.by_index_raw(index).map_err(|error| damaged(error.into()))?;
        let start = header.data_start().ok_or(format!("its {name} has no data"))?;
        file.seek(SeekFrom::Start(start)).map_err(damaged)?;

        let packed = BufReader::with_capacity(BUFFER_BYTES, file.take(header.compressed_size()));
        let unpacked: Box<dyn Read + Send> = match header.compression() {
            _ if header.encrypted() => return Err(format!("its {name} is encrypted")),
            CompressionMethod::Stored => Box::new(packed),
            CompressionMethod::Deflated => Box::new(DeflateDecoder::new(packed)),
            _ => return Err(format!("its {name} is compressed by a method other than deflate")),
        };
        let contents =
            Contents { reader: CrcReader::new(unpacked), left: header.size(), crc: header.crc32() };
        Ok(Self { name, reader: BufReader::with_capacity(BUFFER_BYTES, contents), lines_read: 0 })
    }

    /// The next line without its line break, or `None` at the end.
    pub fn next_line(&mut self, limit: usize) -> Result<Option<String>, String> {
        let mut line = Vec::new();
        let read = self.reader.by_ref().take(limit as u64 + 1).read_until(b'\n', &mut line);
        let length = read.map_err(|error| format!("{} is damaged: {error}", self.name))?;
        if length == 0 {
            return Ok(None);
        }
        self.lines_read += 1;
        match (line.pop(), line.last()) {
            (Some(b'\n'), Some(b'\r')) => Err(self.blame_line("ends in a carriage return")),
            (Some(b'\n'), _) => {
                String::from_utf8(line).map(Some).map_err(|_| self.blame_line("is not UTF-8"))
            }
            _ if length > limit => Err(self.blame_line(&format!("is longer than {limit} bytes"))),
            _ => Err(self.blame_line("does not end in a line break")),
        }
    }

    /// All the lines, with their line breaks.
    pub fn text(&mut self, limit: usize) -> Result<String, String> {
        let mut text = String::new();
        while let Some(line) = self.next_line(limit)? {
            text.extend([&line, "\n"]);
            if text.len() > limit {
                return Err(format!("{} is longer than {limit} bytes", self.name));
            }
        }
        Ok(text)
    }

    /// Says what is wrong with the line that was read last.
    pub fn blame_line(&self, problem: &str) -> String {
        format!("line {} of {} {problem}", self.lines_read, self.name)
    }
}

/// A member's bytes, held to the size and checksum that the archive's directory gives.
struct Contents {
    reader: CrcReader<Box<dyn Read + Send>>,
    left: u64,
    crc: u32,
}

impl Read for Contents {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        let ended = count == 0 && !buffer.is_empty();
        match self.left.checked_sub(count as u64) {
            Some(left) if !ended || (left == 0 && self.reader.crc().sum() == self.crc) => {
                self.left = left;
                Ok(count)
            }
            _ => Err(io::Error::other("it does not have the size and checksum that the zip gives")),
        }
    }
}
