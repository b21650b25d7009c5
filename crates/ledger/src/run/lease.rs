//! Keeps two processes from working on one run. The system frees a lease when its holder dies.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use warrant_events::Explanation;
use warrant_log::Id;
use warrant_projections::{Run, Status};

use crate::{Error, Project, Result};

pub(super) struct Lease {
    pub run: Id,
    _file: File,
}

impl Lease {
    /// `None` if another process holds it.
    pub fn try_take(project: &Project, run: Id) -> Result<Option<Self>> {
        let path = path(project, run);
        let failed = |error| Error::io("lock", &path, error);
        std::fs::create_dir_all(project.folder.join("leases")).map_err(failed)?;
        let file = File::create(&path).map_err(failed)?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Self { run, _file: file })),
                Err(TryLockError::WouldBlock) if is_held(&path) => return Ok(None),
                // Someone is only looking, which must not turn a resumption into a new run.
                Err(TryLockError::WouldBlock) => std::thread::yield_now(),
                Err(TryLockError::Error(error)) => return Err(failed(error)),
            }
        }
    }

    pub fn of_new(project: &Project, run: Id) -> Result<Self> {
        let held = || Error::io("lock", &path(project, run), "another process holds it");
        Self::try_take(project, run)?.ok_or_else(held)
    }
}

impl Project {
    /// A run whose process died could record no stop, and is told by its free lease.
    pub(crate) fn as_it_stands(&self, run: Run) -> Run {
        // `run` was read a moment ago, and its process may have ended in good order since.
        let has_ended = || {
            let now = self.own_views().ok().and_then(|views| views.run(run.id).ok()?);
            now.is_some_and(|now| now.status != Status::Running)
        };
        if run.status != Status::Running || is_held(&path(self, run.id)) || has_ended() {
            return run;
        }
        Run { status: Status::Stopped, explanation: interrupted(), ..run }
    }
}

pub(super) fn interrupted() -> Explanation {
    Explanation {
        message: "The run was interrupted.".into(),
        help: "Run the workflow again, or resume the run over the API, to go on from where it stopped.".into(),
    }
}

pub(super) fn is_taken(project: &Project, run: Id) -> bool {
    is_held(&path(project, run))
}

/// Nobody takes the lease of a run that has ended, so its file can go.
pub(super) fn discard(project: &Project, run: Id) {
    let _ = std::fs::remove_file(path(project, run));
}

fn is_held(lease: &Path) -> bool {
    File::open(lease).is_ok_and(|file| file.try_lock_shared().is_err())
}

fn path(project: &Project, run: Id) -> PathBuf {
    project.folder.join("leases").join(run.to_string())
}
