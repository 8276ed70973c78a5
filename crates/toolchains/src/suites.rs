//! Which tests a change bears on, so that nobody approves it while those are not run.

use std::collections::{BTreeMap, BTreeSet};

use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::project::Project;

use crate::ALL;
use crate::conventions::{is_source, is_test};
use crate::files::{ProjectFiles, Result, extension, file_name, parent_folder};
use crate::folder::{ProjectFolder, folder_and_ancestors, project_folders};
use crate::folder_kind::FolderKind::{Hidden, Samples, TestData, Vendored};
use crate::folder_kind::lies_in;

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
    /// The language whose tests import these files once they are compiled, as Python's may do C.
    pub compiled_for: Option<&'static str>,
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
            compiled_for: None,
        };
        for toolchain in ALL {
            if toolchain.compiled_source_extensions(&folder)?.contains(&changed_extension) {
                package.compiled_for = toolchain.detect(&folder)?.map(|found| found.language);
            }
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
    is_source(path)
        && !matches!(extension(path), "sh" | "html")
        && is_test(path)
        && !matches!(file_name(path), "__init__.py" | "conftest.py")
        && !lies_in(path, &[Hidden, Vendored, Samples, TestData])
}
