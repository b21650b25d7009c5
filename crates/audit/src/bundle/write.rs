//! Writes a bundle in one pass over the log.
//!
//! A zip takes one member at a time, so a second thread compresses the bodies into a temporary
//! file, which is then copied in as it is.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::{panic, thread};

use warrant_log::Body;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::fuse::Fuse;
use super::{BODIES, CHECKPOINT, ENTRIES, body_line};
use crate::scan::{Fault, LogSource};

const BUFFER_BYTES: usize = 256 << 10;

/// Level 1 has no Huffman codes of its own, so it cannot shrink hex or base64.
const DEFLATED: SimpleFileOptions = SimpleFileOptions::DEFAULT
    .compression_method(CompressionMethod::Deflated)
    .compression_level(Some(2))
    .large_file(true);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Written {
    pub entries: u64,
    pub bodies: u64,
}

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("could not read the log: {0}")]
    Source(#[from] Fault),
    #[error("could not write the bundle: {0}")]
    Output(#[from] io::Error),
}

/// Copies the log without verifying it. After an error, what was written is of no use.
pub fn write(source: &mut dyn LogSource, out: impl Write + Seek) -> Result<Written, WriteError> {
    let checkpoint = source.checkpoint()?;
    let mut zip = ZipWriter::new(Fuse::new(BufWriter::with_capacity(BUFFER_BYTES, out)));
    let stored = SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Stored);
    add_member(&mut zip, CHECKPOINT, stored, |out| out.write_all(checkpoint.as_bytes()))?;

    let (written, bodies) = thread::scope(|scope| {
        let (sender, pages) = mpsc::sync_channel(0);
        let spooler = thread::Builder::new().spawn_scoped(scope, || spool_bodies(pages))?;
        let written =
            add_member(&mut zip, ENTRIES, DEFLATED, |out| copy_entries(source, out, sender));
        let bodies = spooler.join().unwrap_or_else(|cause| panic::resume_unwind(cause));
        Ok::<_, WriteError>((written?, bodies?))
    })?;
    zip.merge_archive(bodies).map_err(io::Error::from)?;
    zip.finish().map_err(io::Error::from)?.flush()?;
    Ok(written)
}

fn add_member<W: Write + Seek, T, E: From<io::Error>>(
    zip: &mut ZipWriter<W>,
    name: &str,
    options: SimpleFileOptions,
    fill: impl FnOnce(&mut BufWriter<&mut ZipWriter<W>>) -> Result<T, E>,
) -> Result<T, E> {
    zip.start_file(name, options).map_err(io::Error::from)?;
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, zip);
    let filled = fill(&mut out)?;
    out.into_inner().map_err(io::Error::from)?;
    Ok(filled)
}

fn copy_entries(
    source: &mut dyn LogSource,
    out: &mut impl Write,
    spooler: SyncSender<Vec<(u64, Body)>>,
) -> Result<Written, WriteError> {
    let mut written = Written::default();
    loop {
        let (page, mut bodies) = (source.next_page()?, Vec::new());
        let ended = page.is_empty();
        for entry in page {
            writeln!(out, "{}", entry.leaf)?;
            bodies.extend(entry.body.map(|body| (written.entries, body)));
            written.entries += 1;
        }
        written.bodies += bodies.len() as u64;
        // A spooler that has hung up reports its own error when it is joined.
        if ended || spooler.send(bodies).is_err() {
            return Ok(written);
        }
    }
}

fn spool_bodies(pages: Receiver<Vec<(u64, Body)>>) -> io::Result<ZipArchive<File>> {
    let mut zip = ZipWriter::new(Fuse::new(tempfile::tempfile()?));
    add_member(&mut zip, BODIES, DEFLATED, |out| {
        let mut bodies = pages.into_iter().flatten();
        bodies.try_for_each(|(position, body)| body_line::write(out, position, &body))
    })?;
    Ok(ZipArchive::new(zip.finish()?.into_inner())?)
}
