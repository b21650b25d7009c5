//! An output that reports its first error and then discards everything.
//!
//! A `ZipWriter` that is dropped after an error tries to finish, and complains on standard error
//! if that fails too.

use std::io::{self, ErrorKind, Seek, SeekFrom, Write};

pub struct Fuse<W> {
    out: W,
    blown: bool,
    /// Kept up after the fuse has blown, because the zip's offsets must still add up.
    position: u64,
}

impl<W> Fuse<W> {
    pub fn new(out: W) -> Self {
        Self { out, blown: false, position: 0 }
    }

    pub fn into_inner(self) -> W {
        self.out
    }

    fn pass<T>(&mut self, blown: T, act: impl FnOnce(&mut W) -> io::Result<T>) -> io::Result<T> {
        if self.blown {
            return Ok(blown);
        }
        act(&mut self.out).inspect_err(|error| self.blown = error.kind() != ErrorKind::Interrupted)
    }
}

impl<W: Write> Write for Fuse<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pass((), |out| out.write_all(bytes))?;
        self.position += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.pass((), W::flush)
    }
}

impl<W: Seek> Seek for Fuse<W> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let supposed = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::Current(by) | SeekFrom::End(by) => self.position.saturating_add_signed(by),
        };
        self.position = self.pass(supposed, |out| out.seek(to))?;
        Ok(self.position)
    }
}
