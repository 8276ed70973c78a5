//! Takes a worker's files out of its checkout, and names those that the project cannot carry.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::Metadata;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use ouroboros_core::id::TreeId;
use ouroboros_core::left_out::{Cause, LeftOut};
use ouroboros_core::log::OrLog;
use ouroboros_toolchains::{
    declares_packages, extension, file_name, is_tool_leftover, tool_output_folders,
};
use ouroboros_workspace::{Checkout, FileChange, TreeEntry, in_background, name};

use crate::{LocalCheckRunner, Result};

/// How many files are named for each cause. A build can leave thousands, and the first show what
/// has happened.
const MOST_NAMED: usize = 200;
const LARGEST_COPY: u64 = 10 << 20;
/// A file is text if this many bytes at its start hold no NUL, which is git's rule too.
const BYTES_TO_TELL_TEXT: u64 = 8_000;

/// What a worker has made.
pub struct Collected {
    pub tree: TreeId,
    /// The files that it wrote and that `tree` does not hold as it wrote them.
    pub left_out: Vec<LeftOut>,
}

impl LocalCheckRunner {
    /// What the worker has made of the tree `before`. `lent` is what its checkout had beside that
    /// tree. A copy of each file that is left out goes to [`left_out_folder`].
    pub async fn collect(
        &self,
        checkout: &Checkout,
        before: &TreeId,
        lent: &[String],
    ) -> Result<Collected> {
        let config = self.config();
        let captured = checkout.capture(lent).await?;
        let mut found = BTreeSet::new();
        found.extend(captured.unreadable.iter().map(|path| (Cause::Unreadable, path.clone())));
        found.extend(captured.altered.into_iter().map(|path| (Cause::Converted, path)));

        let submodules = config.tree(before)?.submodules();
        let other_repositories = [submodules.as_slice(), &config.repositories].concat();
        let mut put_back = Vec::new();
        for change in config.repository.changes(before, &captured.tree)? {
            let project = config.repository.prefix();
            if let Some(cause) = why_not_carried(&change, project, &other_repositories) {
                found.insert((cause, change.path.clone()));
                put_back.push((change.path, change.before));
            }
        }

        // Folders whose names begin with a dot are the caches and settings of tools.
        let mut skipped: Vec<_> =
            tool_output_folders().chain([".*"]).map(|folder| format!("{folder}/")).collect();
        skipped.extend(lent.iter().chain(&config.withheld).map(|path| format!("/{path}")));
        let mut ignored = checkout.added_files(&skipped).await?;
        ignored.retain(|path| !captured.unreadable.contains(path));

        let repository = config.repository.clone();
        let checkout = checkout.clone();
        let copies = left_out_folder(self.evidence());
        in_background(move || {
            for submodule in submodules.iter().filter(|path| !checkout.has_link_on_way_to(path)) {
                let original = repository.root().join(name::to_path(submodule));
                let edited = edited_files(&original, &checkout.path_of(submodule), submodule);
                found.extend(edited.into_iter().map(|path| (Cause::Submodule, path)));
            }
            let sources = ignored.into_iter().filter(|path| may_be_source(&checkout.path_of(path)));
            found.extend(sources.take(MOST_NAMED).map(|path| (Cause::Ignored, path)));

            let left_out = first_of_each_cause(found);
            for LeftOut { path, .. } in &left_out {
                keep_copy(&checkout, path, &copies)?;
            }
            Ok(Collected { tree: repository.edit(&captured.tree, &put_back)?, left_out })
        })
        .await
    }
}

/// Where, in a run's folder of evidence, the files that were left out are kept.
pub fn left_out_folder(evidence: &Path) -> PathBuf {
    evidence.join("left-out")
}

/// Why a change cannot be part of the work on the project in the folder `project`, if it cannot.
fn why_not_carried(
    change: &FileChange,
    project: &str,
    other_repositories: &[String],
) -> Option<Cause> {
    let path = change.path.as_str();
    let is_inside = |folder: &String| path.starts_with(&format!("{folder}/"));
    let is_submodule = change.before.iter().chain(&change.after).any(TreeEntry::is_submodule);
    if is_submodule || other_repositories.iter().any(is_inside) {
        return Some(Cause::Submodule);
    }

    // A workspace keeps its members' packages in a manifest and a lockfile above them.
    let is_above_project = project.starts_with(path.trim_end_matches(file_name(path)));
    let is_about_packages = declares_packages(path) || extension(path) == "lock";
    let is_carried = path.starts_with(project) || is_above_project && is_about_packages;
    (!is_carried).then_some(Cause::OutsideProject)
}

