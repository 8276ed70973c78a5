//! Whether a tree holds a change, and which part of a snapshot the user has committed.

use std::collections::HashSet;

use ouroboros_core::follow_up::Change;
use ouroboros_core::id::{CommitId, TreeId, TreeOrCommit};

use crate::git::EMAIL;
use crate::snapshot::{UNCOMMITTED_WORK, WHOLE_FOLDER};
use crate::{Repository, Result, TreeEntry};

impl Repository {
    /// Whether making the change in `tree` would leave that as it is.
    pub fn holds(&self, tree: &impl TreeOrCommit, change: &Change) -> Result<bool> {
        let merged = self.merge(&change.from, tree, &change.to)?;
        Ok(merged.conflicts.is_empty() && merged.tree == self.tree(tree)?)
    }

    /// The same, or whether `tree` has most of the lines that the change adds, as it does once a
    /// person has touched the work up.
    pub fn holds_most_of(&self, tree: &impl TreeOrCommit, change: &Change) -> Result<bool> {
        if self.holds(tree, change)? {
            return Ok(true);
        }
        let lines = |entry: Option<&TreeEntry>| -> Result<HashSet<String>> {
            let text = entry.map(|entry| self.text(entry)).transpose()?.unwrap_or_default();
            Ok(text.lines().map(|line| line.trim().to_owned()).collect())
        };
        let files = self.files(tree)?;
        let (mut added, mut present) = (0, 0);
        for file in self.changes(&change.from, &change.to)? {
            let new = &lines(file.after.as_ref())? - &lines(file.before.as_ref())?;
            added += new.len();
            present += new.intersection(&lines(files.get(&file.path))?).count();
        }
        Ok(present * 2 > added)
    }

    /// `tree` with the change taken out, unless other changes stand on it.
    pub fn without(&self, tree: &impl TreeOrCommit, change: &Change) -> Result<Option<TreeId>> {
        let merged = self.merge(&change.to, tree, &change.from)?;
        Ok(merged.conflicts.is_empty().then_some(merged.tree))
    }

    /// The user's own commit that a snapshot was taken on, if they had made any.
    pub fn committed_part(&self, snapshot: &CommitId) -> Result<Option<CommitId>> {
        let about = self.git("log -1 --no-show-signature --format=%ce%n%s%n%P");
        let about = about.args([snapshot.as_str(), "--"]).text()?;
        Ok(match about.lines().collect::<Vec<_>>()[..] {
            [EMAIL, UNCOMMITTED_WORK, parent] => Some(CommitId::new(parent)),
            [EMAIL, WHOLE_FOLDER] => None,
            _ => Some(snapshot.clone()),
        })
    }

    /// Whether the history of `commit` has `ancestor`, which git may have pruned by now.
    pub fn descends_from(&self, commit: &CommitId, ancestor: &CommitId) -> bool {
        self.merge_base(commit, ancestor).is_ok_and(|shared| shared == *ancestor)
    }
}
