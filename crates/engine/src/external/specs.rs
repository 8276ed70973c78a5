//! Finds the files of one specification, given any of them or a folder above.

use std::path::{Path, PathBuf};

use ouroboros_core::document::Problem;
use ouroboros_core::import::{Imported, SpecFile, import};
use ouroboros_core::seed::MAX_BYTES;
use ouroboros_core::text;
use ouroboros_toolchains::is_generated_folder;

use crate::folders::entries;
use crate::{Error, Result};

const MAIN_FILES: [&str; 4] = ["proposal.md", "spec.md", "requirements.md", "bugfix.md"];
const DEEPEST: usize = 6;

/// The Seed of the Spec Kit, `OpenSpec` or Kiro specification at `path`.
pub fn import_spec(path: &Path) -> Result<Imported> {
    let unreadable = |error| {
        Problem::new(format!("{} cannot be read: {error}", path.display()), "Check the path.")
    };
    let real = std::path::absolute(path)
        .and_then(|real| real.metadata().map(|_| real))
        .map_err(unreadable)?;
    let mut paths = match real.parent() {
        _ if real.is_dir() => markdown_in(&only_spec(&real)?, DEEPEST),
        Some(change) if real.ends_with("proposal.md") => markdown_in(change, DEEPEST),
        _ => vec![real.clone()],
    };
    let above = paths.first().into_iter().flat_map(|first| first.ancestors().take(5));
    let rules = above
        .map(|folder| folder.join(".specify/memory/constitution.md"))
        .find(|rules| rules.is_file());
    paths.extend(rules);
    let here = std::env::current_dir()?;
    let read = |path: &PathBuf| {
        let name = path.strip_prefix(&here).unwrap_or(path).display().to_string();
        if fs_err::metadata(path)?.len() > MAX_BYTES as u64 {
            return Err(Error::input(
                format!("{name} is larger than {MAX_BYTES} bytes"),
                "Split it.",
            ));
        }
        let text = text::decode(&fs_err::read(path)?).map_err(|problem| problem.in_file(&name))?;
        Ok(SpecFile { path: name, text })
    };
    let files = paths.iter().map(read).collect::<Result<Vec<_>>>()?;
    Ok(import(&files).map_err(|problem| problem.in_file(path.display()))?)
}

/// `folder`, or the one specification beneath it.
fn only_spec(folder: &Path) -> Result<PathBuf> {
    if let Some(active) = active_feature(folder) {
        return Ok(active);
    }
    let mains = markdown_in(folder, DEEPEST)
        .into_iter()
        .filter(|path| MAIN_FILES.iter().any(|name| path.ends_with(name)));
    let mut specs: Vec<_> = mains.filter_map(|path| Some(path.parent()?.to_owned())).collect();
    specs.sort();
    specs.dedup_by(|inner, outer| inner.starts_with(outer));
    match specs.as_slice() {
        [only] => Ok(only.clone()),
        several if several.is_empty() || folder.ends_with("openspec/specs") => Ok(folder.into()),
        several => {
            let names: Vec<_> = several
                .iter()
                .map(|spec| spec.strip_prefix(folder).unwrap_or(spec).display().to_string())
                .collect();
            let cause = format!("{} holds {} specifications", folder.display(), names.len());
            Err(Error::input(cause, format!("Name one: {}.", text::some_of(&names))))
        }
    }
}

/// In the order of their names, down to `depth` folders beneath `folder`.
fn markdown_in(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let is_passed_over =
        |name: &str| [".git", ".specify", "archive"].contains(&name) || is_generated_folder(name);
    let mut entries: Vec<_> = entries(folder).collect();
    entries.retain(|entry| !entry.file_name().to_str().is_some_and(is_passed_over));
    entries.sort_by_key(std::fs::DirEntry::file_name);

    let mut found = Vec::new();
    for entry in entries {
        let path = entry.path();
        if depth > 0 && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            found.extend(markdown_in(&path, depth - 1));
        } else if path.is_file() && path.extension().is_some_and(|extension| extension == "md") {
            found.push(path);
        }
    }
    found
}

/// The feature that Spec Kit is working on, if `project` has one.
fn active_feature(project: &Path) -> Option<PathBuf> {
    let bytes = fs_err::read(project.join(".specify/feature.json")).ok()?;
    let feature: serde_json::Value = serde_json::from_slice(&bytes).ok()?;
    Some(project.join(feature["feature_directory"].as_str()?)).filter(|folder| folder.is_dir())
}
