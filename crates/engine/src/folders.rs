//! Where things are: the layout of the state folder, and which folders may be a project.

use std::path::{Path, PathBuf};

use ouroboros_core::id::SessionId;
use ouroboros_core::text;
use ouroboros_toolchains::is_generated_folder;
use ouroboros_workspace::Repository;

use crate::{Error, Result};

/// A folder without git that holds more than this is not a project.
const MOST_FILES: usize = 50_000;

const JOURNAL: &str = "journal.db";
const LOCKS: &str = "locks";
const WORK: &str = "work";
const EVIDENCE: &str = "evidence";
const CACHE: &str = "check-cache";
const HISTORIES: &str = "history";

/// What in the state folder is ours alone. Python Ouroboros uses that folder too, and shares the
/// logs. Seeds are the user's.
pub(crate) const OWN_NAMES: [&str; 10] = [
    JOURNAL,
    "journal.db-wal",
    "journal.db-shm",
    "journal.lock",
    LOCKS,
    WORK,
    EVIDENCE,
    HISTORIES,
    CACHE,
    "handoffs",
];

#[derive(Debug, Clone)]
pub(crate) struct Folders {
    /// Its real path.
    pub(crate) state: PathBuf,
    pub(crate) home: Option<PathBuf>,
}

impl Folders {
    pub(crate) fn journal(&self) -> PathBuf {
        self.state.join(JOURNAL)
    }

    pub(crate) fn locks(&self) -> PathBuf {
        self.state.join(LOCKS)
    }

    /// Whichever process has the session holds a lock on this file.
    pub(crate) fn lock(&self, id: &SessionId) -> PathBuf {
        self.locks().join(id.as_str())
    }

    /// A file, not a signal: the process that has the job may have others too. It holds the reason.
    pub(crate) fn cancel_request(&self, id: &SessionId) -> PathBuf {
        self.lock(id).with_extension("cancel")
    }

    pub(crate) fn pause_request(&self, id: &SessionId) -> PathBuf {
        self.lock(id).with_extension("pause")
    }

    /// The last lines of a running job's progress.
    pub(crate) fn activity(&self, id: &SessionId) -> PathBuf {
        self.lock(id).with_extension("activity")
    }

    pub(crate) fn logs(&self) -> PathBuf {
        self.state.join("logs")
    }

    /// Where a detached job's progress goes.
    pub(crate) fn log(&self, id: &SessionId) -> PathBuf {
        self.logs().join(format!("{id}.log"))
    }

    /// Holds a run's checkouts while a process has it.
    pub(crate) fn work(&self, run: &SessionId) -> PathBuf {
        self.state.join(WORK).join(run.as_str())
    }

    /// Holds the checkouts of this machine's work for a pool.
    pub(crate) fn pool_work(&self) -> PathBuf {
        self.state.join(WORK).join("pool")
    }

    /// Holds a run's screenshots, and copies of what was left out of its work.
    pub(crate) fn evidence(&self, run: &SessionId) -> PathBuf {
        self.state.join(EVIDENCE).join(run.as_str())
    }

    /// Holds what later runs may reuse of a base.
    pub(crate) fn cache(&self) -> PathBuf {
        self.state.join(CACHE)
    }

    pub(crate) fn histories(&self) -> PathBuf {
        self.state.join(HISTORIES)
    }

    /// Where we would keep the history of a project that has no repository of its own.
    pub(crate) fn history(&self, project: &Path) -> PathBuf {
        self.histories().join(format!("{}.git", folder_key(project)))
    }

    /// The same, but only if git does not track the project now.
    pub(crate) fn history_if_untracked(&self, project: &Path) -> Result<Option<PathBuf>> {
        Ok((!Repository::tracks(project)?).then(|| self.history(project)))
    }

    /// The real path of `folder`, if it can be a project.
    pub(crate) fn project(&self, folder: &Path) -> Result<PathBuf> {
        let refuse = |why: &str| {
            let hint = "Run this in the project's own folder, or name it with `--project-dir`.";
            Err(Error::input(format!("{} {why}", folder.display()), hint))
        };
        let Some(real) = folder.canonicalize().ok().filter(|real| real.is_dir()) else {
            return refuse("is not a folder");
        };
        if real.to_str().is_none() {
            let cause =
                format!("the path {} is not UTF-8, so no run can record it", real.display());
            return Err(Error::input(cause, "Rename that folder, or move the project."));
        }

        let home = self.home.as_ref().and_then(|home| home.canonicalize().ok());
        let holds_home = home.is_some_and(|home| home.starts_with(&real));
        if holds_home || real == self.state || real == Path::new("/tmp") {
            return refuse("holds far more than a project");
        }
        if !Repository::tracks(&real)? && has_too_many_files(&real) {
            return refuse(&format!("is not a git repository and holds over {MOST_FILES} files"));
        }
        Ok(real)
    }
}

/// The name by which the state folder and the journal know a project.
pub(crate) fn folder_key(folder: &Path) -> String {
    text::digest(folder.as_os_str().as_encoded_bytes())[..16].into()
}

/// What is in `folder`. One that is missing or cannot be read holds nothing that we could use.
pub(crate) fn entries(folder: &Path) -> impl Iterator<Item = std::fs::DirEntry> + use<> {
    folder.read_dir().into_iter().flatten().flatten()
}

/// The paths of its [`entries`].
pub(crate) fn paths_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    entries(folder).map(|entry| entry.path())
}

fn has_too_many_files(folder: &Path) -> bool {
    let (mut pending, mut files) = (vec![folder.to_owned()], 0);
    while let Some(folder) = pending.pop().filter(|_| files <= MOST_FILES) {
        for entry in entries(&folder) {
            files += 1;
            let generated = entry.file_name().to_str().is_some_and(is_generated_folder);
            if !generated && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                pending.push(entry.path());
            }
        }
    }
    files > MOST_FILES
}
