//! The packages that a Python project declares, wherever it declares them.

use std::collections::{BTreeMap, BTreeSet};

use ouroboros_core::regex;
use serde_json::Value;

use crate::files::{ProjectFiles, Result, extension, parent_folder};
use crate::manifest;

use super::configuration::{entries, ini_entries, ini_value, resolve, strings};
use super::{extension_modules, poetry};

/// How much the checks depend on a requirement.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    /// The code or its tests import it.
    Always,
    /// It is among the developers' tools, of which a user may have left some out.
    Development,
    /// It is for something else, such as the documentation or an optional feature.
    Optional,
}

impl Need {
    /// What a group, an extra or a file of requirements is for, by its name.
    fn of_group(name: &str) -> Self {
        match name.to_lowercase().as_str() {
            "" | "main" | "base" | "common" | "test" | "tests" | "testing" | "hatch-test" => {
                Self::Always
            }
            "dev" | "develop" | "development" | "local" | "default" | "lint" | "typing"
            | "types" | "mypy" => Self::Development,
            _ => Self::Optional,
        }
    }
}

/// The requirements on a registry. One on a path or a URL could be a worker's own code.
#[derive(Debug, Default)]
pub(super) struct Requirements {
    pub(super) needs: BTreeMap<String, Need>,
    /// The packages that must not come from the registry: the project's own, and those for which it
    /// names another source.
    pub(super) local_names: BTreeSet<String>,
}

/// Gives the text of a file by its path from the project. An absent file is empty.
pub(super) type ReadFile<'a> = &'a dyn Fn(&str) -> Result<String>;

impl Requirements {
    /// Adds what one project declares. `tree` says which files to ask `read` for.
    pub(super) fn add_project(&mut self, tree: &dyn ProjectFiles, read: ReadFile) -> Result<()> {
        let pyproject = manifest::parse(&read("pyproject.toml")?).unwrap_or_default();
        let (setup_cfg, setup_py) = (read("setup.cfg")?, read("setup.py")?);
        let name = project_name(&pyproject).map(String::from);
        let name = name.or_else(|| ini_value(&setup_cfg, "metadata", "name")).unwrap_or_default();

        let mut reader = ListReader { read, name: normalised(&name), lists: BTreeMap::new() };
        let for_build = extension_modules::build_requirements(&pyproject, &setup_py);
        reader.add_lines(List::Group("main".into()), for_build);
        let mut starts = reader.take_pyproject(&pyproject);
        starts.extend(reader.take_setuptools(&setup_cfg, &setup_py));
        starts.extend(files(tree).map(|(path, need)| (List::File(path.into()), need)));

        // Taking the most needed first means that no list has to be read twice.
        starts.sort_by_key(|(_, need)| *need);
        let mut seen = BTreeSet::new();
        for (list, need) in starts {
            for requirement in reader.expand(list, &mut seen)? {
                let known = self.needs.entry(requirement).or_insert(need);
                *known = need.min(*known);
            }
        }

        let sources = entries(&pyproject["tool"]["uv"]["sources"]).map(|(name, _)| name.as_str());
        self.local_names.extend(sources.chain([name.as_str()]).map(normalised));
        self.local_names.remove("");
        self.needs.retain(|requirement, _| !self.local_names.contains(&name_in(requirement)));
        Ok(())
    }
}

/// The files of requirements in a project, each with what it is for.
pub(super) fn files(tree: &dyn ProjectFiles) -> impl Iterator<Item = (&str, Need)> {
    let listing = regex!(concat!(
        r"^(?:requirements[/_.-]?([\w-]*)|([\w-]+)[_-]requirements|(tests?)/requirements)",
        r"\.txt$",
    ));
    tree.paths().filter(|path| extension(path) == "txt").filter_map(move |path| {
        let (_, [group]) = listing.captures(path)?.extract();
        Some((path, Need::of_group(group)))
    })
}

pub(super) fn project_name(pyproject: &Value) -> Option<&str> {
    pyproject["project"]["name"].as_str().or_else(|| pyproject["tool"]["poetry"]["name"].as_str())
}

/// The normalised name of the package that a requirement asks for.
pub(super) fn name_in(requirement: &str) -> String {
    normalised(regex!(r"^[\w.-]*").find(requirement).map_or("", |name| name.as_str()))
}

pub(super) fn normalised(name: &str) -> String {
    regex!(r"[-_.]+").replace_all(name.trim(), "-").to_lowercase()
}

/// A list of requirements, which may include others.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum List {
    Group(String),
    Extra(String),
    File(String),
}

enum Entry {
    Line(String),
    Include(List),
}

/// Gathers the lists of one project, and follows them into each other.
struct ListReader<'a> {
    read: ReadFile<'a>,
    name: String,
    lists: BTreeMap<List, Vec<Entry>>,
}

