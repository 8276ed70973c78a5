//! Which tests a change bears on, so that nobody approves it while those are not run.

use std::collections::{BTreeMap, BTreeSet};

use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::project::Project;
use ouroboros_core::regex;

use crate::ALL;
use crate::conventions::{is_source, is_test};
use crate::files::{ProjectFiles, Result, extension, parent_folder};
use crate::folder::{ProjectFolder, folder_and_ancestors, project_folders};

/// Files that may speak of the code, and never run.
const PROSE: [&str; 4] = ["md", "rst", "txt", "adoc"];

/// A package in which files of one kind have changed, and that has tests.
#[derive(Debug, PartialEq, Eq)]
pub struct ChangedPackage {
    pub folder: String,
    /// It is empty if the tests are inline, or are known only by the command that runs them.
    pub test_files: Vec<String>,
    /// The names by which checks know the language of the changed files.
    pub languages: Vec<&'static str>,
    /// Whether it is a project in that language, with tests in it. Then no other suite will do.
    pub has_tests_in_language: bool,
}

pub fn is_prose(path: &str) -> bool {
    PROSE.contains(&extension(path)) && !crate::declares_packages(path) && !is_test(path)
}

/// The nearest package with tests of each of the `changed` files of `tree`.
pub fn changed_packages<'p>(
    tree: &dyn ProjectFiles,
    project: &Project,
    changed: impl Iterator<Item = &'p str>,
) -> Result<Vec<ChangedPackage>> {
    let folders = project_folders(tree);
    let suites = project.checks.iter().filter(|check| check.kind == CheckKind::Test);
    let mut tested: BTreeMap<_, _> = suites.map(|check| (check.folder.as_str(), vec![])).collect();
    for path in tree.paths().filter(|path| is_test_source(path)) {
        let mut above = folder_and_ancestors(parent_folder(path));
        let folder = above.find(|folder| folders.contains(*folder)).unwrap_or_default();
        tested.entry(folder).or_default().push(path.to_owned());
    }

    let place_and_kind = |path: &'p str| {
        let mut above = folder_and_ancestors(parent_folder(path));
        Some((above.find(|folder| tested.contains_key(folder))?, extension(path)))
    };
    let kinds: BTreeSet<_> =
        changed.filter(|path| !is_prose(path)).filter_map(place_and_kind).collect();

    let mut packages = Vec::new();
    for (path, changed_extension) in kinds {
        let folder = ProjectFolder::new(tree, path);
        let mut package = ChangedPackage {
            folder: path.to_owned(),
            test_files: tested[path].clone(),
            languages: Vec::new(),
            has_tests_in_language: false,
        };
        for toolchain in ALL {
            let extensions = toolchain.conventions().source_extensions;
            if !extensions.contains(&changed_extension) {
                continue;
            }
            package.has_tests_in_language |= folder.has_manifest_of(toolchain)
                && package.test_files.iter().any(|test| extensions.contains(&extension(test)));
            for place in folder_and_ancestors(path).map(|above| ProjectFolder::new(tree, above)) {
                if place.is_root() || place.has_manifest_of(toolchain) {
                    package.languages.extend(toolchain.detect(&place)?.map(|found| found.language));
                }
            }
        }
        if !packages.contains(&package) {
            packages.push(package);
        }
    }
    Ok(packages)
}

/// Whether a file is a test that some runner would run. A shell script among the tests may be
/// anything, and so may code that is only their data.
fn is_test_source(path: &str) -> bool {
    let is_not_own = regex!(concat!(
        r"(?i)(?:^|/)(?:\.[^/]*|_*fixtures?_*|test[_-]?data|examples?|samples?|templates?|docs?",
        r"|vendor(?:ed)?|third[_-]?party|node_modules)/|(?:^|/)(?:__init__|conftest)\.py$",
    ));
    is_source(path)
        && !matches!(extension(path), "sh" | "html")
        && is_test(path)
        && !is_not_own.is_match(path)
}
