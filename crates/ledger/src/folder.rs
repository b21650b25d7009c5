//! A ledger on disk: a folder of projects, each with one log.

use std::path::{Path, PathBuf};

use crate::{Error, ErrorKind, Home, Project, Result};

pub const FOLDER_NAME: &str = ".warrant";
const PROJECTS: &str = "projects";
const MAX_NAME_CHARACTERS: usize = 60;

#[derive(Debug, Clone)]
pub struct Ledger {
    folder: PathBuf,
    home: Home,
}

impl Ledger {
    /// The ledger at `folder`, or the one that it holds. It need not exist yet.
    pub fn at(folder: &Path, home: Home) -> Self {
        let inside = folder.join(FOLDER_NAME);
        Self { folder: if is_ledger(&inside) { inside } else { folder.to_owned() }, home }
    }

    /// The nearest ledger in `start` or above it.
    pub fn nearest(start: &Path, home: Home) -> Option<Self> {
        let mut candidates = start.ancestors().map(|folder| folder.join(FOLDER_NAME));
        candidates.find(|folder| is_ledger(folder)).map(|folder| Self { folder, home })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The project appears whole or not at all.
    pub fn create_project(&self, name: &str) -> Result<Project> {
        let (name, projects) = (name.trim(), self.folder.join(PROJECTS));
        let slug = slug(name);
        if slug.is_empty() || name.chars().count() > MAX_NAME_CHARACTERS {
            return Err(ErrorKind::Invalid.with(
                format!("a project's name takes a letter or digit, and at most {MAX_NAME_CHARACTERS} characters"),
                "Give another with --name.",
            ));
        }
        let folder = projects.join(&slug);
        let taken = || {
            ErrorKind::Conflict.with(
                format!("{} already has a project named {slug}", self.folder.display()),
                "Go on with `warrant status`, or give another project a name with --name.",
            )
        };
        if folder.exists() {
            return Err(taken());
        }
        let failed = |error| Error::io("create", &self.folder, error);
        std::fs::create_dir_all(&projects).map_err(failed)?;
        // The log holds interviews, so the folder keeps the private mode that it is made with.
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let draft = builder.prefix(".new-").tempdir_in(&projects).map_err(failed)?;
        Project::found(draft.path(), name, &self.home)?;
        std::fs::write(self.folder.join(".gitignore"), "*\n").map_err(failed)?;
        match std::fs::rename(draft.path(), &folder) {
            Err(_) if folder.exists() => return Err(taken()),
            renamed => renamed.and_then(|()| sync_folder(&projects)).map_err(failed)?,
        }
        Project::open(&folder, self.home.clone())
    }

    /// The project of that name, or else the only one.
    pub fn project(&self, name: Option<&str>) -> Result<Project> {
        let projects = self.projects()?;
        let choose = || format!("Choose with --project: {}.", projects.join(", "));
        let chosen = match (name, projects.as_slice()) {
            (_, []) => Err(ErrorKind::NotFound.with(
                format!("there is no ledger at {}", self.folder.display()),
                "Make one with `warrant init`.",
            )),
            (Some(name), _) => {
                projects.iter().find(|known| **known == slug(name)).ok_or_else(|| {
                    ErrorKind::NotFound
                        .with(format!("the ledger has no project named {name}"), choose())
                })
            }
            (None, [only]) => Ok(only),
            (None, _) => {
                Err(ErrorKind::Invalid.with("the ledger holds several projects", choose()))
            }
        };
        Project::open(&self.folder.join(PROJECTS).join(chosen?), self.home.clone())
    }

    pub fn projects(&self) -> Result<Vec<String>> {
        let folder = self.folder.join(PROJECTS);
        if !folder.is_dir() {
            return Ok(Vec::new());
        }
        let entries = folder.read_dir().map_err(|error| Error::io("read", &folder, error))?;
        let folders = entries.flatten().filter(|entry| entry.path().is_dir());
        let names = folders.filter_map(|entry| entry.file_name().into_string().ok());
        let mut names: Vec<_> = names.filter(|name| !name.starts_with('.')).collect();
        names.sort();
        Ok(names)
    }
}

fn is_ledger(folder: &Path) -> bool {
    folder.join(PROJECTS).is_dir()
}

/// The name as it can stand in a path or an address.
pub fn slug(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-").to_lowercase()
}

/// Makes a new or renamed entry of the folder durable. Windows has no such call, and needs none.
pub(crate) fn sync_folder(folder: &Path) -> std::io::Result<()> {
    if cfg!(unix) { std::fs::File::open(folder)?.sync_all() } else { Ok(()) }
}
