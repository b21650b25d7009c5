//! What all requests share: the ledger's projects, the runs under way, and the server's bounds.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock};

use tokio::sync::{Semaphore, watch};
use warrant_ledger::{Audience, ErrorKind, Ledger, Project, slug};

use crate::Settings;
use crate::journal::Journal;
use crate::metrics::Metrics;
use crate::problem::{Problem, Result};
use crate::runner::Runner;
use crate::throttle::Throttle;

/// The kilobytes of request bodies that may be in memory at once.
const BODY_KILOBYTES: usize = 600_000;
/// Exports, audits and rebuilds each take every core.
const LONG_JOBS: usize = 2;

/// A reply too large to hold keeps a thread for as long as its reader takes.
const LARGE_REPLIES: usize = 16;

pub(crate) struct App {
    pub ledger: Ledger,
    pub settings: Settings,
    pub runner: Runner,
    pub journal: Journal,
    pub metrics: Metrics,
    pub throttle: Throttle,
    pub requests: Semaphore,
    pub body_kilobytes: Semaphore,
    pub large_replies: Arc<Semaphore>,
    pub long_jobs: Arc<Semaphore>,
    /// Becomes true at shutdown.
    pub stopping: watch::Sender<bool>,
    projects: RwLock<HashMap<String, Arc<Hosted>>>,
}

/// A project that the server has opened.
pub(crate) struct Hosted {
    pub name: String,
    pub project: Arc<Project>,
    pub audience: Audience,
}

impl App {
    pub fn new(ledger: Ledger, settings: Settings) -> Self {
        Self {
            ledger,
            runner: Runner::new(settings.max_runs),
            journal: Journal::start(),
            metrics: Metrics::default(),
            throttle: Throttle::default(),
            requests: Semaphore::new(settings.max_requests),
            body_kilobytes: Semaphore::new(BODY_KILOBYTES),
            large_replies: Arc::new(Semaphore::new(LARGE_REPLIES)),
            long_jobs: Arc::new(Semaphore::new(LONG_JOBS)),
            stopping: watch::Sender::new(false),
            projects: RwLock::default(),
            settings,
        }
    }

    /// A project that another process has made since the start is found too.
    pub async fn hosted(&self, name: &str) -> Result<Option<Arc<Hosted>>> {
        let name = slug(name);
        if let Some(open) = self.projects.read().unwrap_or_else(PoisonError::into_inner).get(&name)
        {
            return Ok(Some(open.clone()));
        }
        let (ledger, wanted) = (self.ledger.clone(), name.clone());
        let opened = blocking(move || match ledger.project(Some(&wanted)) {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
            opened => opened.map(Some),
        });
        let Some(project) = opened.await?.map(Arc::new) else { return Ok(None) };
        let mut projects = self.projects.write().unwrap_or_else(PoisonError::into_inner);
        let hosted = projects.entry(name.clone()).or_insert_with(|| {
            Arc::new(Hosted { name, audience: Audience::new(project.clone()), project })
        });
        Ok(Some(hosted.clone()))
    }

    /// One project that will not open does not keep the others from being served.
    pub async fn all_hosted(&self) -> Result<Vec<Arc<Hosted>>> {
        let (ledger, mut all) = (self.ledger.clone(), Vec::new());
        for name in blocking(move || ledger.projects()).await? {
            all.extend(self.hosted(&name).await.ok().flatten());
        }
        Ok(all)
    }

    /// Completes at shutdown.
    pub fn stopped(&self) -> impl Future<Output = ()> + use<> {
        let mut stopping = self.stopping.subscribe();
        async move { drop(stopping.wait_for(|stopping| *stopping).await) }
    }
}

/// Runs one of the ledger's blocking calls off the threads that serve connections.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> warrant_ledger::Result<T> + Send + 'static,
) -> Result<T> {
    Ok(tokio::task::spawn_blocking(work).await.map_err(|_| Problem::internal())??)
}
