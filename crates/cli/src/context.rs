//! Which ledger or server and project a command is about, and who is acting.

use std::path::{Path, PathBuf};

use warrant_ledger::{Actor, Error, ErrorKind, FOLDER_NAME, Home, Ledger, Result, slug};

use crate::arguments::Options;
use crate::backend::Backend;
use crate::output::Output;
use crate::remote::{Address, Remote};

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

    pub fn is_remote(&self) -> bool {
        self.address().is_some()
    }

    fn address(&self) -> Option<&str> {
        self.options.server.as_deref().filter(|address| !address.is_empty())
    }

    /// The server that is named, if one is, and the name of the project, if that is given.
    pub fn server(&self) -> Result<Option<(Remote, Option<String>)>> {
        let Some(address) = self.address() else { return Ok(None) };
        let (Options { typed, token, allow_http, .. }, named) =
            (&self.options, self.project_name());
        let setting = if typed.server { "--server" } else { "WARRANT_SERVER" };
        let refuse = |flag: &str, help: &str| {
            Err(ErrorKind::Invalid.with(format!("{flag} cannot go with {setting}"), help))
        };
        if typed.ledger {
            return refuse(
                "--ledger",
                "A command works on a ledger here or on a server. Leave one out.",
            );
        }
        if typed.actor {
            return refuse(
                "--as",
                "On a server, the token says who acts. Use that person's token.",
            );
        }
        let Address { server, project } = Address::parse(address)?;
        if typed.project && project.as_deref().zip(named).is_some_and(|(a, b)| slug(a) != slug(b)) {
            return refuse("this --project", "The address names another project. Leave one out.");
        }
        let token = token.as_deref().map(str::trim).filter(|token| !token.is_empty());
        Ok(Some((
            Remote::server(&server, token, *allow_http)?,
            project.or(named.map(String::from)),
        )))
    }

    /// For a command that works only on this machine. WARRANT_SERVER does not concern it.
    pub fn refuse_server(&self, command: &str) -> Result<()> {
        if self.options.typed.server && self.is_remote() {
            let message = format!("`warrant {command}` works only on this machine");
            return Err(ErrorKind::Invalid.with(message, "Leave out --server."));
        }
        Ok(())
    }

    pub fn backend(&self) -> Result<Backend> {
        if let Some((server, project)) = self.server()? {
            return server.project(project.as_deref()).map(Backend::Remote);
        }
        let ledger = self.ledger()?.ok_or_else(|| {
            ErrorKind::NotFound.with(
                format!("there is no {FOLDER_NAME} ledger in this folder or above it"),
                "Make one with `warrant init`, or name one with --ledger.",
            )
        })?;
        Ok(Backend::local(ledger.project(self.project_name())?, self.actor()))
    }

    fn actor(&self) -> Result<Actor> {
        let of_system = ["USER", "USERNAME", "LOGNAME"].map(|name| std::env::var(name).ok());
        let mut names = self.options.actor.iter().chain(of_system.iter().flatten());
        Actor::named(names.find(|name| !name.is_empty()).map_or("owner", String::as_str))
    }
}

pub fn here() -> Result<PathBuf> {
    std::env::current_dir()
        .map_err(|error| Error::io("find", Path::new("the current folder"), error))
}
