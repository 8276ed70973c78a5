//! Which crates Cargo builds together, and whether they need any from elsewhere.

use std::path::Path;

use serde_json::Value;

use crate::files::{ProjectFiles, Result, file_name};
use crate::folder::ProjectFolder;
use crate::manifest;

/// Whether `folder` is the top of a workspace, or a crate that is in none.
///
/// Cargo gives a crate to the nearest workspace above that does not exclude it. There it is a
/// member, by name, by a glob or as a path dependency, or else it cannot be built at all. In neither
/// case does it have commands of its own.
pub(super) fn is_top(folder: &ProjectFolder<'_>) -> Result<bool> {
    if !folder.has("Cargo.toml") {
        return Ok(false);
    }
    if folder.is_root() {
        return Ok(true);
    }

    let own = manifest::read(folder, "Cargo.toml")?;
    if own["workspace"].is_object() {
        return Ok(true);
    }
    for (above, way_down) in folder.ancestors() {
        let workspace = &manifest::read(&above, "Cargo.toml")?["workspace"];
        let lists = |key: &str| {
            let mut paths =
                workspace[key].as_array().into_iter().flatten().filter_map(Value::as_str);
            paths.any(|path| Path::new(way_down).starts_with(path.trim_start_matches("./")))
        };
        if workspace.is_object() && (lists("members") || !lists("exclude")) {
            return Ok(false);
        }
    }
    Ok(own["package"]["workspace"].is_null())
}

/// Whether any crate in `folder` depends on one that is not in it.
pub(super) fn may_need_crates(folder: &ProjectFolder<'_>) -> Result<bool> {
    let is_inside = |dependency: &Value| match dependency["path"].as_str() {
        Some(path) => folder.is_root() || !path.starts_with(".."),
        None => dependency["workspace"] == true,
    };
    for path in folder.paths().filter(|path| file_name(path) == "Cargo.toml") {
        let manifest = manifest::read(folder, path)?;
        let mut holders = vec![&manifest, &manifest["workspace"]];
        holders.extend(manifest["target"].as_object().into_iter().flat_map(|all| all.values()));

        let tables = holders.into_iter().filter_map(Value::as_object).flatten();
        let lists = tables.filter(|(name, _)| name.ends_with("dependencies"));
        let mut dependencies = lists.filter_map(|(_, list)| list.as_object()).flatten();
        if dependencies.any(|(_, dependency)| !is_inside(dependency)) {
            return Ok(true);
        }
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::in_memory;

    #[test]
    fn a_crate_that_a_workspace_claims_has_no_commands_of_its_own() {
        for (root, nested, expected) in [
            ("[workspace]\nmembers = ['crates/*']", "", false),
            ("[workspace]\n[dependencies]\na.path = 'crates/a'", "", false),
            ("[workspace]\nmembers = ['crates/*']\nexclude = ['./crates/a/']", "", true),
            ("[workspace]\nmembers = ['crates/a']\nexclude = ['crates']", "", false),
            ("[workspace]\nexclude = ['crate']", "", false),
            ("[workspace]", "[workspace]", true),
            ("[dependencies]\na.path = 'crates/a'", "", true),
            ("", "package.workspace = '../top'", false),
        ] {
            let tree = in_memory(&[("Cargo.toml", root), ("crates/a/Cargo.toml", nested)]);
            assert_eq!(is_top(&ProjectFolder::new(&tree, "crates/a")).unwrap(), expected, "{root}");
        }
    }

    #[test]
    fn crates_are_fetched_only_for_a_dependency_from_elsewhere() {
        for (root, member, expected) in [
            ("[dependencies]", "", false),
            ("[workspace.dependencies]\na.path = 'a'", "dependencies.a.workspace = true", false),
            ("[workspace.dependencies]\nlog = '0.4'", "", true),
            ("[workspace]", "[dev-dependencies]\nlog = '0.4'", true),
            ("[target.'cfg(unix)'.dependencies]\nlibc.version = '0.2'", "", true),
        ] {
            let tree = in_memory(&[("Cargo.toml", root), ("a/Cargo.toml", member)]);
            let found = may_need_crates(&ProjectFolder::new(&tree, "")).unwrap();
            assert_eq!(found, expected, "{root} {member}");
        }
    }
}
