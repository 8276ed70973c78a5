//! Finds the checks of a Python project, which need not have any manifest.

use ouroboros_core::mechanical::CheckKind;

use crate::detect::DetectedChecks;
use crate::files::{ProjectFiles, Result, extension};
use crate::folder::ProjectFolder;

use super::{extension_modules, linters, projects, requirements, suite};

/// The files in which a project may configure a tool.
const SETTINGS_FILES: [&str; 3] = ["pyproject.toml", "setup.cfg", "tox.ini"];

pub(super) fn detect(folder: &ProjectFolder<'_>) -> Result<Option<DetectedChecks>> {
    let has_python = folder.paths().any(|path| extension(path) == "py");
    let is_project = folder.is_root() || projects::is_nested_project(folder)?;
    if !is_project || !has_python && !folder.has("pyproject.toml") {
        return Ok(None);
    }

    let root = projects::root_of(folder);
    let nested = projects::nested_projects(folder, &root)?;
    let nested: Vec<_> = nested.iter().map(|(_, way_down)| way_down.as_str()).collect();

    // A workspace declares the test runner for all of its members.
    let settings = settings_text(folder)?;
    let inherited = projects::workspace_of(folder)?.map(|top| settings_text(&top)).transpose()?;
    let test_settings = format!("{settings}{}", inherited.unwrap_or_default());
    let test_command = suite::test_command(folder, &nested, &test_settings)?;

    let is_top_module =
        |path: &str| extension(path) == "py" && !path.trim_start_matches("src/").contains('/');
    if test_command.is_none() && !folder.has("pyproject.toml") && !folder.paths().any(is_top_module)
    {
        return Ok(None);
    }

    let is_configured = |tool: &str, own_files: &[&str]| {
        settings.contains(&format!("[tool.{tool}"))
            || settings.contains(&format!("\n[{tool}"))
            || folder.has_any(own_files)
    };
    let mut checks = DetectedChecks::new("Python");
    if is_configured("ruff", &["ruff.toml", ".ruff.toml"]) {
        checks.add(CheckKind::Lint, linters::ruff(folder)?);
    }
    if is_configured("flake8", &[".flake8"]) {
        checks.add(CheckKind::Lint, linters::flake8(folder)?);
    }
    if let Some(command) = extension_modules::build_command(folder)? {
        checks.add(CheckKind::Build, command);
    }
    if is_configured("mypy", &["mypy.ini", ".mypy.ini"]) {
        checks.add(CheckKind::Static, linters::mypy(folder, &nested)?);
    }
    if let Some(command) = test_command {
        // One run gives both, because `sitecustomize.py` measures the runner.
        if is_configured("coverage", &[".coveragerc"]) {
            checks.add(CheckKind::Coverage, &command);
        }
        checks.add(CheckKind::Test, command);
    }
    Ok(Some(checks))
}

/// The text of each file in which a project may ask for a tool.
fn settings_text(tree: &dyn ProjectFiles) -> Result<String> {
    let mut text = String::new();
    for file in SETTINGS_FILES.into_iter().chain(requirements::files(tree).map(|(file, _)| file)) {
        text.extend(["\n", &tree.text(file)?]);
    }
    Ok(text)
}
