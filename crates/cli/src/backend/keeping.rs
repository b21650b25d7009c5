//! The project's key, and work on its whole log.

use std::io::{self, Read, Seek, Write};
use std::path::Path;

use serde_json::json;
use tempfile::NamedTempFile;
use warrant_audit::Focus;
use warrant_audit::bundle::{self, Bundle, Written};
use warrant_audit::report::Report;
use warrant_audit::scan::{Fault, LogSource};
use warrant_ledger::{Error, Result};
use warrant_log::VerifierKey;
use warrant_server::wire::{Key, Rebuilt};

use super::Backend;
use crate::remote::Remote;

impl Backend {
    pub fn key(&self) -> Result<VerifierKey> {
        match self {
            Self::Local(local) => local.project.key(),
            Self::Remote(remote) => {
                remote.get::<Key>(&["key"], &[])?.key.parse().map_err(|error| remote.foreign(error))
            }
        }
    }

    pub fn rebuild(&self) -> Result<u64> {
        match self {
            Self::Local(local) => local.project.rebuild(),
            Self::Remote(remote) => {
                Ok(remote.with_patience(None)?.post::<Rebuilt>(&["rebuilds"], &json!({}))?.entries)
            }
        }
    }

    /// Whether `path` is one of the project's own files.
    pub fn holds(&self, path: &Path) -> bool {
        matches!(self, Self::Local(local) if local.project.holds(path))
    }

    /// Fills `file`, which is to become `destination`.
    pub fn export(&self, file: &mut NamedTempFile, destination: &Path) -> Result<Written> {
        match self {
            Self::Local(local) => bundle::write(&mut local.project.log()?, file.as_file_mut())
                .map_err(|error| Error::io("write", destination, error)),
            Self::Remote(remote) => {
                download(remote, file, destination)?;
                contents(file.path())
                    .map_err(|_| remote.foreign("what it sent is not a whole bundle"))
            }
        }
    }

    /// The audit is always made here. A server's word for its own key is no reason to trust it.
    pub fn audit(&self, key: Option<VerifierKey>, focus: Option<&Focus>) -> Result<Report> {
        match self {
            Self::Local(local) => {
                let trusted = key.or_else(|| local.project.trusted_key());
                let log = local.project.log().map_err(Fault::whole);
                Ok(warrant_audit::audit(log, trusted.as_ref(), focus))
            }
            Self::Remote(remote) => {
                let folder = std::env::temp_dir();
                let mut file = NamedTempFile::new()
                    .map_err(|error| Error::io("write in", &folder, error.kind()))?;
                download(remote, &mut file, &folder)?;
                Ok(warrant_audit::audit(Bundle::open(file.path()), key.as_ref(), focus))
            }
        }
    }
}

/// A download that breaks off starts again. `shown` names the file in messages.
fn download(remote: &Remote, file: &mut NamedTempFile, shown: &Path) -> Result<()> {
    let (remote, file) = (remote.with_patience(None)?, file.as_file_mut());
    let unwritten = |error| Error::io("write", shown, error);
    let mut chunk = vec![0; 64 << 10];
    Ok(remote.exchange(remote.reading(&["bundle"], &[])?, |mut response| {
        if response.headers().get("content-type").is_none_or(|kind| kind != "application/zip") {
            return Err(remote.foreign("what it sent is not a bundle").into());
        }
        file.set_len(0).and_then(|()| file.rewind()).map_err(unwritten)?;
        loop {
            match response.read(&mut chunk) {
                Ok(0) => return Ok(()),
                Ok(length) => file.write_all(&chunk[..length]).map_err(unwritten)?,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(remote.broke_off(&error)),
            }
        }
    })?)
}

/// Reads a bundle to its end, and so also shows that none of it is missing.
fn contents(path: &Path) -> std::result::Result<Written, Fault> {
    let (mut bundle, mut written) = (Bundle::open(path)?, Written::default());
    loop {
        let page = bundle.next_page()?;
        if page.is_empty() {
            return Ok(written);
        }
        written.entries += page.len() as u64;
        written.bodies += page.iter().filter(|entry| entry.body.is_some()).count() as u64;
    }
}
