//! Private keys. They live apart from the ledger, so that a copy of it cannot sign.

use std::io::Write;
use std::path::PathBuf;

use warrant_log::{Id, SigningKey};

use crate::signing::random;
use crate::{Error, ErrorKind, Result};

#[derive(Debug, Clone)]
pub struct Home {
    folder: Option<PathBuf>,
}

impl Home {
    /// `WARRANT_HOME`, or else `warrant` in the user's folder for configuration.
    pub fn from_env() -> Self {
        let chosen = std::env::var_os("WARRANT_HOME").filter(|path| !path.is_empty());
        Self {
            folder: chosen.map(PathBuf::from).or_else(|| Some(dirs::config_dir()?.join("warrant"))),
        }
    }

    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()) }
    }

    pub fn key_path(&self, ledger: Id) -> Result<PathBuf> {
        Ok(self.keys()?.join(format!("{ledger}.key")))
    }

    /// `None` if this machine does not hold the ledger's key.
    pub fn key(&self, ledger: Id) -> Result<Option<SigningKey>> {
        let path = self.key_path(ledger)?;
        let text = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            read => read.map_err(|error| Error::io("read", &path, error))?,
        };
        let seed = hex::FromHex::from_hex(text.trim()).map_err(|_| {
            let message = format!("{} does not hold a key", path.display());
            ErrorKind::Unavailable.with(message, "Restore it from a backup.")
        })?;
        Ok(Some(SigningKey::from_seed(seed)))
    }

    /// The key is on disk before anything is signed with it.
    pub(crate) fn create_key(&self, ledger: Id) -> Result<SigningKey> {
        let (folder, path) = (self.keys()?, self.key_path(ledger)?);
        let key = SigningKey::from_seed(random()?);
        let save = || -> std::io::Result<()> {
            std::fs::create_dir_all(&folder)?;
            // A temporary file is made with mode 0600.
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            writeln!(file, "{}", hex::encode(key.seed()))?;
            file.as_file().sync_all()?;
            file.persist_noclobber(&path)?;
            crate::folder::sync_folder(&folder)
        };
        save().map_err(|error| Error {
            help: "Set WARRANT_HOME to a private folder that you may write to.".into(),
            ..Error::io("save the ledger's key in", &folder, error)
        })?;
        Ok(key)
    }

    fn keys(&self) -> Result<PathBuf> {
        let folder = self.folder.as_ref().ok_or_else(|| {
            let message = "there is no folder for private keys, because this user has no home";
            ErrorKind::Unavailable.with(message, "Set WARRANT_HOME to a private folder.")
        })?;
        Ok(folder.join("keys"))
    }
}
