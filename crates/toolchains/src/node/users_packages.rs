//! Decides whether the packages that the user has installed will do for a tree.
//!
//! The user's manifests may be of any commit, and their packages of yet another. So both must agree
//! with the tree.

use serde_json::Value;

use super::lockfile::pins;
use super::manager::Manager;
use super::range::Range;
use super::workspace::{Member, Workspace, dependencies};
use crate::environment::UsersFiles;
use crate::files::{ProjectFiles, Result};
use crate::folder::folder_and_ancestors;

/// The parts of a manifest that replace the packages which others ask for.
const REPLACEMENTS: [&str; 5] = [
    "/overrides",
    "/resolutions",
    "/pnpm/overrides",
    "/pnpm/patchedDependencies",
    "/patchedDependencies",
];

pub(super) fn will_do(
    workspace: &Workspace<'_>,
    members: &[Member],
    users_files: &dyn UsersFiles,
) -> Result<bool> {
    let user = User { workspace, files: users_files };
    let of_members = members.iter().map(|member| (member.path.as_str(), &member.manifest));
    let is_member = |name: &str| members.iter().any(|member| member.manifest["name"] == name);

    let mut from_registry = Vec::new();
    for (folder, manifest) in of_members.chain([("", &workspace.manifest)]) {
        let users_manifest = user.json(&workspace.root.path_of(&in_folder(folder, "package.json")));
        // Code that still needs a package which its tree has dropped must not find it.
        let is_declared = |name| dependencies(manifest).any(|(declared, _)| declared == name);
        if !dependencies(&users_manifest).all(|(name, _)| is_declared(name))
            || REPLACEMENTS
                .iter()
                .any(|part| manifest.pointer(part) != users_manifest.pointer(part))
        {
            return Ok(false);
        }

        for (name, specification) in dependencies(manifest) {
            let Some(installed) = user.installed(folder, name) else { return Ok(false) };
            let version = installed["version"].as_str().unwrap_or_default();
            let is_right = match Range::parse(specification) {
                // A link leads to the member as the tree has it, whatever its version is now.
                _ if is_member(name) => true,
                Some(range) => {
                    from_registry.push(format!("{name}@{version}"));
                    range.allows(version)
                }
                None => dependencies(&users_manifest).any(|users| users == (name, specification)),
            };
            if !is_right {
                return Ok(false);
            }
        }
    }
    Ok(user.has_pinned_packages(&from_registry)? && user.has_layout_of_checks())
}

struct User<'a> {
    workspace: &'a Workspace<'a>,
    files: &'a dyn UsersFiles,
}

impl User<'_> {
    /// The manifest of the package that Node would find from a folder of the workspace.
    fn installed(&self, folder: &str, name: &str) -> Option<Value> {
        let folder = self.workspace.root.path_of(folder);
        let file = format!("node_modules/{name}/package.json");
        let mut found = folder_and_ancestors(folder.trim_end_matches('/'))
            .map(|above| self.json(&in_folder(above, &file)));
        found.find(Value::is_object)
    }

    /// Whether the user has what the tree's lockfile pins. `installed` is known to be there.
    fn has_pinned_packages(&self, installed: &[String]) -> Result<bool> {
        let Workspace { root, manager, .. } = self.workspace;
        let Some(name) = manager.lockfiles().iter().find(|name| root.has(name)) else {
            return Ok(true);
        };
        let (text, users_text) = (root.text(name)?, self.text(name).unwrap_or_default());
        let Some(wanted) = pins(*manager, &text) else {
            return Ok(text.is_empty() || text == users_text);
        };

        // These two keep a lockfile of what they really installed.
        let record = match manager {
            Manager::Npm => self.text("node_modules/.package-lock.json"),
            Manager::Pnpm => self.text("node_modules/.pnpm/lock.yaml"),
            Manager::YarnClassic | Manager::YarnBerry | Manager::Bun => None,
        };
        let recorded = record.and_then(|record| pins(*manager, &record)).unwrap_or_default();
        Ok(pins(*manager, &users_text).unwrap_or_default() == wanted
            && recorded.iter().chain(installed).all(|pin| wanted.contains(pin)))
    }

    /// Checks have Yarn use `node_modules`, and it runs no script unless it filled that itself.
    fn has_layout_of_checks(&self) -> bool {
        self.workspace.manager != Manager::YarnBerry
            || self.text("node_modules/.yarn-state.yml").is_some()
    }

    fn text(&self, name: &str) -> Option<String> {
        self.files.text(&self.workspace.root.path_of(name))
    }

    fn json(&self, path: &str) -> Value {
        self.files.text(path).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }
}

fn in_folder(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}
