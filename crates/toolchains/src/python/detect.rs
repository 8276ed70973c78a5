//! Finds the checks of a Python project, which need not have any manifest.

use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::regex;

use crate::detect::DetectedChecks;
use crate::files::{ProjectFiles, Result, extension, file_name};

/// The files in which a project may ask for a tool.
const SETTINGS_FILES: [&str; 5] =
    ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"];
/// How many test files are read to tell pytest's style from unittest's.
const MOST_TESTS_READ: usize = 20;

pub(super) fn detect(tree: &dyn ProjectFiles) -> Result<Option<DetectedChecks>> {
    let test_name = regex!(r"^(?:test.*|.*_test)\.py$");
    let tests: Vec<_> = tree.paths().filter(|path| test_name.is_match(file_name(path))).collect();
    let is_top_module =
        |path: &str| extension(path) == "py" && !path.trim_start_matches("src/").contains('/');
    if tests.is_empty() && !tree.has("pyproject.toml") && !tree.paths().any(is_top_module) {
        return Ok(None);
    }

    let mut settings = String::new();
    for file in SETTINGS_FILES {
        settings.extend([&tree.text(file)?, "\n"]);
    }
    let is_configured = |tool: &str, own_files: &[&str]| {
        settings.contains(&format!("[tool.{tool}"))
            || settings.contains(&format!("[{tool}"))
            || tree.has_any(own_files)
    };

    let mut checks = DetectedChecks::new("Python");
    if is_configured("ruff", &["ruff.toml", ".ruff.toml"]) {
        checks.add(CheckKind::Lint, "ruff check --output-format concise .");
    }
    if is_configured("flake8", &[".flake8"]) {
        checks.add(CheckKind::Lint, "flake8");
    }
    if is_configured("mypy", &["mypy.ini", ".mypy.ini"]) {
        checks.add(CheckKind::Static, "mypy .");
    }
    if !tests.is_empty() {
        let runner = runner(tree, &tests, &settings)?;
        checks.add(CheckKind::Test, format!("python3 -m {runner}"));
        if is_configured("coverage", &[".coveragerc"]) {
            let report = r#"coverage lcov --fail-under=0 -o "$OUROBOROS_REPORTS/lcov.info""#;
            let command = format!("python3 -m coverage run -m {runner}; python3 -m {report}");
            checks.add(CheckKind::Coverage, command);
        }
    }
    Ok(Some(checks))
}

/// The module that runs `tests`, with its arguments.
fn runner(tree: &dyn ProjectFiles, tests: &[&str], settings: &str) -> Result<String> {
    if settings.contains("pytest") || tree.has_any(&["pytest.ini", "conftest.py"]) {
        return Ok("pytest".into());
    }
    let pytest_style = regex!(r"(?m)^(?:(?:async )?def test|import pytest|class Test\w*:)");
    for test in tests.iter().take(MOST_TESTS_READ) {
        if pytest_style.is_match(&tree.text(test)?) {
            return Ok("pytest".into());
        }
    }

    // Unittest looks only into packages, so a folder that is none has to be named.
    for folder in ["tests", "test"] {
        let holds_all = tests.iter().all(|test| test.starts_with(&format!("{folder}/")));
        if holds_all && !tree.has(&format!("{folder}/__init__.py")) {
            return Ok(format!("unittest discover -s {folder}"));
        }
    }
    Ok("unittest discover".into())
}
