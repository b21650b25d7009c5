//! Turns a file's bytes into text, or says why they are not text.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{
    Encoding, ISO_8859_2, ISO_8859_4, ISO_8859_13, UTF_8, WINDOWS_1250, WINDOWS_1252, WINDOWS_1254,
    WINDOWS_1257,
};

use crate::error::{Cause, Error, excerpt};

pub const MAX_FILE_BYTES: u64 = 200_000_000;

/// How files that people mistake for text begin.
const SIGNATURES: &[(&[u8], &str)] = &[
    (b"%PDF-", "a PDF"),
    (b"PK\x03\x04", "a Word, Excel, OpenDocument or zip file"),
    (b"\xD0\xCF\x11\xE0", "an old or password-protected Word or Excel file"),
    (b"{\\rtf", "a Rich Text (RTF) document"),
    (b"\x89PNG", "a PNG image"),
    (b"\xFF\xD8\xFF", "a JPEG image"),
    (b"\x1F\x8B", "a gzip archive"),
];

/// Reads any text file, without its byte-order mark and with every line ending as LF.
pub fn read_text(path: &Path) -> Result<String, Error> {
    Decoded::read(path).map(|decoded| decoded.text)
}

/// As [`read_text`], for a file that was sent and is not on this machine.
pub fn sent_text(name: &Path, bytes: Vec<u8>) -> Result<String, Error> {
    Decoded::of(bytes, name).map(|decoded| decoded.text)
}

pub(crate) struct Decoded {
    pub text: String,
    pub encoding: &'static Encoding,
    guessed: bool,
}

impl Decoded {
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::of(read_bytes(path).map_err(|cause| cause.in_file(path))?, path)
    }

    /// `path` only names the file in messages.
    pub fn of(bytes: Vec<u8>, path: &Path) -> Result<Self, Error> {
        if let Some((_, kind)) = SIGNATURES.iter().find(|(start, _)| bytes.starts_with(start)) {
            return Err(Cause::NotText(kind).in_file(path));
        }
        let mut decoded = Self::decode(bytes, path)?;
        if let Some(offset) = memchr::memchr(0, decoded.text.as_bytes()) {
            return Err(Cause::NulByte.at(path, line_at(decoded.text.as_bytes(), offset)));
        }
        if decoded.text.contains('\r') {
            decoded.text = decoded.text.replace("\r\n", "\n").replace('\r', "\n");
        }
        Ok(decoded)
    }

    fn decode(bytes: Vec<u8>, path: &Path) -> Result<Self, Error> {
        if let Some((encoding, mark)) = Encoding::for_bom(&bytes) {
            let (text, malformed) = encoding.decode_without_bom_handling(&bytes[mark..]);
            if malformed {
                return Err(undecodable(&text, encoding, path));
            }
            // A tool that keeps the old mark as text and adds its own leaves two.
            let text = text.trim_start_matches('\u{FEFF}').to_owned();
            return Ok(Self { text, encoding, guessed: false });
        }
        match String::from_utf8(bytes) {
            Ok(text) => Ok(Self { text, encoding: UTF_8, guessed: false }),
            Err(error) => Self::guess(error.as_bytes(), error.utf8_error().valid_up_to(), path),
        }
    }

    fn guess(bytes: &[u8], first_invalid: usize, path: &Path) -> Result<Self, Error> {
        // The detector is slow, and has made up its mind long before this.
        const EVIDENCE_BYTES: usize = 1 << 20;
        if let Some(offset) = memchr::memchr(0, bytes) {
            return Err(Cause::NulByte.at(path, line_at(bytes, offset)));
        }
        let evidence = &bytes[..bytes.len().min(first_invalid + EVIDENCE_BYTES)];
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(evidence, evidence.len() == bytes.len());
        let encoding = detector.guess(None, Utf8Detection::Deny);
        if is_partly_utf8(bytes, encoding) {
            return Err(Cause::MixedEncodings.at(path, line_at(bytes, first_invalid)));
        }
        let (text, _) = encoding.decode_without_bom_handling(bytes);
        if text.contains(is_debris) {
            return Err(undecodable(&text, encoding, path));
        }
        Ok(Self { text: text.into_owned(), encoding, guessed: true })
    }

    /// What a person should check by eye: a guessed encoding, or letters that were lost earlier.
    pub fn warning(&self, path: &Path) -> Option<String> {
        let path = path.display();
        if self.guessed {
            let word = self.text.split([' ', '\n', '\t', ',', ';']).find(|w| !w.is_ascii())?;
            let (encoding, word) = (self.encoding.name(), excerpt(word));
            return Some(format!(
                "{path} is not UTF-8 and was read as {encoding}. \
                 If `{word}` looks wrong, save the file as UTF-8 and add it again."
            ));
        }
        let line = line_at(self.text.as_bytes(), self.text.find("\u{FFFD}")?);
        Some(format!("{path}, line {line}: `\u{FFFD}` marks a letter that another program lost."))
    }
}

fn read_bytes(path: &Path) -> Result<Vec<u8>, Cause> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    if size > MAX_FILE_BYTES {
        return Err(Cause::FileTooLarge);
    }
    // A pipe reports no size, so the reading is bounded too.
    let mut bytes = Vec::with_capacity(size as usize + 1);
    if file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(Cause::FileTooLarge);
    }
    Ok(bytes)
}

/// Whether `bytes` are UTF-8 that was cut short or joined to other text. The detector would
/// otherwise offer an encoding that turns each `é` into `Ã©`.
fn is_partly_utf8(bytes: &[u8], guess: &'static Encoding) -> bool {
    let is_latin = [
        WINDOWS_1250,
        WINDOWS_1252,
        WINDOWS_1254,
        WINDOWS_1257,
        ISO_8859_2,
        ISO_8859_4,
        ISO_8859_13,
    ]
    .contains(&guess);
    let (mut valid, mut invalid) = (0_usize, 0_usize);
    for chunk in bytes.utf8_chunks() {
        invalid += usize::from(!chunk.invalid().is_empty());
        for c in chunk.valid().chars().filter(|c| !c.is_ascii()) {
            // Latin text hardly spells these by chance, whereas `ß“` happens to be valid UTF-8.
            if is_latin && matches!(c, 'À'..='ÿ' | '\u{2010}'..='\u{2026}') {
                return true;
            }
            valid += 1;
        }
    }
    valid > invalid
}

/// What a decoder leaves for a byte that has no letter in its encoding.
fn is_debris(c: char) -> bool {
    matches!(c, '\u{FFFD}' | '\u{80}'..='\u{9F}')
}

fn undecodable(text: &str, encoding: &'static Encoding, path: &Path) -> Error {
    let line = line_at(text.as_bytes(), text.find(is_debris).unwrap_or(0));
    Cause::Undecodable(encoding.name()).at(path, line)
}

fn line_at(bytes: &[u8], offset: usize) -> u64 {
    1 + memchr::memchr_iter(b'\n', &bytes[..offset]).count() as u64
}
