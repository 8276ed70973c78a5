//! The packages that a Python project declares, and how to install them.

use std::collections::BTreeMap;

use ouroboros_core::regex;
use serde_json::Value;

use crate::environment::{InstallRequest, PackageInstallation};
use crate::files::{ProjectFiles, Result, extension};
use crate::manifest;
use crate::shell::quote;

pub(super) const DECLARATIONS: [&str; 6] = [
    "pyproject.toml",
    "requirements.txt",
    "requirements-dev.txt",
    "requirements-test.txt",
    "dev-requirements.txt",
    "test-requirements.txt",
];

/// The groups of optional packages that tests may need.
const TEST_GROUPS: [&str; 4] = ["test", "tests", "testing", "dev"];

/// Chooses the project's own Python, and defines `has`, which asks it for a package.
const SCRIPT_START: &str = r#"
    for env in venv .venv; do [ -x $env/bin/python3 ] && PATH="$PWD/$env/bin:$PATH"; done
    has() { python3 -Ic 'import importlib.metadata as m, sys; m.version(sys.argv[1])' "$1"; }"#;

/// Installs the requirements that were gathered in the script's arguments.
const SCRIPT_END: &str =
    r#"[ $# = 0 ] || python3 -Im pip install --quiet --target "$STORE/python" "$@""#;

/// Installs each package that the user lacks, and each whose requirement the work has changed.
pub(super) fn installation(request: &InstallRequest<'_>) -> Result<Option<PackageInstallation>> {
    let users_text = |name: &str| request.users_files.text(&request.folder.path_of(name));
    let users =
        DECLARATIONS.iter().filter_map(|name| Some(((*name).to_owned(), users_text(name)?)));
    let before = requirements(&users.collect::<BTreeMap<_, _>>())?;
    let now = requirements(request.folder)?;
    if now.is_empty() {
        return Ok(None);
    }

    let mut lines = vec![SCRIPT_START.to_owned()];
    for (name, requirement) in &now {
        let gather = format!(r#"set -- "$@" {}"#, quote(requirement));
        let has_changed = before.get(name).is_some_and(|old| old != requirement);
        lines.push(if has_changed { gather } else { format!("has {} || {gather}", quote(name)) });
    }
    lines.push(SCRIPT_END.to_owned());
    Ok(Some(PackageInstallation {
        script: lines.join("\n"),
        packages: now.into_keys().collect(),
        ..PackageInstallation::default()
    }))
}

/// The requirements on a registry, by name. One on a path or a URL could be a worker's own code.
fn requirements(tree: &dyn ProjectFiles) -> Result<BTreeMap<String, String>> {
    let manifest = manifest::read(tree, "pyproject.toml")?;
    let project = &manifest["project"];

    let mut lists = Vec::new();
    for groups in [&project["optional-dependencies"], &manifest["dependency-groups"]] {
        lists.extend(TEST_GROUPS.map(|group| &groups[group]));
    }
    lists.push(&project["dependencies"]);
    let entries = lists.into_iter().filter_map(Value::as_array).flatten();
    let mut lines: Vec<_> = entries.filter_map(Value::as_str).map(String::from).collect();
    for file in DECLARATIONS.into_iter().filter(|file| extension(file) == "txt") {
        lines.extend(tree.text(file)?.lines().map(String::from));
    }

    // A name, then perhaps extras, then perhaps versions and markers, then perhaps a comment.
    let on_registry = regex!(concat!(
        r"^\s*(([A-Za-z0-9][\w.-]*)(?:\[[\w, -]*\])?\s*(?:[<>=!~;][^#@\\]*)?)",
        r"(?:[#\\].*)?$",
    ));
    let mut requirements = BTreeMap::new();
    for found in lines.iter().filter_map(|line| on_registry.captures(line)) {
        let (_, [requirement, name]) = found.extract();
        if project["name"] != name {
            requirements.insert(name.to_owned(), requirement.trim().to_owned());
        }
    }
    Ok(requirements)
}
