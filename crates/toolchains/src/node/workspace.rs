//! Workspaces: packages in one repository that are installed together and may use one another.

use ouroboros_core::regex;
use regex::Regex;
use serde_json::Value;

use super::manager::Manager;
use crate::files::{ProjectFiles, Result};
use crate::folder::ProjectFolder;
use crate::manifest;

/// A folder with a `package.json`, and the packages below it that it lists. Most list none.
pub(super) struct Workspace<'a> {
    pub(super) root: ProjectFolder<'a>,
    pub(super) manifest: Value,
    pub(super) manager: Manager,
    included: Vec<Regex>,
    excluded: Vec<Regex>,
}

pub(super) struct Member {
    /// Its folder, from the workspace's root.
    pub(super) path: String,
    pub(super) manifest: Value,
}

impl<'a> Workspace<'a> {
    pub(super) fn at(root: &ProjectFolder<'a>) -> Result<Self> {
        let manifest = manifest::read(root, "package.json")?;
        let manager = Manager::of(root, &manifest)?;

        let pnpm_settings = root.text("pnpm-workspace.yaml")?;
        let mut patterns = packages_in_yaml(&pnpm_settings);
        if manager != Manager::Pnpm {
            let field = &manifest["workspaces"];
            let listed = field.as_array().or(field["packages"].as_array());
            patterns = listed.into_iter().flatten().filter_map(Value::as_str).collect();
        }
        let (excluded, included): (Vec<_>, Vec<_>) =
            patterns.into_iter().partition(|pattern| pattern.starts_with('!'));
        let included = included.into_iter().filter_map(folder_pattern).collect();
        let excluded = excluded.into_iter().filter_map(|not| folder_pattern(&not[1..])).collect();
        Ok(Self { root: root.clone(), manifest, manager, included, excluded })
    }

    /// The workspace that `folder` is a member of, with the path from its root to there.
    pub(super) fn around(folder: &ProjectFolder<'a>) -> Result<Option<(Self, String)>> {
        for (ancestor, path) in folder.ancestors() {
            if ancestor.has_any(&["package.json", "pnpm-workspace.yaml"]) {
                let workspace = Self::at(&ancestor)?;
                if workspace.lists(path) {
                    return Ok(Some((workspace, path.to_owned())));
                }
            }
        }
        Ok(None)
    }

    /// Its members, without the root.
    pub(super) fn members(&self) -> Result<Vec<Member>> {
        if self.included.is_empty() {
            return Ok(Vec::new());
        }
        let folders = self.root.paths().filter_map(|path| path.strip_suffix("/package.json"));
        let member = |path: &str| {
            let manifest = manifest::read(&self.root, &format!("{path}/package.json"))?;
            Ok(Member { path: path.to_owned(), manifest })
        };
        folders.filter(|path| self.lists(path)).map(member).collect()
    }

    fn lists(&self, path: &str) -> bool {
        let path = format!("{path}/");
        let matches = |patterns: &[Regex]| patterns.iter().any(|pattern| pattern.is_match(&path));
        matches(&self.included) && !matches(&self.excluded) && !path.contains("node_modules/")
    }
}

/// The name and the specification of each package that `manifest` needs in order to be tested.
pub(super) fn dependencies(manifest: &Value) -> impl Iterator<Item = (&str, &str)> {
    let tables = ["dependencies", "devDependencies"].into_iter();
    let entries = tables.filter_map(|table| manifest[table].as_object()).flatten();
    entries.filter_map(|(name, specification)| Some((name.as_str(), specification.as_str()?)))
}

/// The members that other members use, each after those that it uses itself.
pub(super) fn used_members(members: &[Member]) -> Vec<&Member> {
    let mut waiting: Vec<_> =
        members.iter().filter(|used| members.iter().any(|user| user.uses(used))).collect();
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        // In a circle none is ready, and any may go first.
        let ready = waiting.iter().position(|user| !waiting.iter().any(|used| user.uses(used)));
        ordered.push(waiting.remove(ready.unwrap_or(0)));
    }
    ordered
}

impl Member {
    fn uses(&self, other: &Self) -> bool {
        let tables = ["dependencies", "devDependencies", "peerDependencies"];
        let declares = |name| tables.iter().any(|table| self.manifest[table].get(name).is_some());
        self.path != other.path && other.manifest["name"].as_str().is_some_and(declares)
    }
}

/// A regular expression for the folders that a glob matches, each with a slash at its end.
pub(super) fn folder_pattern(glob: &str) -> Option<Regex> {
    let parts = glob.split('/').filter(|part| !matches!(*part, "" | "."));
    let translate = |part| {
        if part == "**" {
            return "(?:[^/]+/)*".to_owned();
        }
        let part = regex::escape(part).replace(r"\*", "[^/]*").replace(',', "|");
        format!("(?:{})/", part.replace(r"\{", "(?:").replace(r"\}", ")"))
    };
    Regex::new(&format!("^{}$", parts.map(translate).collect::<String>())).ok()
}

/// The list `packages` of `pnpm-workspace.yaml`, in either of YAML's two forms.
fn packages_in_yaml(text: &str) -> Vec<&str> {
    let list = regex!(r#"(?m)^["']?packages["']?:(.*(?:\n(?:[\s#\]-].*)?$)*)"#).captures(text);
    let list = list.map_or("", |found| found.extract::<1>().1[0]);
    let items = regex!(r#"(#.*)|'([^']*)'|"([^"]*)"|([\w.*@][^\s,\]]*)"#).captures_iter(list);
    items.map(|item| item.extract::<1>().1[0]).filter(|item| !item.starts_with('#')).collect()
}
