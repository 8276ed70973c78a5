//! What each of the user's files is to hold after an apply. The new contents are made in a staging
//! folder, and nothing of the user's is touched here.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ouroboros_core::id::{CommitId, TreeId};

use super::on_disk::OnDisk;
use super::steps::FileTarget;
use super::trees::{current_tree, merged_tree, with_additions};
use super::{AppliedFiles, WorkToApply};
use crate::index::{Index, KEEP_LFS_POINTERS};
use crate::{Error, FileChange, Repository, Result, TreeEntry, background, name, platform};

pub(super) struct ApplyPlan {
    pub(super) targets: Vec<FileTarget>,
    /// Those of them that a sparse checkout has left off the disk.
    pub(super) sparse: Vec<String>,
    pub(super) written: AppliedFiles,
}

pub(super) fn plan(
    repository: &Repository,
    staging: &Path,
    work: &WorkToApply,
) -> Result<ApplyPlan> {
    let current = current_tree(repository, staging, work)?;
    let (with_work, only_what_is_new) = merged_tree(repository, &current, work)?;
    let merged = with_additions(repository, with_work, work)?;
    let as_checked = with_additions(repository, repository.tree(&work.candidate)?, work)?;
    let differing = repository.changes(&as_checked, &merged)?;
    let unlike_candidate = differing.into_iter().map(|change| change.path).collect();
    let is_submodule = |change: &FileChange| {
        change.before.iter().chain(&change.after).any(TreeEntry::is_submodule)
    };
    let (submodules, changes): (Vec<_>, Vec<_>) =
        repository.changes(&current, &merged)?.into_iter().partition(is_submodule);
    let planner = ApplyPlanner::new(repository, staging, [&current, &merged], &changes)?;

    let not_carried = submodules.into_iter().map(|change| change.path).collect();
    let written =
        AppliedFiles { not_carried, only_what_is_new, unlike_candidate, ..AppliedFiles::default() };
    let mut plan = ApplyPlan { targets: vec![], sparse: vec![], written };
    let (mut in_the_way, mut unfiltered) = (Vec::new(), Vec::new());
    for change in &changes {
        background::fail_if_abandoned()?;
        let path = change.path.clone();
        match planner.decide(change)? {
            Decision::Write(target) if target.before == target.after => {}
            Decision::Write(target) => {
                if change.before.is_some() && target.before == OnDisk::Absent {
                    plan.sparse.push(path.clone());
                }
                plan.written.files.push(path);
                plan.targets.push(target);
            }
            Decision::NotOnDisk => plan.written.not_carried.push(path),
            Decision::InTheWay => in_the_way.push(path),
            Decision::Unfiltered => unfiltered.push(path),
        }
    }
    if !in_the_way.is_empty() {
        return Err(Error::InTheWay(in_the_way));
    } else if !unfiltered.is_empty() {
        return Err(Error::Unfiltered(unfiltered));
    }
    plan.written.removed_uncommitted = planner.removed_uncommitted(&changes, &work.base)?;
    Ok(plan)
}

/// The old name of each file that has a new one.
fn renames(
    repository: &Repository,
    from: &TreeId,
    to: &TreeId,
) -> Result<BTreeMap<String, String>> {
    let list = repository.git("diff-tree -r -z --find-renames --diff-filter=R --name-status");
    let records = list.args([from, to]).records()?;
    Ok(records.chunks_exact(3).map(|rename| (rename[2].clone(), rename[1].clone())).collect())
}

struct ApplyPlanner<'a> {
    root: &'a Path,
    /// The changed files as git would check them out before the apply, and after it.
    old: Index,
    new: Index,
    renamed_from: BTreeMap<String, String>,
}

enum Decision {
    Write(FileTarget),
    /// The work removes a file that a sparse checkout does not have.
    NotOnDisk,
    /// Something that no commit holds is where the file must go.
    InTheWay,
    /// The file has more than git sees of it, and that cannot be kept.
    Unfiltered,
}

impl<'a> ApplyPlanner<'a> {
    fn new(
        repository: &'a Repository,
        staging: &Path,
        [current, merged]: [&TreeId; 2],
        changes: &[FileChange],
    ) -> Result<Self> {
        let old = Index::staged(repository, &staging.join("old"), current)?
            .with_settings(&[KEEP_LFS_POINTERS]);
        old.check_out(changes.iter().filter(|change| change.before.is_some()).map(|c| &c.path))?;
        // A pointer that the user has may move, but no file that the work made may become one.
        let had: BTreeSet<_> =
            changes.iter().flat_map(|c| &c.before).map(|entry| &entry.object).collect();
        let written =
            changes.iter().filter_map(|change| Some((&change.path, change.after.as_ref()?)));
        let (moved, made): (Vec<_>, Vec<_>) =
            written.partition(|(_, entry)| had.contains(&entry.object));
        let new = Index::staged(repository, &staging.join("new"), merged)?;
        new.check_out(made.iter().map(|(path, _)| path))?;
        new.clone()
            .with_settings(&[KEEP_LFS_POINTERS])
            .check_out(moved.iter().map(|(path, _)| path))?;
        let renamed_from = renames(repository, current, merged)?;
        Ok(Self { root: repository.root(), old, new, renamed_from })
    }

