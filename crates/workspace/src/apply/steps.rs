//! Turns the files that are wanted into steps that are each one call to the system, folders
//! included.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::on_disk::OnDisk;
use crate::{Error, Result, name};

/// A file or a link that is to be made, changed or removed.
pub(super) struct FileTarget {
    pub(super) path: String,
    pub(super) before: OnDisk,
    pub(super) after: OnDisk,
    /// Where the content of `after` is, if that is a file.
    pub(super) source: PathBuf,
}

/// A path has two steps if a folder takes the place of a file there, or a file that of a folder.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct WriteStep {
    pub(super) path: String,
    pub(super) before: OnDisk,
    pub(super) after: OnDisk,
    /// It is not recorded: a transaction that was killed is only ever taken back.
    #[serde(skip)]
    pub(super) source: PathBuf,
}

impl WriteStep {
    fn of_folder(path: &str, before: OnDisk, after: OnDisk) -> Self {
        Self { path: path.into(), before, after, source: PathBuf::new() }
    }
}

impl From<FileTarget> for WriteStep {
    fn from(FileTarget { path, before, after, source }: FileTarget) -> Self {
        Self { path, before, after, source }
    }
}

/// Removes files, then the folders that this empties if `may_remove` allows it, then makes folders,
/// then writes files. `wanted_folders` are made even if no file needs them.
///
/// It fails if anything else would have to go: a file in a folder that a file is to replace, or a
/// file or link where a folder is needed. Git passes over those when they are ignored.
pub(super) fn order(
    root: &Path,
    targets: Vec<FileTarget>,
    wanted_folders: &BTreeMap<String, OnDisk>,
    may_remove: impl Fn(&str) -> bool,
) -> Result<Vec<WriteStep>> {
    let (removals, writes): (Vec<_>, Vec<_>) =
        targets.into_iter().partition(|target| target.after == OnDisk::Absent);
    let above = |targets: &[FileTarget]| -> BTreeSet<String> {
        targets.iter().flat_map(|t| name::folders_above(&t.path)).map(String::from).collect()
    };
    let mut needed = above(&writes);
    needed.extend(wanted_folders.keys().cloned());
    let mut removable: BTreeSet<_> = &above(&removals) - &needed;
    removable.retain(|folder| may_remove(folder));
    let mut gone: BTreeSet<_> = removals.iter().map(|target| target.path.clone()).collect();
    let mut in_the_way = Vec::new();
    for target in writes.iter().filter(|target| target.before == OnDisk::Absent) {
        if OnDisk::read(root, &target.path)?.is_folder() {
            let (folders, files) = contents(root, &target.path)?;
            removable.extend(folders);
            in_the_way.extend(files.into_iter().filter(|file| !gone.contains(file)));
        }
    }

    let mut steps: Vec<WriteStep> = removals.into_iter().map(WriteStep::from).collect();
    // A folder's name sorts before the names in it, so in this order it comes after them.
    for folder in removable.into_iter().rev() {
        let before = OnDisk::read(root, &folder)?;
        if before.is_folder() && entries(root, &folder)?.iter().all(|(name, _)| gone.contains(name))
        {
            steps.push(WriteStep::of_folder(&folder, before, OnDisk::Absent));
            gone.insert(folder);
        }
    }
    for folder in needed {
        match OnDisk::read(root, &folder)? {
            OnDisk::Folder { .. } => {}
            found if found == OnDisk::Absent || gone.contains(&folder) => {
                let after = wanted_folders.get(&folder).cloned();
                let after = after.unwrap_or(OnDisk::Folder { mode: None });
                steps.push(WriteStep::of_folder(&folder, OnDisk::Absent, after));
            }
            _ => in_the_way.push(folder),
        }
    }
    if !in_the_way.is_empty() {
        in_the_way.sort();
        return Err(Error::InTheWay(in_the_way));
    }
    steps.extend(writes.into_iter().map(WriteStep::from));
    Ok(steps)
}

/// What is directly in a folder, each with whether it is a folder itself.
fn entries(root: &Path, folder: &str) -> Result<Vec<(String, bool)>> {
    let mut entries = Vec::new();
    for entry in fs_err::read_dir(root.join(name::to_path(folder)))? {
        let entry = entry?;
        let name = name::from_bytes(entry.file_name().as_encoded_bytes());
        entries.push((format!("{folder}/{name}"), entry.file_type()?.is_dir()));
    }
    Ok(entries)
}

/// A folder and all the folders beneath it, and everything else that is in them.
fn contents(root: &Path, folder: &str) -> Result<(Vec<String>, Vec<String>)> {
    let (mut pending, mut folders, mut files) = (vec![folder.to_owned()], Vec::new(), Vec::new());
    while let Some(folder) = pending.pop() {
        for (name, is_folder) in entries(root, &folder)? {
            if is_folder { pending.push(name) } else { files.push(name) }
        }
        folders.push(folder);
    }
    Ok((folders, files))
}
