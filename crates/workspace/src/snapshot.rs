//! The user's files as they are now, uncommitted work included.

use std::path::Path;

use ouroboros_core::id::{CommitId, TreeId};

use crate::index::{Index, NotAdded};
use crate::{Repository, Result, TempFolder};

/// The messages of snapshots. They tell one from the user's own commit, so they never change.
pub(crate) const UNCOMMITTED_WORK: &str = "Keep the uncommitted work";
pub(crate) const WHOLE_FOLDER: &str = "Start from the folder as it was";

pub struct Snapshot {
    pub commit: CommitId,
    /// Folders that it lacks, because they are repositories of their own.
    pub repositories: Vec<String>,
    /// Files that it lacks, or has as they were committed, because they cannot be read.
    pub unreadable: Vec<String>,
}

impl Repository {
    /// Commits the files. Only git's store of objects changes.
    pub fn snapshot(&self) -> Result<Snapshot> {
        let folder = TempFolder::new()?;
        let (index, NotAdded { repositories, unreadable }) = self.index_of_files(folder.path())?;
        let tree = index.write_tree()?;
        let commit = self.snapshot_of(&tree, self.resolve("HEAD").ok().as_ref())?;
        Ok(Snapshot { commit, repositories, unreadable })
    }

    /// The snapshot of a user whose files are `tree`, and whose last commit is `head`.
    pub fn snapshot_of(&self, tree: &TreeId, head: Option<&CommitId>) -> Result<CommitId> {
        match head {
            Some(head) if self.tree(head)? == *tree => Ok(head.clone()),
            Some(head) => self.commit(tree, Some(head), UNCOMMITTED_WORK),
            None => self.commit(tree, None, WHOLE_FOLDER),
        }
    }

    /// What git ignores in the project's folder, by its path from there. A folder that is ignored as
    /// a whole is one path, which ends in `/`.
    pub fn ignored_paths(&self) -> Result<Vec<String>> {
        let folder = TempFolder::new()?;
        let (index, _) = self.index_of_files(folder.path())?;
        let ignored = index.git("ls-files -z --others --ignored --exclude-standard --directory");
        let paths = ignored.records()?;
        Ok(paths
            .iter()
            .filter_map(|path| path.strip_prefix(self.prefix()))
            .map(Into::into)
            .collect())
    }

    /// An index of the files, which is kept in `folder`.
    pub(crate) fn index_of_files(&self, folder: &Path) -> Result<(Index, NotAdded)> {
        let index = Index::over_users_files(self, folder.join("index"));
        // Starting from the user's index keeps force-added files and spares hashing the others.
        if let Ok(theirs) = fs_err::metadata(self.git_dir().join("index")) {
            fs_err::copy(self.git_dir().join("index"), &index.file)?;
            // Git distrusts entries as new as the index itself, so the copy must be no newer.
            fs_err::File::open(&index.file)?.file().set_modified(theirs.modified()?)?;
            reveal_hidden_edits(&index)?;
        }
        let not_added = index.add_all(&[])?;
        Ok((index, not_added))
    }

    /// Fetches, in one batch, the files of `commit` that a partial clone lacks. Left to itself, git
    /// would make one fetch for each.
    pub fn fetch_missing_files(&self, commit: &CommitId) -> Result<()> {
        let Some(remote) = self.config()?.promisor().filter(|_| self.is_written()) else {
            return Ok(());
        };
        let objects = self.git("rev-list --objects --missing=print --no-walk").args([commit]);
        let objects = objects.text()?;
        let missing: Vec<_> = objects.lines().filter_map(|line| line.strip_prefix('?')).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let fetch = "fetch --quiet --no-tags --no-write-fetch-head --no-auto-gc \
            --no-recurse-submodules --filter=blob:none --stdin --";
        let settings = ["fetch.negotiationAlgorithm=noop".into()];
        self.git_in(self.root(), &settings, fetch).args([remote]).input(missing.join("\n")).run()
    }
}

/// Git does not look at a file that is marked skip-worktree or assume-unchanged, but its edits are
/// the user's work too. One that a sparse checkout leaves off the disk keeps its mark, and so its
/// content.
fn reveal_hidden_edits(index: &Index) -> Result<()> {
    let listed = index.git("ls-files -z -v").records()?;
    let (mut skipped, mut assumed) = (Vec::new(), Vec::new());
    for (tag, name) in listed.iter().filter_map(|record| record.split_once(' ')) {
        if matches!(tag, "S" | "s") && index.path_of(name).symlink_metadata().is_ok() {
            skipped.push(name);
        }
        if matches!(tag, "h" | "s") {
            assumed.push(name);
        }
    }
    index.update("--no-skip-worktree", &skipped)?;
    index.update("--no-assume-unchanged", &assumed)
}
