//! What each of the user's files is to hold after an apply. The new contents are made in a staging
//! folder, and nothing of the user's is touched here.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::on_disk::OnDisk;
use super::steps::Target;
use super::{WorkToApply, Written};
use crate::index::Index;
use crate::merge::NewFiles;
use crate::{Change, Entry, Error, Merged, Repository, Result, background, name, platform};

pub(super) fn plan(
    repository: &Repository,
    staging: &Path,
    work: &WorkToApply,
) -> Result<(Vec<Target>, Written)> {
    fs_err::create_dir_all(staging)?;
    let current = current_tree(repository, staging, work)?;
    let (merged, only_what_is_new) = merged_tree(repository, &current, work)?;
    let is_submodule =
        |change: &Change| change.before.iter().chain(&change.after).any(Entry::is_submodule);
    let (submodules, changes): (Vec<_>, Vec<_>) =
        repository.changes(&current, &merged)?.into_iter().partition(is_submodule);
    let paths_with = |side: fn(&Change) -> bool| changes.iter().filter(move |change| side(change));
    let planner = Planner {
        root: repository.root(),
        old: stage(repository, &staging.join("old"), &current, paths_with(|c| c.before.is_some()))?,
        new: stage(repository, &staging.join("new"), &merged, paths_with(|c| c.after.is_some()))?,
        renamed_from: renames(repository, &current, &merged)?,
    };

    let mut not_carried: Vec<_> = submodules.into_iter().map(|change| change.path).collect();
    let (mut targets, mut in_the_way, mut unfiltered) = (Vec::new(), Vec::new(), Vec::new());
    for change in changes {
        background::unless_abandoned()?;
        match planner.decide(&change)? {
            Decision::Write(target) if target.before == target.after => {}
            Decision::Write(target) => targets.push(target),
            Decision::NotOnDisk => not_carried.push(change.path),
            Decision::InTheWay => in_the_way.push(change.path),
            Decision::Unfiltered => unfiltered.push(change.path),
        }
    }
    if !in_the_way.is_empty() {
        return Err(Error::InTheWay(in_the_way));
    } else if !unfiltered.is_empty() {
        return Err(Error::Unfiltered(unfiltered));
    }
    let files = targets.iter().map(|target| target.path.clone()).collect();
    Ok((targets, Written { files, not_carried, only_what_is_new }))
}

/// The user's files as a tree.
fn current_tree(repository: &Repository, staging: &Path, work: &WorkToApply) -> Result<String> {
    let (index, _) = repository.index_of_files(staging)?;
    // A file that the work knows may be ignored by now, and would then seem to have been deleted.
    let (tree, mut ignored) = (index.write_tree()?, BTreeSet::new());
    for known in [&work.base].into_iter().chain(&work.applied_before) {
        let lacking = repository.changes(known, &tree)?.into_iter().filter(|c| c.after.is_none());
        for Change { path, .. } in lacking {
            if let OnDisk::File { .. } | OnDisk::Link { .. } =
                OnDisk::read(repository.root(), &path)?
            {
                ignored.insert(path);
            }
        }
    }
    index.update("--add", &Vec::from_iter(ignored))?;
    index.write_tree()
}

/// The user's tree with the work in it, and whether only what is new since an earlier apply was added.
fn merged_tree(
    repository: &Repository,
    current: &str,
    work: &WorkToApply,
) -> Result<(String, bool)> {
    let clean = |merged: Merged| match merged.conflicts.as_slice() {
        [] => Ok(merged.tree),
        _ => Err(Error::Conflict(merged.conflicting_names())),
    };
    let since = |from: &str| merge(repository, from, current, &work.candidate);
    let Some(earlier) = &work.applied_before else {
        return Ok((clean(since(&work.base)?)?, false));
    };
    if repository.tree(earlier)? == repository.tree(&work.candidate)? {
        // Asking again for the same work brings back what has been thrown away of it. A conflict
        // means that the user has built on it instead, and there is nothing new to bring.
        return Ok(clean(since(&work.base)?).map_or((current.into(), true), |tree| (tree, false)));
    }
    // If taking the earlier work out changes nothing, the user has done so, and needs all of it.
    let without = repository.merge(earlier, current, &work.base)?;
    let is_gone = without.conflicts.is_empty() && without.tree == current;
    Ok((clean(since(if is_gone { &work.base } else { earlier })?)?, !is_gone))
}

