//! The user's project folder, and our own folders for it.

use std::path::{Path, PathBuf};

use ouroboros_core::mechanical::Project;
use ouroboros_core::text;
use ouroboros_toolchains::{detect, is_generated_folder};
use ouroboros_workspace::{Repository, Snapshot, TempFolder, TreeFiles, in_background};

use crate::{Engine, Error, Result};

/// A folder without git that holds more than this is not a project.
const MOST_FILES: usize = 50_000;

impl Engine {
    /// How the project in `folder` checks itself.
    pub async fn detect(&self, folder: &Path) -> Result<Project> {
        self.with_snapshot(folder, |tree| Ok(detect(tree, tree)?)).await
    }

    /// Looks at the folder's files as they are now, keeping no history of them.
    async fn with_snapshot<T: Send + 'static>(
        &self,
        folder: &Path,
        look: impl FnOnce(&TreeFiles<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (repository, _history) = self.repository_for_looking(&self.project_folder(folder)?)?;
        in_background(move || look(&TreeFiles::open(&repository, &repository.snapshot()?.commit)?))
            .await
    }

    /// The same for a look that searches every file, which a partial clone must fetch first.
    pub(crate) async fn search<T: Send + 'static>(
        &self,
        folder: &Path,
        look: impl FnOnce(&TreeFiles<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let folder = self.project_folder(folder)?;
        if let Ok(repository) = Repository::open(&folder, None, &self.settings.state)
            && let Ok(head) = repository.resolve("HEAD")
        {
            in_background(move || repository.fetch_missing_files(&head)).await?;
        }
        self.with_snapshot(&folder, look).await
    }

    /// A repository over `folder` that keeps nothing. If git does not track it, its history is temporary.
    pub(crate) fn repository_for_looking(
        &self,
        folder: &Path,
    ) -> Result<(Repository, Option<TempFolder>)> {
        let temporary = (!Repository::tracks(folder)?).then(TempFolder::new).transpose()?;
        let history = temporary.as_ref().map(|folder| folder.path().join("history"));
        let repository =
            Repository::open_or_begin(folder, history.as_deref(), &self.settings.state)?;
        Ok((repository.without_writing()?, temporary))
    }

    /// The real path of `folder`, if it can be a project.
    pub(crate) fn project_folder(&self, folder: &Path) -> Result<PathBuf> {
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
        Ok((!Repository::tracks(folder)?).then(|| self.history_path(folder)))
    }

    pub(crate) fn history_path(&self, folder: &Path) -> PathBuf {
        self.settings.state.join("history").join(format!("{}.git", folder_key(folder)))
    }

    /// Holds a run's checkouts while a process has it.
    pub(crate) fn work_folder(&self, id: &str) -> PathBuf {
        self.settings.state.join("work").join(id)
    }

    pub(crate) fn evidence_folder(&self, id: &str) -> PathBuf {
        self.settings.state.join("evidence").join(id)
    }

    /// What the engine has written to the state folder, which Python Ouroboros uses too. Seeds are the user's.
    pub fn own_files(&self) -> Vec<PathBuf> {
        let own = [
            "journal.db",
            "journal.db-wal",
            "journal.db-shm",
            "journal.lock",
            "locks",
            "work",
            "evidence",
            "history",
            "handoffs",
        ];
        let logs = self
            .settings
            .state
            .join("logs")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|log| log.path());
        let is_a_jobs = |log: &PathBuf| {
            log.file_stem().and_then(|id| id.to_str()).is_some_and(|id| self.events(id).is_ok())
        };
        own.into_iter()
            .map(|name| self.settings.state.join(name))
            .chain(logs.filter(is_a_jobs))
            .collect()
    }

    /// Where a detached run's progress goes.
    pub(crate) fn log_path(&self, id: &str) -> PathBuf {
        self.settings.state.join("logs").join(format!("{id}.log"))
    }
}

/// Refuses a project's folder that holds other repositories and nothing else, but for files with a dot
/// and the `seed`. A worker would see none of their files, and could change none.
pub(crate) fn require_own_files(
    repository: &Repository,
    snapshot: &Snapshot,
    seed: Option<&Path>,
) -> Result<()> {
    let (tree, prefix) = (TreeFiles::open(repository, &snapshot.commit)?, repository.prefix());
    let folder = repository.root().join(prefix);
    let others = snapshot.repositories.iter().filter_map(|path| path.strip_prefix(prefix));
    let others: Vec<_> = others.collect();
    let is_own = |path: &str| !path.starts_with('.') && seed != Some(&folder.join(path));
    match others.first() {
        Some(first) if !tree.paths().any(is_own) => Err(Error::input(
            format!(
                "{} holds only other repositories: {}",
                folder.display(),
                text::some_of(&others)
            ),
            format!(
                "Run this in the one that is to change: `--project-dir {}`.",
                folder.join(first).display()
            ),
        )),
        _ => Ok(()),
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
            let generated = entry.file_name().to_str().is_some_and(is_generated_folder);
            if !generated && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                pending.push(entry.path());
            }
        }
    }
    files > MOST_FILES
}
