//! Says what `install.py` is to look for, and with which Python.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::environment::{InstallRequest, PackageInstallation};
use crate::files::{ProjectFiles, Result};
use crate::folder::ProjectFolder;
use crate::manifest;
use crate::shell::quote;

use super::lock::{self, LOCKFILES};
use super::projects;
use super::requirements::{Need, Requirements, name_in, project_name};

/// The folders of a project that may hold its environment. Where it has both, the first is used.
const ENVIRONMENTS: [&str; 2] = [".venv", "venv"];

/// Puts the programs of the environment in `$poetry` where checks find them, and chooses its Python.
/// A link would not do, since Python finds its environment by the path that it was called by.
const USE_POETRY_ENVIRONMENT: &str = r#"
    if [ -n "$poetry" ]; then
        python=$poetry/bin/python3
        mkdir -p "$STORE/python/bin"
        for program in "$poetry"/bin/*; do
            [ -x "$program" ] || continue
            printf '#!/usr/bin/env bash\nexec %q "$@"\n' "$program" >"$STORE/python/bin/${program##*/}"
        done
        chmod +x "$STORE"/python/bin/*
    fi"#;

/// What `install.py` compares the environment with. Each entry is a requirement.
#[derive(Debug, Default, Serialize)]
pub(super) struct Wanted {
    /// These must be there.
    pub(super) required: BTreeSet<String>,
    /// These must be right if they are there, and be there unless the user has an environment.
    pub(super) development: BTreeSet<String>,
    /// These must be right if they are there.
    pub(super) if_present: BTreeSet<String>,
    /// All that the lock pins.
    pub(super) pins: BTreeSet<String>,
    /// The pins that the user's own lock does not have.
    pub(super) changed_pins: BTreeSet<String>,
    /// The names of the packages that must not come from the registry.
    pub(super) local_names: BTreeSet<String>,
}

pub(super) fn installation(request: &InstallRequest<'_>) -> Result<Option<PackageInstallation>> {
    let folder = request.folder;
    let is_project = folder.is_root() || projects::is_nested_project(folder)?;
    if !is_project || projects::workspace_of(folder)?.is_some() {
        return Ok(None);
    }

    let wanted = wanted(request)?;
    let environment = users_environment(request);
    let poetry_name = if environment.is_none() { poetry_name(folder)? } else { None };
    let lists = [&wanted.required, &wanted.development, &wanted.if_present];
    if lists.iter().all(|list| list.is_empty()) && poetry_name.is_none() {
        return Ok(None);
    }

    // With `-IS`, Python loads nothing from the project, even through an editable install.
    let program = if cfg!(windows) { "Scripts/python.exe" } else { "bin/python3" };
    let python = environment.map_or("python3".into(), |path| format!("$PWD/{path}/{program}"));
    let mut lines = vec![format!(r#"python="{python}"; [ -x "$python" ] || python=python3"#)];
    if let Some(name) = poetry_name {
        let finder = quote(include_str!("poetry_environment.py"));
        lines.push(format!("poetry=$(python3 -ISc {finder} {})", quote(&name)));
        lines.push(USE_POETRY_ENVIRONMENT.into());
    }
    let request = serde_json::to_string(&wanted).expect("sets of strings are valid JSON");
    let installer = quote(include_str!("install.py"));
    lines.push(format!(r#"exec "$python" -ISc {installer} {}"#, quote(&request)));

    let names = wanted.required.iter().chain(&wanted.development).map(|line| name_in(line));
    Ok(Some(PackageInstallation {
        script: lines.join("\n"),
        packages: Vec::from_iter(names.collect::<BTreeSet<_>>()),
        ..PackageInstallation::default()
    }))
}

/// What the project and the members of its workspace declare, in the light of the user's files.
pub(super) fn wanted(request: &InstallRequest<'_>) -> Result<Wanted> {
    let root = projects::root_of(request.folder);
    let mut members = vec![request.folder.clone()];
    if request.folder.text("pyproject.toml")?.contains("workspace") {
        for (nested, _) in projects::nested_projects(request.folder, &root)? {
            let top = projects::workspace_of(&nested)?;
            members.extend(top.filter(|top| top.path() == request.folder.path()).map(|_| nested));
        }
    }

    let users_text = |folder: &ProjectFolder<'_>, name: &str| {
        request.users_files.text(&folder.path_of(name)).unwrap_or_default()
    };
    let (mut declared, mut users) = (Requirements::default(), Requirements::default());
    for member in &members {
        declared.add_project(member, &|name| member.text(name))?;
        users.add_project(member, &|name| Ok(users_text(member, name)))?;
    }

    let mut wanted = Wanted { local_names: declared.local_names, ..Wanted::default() };
    for (requirement, need) in declared.needs {
        let has_changed = !users.needs.contains_key(&requirement);
        let is_for_tests = name_in(&requirement).starts_with("pytest");
        let list = match need {
            Need::Always => &mut wanted.required,
            Need::Development if has_changed || is_for_tests => &mut wanted.required,
            Need::Development => &mut wanted.development,
            Need::Optional if has_changed => &mut wanted.if_present,
            Need::Optional => continue,
        };
        list.insert(requirement);
    }

    if let Some(lockfile) = LOCKFILES.into_iter().find(|name| request.folder.has(name)) {
        wanted.pins = lock::pins(&request.folder.text(lockfile)?);
        wanted.changed_pins = &wanted.pins - &lock::pins(&users_text(request.folder, lockfile));
    }
    Ok(wanted)
}

/// The path from the project to the nearest environment of the user's, in its folder or above.
fn users_environment(request: &InstallRequest<'_>) -> Option<String> {
    let folder = request.folder;
    let mut folders = std::iter::once(folder.clone()).chain(folder.ancestors().map(|(up, _)| up));
    let mut way_up = String::new();
    folders.find_map(|folder| {
        // One that the tree tracks has a Python that the work may have written.
        let is_users = |name: &&str| {
            let is_tracked = folder.paths().any(|path| path.split('/').next() == Some(name));
            request.users_files.has_folder(&folder.path_of(name)) && !is_tracked
        };
        let found = ENVIRONMENTS.into_iter().find(is_users).map(|name| format!("{way_up}{name}"));
        way_up += "../";
        found
    })
}

/// The name by which Poetry keeps the project's environment, if it is one of Poetry's.
fn poetry_name(folder: &ProjectFolder<'_>) -> Result<Option<String>> {
    let pyproject = manifest::read(folder, "pyproject.toml")?;
    let uses_poetry = folder.has("poetry.lock") || pyproject["tool"]["poetry"].is_object();
    let name = project_name(&pyproject).unwrap_or("non-package-mode");
    Ok(uses_poetry.then(|| super::requirements::normalised(name)))
}