/// The work's new files follow a folder that the user has renamed. The user's new files stay where
/// they are, even if the work has renamed their folder.
fn merge(repository: &Repository, base: &str, current: &str, candidate: &str) -> Result<Merged> {
    let merged = repository.merge(base, current, candidate)?;
    let (before, after) = (repository.files(base)?, repository.files(&merged.tree)?);
    let is_moved = |path: &String| !before.contains_key(path) && !after.contains_key(path);
    if repository.files(current)?.keys().any(is_moved) {
        return repository.merge_with(base, current, candidate, NewFiles::Stay);
    }
    Ok(merged)
}

/// Writes some files of `tree` into `folder`, through the user's filters.
fn stage<'a>(
    repository: &Repository,
    folder: &Path,
    tree: &str,
    changes: impl Iterator<Item = &'a Change>,
) -> Result<Index> {
    fs_err::create_dir_all(folder)?;
    let index = Index::over(repository, folder.into(), folder.with_extension("index"))?;
    index.git("read-tree").args([tree]).run()?;
    index.git("checkout-index -z --stdin").names(changes.map(|change| &change.path)).run()?;
    Ok(index)
}

/// The old name of each file that has a new one.
fn renames(repository: &Repository, from: &str, to: &str) -> Result<BTreeMap<String, String>> {
    let list = repository.git("diff-tree -r -z --find-renames --diff-filter=R --name-status");
    let records = list.args([from, to]).records()?;
    Ok(records.chunks_exact(3).map(|rename| (rename[2].clone(), rename[1].clone())).collect())
}

struct Planner<'a> {
    root: &'a Path,
    /// The changed files as git would check them out before the apply, and after it.
    old: Index,
    new: Index,
    renamed_from: BTreeMap<String, String>,
}

enum Decision {
    Write(Target),
    /// The work removes a file that a sparse checkout does not have.
    NotOnDisk,
    /// Something that no commit holds is where the file must go.
    InTheWay,
    /// The file has more than git sees of it, and that cannot be kept.
    Unfiltered,
}

impl Planner<'_> {
    fn decide(&self, change: &Change) -> Result<Decision> {
        let path = &change.path;
        let found = OnDisk::read(self.root, path)?;
        // Whether a folder in a file's place can be removed is for the steps to find.
        let before = if found.is_folder() { OnDisk::Absent } else { found };
        let staged = |index: &Index, entry: &Option<Entry>| match entry {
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
        Ok(Decision::Write(Target { path: path.clone(), before, after, source }))
    }

    /// The mode that the user's file has, under its old name if need be. Only the right to execute
    /// it can change, and that goes to whoever may read it.
    fn kept_mode(&self, change: &Change, before: &OnDisk) -> Result<Option<u32>> {
        let renamed = self.renamed_from.get(&change.path).map(|old| OnDisk::read(self.root, old));
        let OnDisk::File { mode, .. } = *renamed.transpose()?.as_ref().unwrap_or(before) else {
            return Ok(None);
        };
        let was_executable = change.before.as_ref().map_or(mode & 0o100 != 0, Entry::is_executable);
        Ok(Some(match change.after.as_ref().is_some_and(Entry::is_executable) {
            is_executable if is_executable == was_executable => mode,
            true => mode | (mode & 0o444) >> 2,
            false => mode & !0o111,
        }))
    }

    /// Carries what git does not see of a file into its staged content, and says whether it could.
    ///
    /// That is its line ends, or what a clean filter strips, such as a notebook's outputs or a line
    /// with a key. The result counts only if git still sees exactly the new file in it.
    fn keep_unfiltered(&self, change: &Change) -> Result<bool> {
        let Some(wanted) = change.after.as_ref().filter(|entry| entry.is_file()) else {
            return Ok(change.after.is_none() && self.differs_only_in_line_ends(&change.path)?);
        };
        let (old, new) = (self.old.path_of(&change.path), self.new.path_of(&change.path));
        let users = self.root.join(name::to_path(&change.path));
        if self.differs_only_in_line_ends(&change.path)? {
            let converted = with_line_ends_of(&fs_err::read(users)?, &fs_err::read(&new)?);
            fs_err::write(&new, converted)?;
            return Ok(true);
        }
        let merge = self.new.git("merge-file --union --stdout").args([&users, &old, &new]);
        // Git ends with 255 if one of them is not text.
        let (0, merged) = merge.status(|status| status == 255)? else { return Ok(false) };
        fs_err::write(&new, merged)?;
        let seen = self.new.git("hash-object --").args([name::to_path(&change.path)]).text()?;
        Ok(seen == wanted.object)
    }

    fn differs_only_in_line_ends(&self, path: &str) -> Result<bool> {
        let users = fs_err::read(self.root.join(name::to_path(path)))?;
        let old = fs_err::read(self.old.path_of(path))?;
        Ok(with_line_ends_of(&old, &users) == with_line_ends_of(&old, &old))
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
