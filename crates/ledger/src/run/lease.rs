//! Keeps two processes from working on one run. The system frees a lease when its holder dies.

use std::fs::{File, TryLockError};
use std::path::PathBuf;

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
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { run, _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(failed(error)),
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
        let held =
            || File::open(path(self, run.id)).is_ok_and(|file| file.try_lock_shared().is_err());
        if run.status != Status::Running || held() {
            return run;
        }
        Run { status: Status::Stopped, explanation: interrupted(), ..run }
    }
}

pub(super) fn interrupted() -> Explanation {
    Explanation {
        message: "The run was interrupted.".into(),
        help: "Run the workflow again to go on from where it stopped.".into(),
    }
}

fn path(project: &Project, run: Id) -> PathBuf {
    project.folder.join("leases").join(run.to_string())
}