impl ListReader<'_> {
    /// Takes in the lists of `pyproject.toml`, and returns them with what each is for.
    fn take_pyproject(&mut self, pyproject: &Value) -> Vec<(List, Need)> {
        let (project, tool) = (&pyproject["project"], &pyproject["tool"]);
        let group = |name: &str| List::Group(normalised(name));
        self.add_array(group("main"), &project["dependencies"]);
        self.add_array(group("dev"), &tool["uv"]["dev-dependencies"]);
        for (name, array) in entries(&project["optional-dependencies"]) {
            self.add_array(List::Extra(normalised(name)), array);
        }
        for groups in [&pyproject["dependency-groups"], &tool["pdm"]["dev-dependencies"]] {
            entries(groups).for_each(|(name, array)| self.add_array(group(name), array));
        }
        for (name, environment) in entries(&tool["hatch"]["envs"]) {
            self.add_array(group(name), &environment["dependencies"]);
        }
        let listed_files = strings(&tool["setuptools"]["dynamic"]["dependencies"]["file"]);
        self.add_lines(group("main"), listed_files.map(|file| format!("-r {file}")));

        let poetry = &tool["poetry"];
        let mut tables =
            vec![("main", &poetry["dependencies"]), ("dev", &poetry["dev-dependencies"])];
        let groups = entries(&poetry["group"]);
        tables.extend(groups.map(|(name, table)| (name.as_str(), &table["dependencies"])));
        for (name, table) in tables {
            for (package, entry) in entries(table) {
                let list = group(if entry["optional"] == true { "optional" } else { name });
                self.add_lines(list, poetry::requirements(package, entry));
            }
        }

        let mut starts = self.lists_by_name();
        let defaults = strings(&tool["uv"]["default-groups"]);
        starts.extend(defaults.map(|name| (group(name), Need::Development)));
        starts
    }

    /// Does the same for `setup.cfg`, and for the lists that `setup.py` writes out in full.
    fn take_setuptools(&mut self, setup_cfg: &str, setup_py: &str) -> Vec<(List, Need)> {
        let main = || List::Group("main".into());
        let lines = |value: &str| {
            value.lines().map(|line| line.replace("file:", "-r ")).collect::<Vec<_>>()
        };
        for key in ["install_requires", "tests_require"] {
            self.add_lines(
                main(),
                lines(&ini_value(setup_cfg, "options", key).unwrap_or_default()),
            );
        }
        for (name, value) in ini_entries(setup_cfg, "options.extras_require") {
            self.add_lines(List::Extra(normalised(name)), lines(&value));
        }

        let list = regex!(concat!(
            r#"\b(?:install_requires|tests_require)\s*=\s*"#,
            r#"\[((?:\s|,|"[^"\n]*"|'[^'\n]*'|#.*\n)*)\]"#,
        ));
        let item = regex!(r#""([^"]*)"|'([^']*)'|#.*()"#);
        for found in list.captures_iter(setup_py) {
            let items = item.captures_iter(&found[1]).map(|item| item.extract::<1>().1[0].into());
            self.add_lines(main(), items);
        }
        self.lists_by_name()
    }

    fn add_array(&mut self, list: List, array: &Value) {
        let included = array.as_array().into_iter().flatten();
        let included = included.filter_map(|entry| entry["include-group"].as_str());
        let included = included.map(|name| Entry::Include(List::Group(normalised(name))));
        self.lists.entry(list.clone()).or_default().extend(included);
        self.add_lines(list, strings(array).map(String::from));
    }

    fn add_lines(&mut self, list: List, lines: impl IntoIterator<Item = String>) {
        self.lists.entry(list).or_default().extend(lines.into_iter().map(Entry::Line));
    }

    fn lists_by_name(&self) -> Vec<(List, Need)> {
        let need = |list: &List| match list {
            List::Group(name) | List::Extra(name) | List::File(name) => Need::of_group(name),
        };
        self.lists.keys().map(|list| (list.clone(), need(list))).collect()
    }

    /// The requirements in `start` and in all that it includes, but for the lists already `seen`.
    fn expand(&mut self, start: List, seen: &mut BTreeSet<List>) -> Result<Vec<String>> {
        let included_file = regex!(r"^(?:-r|--requirement)[\s=]*([^\s#]+)");
        let with_extras = regex!(r"^(?:-e\s+)?([\w./-]+)\s*\[([^\]]*)\]");
        // A name, then perhaps extras, then perhaps versions and markers, then perhaps a comment.
        let on_registry = regex!(concat!(
            r"^([A-Za-z0-9][\w.-]*\s*(?:\[[\w, .-]*\])?\s*(?:[<>=!~;(][^#@\\]*?)?)",
            r"\s*(?:(?:[#\\]|--hash).*)?$",
        ));

        let mut requirements = Vec::new();
        let mut pending = vec![start];
        while let Some(list) = pending.pop() {
            if !seen.insert(list.clone()) {
                continue;
            }
            let (folder, entries) = match &list {
                List::File(path) => {
                    let text = (self.read)(path)?;
                    (
                        parent_folder(path),
                        text.lines().map(|line| Entry::Line(line.into())).collect(),
                    )
                }
                _ => ("", self.lists.remove(&list).unwrap_or_default()),
            };
            for entry in entries {
                let line = match &entry {
                    Entry::Line(line) => line.trim(),
                    Entry::Include(other) => {
                        pending.push(other.clone());
                        continue;
                    }
                };
                if let Some(found) = included_file.captures(line) {
                    pending.extend(resolve(folder, &found[1]).map(List::File));
                } else if let Some(found) = with_extras.captures(line)
                    && (&found[1] == "." || normalised(&found[1]) == self.name)
                {
                    pending.extend(found[2].split(',').map(|name| List::Extra(normalised(name))));
                } else if let Some(found) = on_registry.captures(line) {
                    requirements.push(found[1].trim().to_owned());
                }
            }
        }
        Ok(requirements)
    }
}
