//! The tree that the user's files are now, and the one that they are to be.

use std::collections::BTreeSet;
use std::path::Path;

use ouroboros_core::follow_up::Change;
use ouroboros_core::id::{CommitId, TreeId};

use super::WorkToApply;
use super::on_disk::OnDisk;
use crate::index::{Index, KEEP_LFS_POINTERS};
use crate::merge::NewFiles;
use crate::{Error, FileChange, Merged, Repository, Result};

/// The user's files as a tree, in which nothing seems changed that the user has not changed.
pub(super) fn current_tree(
    repository: &Repository,
    staging: &Path,
    work: &WorkToApply,
) -> Result<TreeId> {
    let (index, _) = repository.index_of_files(staging)?;
    let known: Vec<_> = [&work.base].into_iter().chain(&work.applied_before).collect();
    let mut worked_on = BTreeSet::new();
    for &commit in &known {
        worked_on.extend(repository.changes(commit, &work.candidate)?.into_iter().map(|c| c.path));
    }
    for (number, commit) in known.into_iter().enumerate() {
        let mut changes = repository.changes(commit, &index.write_tree()?)?;
        changes.retain(|change| change.before.is_some() && worked_on.contains(&change.path));
        if !changes.is_empty() {
            let staged = Index::staged(repository, &staging.join(number.to_string()), commit)?;
            drop_false_changes(&index, &staged.with_settings(&[KEEP_LFS_POINTERS]), changes)?;
        }
    }
    index.write_tree()
}

/// Corrects the `index` of the user's files where it only seems to differ from the `known` one.
fn drop_false_changes(index: &Index, known: &Index, changes: Vec<FileChange>) -> Result<()> {
    known.check_out(changes.iter().map(|change| &change.path))?;
    let (mut ignored, mut unchanged) = (Vec::new(), Vec::new());
    for FileChange { path, before, after } in changes {
        let on_disk = OnDisk::read(&index.work_tree, &path)?;
        match (before, after) {
            // It is ignored by now, and so seems to have been deleted.
            (_, None) if matches!(on_disk, OnDisk::File { .. } | OnDisk::Link { .. }) => {
                ignored.push(path);
            }
            // A filter need not make the same of it twice: one that encrypts may use a new salt.
            (Some(before), Some(after))
                if before.mode == after.mode
                    && before.is_file()
                    && on_disk.has_content_of(&OnDisk::read(&known.work_tree, &path)?) =>
            {
                unchanged.push((path, Some(before)));
            }
            _ => {}
        }
    }
    index.update("--add", &ignored)?;
    index.edit(&unchanged, &known.write_tree()?)
}

/// The user's tree with the work in it, and whether only what is new since an earlier apply was
/// added.
pub(super) fn merged_tree(
    repository: &Repository,
    current: &TreeId,
    work: &WorkToApply,
) -> Result<(TreeId, bool)> {
    let since = |from: &CommitId| merge(repository, from, current, &work.candidate);
    let Some(earlier) = &work.applied_before else {
        return Ok((clean(since(&work.base)?)?, false));
    };
    if repository.tree(earlier)? == repository.tree(&work.candidate)? {
        // Asking again for the same work brings back what has been thrown away of it. If all that
        // differs is in conflict, the user has built on it instead, and there is nothing to bring.
        let again = since(&work.base)?;
        let differing = repository.changes(current, &again.tree)?;
        let is_built_on = !again.conflicts.is_empty()
            && differing.iter().all(|change| again.conflicts.contains(&change.path));
        return Ok((if is_built_on { current.clone() } else { clean(again)? }, is_built_on));
    }
    // If taking the earlier work out changes nothing, the user has done so, and needs all of it.
    let without = repository.merge(earlier, current, &work.base)?;
    let is_gone = without.conflicts.is_empty() && without.tree == *current;
    Ok((clean(since(if is_gone { &work.base } else { earlier })?)?, !is_gone))
}

pub(super) fn with_additions(
    repository: &Repository,
    tree: TreeId,
    work: &WorkToApply,
) -> Result<TreeId> {
    let add = |tree, Change { from, to }: &Change| clean(repository.merge(from, &tree, to)?);
    work.additions.iter().try_fold(tree, add)
}

fn clean(merged: Merged) -> Result<TreeId> {
    match merged.conflicts.as_slice() {
        [] => Ok(merged.tree),
        _ => Err(Error::Conflict(merged.conflicting_names())),
    }
}

/// The work's new files follow a folder that the user has renamed. The user's new files stay where
/// they are, even if the work has renamed their folder.
fn merge(
    repository: &Repository,
    base: &CommitId,
    current: &TreeId,
    candidate: &CommitId,
) -> Result<Merged> {
    let merged = repository.merge(base, current, candidate)?;
    let (before, after) = (repository.files(base)?, repository.files(&merged.tree)?);
    let is_moved = |path: &String| !before.contains_key(path) && !after.contains_key(path);
    if repository.files(current)?.keys().any(is_moved) {
        return repository.merge_with(base, current, candidate, NewFiles::Stay);
    }
    Ok(merged)
}
