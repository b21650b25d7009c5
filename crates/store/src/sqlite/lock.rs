//! The write lock, made of the system's file locks, which end with their process.
//!
//! File locks are not fair: a writer that releases one and asks again at once nearly always wins.
//! So there are two. Whoever waits for the turn holds the queue meanwhile, and the writer that had
//! the turn must pass through the queue to get it back.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::file::beside;

#[derive(Clone)]
pub struct LockFiles {
    queue: PathBuf,
    turn: PathBuf,
}

pub struct Held(File);

impl Drop for Held {
    fn drop(&mut self) {
        // Closing would do, except that a child process may briefly share the descriptor.
        let _ = self.0.unlock();
    }
}

impl LockFiles {
    pub fn beside(log: &Path) -> Self {
        Self { queue: beside(log, "-queue"), turn: beside(log, "-lock") }
    }

    pub fn lock(&self) -> io::Result<Held> {
        self.take(|file| {
            loop {
                match file.lock() {
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    outcome => return outcome,
                }
            }
        })
    }

    pub fn try_lock(&self) -> Option<Held> {
        self.take(|file| Ok(file.try_lock()?)).ok()
    }

    fn take(&self, lock: impl Fn(&File) -> io::Result<()>) -> io::Result<Held> {
        // A lock belongs to one opening of a file, so opening afresh excludes other threads too.
        let hold = |path: &Path| {
            let file = open(path)?;
            lock(&file).map(|()| Held(file))
        };
        let _queue = hold(&self.queue)?;
        hold(&self.turn)
    }
}

fn open(path: &Path) -> io::Result<File> {
    let opened = File::options().write(true).create(true).truncate(false).open(path);
    opened.map_err(|error| match error.kind() {
        ErrorKind::PermissionDenied => ErrorKind::ReadOnlyFilesystem.into(),
        _ => error,
    })
}
