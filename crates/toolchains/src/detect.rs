//! Finds out how a project checks itself. A tool is used only if the project has asked for it.

use std::collections::BTreeSet;

use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::project::{Project, ProjectCheck};

use crate::files::{ProjectFiles, Result};
use crate::folder::{ProjectFolder, folder_and_ancestors, folders_with_manifest, project_folders};
use crate::{ALL, Error, OVERRIDES, overrides, shell};

/// The checks of `tree`.
///
/// Those that `base` has stay as they were, and only `base` can override them: work may bring new
/// checks, but may not replace the ones that it is judged by.
pub fn detect(base: &dyn ProjectFiles, tree: &dyn ProjectFiles) -> Result<Project, Error> {
    let mut project = Project::default();
    add_checks_of(base, &mut project)?;
    if !std::ptr::addr_eq(base, tree) {
        add_checks_of(tree, &mut project)?;
    }
    let applied = overrides::apply(&base.bytes(OVERRIDES)?, &mut project);
    applied.map_err(|problem| problem.in_file(OVERRIDES))?;
    Ok(project)
}

/// The checks of `tree`, if it had `overrides` in place of its own file of them.
pub fn detect_with_overrides(tree: &dyn ProjectFiles, overrides: &str) -> Result<Project, Error> {
    let mut project = Project::default();
    add_checks_of(tree, &mut project)?;
    overrides::apply(overrides.as_bytes(), &mut project)?;
    Ok(project)
}

fn add_checks_of(tree: &dyn ProjectFiles, project: &mut Project) -> Result<()> {
    let folders = project_folders(tree);
    let own_folders: [BTreeSet<String>; ALL.len()] = ALL.map(|toolchain| match folders.len() {
        1 => BTreeSet::new(),
        _ => folders_with_manifest(tree, &[toolchain]),
    });
    for path in &folders {
        let folder = ProjectFolder::new(tree, path);
        for (toolchain, own) in ALL.iter().zip(&own_folders) {
            if (folder.is_root() || own.contains(path))
                && let Some(detected) = toolchain.detect(&folder)?
            {
                detected.add_to(project, path);
            }
        }
    }
    Ok(())
}

/// What one toolchain found in a project.
pub(crate) struct DetectedChecks {
    pub(crate) language: &'static str,
    wraps_others: bool,
    commands: Vec<(CheckKind, String)>,
}

impl DetectedChecks {
    /// `language` is the name that the user is shown.
    pub(crate) fn new(language: &'static str) -> Self {
        Self { language, wraps_others: false, commands: Vec::new() }
    }

    /// For a tool that mostly calls other toolchains. Its command of some kind is used only if no
    /// other toolchain has one, since the same tests would otherwise run twice.
    pub(crate) fn wrapping_others(language: &'static str) -> Self {
        Self { wraps_others: true, ..Self::new(language) }
    }

    pub(crate) fn add(&mut self, kind: CheckKind, command: impl Into<String>) {
        self.commands.push((kind, command.into()));
    }

    pub(crate) fn has(&self, kind: CheckKind) -> bool {
        self.commands.iter().any(|(known, _)| *known == kind)
    }

    /// Adds those of its commands that `project` does not have the like of.
    fn add_to(mut self, project: &mut Project, folder: &str) {
        let is_above =
            |check: &ProjectCheck| folder_and_ancestors(folder).any(|above| above == check.folder);
        if !folder.is_empty() {
            // A site or a tool beside the product has no say in it, unless it has tests. And a
            // Makefile below a project that has tests is most likely a part of that one's build.
            let mut above = project.checks.iter().filter(|check| is_above(check));
            let is_left_out = if self.has(CheckKind::Test) {
                self.wraps_others && above.any(|check| check.kind == CheckKind::Test)
            } else {
                self.wraps_others || above.next().is_some()
            };
            if is_left_out {
                return;
            }
        }

        if !project.languages.iter().any(|known| known == self.language) {
            project.languages.push(self.language.to_owned());
        }
        let language = (!self.wraps_others).then(|| self.language.to_owned());
        self.commands.retain(|(kind, _)| {
            !project.checks.iter().any(|check| {
                let is_same_tool = self.wraps_others || check.language == language;
                check.kind == *kind && check.folder == folder && is_same_tool
            })
        });
        for (kind, command) in self.commands {
            project.checks.push(ProjectCheck {
                kind,
                command: shell::in_folder(folder, &command),
                detected: true,
                folder: folder.to_owned(),
                language: language.clone(),
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::in_memory;

    type FileTable<'a> = &'a [(&'a str, &'a str)];

    fn commands(base: FileTable<'_>, tree: FileTable<'_>) -> Vec<String> {
        let project = detect(&in_memory(base), &in_memory(tree)).unwrap();
        project.checks.into_iter().map(|check| check.command).collect()
    }

    /// Stored results are found by these very strings.
    #[test]
    fn each_ecosystem_gives_its_commands() {
        let table: [(FileTable<'_>, &[&str]); 9] = [
            (
                &[("Cargo.toml", "[lints.clippy]"), ("rustfmt.toml", "")],
                &[
                    "cargo fmt --all --check",
                    "cargo build --workspace",
                    "cargo test --workspace --no-fail-fast",
                    "cargo clippy --workspace --all-targets --keep-going --message-format short",
                ],
            ),
            (
                &[("go.mod", ""), (".golangci.yml", ""), ("Makefile", "test:\ncoverage:\n")],
                &[
                    "golangci-lint run",
                    "go build -o /dev/null ./...",
                    "go test -vet=off ./...",
                    "go vet ./...",
                    "make coverage",
                ],
            ),
            (
                &[("package.json", r#"{"scripts": {"test": "jest"}}"#), ("tsconfig.json", "")],
                &[
                    r#"npm run test -- --json --outputFile="$OUROBOROS_REPORTS/jest.json""#,
                    "tsc --noEmit",
                ],
            ),
            (
                &[("package.json", r#"{"scripts": {"test": "vitest run"}}"#), ("yarn.lock", "")],
                &[concat!(
                    "yarn run test --reporter=default --reporter=junit ",
                    r#"--outputFile.junit="$OUROBOROS_REPORTS/junit.xml""#,
                )],
            ),
            (&[("package.json", r#"{"scripts": {"test": "echo no test specified"}}"#)], &[]),
            (&[("tests/test_a.py", "")], &["python3 -m unittest discover -s tests"]),
            (
                &[("test_a.py", ""), (".flake8", ""), ("ruff.toml", "")],
                &["ruff check --output-format concise .", "flake8", "python3 -m unittest discover"],
            ),
            (
                &[
                    ("pyproject.toml", "[tool.ruff]\n[tool.mypy]\n[tool.coverage.run]"),
                    ("a_test.py", "def test_a(): pass"),
                ],
                &[
                    "ruff check --output-format concise .",
                    "python3 -m pytest",
                    "mypy .",
                    "python3 -m pytest",
                ],
            ),
            (&[("Makefile", "test := 1\nall: a\ncheck:\n")], &["make all", "make check"]),
        ];
        for (files, expected) in table {
            assert_eq!(commands(files, files), expected);
        }
    }

    #[test]
    fn work_may_add_checks_but_not_replace_them() {
        let base = [("test_a.py", "")];
        let tree = [
            ("test_a.py", "import pytest"),
            ("mypy.ini", ""),
            (".ouroboros/mechanical.toml", "test = 'true'"),
        ];
        assert_eq!(commands(&base, &tree), ["python3 -m unittest discover", "mypy ."]);
    }
}