    /// The files that `changes` remove without renaming them, and that only the run's `base` holds.
    fn removed_uncommitted(&self, changes: &[FileChange], base: &CommitId) -> Result<Vec<String>> {
        let repository = &self.old.repository;
        let renamed: BTreeSet<_> = self.renamed_from.values().collect();
        let mut removed: Vec<_> =
            changes.iter().filter(|c| c.after.is_none() && !renamed.contains(&c.path)).collect();
        if !removed.is_empty() {
            let head = repository.resolve("HEAD").and_then(|head| repository.files(&head));
            let (head, base) = (head.unwrap_or_default(), repository.files(base)?);
            removed
                .retain(|c| base.contains_key(&c.path) && head.get(&c.path) != c.before.as_ref());
        }
        Ok(removed.into_iter().map(|change| change.path.clone()).collect())
    }

    fn decide(&self, change: &FileChange) -> Result<Decision> {
        let path = &change.path;
        let found = OnDisk::read(self.root, path)?;
        // Whether a folder in a file's place can be removed is for the steps to find.
        let before = if found.is_folder() { OnDisk::Absent } else { found };
        let staged = |index: &Index, entry: &Option<TreeEntry>| match entry {
            Some(_) => OnDisk::read(&index.work_tree, path),
            None => Ok(OnDisk::Absent),
        };
        let (old, mut after) =
            (staged(&self.old, &change.before)?, staged(&self.new, &change.after)?);
        if before == OnDisk::Absent && after == OnDisk::Absent {
            return Ok(Decision::NotOnDisk);
        }
        if ![&OnDisk::Absent, &old, &after].iter().any(|known| before.has_content_of(known)) {
            let is_file = |state: &OnDisk| matches!(state, OnDisk::File { .. });
            if !is_file(&before) || !is_file(&old) {
                return Ok(Decision::InTheWay);
            } else if !self.keep_unfiltered(change)? {
                return Ok(Decision::Unfiltered);
            }
            after = OnDisk::read(&self.new.work_tree, path)?;
        }
        let source = self.new.path_of(path);
        if let OnDisk::File { mode, .. } = &mut after {
            *mode = self.kept_mode(change, &before)?.unwrap_or(*mode);
            platform::set_mode(&source, *mode)?;
        }
        Ok(Decision::Write(FileTarget { path: path.clone(), before, after, source }))
    }

    /// The mode that the user's file has, under its old name if need be. Only the right to execute
    /// it can change, and that goes to whoever may read it.
    fn kept_mode(&self, change: &FileChange, before: &OnDisk) -> Result<Option<u32>> {
        let renamed = self.renamed_from.get(&change.path).map(|old| OnDisk::read(self.root, old));
        let OnDisk::File { mode, .. } = *renamed.transpose()?.as_ref().unwrap_or(before) else {
            return Ok(None);
        };
        let was_executable =
            change.before.as_ref().map_or(mode & 0o100 != 0, TreeEntry::is_executable);
        Ok(Some(match change.after.as_ref().is_some_and(TreeEntry::is_executable) {
            is_executable if is_executable == was_executable => mode,
            true => mode | (mode & 0o444) >> 2,
            false => mode & !0o111,
        }))
    }

    /// Carries what git does not see of a file into its staged content, and says whether it could.
    ///
    /// That is its line ends, or what a clean filter strips, such as a notebook's outputs or a line
    /// with a key. The result counts only if git still sees exactly the new file in it.
    ///
    /// Say that a filter strips the line `key=1` from the user's file, and the work adds a line
    /// `b`. The staged file then gets both lines. If the filter makes the work's file of that, it
    /// is written. If not, the apply is refused, and the user's line is not lost.
    fn keep_unfiltered(&self, change: &FileChange) -> Result<bool> {
        let name = name::to_path(&change.path);
        let [users, old, new] =
            [self.root, &self.old.work_tree, &self.new.work_tree].map(|f| f.join(&name));
        let new_file = change.after.as_ref().filter(|entry| entry.is_file());
        let (content, old_content) = (fs_err::read(&users)?, fs_err::read(&old)?);
        let is_text = !content.contains(&0);
        if is_text
            && with_line_ends_of(&content, &content) == with_line_ends_of(&content, &old_content)
        {
            if new_file.is_some() {
                fs_err::write(&new, with_line_ends_of(&content, &fs_err::read(&new)?))?;
            }
            return Ok(true);
        }
        // A file that was never smudged, such as a pointer of LFS, is all in its commit.
        let raw = self.new.git("hash-object --no-filters --").args([&users]).text()?;
        let is_committed = change.before.as_ref().is_some_and(|entry| entry.object == raw);
        let Some(wanted) = new_file.filter(|_| !is_committed) else { return Ok(is_committed) };

        let merge = self.new.git("merge-file --union --stdout").args([&users, &old, &new]);
        // Git ends with 255 if one of them is not text.
        let (0, merged) = merge.status(|status| status == 255)? else { return Ok(false) };
        fs_err::write(&new, merged)?;
        self.new.update("--add", &[&change.path])?;
        let seen = self.new.git("ls-files --format=%(objectname) --").args([name]).text()?;
        Ok(seen == wanted.object)
    }
}

/// `text` with the line ends that most lines of `model` have.
fn with_line_ends_of(model: &[u8], text: &[u8]) -> Vec<u8> {
    let is_newline = |byte: &u8| *byte == b'\n';
    let ended = || model.split_inclusive(is_newline).filter(|line| line.ends_with(b"\n"));
    let is_crlf = ended().filter(|line| line.ends_with(b"\r\n")).count() * 2 > ended().count();
    let end: &[u8] = if is_crlf { b"\r\n" } else { b"\n" };
    let convert = |line: &[u8]| match line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")) {
        Some(content) => [content, end].concat(),
        None => line.to_vec(),
    };
    text.split_inclusive(is_newline).flat_map(convert).collect()
}
