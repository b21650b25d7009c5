//! Which ledger and project a command is about, and who is acting.

use std::path::{Path, PathBuf};

use warrant_ledger::{Actor, Error, ErrorKind, FOLDER_NAME, Home, Ledger, Project, Result};

use crate::arguments::Options;
use crate::output::Output;

pub struct Context {
    pub out: Output,
    options: Options,
}

impl Context {
    pub fn new(options: Options) -> Self {
        Self { out: Output::new(options.json), options }
    }

    /// The ledger that `--ledger` or the environment names, which need not exist yet.
    pub fn named_ledger(&self) -> Option<Ledger> {
        let folder = self.options.ledger.as_ref().filter(|folder| !folder.is_empty())?;
        Some(Ledger::at(Path::new(folder), Home::from_env()))
    }

    pub fn ledger(&self) -> Result<Option<Ledger>> {
        match self.named_ledger() {
            Some(ledger) => Ok(Some(ledger)),
            None => Ok(Ledger::nearest(&here()?, Home::from_env())),
        }
    }

    pub fn project_name(&self) -> Option<&str> {
        self.options.project.as_deref().filter(|name| !name.is_empty())
    }

    pub fn project(&self) -> Result<Project> {
        let ledger = self.ledger()?.ok_or_else(|| {
            ErrorKind::NotFound.with(
                format!("there is no {FOLDER_NAME} ledger in this folder or above it"),
                "Make one with `warrant init`, or name one with --ledger.",
            )
        })?;
        ledger.project(self.project_name())
    }

    pub fn actor(&self) -> Result<Actor> {
        let of_system = ["USER", "USERNAME", "LOGNAME"].map(|name| std::env::var(name).ok());
        let mut names = self.options.actor.iter().chain(of_system.iter().flatten());
        Actor::named(names.find(|name| !name.is_empty()).map_or("owner", String::as_str))
    }
}

pub fn here() -> Result<PathBuf> {
    std::env::current_dir()
        .map_err(|error| Error::io("find", Path::new("the current folder"), error))
}