fn first_of_each_cause(found: BTreeSet<(Cause, String)>) -> Vec<LeftOut> {
    let all: Vec<_> = found.into_iter().map(|(cause, path)| LeftOut { cause, path }).collect();
    let by_cause = all.chunk_by(|one, other| one.cause == other.cause);
    by_cause.flat_map(|same_cause| same_cause.iter().take(MOST_NAMED)).cloned().collect()
}

/// The files in which a worker's `copy` of a submodule differs from the `original`, by names that
/// begin with `folder`. The copy was made with the files' times, so those and the sizes tell.
fn edited_files(original: &Path, copy: &Path, folder: &str) -> Vec<String> {
    let mut edited = Vec::new();
    for entry in &entry_names(original) | &entry_names(copy) {
        let name = name::from_bytes(entry.as_encoded_bytes());
        let (original, copy) = (original.join(&entry), copy.join(&entry));
        let before = original.symlink_metadata().ok();
        let after = copy.symlink_metadata().ok();

        let is_folder = before.iter().chain(&after).all(Metadata::is_dir);
        let is_cache = name.starts_with('.') && (before.is_none() || name.ends_with("cache"));
        let is_tool_output = is_cache || tool_output_folders().any(|output| output == name);
        if name == ".git" || is_folder && is_tool_output {
            continue;
        }

        let path = format!("{folder}/{name}");
        let size_and_time = |about: &Metadata| (about.len(), about.modified().ok());
        match (before, after) {
            _ if is_folder => edited.extend(edited_files(&original, &copy, &path)),
            (None, _) => edited.extend(may_be_source(&copy).then_some(path)),
            (Some(before), Some(after)) if size_and_time(&before) == size_and_time(&after) => {}
            (Some(_), _) => edited.push(path),
        }
    }
    edited
}

/// The names in a folder. A link has none, because a worker's link could lead anywhere.
fn entry_names(folder: &Path) -> BTreeSet<OsString> {
    if folder.is_symlink() || !folder.is_dir() {
        return BTreeSet::new();
    }
    let list = || fs_err::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect();
    let names: io::Result<_> = list();
    names.or_log("a folder of a submodule could not be listed").unwrap_or_default()
}

/// Whether a new file could have been written by hand: it is text, and no tool's leftover.
fn may_be_source(path: &Path) -> bool {
    let is_file = path.symlink_metadata().is_ok_and(|about| about.is_file());
    if !is_file || is_tool_leftover(&path.to_string_lossy()) {
        return false;
    }
    let mut start = Vec::new();
    let read = fs_err::File::open(path)
        .and_then(|file| file.take(BYTES_TO_TELL_TEXT).read_to_end(&mut start));
    read.or_log("a worker's file could not be read").is_some() && !start.contains(&0)
}

/// Copies the checkout's file at `path` into `folder`, if it is a plain file of a modest size.
fn keep_copy(checkout: &Checkout, path: &str, folder: &Path) -> Result<()> {
    let source = checkout.path_of(path);
    let is_plain = !checkout.has_link_on_way_to(path)
        && source.metadata().is_ok_and(|about| about.is_file() && about.len() <= LARGEST_COPY);
    if !is_plain {
        return Ok(());
    }
    let Some(content) = fs_err::read(&source).or_log("a left-out file could not be kept") else {
        return Ok(());
    };

    // An earlier attempt may have had a file where this one has a folder, or the other way round.
    let copy = folder.join(name::to_path(path));
    let mut places = copy.ancestors().take_while(|place| *place != folder);
    ouroboros_workspace::remove(places.find(|place| place.is_file()).unwrap_or(&copy))?;
    fs_err::create_dir_all(copy.parent().unwrap_or(folder))?;
    Ok(fs_err::write(copy, content)?)
}
