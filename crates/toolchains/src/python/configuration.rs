//! Reads what a project's settings say about its tools, in TOML and in INI.

use regex::Regex;
use serde_json::Value;

use crate::files::{ProjectFiles, Result};
use crate::manifest;

/// The places in which one tool may be configured: INI files with their sections, and the tables of
/// `pyproject.toml`.
pub(super) struct ToolSettings {
    pub(super) sections: &'static [(&'static str, &'static str)],
    pub(super) tables: &'static [&'static str],
}

impl ToolSettings {
    /// The words of the option `key`, from the first place that sets it.
    pub(super) fn words(&self, tree: &dyn ProjectFiles, key: &str) -> Result<Vec<String>> {
        let pyproject = manifest::read(tree, "pyproject.toml")?;
        let tables = self.tables.iter().filter_map(|table| pyproject.pointer(table));
        let mut values: Vec<_> = tables.flat_map(|table| strings(&table[key])).collect();

        let mut in_ini = None;
        for (file, section) in self.sections {
            if values.is_empty() && in_ini.is_none() {
                in_ini = ini_value(&tree.text(file)?, section, key);
            }
        }
        values.extend(in_ini.as_deref());
        let words = values.iter().flat_map(|value| value.split([',', ' ', '\n']));
        Ok(words.filter(|word| !word.is_empty()).map(Into::into).collect())
    }
}

/// The value of `key` in a section of an INI file, with each of its lines trimmed.
pub(super) fn ini_value(text: &str, section: &str, key: &str) -> Option<String> {
    ini_entries(text, section).into_iter().find(|(name, _)| *name == key).map(|(_, value)| value)
}

/// The keys and values of one section of an INI file.
pub(super) fn ini_entries<'a>(text: &'a str, section: &str) -> Vec<(&'a str, String)> {
    let heading = format!("[{section}]");
    let lines = text.lines().skip_while(|line| line.trim_end() != heading).skip(1);
    let lines = lines.take_while(|line| !line.starts_with('['));

    let mut entries: Vec<(&str, String)> = Vec::new();
    for line in lines.filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        if line.starts_with([' ', '\t']) {
            entries.last_mut().into_iter().for_each(|(_, value)| value.extend(["\n", line.trim()]));
        } else if let Some((key, value)) = line.split_once(['=', ':']) {
            entries.push((key.trim(), value.trim().to_owned()));
        }
    }
    entries
}

/// A value that is one string or a list of them.
pub(super) fn strings(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().into_iter().flatten().chain([value]).filter_map(Value::as_str)
}

/// The entries of a value that is a table. Any other value has none.
pub(super) fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// A pattern for paths, with `*` and `**`.
pub(super) struct Glob(Option<Regex>);

impl Glob {
    pub(super) fn new(glob: &str) -> Self {
        let parts = glob.split('/').filter(|part| !matches!(*part, "" | "."));
        let part_pattern = |part| match part {
            "**" => "(?:[^/]+/)*".to_owned(),
            _ => regex::escape(part).replace(r"\*", "[^/]*") + "/",
        };
        Self(Regex::new(&format!("^{}", parts.map(part_pattern).collect::<String>())).ok())
    }

    /// Whether `path` is something that it names, or lies inside that.
    pub(super) fn contains(&self, path: &str) -> bool {
        self.0.as_ref().is_some_and(|pattern| pattern.is_match(&format!("{path}/")))
    }
}

/// The path that `relative` leads to from `folder`, unless that is outside the project.
pub(super) fn resolve(folder: &str, relative: &str) -> Option<String> {
    let mut parts: Vec<_> = folder.split_terminator('/').collect();
    for part in relative.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ => parts.push(part),
        }
    }
    (!relative.starts_with('/')).then(|| parts.join("/"))
}
