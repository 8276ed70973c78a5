//! Finds a Python project's own tests, and the command that runs just those.

use std::collections::BTreeSet;

use ouroboros_core::regex;

use crate::ALL;
use crate::conventions::matches_name;
use crate::files::{ProjectFiles, Result, extension, file_name, parent_folder};
use crate::folder::{ProjectFolder, folder_and_ancestors};
use crate::folder_kind::FolderKind;
use crate::shell::quote;

use super::configuration::{Glob, ToolSettings};
use super::projects::MANIFESTS;

const PYTEST: ToolSettings = ToolSettings {
    sections: &[("pytest.ini", "pytest"), ("tox.ini", "pytest"), ("setup.cfg", "tool:pytest")],
    tables: &["/tool/pytest/ini_options", "/tool/pytest"],
};
const PYTEST_FILES: [&str; 4] = ["pytest.ini", ".pytest.ini", "pytest.toml", "conftest.py"];
/// How many test files are read to tell pytest's style from unittest's.
const MOST_TESTS_READ: usize = 20;

/// The command that runs the tests of `folder`, if it has any that no other project runs.
///
/// `nested` are the paths of the projects inside it, and `settings` is the text of its settings.
pub(super) fn test_command(
    folder: &ProjectFolder<'_>,
    nested: &[&str],
    settings: &str,
) -> Result<Option<String>> {
    if is_collected_from_above(folder)? {
        return Ok(None);
    }
    if PYTEST.words(folder, "testpaths")?.iter().any(|glob| has_python_in(folder, &Glob::new(glob)))
    {
        return Ok(Some("python3 -m pytest".into()));
    }

    let has_manifest = folder.has_any(&MANIFESTS[..3]);
    let mut tests = Vec::new();
    let mut others_folders = BTreeSet::new();
    for test in test_files(folder) {
        let inside = |project: &&str| test.starts_with(&format!("{project}/"));
        let in_project = nested.iter().copied().find(inside);
        match in_project.or_else(|| foreign_folder(folder, test).filter(|_| !has_manifest)) {
            Some(other) => _ = others_folders.insert(other),
            None => tests.push(test),
        }
    }

    // A project in another language may have a script that is only named like a test.
    let any_style = regex!(r"(?m)^\s*(?:(?:async )?def test|(?:import|from) (?:pytest|unittest))");
    let may_be_scripts = !has_manifest && has_other_language(folder);
    if tests.is_empty() || may_be_scripts && !any_matches(folder, &tests, any_style)? {
        return Ok(None);
    }

    let asks_for_pytest = settings.contains("pytest") || folder.has_any(&PYTEST_FILES);
    if !asks_for_pytest && folder.text("manage.py")?.contains("DJANGO_SETTINGS_MODULE") {
        return Ok(Some("python3 manage.py test".into()));
    }
    let pytest_style = regex!(r"(?m)^(?:(?:async )?def test|import pytest|class Test\w*:)");
    if asks_for_pytest || any_matches(folder, &tests, pytest_style)? {
        let ignored = others_folders.iter().map(|other| format!(" --ignore={}", word(other)));
        return Ok(Some(format!("python3 -m pytest{}", ignored.collect::<String>())));
    }

    // Unittest looks only into packages, so a folder that is none has to be named.
    let needs_naming = |name: &&str| {
        tests.iter().all(|test| test.starts_with(&format!("{name}/")))
            && !folder.has(&format!("{name}/__init__.py"))
    };
    let start = ["tests", "test"].into_iter().find(needs_naming);
    let start = start.map(|name| format!(" -s {name}")).unwrap_or_default();
    Ok(Some(format!("python3 -m unittest discover{start}")))
}

/// `text` as one word of a command, with quotes only if it needs them.
pub(super) fn word(text: &str) -> String {
    if regex!(r"^[\w./=,:-]+$").is_match(text) { text.to_owned() } else { quote(text) }
}

/// The folder of samples, fixtures or other people's code that `path` is in, if it is in one.
pub(super) fn foreign_folder<'a>(tree: &dyn ProjectFiles, path: &'a str) -> Option<&'a str> {
    let has_foreign_name = |folder: &str| {
        FolderKind::of(file_name(folder))
            .is_some_and(|kind| !matches!(kind, FolderKind::Tests | FolderKind::SlowTests))
    };
    // Code that was copied in brings its licence with it.
    let has_licence = |folder: &str| {
        let names = ["LICENSE", "LICENSE.txt", "LICENSE.md", "COPYING"];
        names.iter().any(|name| tree.has(&format!("{folder}/{name}")))
    };
    let folders = folder_and_ancestors(parent_folder(path)).filter(|folder| !folder.is_empty());
    folders.filter(|folder| has_foreign_name(folder) || has_licence(folder)).last()
}

fn test_files(tree: &dyn ProjectFiles) -> impl Iterator<Item = &str> {
    tree.paths().filter(|path| {
        extension(path) == "py" && regex!(r"^(?:test.*|.*_test)\.py$").is_match(file_name(path))
    })
}

fn has_python_in(tree: &dyn ProjectFiles, glob: &Glob) -> bool {
    tree.paths().any(|path| extension(path) == "py" && glob.contains(path))
}

/// Whether the `testpaths` of a project above reach the tests of this one.
fn is_collected_from_above(folder: &ProjectFolder<'_>) -> Result<bool> {
    for (above, way_down) in folder.ancestors() {
        for glob in PYTEST.words(&above, "testpaths")?.iter().map(|glob| Glob::new(glob)) {
            if test_files(folder).any(|test| glob.contains(&format!("{way_down}/{test}"))) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

fn has_other_language(tree: &dyn ProjectFiles) -> bool {
    let manifests = ALL.iter().flat_map(|toolchain| toolchain.conventions().project_manifests);
    let mut others = manifests.filter(|pattern| !MANIFESTS.contains(pattern));
    let at_top: Vec<_> = tree.paths().filter(|path| !path.contains('/')).collect();
    others.any(|pattern| at_top.iter().any(|name| matches_name(pattern, name)))
}

fn any_matches(tree: &dyn ProjectFiles, tests: &[&str], style: &regex::Regex) -> Result<bool> {
    for test in tests.iter().take(MOST_TESTS_READ) {
        if style.is_match(&tree.text(test)?) {
            return Ok(true);
        }
    }
    Ok(false)
}
