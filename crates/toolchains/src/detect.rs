//! Finds out how a project checks itself. A tool is used only if the project has asked for it.

use ouroboros_core::mechanical::{CheckKind, Project, ProjectCheck};

use crate::files::ProjectFiles;
use crate::{ALL, Error, overrides};

const DEFAULT_TIMEOUT_SECONDS: u64 = 300;
const DEFAULT_COVERAGE_THRESHOLD: f64 = 0.7;

/// The checks of `tree`.
///
/// Those that `base` has stay as they were, and only `base` can override them: work may bring new
/// checks, but may not replace the ones that it is judged by.
pub fn detect(base: &dyn ProjectFiles, tree: &dyn ProjectFiles) -> Result<Project, Error> {
    let mut languages: Vec<String> = Vec::new();
    let mut found: Vec<(&str, ProjectCheck)> = Vec::new();
    for files in [base, tree] {
        for toolchain in ALL {
            let Some(detected) = toolchain.detect(files)? else { continue };
            if !languages.iter().any(|known| known == detected.language) {
                languages.push(detected.language.to_owned());
            }

            let is_covered = |kind: CheckKind| {
                found.iter().any(|(language, check)| {
                    check.kind == kind && (detected.wraps_others || *language == detected.language)
                })
            };
            let mut commands = detected.commands;
            commands.retain(|(kind, _)| !is_covered(*kind));
            for (kind, command) in commands {
                found.push((detected.language, ProjectCheck { kind, command, detected: true }));
            }
        }
    }

    let mut project = Project {
        languages,
        checks: found.into_iter().map(|(_, check)| check).collect(),
        timeout_seconds: DEFAULT_TIMEOUT_SECONDS,
        coverage_threshold: DEFAULT_COVERAGE_THRESHOLD,
    };
    overrides::apply(base, &mut project)?;
    project.checks.sort_by_key(|check| check.kind);
    Ok(project)
}

/// What one toolchain found in a project.
pub(crate) struct DetectedChecks {
    language: &'static str,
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
                    "cargo clippy --workspace --all-targets --message-format short",
                ],
            ),
            (
                &[("go.mod", ""), (".golangci.yml", ""), ("Makefile", "test:\ncoverage:\n")],
                &[
                    "golangci-lint run",
                    "go build ./...",
                    "go test ./...",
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
                    concat!(
                        "python3 -m coverage run -m pytest; python3 -m coverage lcov ",
                        r#"--fail-under=0 -o "$OUROBOROS_REPORTS/lcov.info""#,
                    ),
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
