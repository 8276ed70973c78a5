//! The user's project folder.

use std::path::{Path, PathBuf};

use ouroboros_checks::{Tree, detect};
use ouroboros_core::mechanical::Project;
use ouroboros_core::text;
use ouroboros_workspace::Repository;

use crate::{Engine, Error, Result};

/// A folder without git that holds more than this is not a project.
const MOST_FILES: usize = 50_000;

impl Engine {
    /// How the project in `folder` checks itself.
    pub fn detect(&self, folder: &Path) -> Result<Project> {
        self.glance(folder, |tree| Ok(detect(tree, tree)?))
    }

    /// Looks at the folder's files as they are now, keeping no history of them.
    pub(crate) fn glance<T>(
        &self,
        folder: &Path,
        look: impl FnOnce(&Tree<'_>) -> Result<T>,
    ) -> Result<T> {
        let scratch = tempfile::tempdir()?;
        let folder = self.project_folder(folder)?;
        let history = (!Repository::tracks(&folder)?).then_some(scratch.path());
        let repository = Repository::open(&folder, history, &self.settings.state)?;
        look(&Tree::open(&repository, &repository.snapshot()?)?)
    }

    /// The real path of `folder`, if it can be a project.
    pub(crate) fn project_folder(&self, folder: &Path) -> Result<PathBuf> {
        let refuse = |why: &str| {
            let way_on = "Run this in the project's own folder, or name it with `--project-dir`.";
            Err(Error::input(format!("{} {why}", folder.display()), way_on))
        };
        let Some(real) = folder.canonicalize().ok().filter(|real| real.is_dir()) else {
            return refuse("is not a folder");
        };
        let home =
            self.settings.env.get("HOME").and_then(|home| Path::new(home).canonicalize().ok());
        if home.is_some_and(|home| home.starts_with(&real))
            || real == self.settings.state
            || real == Path::new("/tmp")
        {
            return refuse("holds far more than a project");
        }
        if !Repository::tracks(&real)? && is_vast(&real) {
            return refuse(&format!("is not a git repository and holds over {MOST_FILES} files"));
        }
        Ok(real)
    }

    /// Where we keep the history of `folder`, if git does not track it.
    pub(crate) fn history_folder(&self, folder: &Path) -> Result<Option<PathBuf>> {
        let name = format!("{}.git", folder_key(folder));
        Ok((!Repository::tracks(folder)?).then(|| self.settings.state.join("history").join(name)))
    }

    /// Holds a run's checkouts while a process has it.
    pub(crate) fn work_folder(&self, id: &str) -> PathBuf {
        self.settings.state.join("work").join(id)
    }

    pub(crate) fn evidence_folder(&self, id: &str) -> PathBuf {
        self.settings.state.join("evidence").join(id)
    }
}

/// The name by which the state folder and the journal know a project.
pub(crate) fn folder_key(folder: &Path) -> String {
    text::digest(folder.as_os_str().as_encoded_bytes())[..16].into()
}

fn is_vast(folder: &Path) -> bool {
    let (mut pending, mut files) = (vec![folder.to_owned()], 0);
    while let Some(folder) = pending.pop().filter(|_| files <= MOST_FILES) {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            files += 1;
            let generated = ["node_modules", "target", ".venv", "venv"]
                .iter()
                .any(|name| entry.file_name() == *name);
            if !generated && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                pending.push(entry.path());
            }
        }
    }
    files > MOST_FILES
}
