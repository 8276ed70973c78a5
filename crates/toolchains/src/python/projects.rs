//! Which folders are Python projects, and which of them share a uv workspace.

use crate::files::{ProjectFiles, Result};
use crate::folder::{ProjectFolder, folders_with_manifest};
use crate::manifest;

use super::Python;
use super::configuration::{Glob, strings};

pub(super) const MANIFESTS: [&str; 4] =
    ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"];

/// Whether a folder below the root is a project of its own.
///
/// A part of a project may have requirements or tools' settings too. So a folder that declares no
/// package counts only if it is neither an importable package nor inside another project.
pub(super) fn is_nested_project(folder: &ProjectFolder<'_>) -> Result<bool> {
    let pyproject = manifest::read(folder, "pyproject.toml")?;
    let tables = ["/project", "/build-system", "/tool/poetry", "/tool/uv/workspace"];
    if tables.iter().any(|table| pyproject.pointer(table).is_some())
        || folder.has("setup.py") && !folder.has("__init__.py")
    {
        return Ok(true);
    }
    Ok(folder.has_any(&MANIFESTS)
        && !folder.has("__init__.py")
        && !folder.ancestors().any(|(above, _)| above.has_any(&MANIFESTS)))
}

/// The projects at any depth inside `folder`, each with its path from there. Parents come first.
pub(super) fn nested_projects<'a>(
    folder: &ProjectFolder<'_>,
    root: &'a dyn ProjectFiles,
) -> Result<Vec<(ProjectFolder<'a>, String)>> {
    let prefix = folder.path_of("");
    let mut projects = Vec::new();
    for path in folders_with_manifest(root, &[&Python]) {
        let nested = ProjectFolder::new(root, &path);
        if let Some(way_down) = path.strip_prefix(&prefix)
            && is_nested_project(&nested)?
        {
            projects.push((nested, way_down.to_owned()));
        }
    }
    Ok(projects)
}

pub(super) fn root_of<'a>(folder: &ProjectFolder<'a>) -> ProjectFolder<'a> {
    folder.ancestors().last().map_or_else(|| folder.clone(), |(root, _)| root)
}

/// The top of the uv workspace of which `folder` is a member. That has its environment and its lock.
pub(super) fn workspace_of<'a>(folder: &ProjectFolder<'a>) -> Result<Option<ProjectFolder<'a>>> {
    for (above, way_down) in folder.ancestors() {
        let workspace = &manifest::read(&above, "pyproject.toml")?["tool"]["uv"]["workspace"];
        let lists =
            |key: &str| strings(&workspace[key]).any(|glob| Glob::new(glob).contains(way_down));
        if lists("members") && !lists("exclude") {
            return Ok(Some(above));
        }
    }
    Ok(None)
}
