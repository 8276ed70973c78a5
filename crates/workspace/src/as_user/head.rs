//! Putting a commit on top of what the user has checked out, with their staged changes left staged.

use ouroboros_core::id::{CommitId, TreeId};
use ouroboros_core::log::OrLog;

use crate::index::{Index, index_info};
use crate::{Error, FileChange, Repository, Result, TempFolder, TreeEdit};

/// What git keeps in its folder while each of its operations waits for the user.
const OPERATIONS: [(&str, &str); 5] = [
    ("MERGE_HEAD", "merge"),
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];

/// The changes that the user's index needs, once HEAD is `commit` and no longer `parent`.
pub struct IndexUpdate {
    parent: Option<CommitId>,
    commit: CommitId,
    changes: Vec<FileChange>,
}

impl Repository {
    /// A commit now would end up in the middle of the user's own operation.
    pub fn require_no_operation(&self) -> Result<()> {
        let waiting = OPERATIONS.into_iter().find(|(file, _)| self.git_dir().join(file).exists());
        waiting.map_or(Ok(()), |(_, operation)| Err(Error::OperationUnderWay(operation)))
    }

    /// The branch that is checked out, even if it has no commit yet.
    pub fn current_branch(&self) -> Option<String> {
        // Git fails if HEAD is detached, and that is the answer.
        let full = self.git("symbolic-ref --quiet HEAD").text().ok()?;
        full.strip_prefix("refs/heads/").map(String::from)
    }

    /// The tree of `commit`, or an empty one for the history that has none yet.
    pub fn tree_or_empty(&self, commit: Option<&CommitId>) -> Result<TreeId> {
        commit.map_or_else(|| self.empty_tree(), |commit| self.tree(commit))
    }

    /// Looks at the user's index and files, and writes neither.
    pub fn plan_index_update(
        &self,
        parent: Option<&CommitId>,
        commit: &CommitId,
    ) -> Result<IndexUpdate> {
        let folder = TempFolder::new()?;
        let copy = Index::over_users_files(self, folder.path().join("index"));
        if self.git_dir().join("index").exists() {
            fs_err::copy(self.git_dir().join("index"), &copy.file)?;
        }
        let (before, staged) = (self.tree_or_empty(parent)?, copy.write_tree()?);
        let merged = self.merge(&before, &staged, commit)?;

        // An earlier version of the work may be staged. That can give way, as the files have it.
        let mut tree = merged.tree.clone();
        if !merged.conflicts.is_empty() {
            let mut only_staged = self.changes(&staged, &self.snapshot()?.commit)?;
            only_staged.retain(|change| merged.conflicts.contains(&change.path));
            if !only_staged.is_empty() {
                return Err(Error::StagedInTheWay(
                    only_staged.into_iter().map(|c| c.path).collect(),
                ));
            }
            let committed = self.files(commit)?;
            let as_committed = |path: &String| (path.clone(), committed.get(path).cloned());
            tree =
                self.edit(&tree, &merged.conflicts.iter().map(as_committed).collect::<Vec<_>>())?;
        }
        let changes = self.changes(&staged, &tree)?;
        Ok(IndexUpdate { parent: parent.cloned(), commit: commit.clone(), changes })
    }

    /// The index goes first. A kill in between then leaves the work staged, and not a commit whose
    /// undoing is staged.
    pub async fn advance_head(&self, update: IndexUpdate) -> Result<()> {
        let IndexUpdate { parent, commit, changes } = update;
        let (old, new): (Vec<TreeEdit>, Vec<TreeEdit>) =
            changes.into_iter().map(|c| ((c.path.clone(), c.before), (c.path, c.after))).unzip();
        self.edit_users_index(&new, &commit).await?;

        let message = self.message_of(&commit)?;
        let reason = format!("commit: {}", message.lines().next().unwrap_or_default());
        let moved = self.users_git("update-ref -m").args([&reason, "HEAD", &commit]);
        if let Err(error) = moved.args([parent.unwrap_or_default()]).ask_user().await {
            self.edit_users_index(&old, &commit).await?;
            return Err(error);
        }
        let after = self.users_git("hook run --ignore-missing post-commit");
        after.ask_user().await.or_log("the post-commit hook has failed, which git ignores too");
        Ok(())
    }

    async fn edit_users_index(&self, edits: &[TreeEdit], sample: &str) -> Result<()> {
        if edits.is_empty() {
            return Ok(());
        }
        let edit = self.users_git("update-index -z --index-info").names(index_info(edits, sample));
        edit.ask_user().await?;
        let refresh = self.users_git("update-index -q --refresh");
        refresh.ask_user().await.or_log("the index was not refreshed, so git will do that later");
        Ok(())
    }
}
