//! Looking at the user's project as it is now, without changing it or its repository.

use std::path::Path;

use ouroboros_core::project::Project;
use ouroboros_core::text;
use ouroboros_toolchains::detect;
use ouroboros_workspace::{Repository, Snapshot, TempFolder, TreeFiles, in_background};

use crate::roles::Place;
use crate::{Engine, Error, Result};

impl Engine {
    /// How the project in `folder` checks itself.
    pub async fn detect(&self, folder: &Path) -> Result<Project> {
        let (repository, _history) = self.repository_for_looking(&self.folders.project(folder)?)?;
        in_background(move || {
            let tree = TreeFiles::open(&repository, &repository.snapshot()?.commit)?;
            Ok(detect(&tree, &tree)?)
        })
        .await
    }

    /// The folder's files as they are now, for a role to read. No history of them is kept.
    pub(crate) async fn place_in(&self, folder: &Path) -> Result<Place<'static>> {
        let folder = self.folders.project(folder)?;
        // Every file will be read, so a partial clone must fetch them first.
        if let Ok(repository) = Repository::open(&folder, None, &self.folders.state)
            && let Ok(head) = repository.resolve("HEAD")
        {
            in_background(move || repository.fetch_missing_files(&head)).await?;
        }
        let (repository, history) = self.repository_for_looking(&folder)?;
        let looking = repository.clone();
        let commit = in_background(move || looking.snapshot()).await?.commit;
        Place::for_reading(repository.tree(&commit)?, history, |scratch| {
            self.checkout_config(repository, &commit, scratch.into())
        })
    }

    /// A repository over `folder` that keeps nothing. If git does not track the folder, the
    /// history is in the temporary folder that is returned with it.
    pub(crate) fn repository_for_looking(
        &self,
        folder: &Path,
    ) -> Result<(Repository, Option<TempFolder>)> {
        let temporary = (!Repository::tracks(folder)?).then(TempFolder::new).transpose()?;
        let history = temporary.as_ref().map(|folder| folder.path().join("history"));
        let repository =
            Repository::open_or_begin(folder, history.as_deref(), &self.folders.state)?;
        Ok((repository.without_writing()?, temporary))
    }
}

/// Refuses a project's folder that holds other repositories and nothing else, but for files with a
/// dot and the `seed`. A worker would see none of their files, and could change none.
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
