//! The folders of a tree that are projects of their own, and the view that a toolchain has of one.

use std::collections::BTreeSet;

use crate::ALL;
use crate::conventions::matches_name;
use crate::files::{ProjectFiles, Result, parent_folder};
use crate::folder_kind::FolderKind;
use crate::toolchain::Toolchain;

/// A manifest that lies deeper than this many folders makes no project.
const DEEPEST_PROJECT: usize = 4;

/// The files in and below one folder of a tree, by their paths from that folder.
#[derive(Clone)]
pub struct ProjectFolder<'a> {
    tree: &'a dyn ProjectFiles,
    /// It is empty for the root, and otherwise ends in `/`.
    prefix: String,
}

impl<'a> ProjectFolder<'a> {
    /// The folder at `path`, which is empty for the root.
    pub fn new(tree: &'a dyn ProjectFiles, path: &str) -> Self {
        Self { tree, prefix: if path.is_empty() { String::new() } else { format!("{path}/") } }
    }

    /// Its path from the root, with no slash at the end.
    pub fn path(&self) -> &str {
        self.prefix.trim_end_matches('/')
    }

    /// The path from the root of one of its files.
    pub fn path_of(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    pub fn is_root(&self) -> bool {
        self.prefix.is_empty()
    }

    pub(crate) fn has_manifest_of(&self, toolchain: &dyn Toolchain) -> bool {
        toolchain.conventions().project_manifests.iter().any(|pattern| {
            let matches = |path: &str| !path.contains('/') && matches_name(pattern, path);
            if pattern.contains('*') { self.paths().any(matches) } else { self.has(pattern) }
        })
    }

    /// Every folder above it, the nearest first, each with the path from there to this one.
    pub fn ancestors(&self) -> impl Iterator<Item = (Self, &str)> {
        folder_and_ancestors(self.path()).skip(1).map(|path| {
            let ancestor = Self::new(self.tree, path);
            let way_down = &self.path()[ancestor.prefix.len()..];
            (ancestor, way_down)
        })
    }
}

impl ProjectFiles for ProjectFolder<'_> {
    fn paths_from<'s>(&'s self, start: &str) -> Box<dyn Iterator<Item = &'s str> + 's> {
        let paths = self.tree.paths_from(&self.path_of(start));
        Box::new(paths.map_while(|path| path.strip_prefix(&self.prefix)))
    }

    fn has(&self, path: &str) -> bool {
        self.tree.has(&self.path_of(path))
    }

    fn bytes(&self, path: &str) -> Result<Vec<u8>> {
        self.tree.bytes(&self.path_of(path))
    }
}

/// The root, and each folder below it that has a manifest of any toolchain. Parents come first.
pub fn project_folders(tree: &dyn ProjectFiles) -> BTreeSet<String> {
    let mut folders = folders_with_manifest(tree, &ALL);
    folders.insert(String::new());
    folders
}

/// The folders below the root that have a manifest of one of `toolchains`.
///
/// Samples, fixtures and other people's code have manifests too, and are not the project's to check.
pub(crate) fn folders_with_manifest(
    tree: &dyn ProjectFiles,
    toolchains: &[&dyn Toolchain],
) -> BTreeSet<String> {
    let manifests: Vec<_> =
        toolchains.iter().flat_map(|toolchain| toolchain.conventions().project_manifests).collect();
    let is_manifest = |path: &&str| {
        // Files at the root make no project below it.
        let Some((_, name)) = path.rsplit_once('/') else { return false };
        manifests.iter().any(|pattern| matches_name(pattern, name))
    };
    let is_project = |folder: &&str| {
        folder.split('/').count() <= DEEPEST_PROJECT
            && !folder
                .split('/')
                .any(|name| name.starts_with('_') || FolderKind::of(name).is_some())
    };
    tree.paths().filter(is_manifest).map(parent_folder).filter(is_project).map(Into::into).collect()
}

/// `a/b`, then `a`, and then the root, which is empty.
pub fn folder_and_ancestors(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |folder| {
        (!folder.is_empty()).then(|| parent_folder(folder))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::in_memory;

    #[test]
    fn only_the_projects_own_manifests_make_a_folder_a_project() {
        let paths = "api/pyproject.toml web/package.json web/node_modules/a/package.json \
                     examples/a/go.mod crates/a/tests/b/Cargo.toml .github/a/package.json \
                     a/b/c/d/e/go.mod latest/go.mod notes/todo.txt";
        let files: Vec<_> = paths.split(' ').map(|path| (path, "")).collect();
        assert_eq!(
            Vec::from_iter(project_folders(&in_memory(&files))),
            ["", "api", "latest", "web"]
        );
    }

    #[test]
    fn a_folder_shows_its_own_files_and_the_way_from_each_ancestor() {
        let tree = in_memory(&[("a/b-c/x", ""), ("a/b/x", "text"), ("a/b/y/z", ""), ("a/c", "")]);
        let folder = ProjectFolder::new(&tree, "a/b");
        assert_eq!(folder.paths().collect::<Vec<_>>(), ["x", "y/z"]);
        assert_eq!(folder.text("x").unwrap(), "text");
        let ways = folder.ancestors().map(|(above, way)| format!("{}:{way}", above.path()));
        assert_eq!(ways.collect::<Vec<_>>(), ["a:b", ":a/b"]);
    }
}
