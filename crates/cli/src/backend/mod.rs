//! The project that a command works on, on this machine or on a server. Each operation is a method
//! with both its sides, which give the same reply, so that a command is written once.

mod events;
mod keeping;
mod runs;
mod webhooks;

use serde::Deserialize;
use warrant_ledger::{
    Accepted, Actor, AddSources, Checked, IssuedToken, NewToken, Project, Reference, Registered,
    Replaces, Result, RunView, Sharing, SourceView, SourcesChanged, StatusView, TokenView,
    Withdrawn,
};
use warrant_server::wire::{
    Acceptance, Added, GivenSources, Removal, Removed, SourcePage, SourceWithText, TokenList,
    Withdrawal,
};

use crate::remote::Remote;
pub use events::Heard;
pub use runs::RunOptions;

pub enum Backend {
    Local(Box<Local>),
    Remote(Remote),
}

pub struct Local {
    pub project: Project,
    /// A name that cannot be recorded stops only the commands that write.
    actor: Result<Actor>,
}

impl Local {
    pub fn actor(&self) -> Result<&Actor> {
        self.actor.as_ref().map_err(Clone::clone)
    }
}

impl Backend {
    pub fn local(project: Project, actor: Result<Actor>) -> Self {
        Self::Local(Box::new(Local { project, actor }))
    }

    pub fn add_sources(&self, command: AddSources) -> Result<SourcesChanged> {
        match self {
            Self::Local(local) => local.project.add_sources(local.actor()?, command),
            Self::Remote(remote) => {
                let (remote, sources) = (remote.with_patience(None)?, GivenSources::from(command));
                Ok(remote.post::<Added>(&["sources"], &sources)?.changed)
            }
        }
    }

    pub fn sources(&self) -> Result<Vec<SourceView>> {
        match self {
            Self::Local(local) => local.project.sources(),
            Self::Remote(remote) => {
                let mut all = Vec::new();
                remote.pages(&["sources"], |page: SourcePage| {
                    all.extend(page.sources);
                    page.next
                })?;
                Ok(all)
            }
        }
    }

    pub fn source_text(&self, name: &str) -> Result<(SourceView, String)> {
        match self {
            Self::Local(local) => local.project.source_text(name),
            Self::Remote(remote) => {
                // Only a query keeps every name as it is: a path loses `..`, and proxies unescape `/`.
                let SourceWithText { source, text } =
                    remote.get(&["sources", "-"], &[("name", name)])?;
                Ok((source, text))
            }
        }
    }

    pub fn remove_sources(&self, names: &[String]) -> Result<Vec<String>> {
        match self {
            Self::Local(local) => local.project.remove_sources(local.actor()?, names),
            Self::Remote(remote) => {
                Ok(remote.post::<Removed>(&["removals"], &Removal { names: names.into() })?.removed)
            }
        }
    }

    pub fn check(&self, workflow: &str) -> Result<Checked> {
        match self {
            Self::Local(local) => local.project.check(workflow),
            Self::Remote(remote) => remote.post_workflow(&["checks"], workflow),
        }
    }

    pub fn register(&self, workflow: &str) -> Result<Registered> {
        match self {
            Self::Local(local) => local.project.register(local.actor()?, workflow),
            Self::Remote(remote) => remote.post_workflow(&["workflows"], workflow),
        }
    }

    pub fn show(&self, what: &Reference) -> Result<RunView<'_>> {
        match (self, &what.name) {
            (Self::Local(local), _) => local.project.show(what),
            (Self::Remote(remote), None) => remote.get(&["runs", &what.run], &[]),
            (Self::Remote(remote), Some(name)) => {
                remote.get(&["runs", &what.run, "results", name], &[])
            }
        }
    }

    pub fn accept(&self, result: &Reference, replaces: Option<Replaces>) -> Result<Accepted> {
        match self {
            Self::Local(local) => local.project.accept(local.actor()?, result, replaces),
            Self::Remote(remote) => {
                let (run, name) = parts(result);
                remote.post(&["answers"], &Acceptance { run, name, replaces })
            }
        }
    }

    pub fn withdraw(&self, result: &Reference, reason: &str) -> Result<Withdrawn> {
        match self {
            Self::Local(local) => local.project.withdraw(local.actor()?, result, reason),
            Self::Remote(remote) => {
                let (run, name) = parts(result);
                remote.post(&["withdrawals"], &Withdrawal { run, name, reason: reason.into() })
            }
        }
    }

    pub fn status(&self) -> Result<StatusView> {
        #[derive(Deserialize)]
        struct Page {
            #[serde(flatten)]
            status: StatusView,
            next: Option<u64>,
        }
        match self {
            Self::Local(local) => local.project.status(),
            Self::Remote(remote) => {
                let mut whole = None::<StatusView>;
                remote.pages(&["questions"], |Page { status, next }| {
                    match &mut whole {
                        Some(whole) => whole.questions.extend(status.questions),
                        None => whole = Some(status),
                    }
                    next.map(|next| next.to_string())
                })?;
                Ok(whole.expect("a list has a first page"))
            }
        }
    }

    pub fn create_token(&self, new: &NewToken) -> Result<IssuedToken> {
        match self {
            Self::Local(local) => local.project.create_token(local.actor()?, new),
            Self::Remote(remote) => remote.post(&["tokens"], new),
        }
    }

    pub fn tokens(&self) -> Result<Vec<TokenView>> {
        match self {
            Self::Local(local) => local.project.tokens(),
            Self::Remote(remote) => {
                let mut all = Vec::new();
                remote.pages(&["tokens"], |page: TokenList| {
                    all.extend(page.tokens);
                    page.next
                })?;
                Ok(all)
            }
        }
    }

    pub fn revoke_token(&self, id: &str) -> Result<TokenView> {
        match self {
            Self::Local(local) => local.project.revoke_token(id),
            Self::Remote(remote) => remote.delete(&["tokens", id]),
        }
    }

    pub fn sharing(&self) -> Result<Sharing> {
        match self {
            Self::Local(local) => local.project.sharing(),
            Self::Remote(remote) => remote.get(&["sharing"], &[]),
        }
    }

    pub fn share(&self, sharing: Sharing) -> Result<Sharing> {
        match self {
            Self::Local(local) => local.project.share(sharing),
            Self::Remote(remote) => remote.put(&["sharing"], &sharing),
        }
    }
}

fn parts(result: &Reference) -> (String, String) {
    (result.run.clone(), result.name.clone().unwrap_or_default())
}
