//! A plugin's files: finding them, and telling whether they have changed.

use std::path::{Path, PathBuf};

use ouroboros_core::document::Problem;
use ouroboros_core::text;

use crate::Result;
use crate::manifest::{FILE, PluginManifest};

const MOST_FILES: usize = 10_000;
const MOST_BYTES: u64 = 100_000_000;
const MANIFEST_BYTES: u64 = 1_000_000;

/// The plugin at `target`, or else those in its `plugins` folder. Nothing of them is run.
pub fn discover(target: &Path) -> Result<Vec<(PathBuf, PluginManifest)>> {
    let root = target.parent().filter(|_| target.ends_with(FILE)).unwrap_or(target);
    let beneath = root.join("plugins").read_dir().into_iter().flatten().flatten();
    let mut folders: Vec<_> = if root.join(FILE).is_file() {
        vec![Path::new(".").join(root)]
    } else {
        beneath.map(|entry| entry.path()).filter(|folder| folder.join(FILE).is_file()).collect()
    };
    if folders.is_empty() {
        let cause = format!("{} holds no {FILE}", target.display());
        return Err(
            Problem::new(cause, "Name a plugin's folder, or a repository of plugins.").into()
        );
    }
    folders.sort();
    folders.into_iter().map(|folder| Ok((folder.clone(), manifest(&folder)?))).collect()
}

pub(crate) fn manifest(folder: &Path) -> Result<PluginManifest> {
    let path = folder.join(FILE);
    if fs_err::metadata(&path)?.len() > MANIFEST_BYTES {
        return Err(too_much(&path, &format!("{MANIFEST_BYTES} bytes")));
    }
    let parsed =
        text::decode(&fs_err::read(&path)?).and_then(|source| PluginManifest::parse(&source));
    Ok(parsed.map_err(|problem| problem.in_file(path.display()))?)
}

/// Every file, by its path from `root`.
pub(crate) fn list(root: &Path) -> Result<Vec<PathBuf>> {
    let mut pending = vec![PathBuf::new()];
    let mut files = Vec::new();
    let mut seen = 0;
    let mut bytes = 0;
    while let Some(folder) = pending.pop() {
        for entry in fs_err::read_dir(root.join(&folder))? {
            let entry = entry?;
            let path = folder.join(entry.file_name());
            let about = entry.metadata()?;
            seen += 1;
            bytes += about.len();
            if seen > MOST_FILES || bytes > MOST_BYTES {
                return Err(too_much(root, &format!("{MOST_FILES} files or {MOST_BYTES} bytes")));
            } else if about.is_file() {
                files.push(path);
            } else if !about.is_dir() {
                // What a link leads to could change without the plugin changing.
                let cause = format!("{} is a link or a device", root.join(path).display());
                return Err(Problem::new(cause, "Put a copy in its place.").into());
            } else if path != Path::new(".git") {
                pending.push(path);
            }
        }
    }
    files.sort();
    Ok(files)
}

/// A hash of every file's path and content. The user's consent holds for one digest.
pub(crate) fn digest(root: &Path) -> Result<String> {
    let one = |path: &PathBuf| {
        Ok((path.display().to_string(), text::digest(fs_err::read(root.join(path))?)))
    };
    Ok(text::fingerprint(&list(root)?.iter().map(one).collect::<Result<Vec<_>>>()?))
}

fn too_much(path: &Path, limit: &str) -> crate::Error {
    Problem::new(format!("{} has more than {limit}", path.display()), "Is it the right one?").into()
}
