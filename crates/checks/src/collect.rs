//! Takes a worker's files out of its checkout, and names those that the project cannot carry.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use ouroboros_core::id::TreeId;
use ouroboros_core::left_out::{Cause, LeftOut};
use ouroboros_core::regex;
use ouroboros_toolchains::declares_packages;
use ouroboros_workspace::{Checkout, FileChange, TreeEntry, in_background, name};

use crate::tree::{extension, file_name};
use crate::{LocalCheckRunner, Result};

/// For each cause. A build can leave thousands, and the first show what has happened.
const MOST_NAMED: usize = 200;
const LARGEST_COPY: u64 = 10 << 20;
/// Folders that tools fill: packages, caches and reports. So do those whose names begin with a dot.
const TOOL_FOLDERS: [&str; 7] =
    ["node_modules", "__pycache__", "venv", "target", "coverage", "htmlcov", "*.egg-info"];

pub struct Collected {
    pub tree: TreeId,
    pub left_out: Vec<LeftOut>,
}

impl LocalCheckRunner {
    /// What the worker has made of the tree `before`. `lent` is what its checkout had beside that tree.
    /// A copy of each file that is left out goes to [`left_out_folder`].
    pub async fn collect(
        &self,
        checkout: &Checkout,
        before: &TreeId,
        lent: &[String],
    ) -> Result<Collected> {
        let repository = &self.config().repository;
        let captured = checkout.capture(lent).await?;
        let refused = captured.unreadable;
        let mut found: BTreeSet<_> =
            refused.iter().map(|path| (Cause::Unreadable, path.clone())).collect();

        found.extend(captured.altered.into_iter().map(|path| (Cause::Converted, path)));
        let submodules = self.config().tree(before)?.submodules();
        let foreign = [submodules.as_slice(), &self.config().repositories].concat();
        let mut put_back = Vec::new();
        for change in repository.changes(before, &captured.tree)? {
            if let Some(cause) = why_not_carried(&change, repository.prefix(), &foreign) {
                found.insert((cause, change.path.clone()));
                put_back.push((change.path, change.before));
            }
        }
        let others = lent.iter().chain(&self.config().withheld).map(|path| format!("/{path}"));
        let folders = TOOL_FOLDERS.into_iter().chain([".*"]).map(|folder| format!("{folder}/"));
        let added = checkout.added_files(&others.chain(folders).collect::<Vec<_>>()).await?;

        let (repository, checkout) = (repository.clone(), checkout.clone());
        let copies = left_out_folder(self.evidence());
        in_background(move || {
            for submodule in
                submodules.into_iter().filter(|path| !checkout.has_link_on_way_to(path))
            {
                let original = repository.root().join(name::to_path(&submodule));
                let edited = edits_in(&original, &checkout.path_of(&submodule), &submodule);
                found.extend(edited.into_iter().map(|path| (Cause::Submodule, path)));
            }
            let ignored = added.into_iter().filter(|path| !refused.contains(path));
            let sources = ignored.filter(|path| may_be_source(&checkout.path_of(path)));
            found.extend(sources.take(MOST_NAMED).map(|path| (Cause::Ignored, path)));

            let found: Vec<_> =
                found.into_iter().map(|(cause, path)| LeftOut { cause, path }).collect();
            let by_cause = found.chunk_by(|one, other| one.cause == other.cause);
            let left_out: Vec<_> =
                by_cause.flat_map(|same| same.iter().take(MOST_NAMED)).cloned().collect();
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

/// `foreign` are the folders that belong to other repositories.
fn why_not_carried(change: &FileChange, project: &str, foreign: &[String]) -> Option<Cause> {
    let is_in =
        |folder: &String| change.path.strip_prefix(folder).is_some_and(|r| r.starts_with('/'));
    if change.before.iter().chain(&change.after).any(TreeEntry::is_submodule)
        || foreign.iter().any(is_in)
    {
        return Some(Cause::Submodule);
    }
    // A workspace keeps its members' packages in a manifest and a lockfile above them.
    let folder = change.path.trim_end_matches(file_name(&change.path));
    let is_about_packages = declares_packages(&change.path) || extension(&change.path) == "lock";
    let is_workspaces = project.starts_with(folder) && is_about_packages;
    (!change.path.starts_with(project) && !is_workspaces).then_some(Cause::OutsideProject)
}

/// The files in which a worker's `copy` of a submodule differs from the `original`, by names that
/// begin with `folder`. The copy was made with their times, so it is those and the sizes that tell.
fn edits_in(original: &Path, copy: &Path, folder: &str) -> Vec<String> {
    let names = |side: &Path| {
        let entries = Some(side).filter(|side| !side.is_symlink()).and_then(|s| s.read_dir().ok());
        entries
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name())
            .collect::<BTreeSet<_>>()
    };
    let mut edited = Vec::new();
    for entry in &names(original) | &names(copy) {
        let name = name::from_bytes(entry.as_encoded_bytes());
        let (original, copy) = (original.join(&entry), copy.join(&entry));
        let [before, after] = [&original, &copy].map(|side| side.symlink_metadata().ok());
        let is_folder = before.iter().chain(&after).all(std::fs::Metadata::is_dir);
        let is_cache = name.starts_with('.') && (before.is_none() || name.ends_with("cache"));
        if name == ".git" || is_folder && (is_cache || TOOL_FOLDERS.contains(&&*name)) {
            continue;
        }
        let path = format!("{folder}/{name}");
        let stamp = |about: &std::fs::Metadata| (about.len(), about.modified().ok());
        match (before, after) {
            _ if is_folder => edited.extend(edits_in(&original, &copy, &path)),
            (None, _) => edited.extend(may_be_source(&copy).then_some(path)),
            (Some(before), Some(after)) if stamp(&before) == stamp(&after) => {}
            (Some(_), _) => edited.push(path),
        }
    }
    edited
}

/// Whether a new file could have been written by hand: it is text, and not of a kind that tools leave.
fn may_be_source(path: &Path) -> bool {
    let is_leftover = regex!(r"(?:\.(?:log|tmp|swp|bak|orig|lock|map|d|pid|tsbuildinfo)|~)$");
    let mut start = Vec::new();
    !is_leftover.is_match(&path.to_string_lossy())
        && path.symlink_metadata().is_ok_and(|about| about.is_file())
        && std::fs::File::open(path)
            .and_then(|file| file.take(8_000).read_to_end(&mut start))
            .is_ok()
        && !start.contains(&0)
}

fn keep_copy(checkout: &Checkout, path: &str, folder: &Path) -> Result<()> {
    let (source, copy) = (checkout.path_of(path), folder.join(name::to_path(path)));
    let is_plain = !checkout.has_link_on_way_to(path)
        && source.metadata().is_ok_and(|about| about.is_file() && about.len() <= LARGEST_COPY);
    let Some(content) = is_plain.then(|| fs_err::read(&source).ok()).flatten() else {
        return Ok(());
    };
    // An earlier attempt may have had a file where this one has a folder, or the other way round.
    let mut places = copy.ancestors().take_while(|part| *part != folder);
    ouroboros_workspace::remove(places.find(|place| place.is_file()).unwrap_or(&copy))?;
    fs_err::create_dir_all(copy.parent().unwrap_or(folder))?;
    Ok(fs_err::write(copy, content)?)
}
