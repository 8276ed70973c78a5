//! Gathers the settings from their layers, the weakest first.

use std::collections::BTreeMap;
use std::path::Path;

use ouroboros_core::document::{MappingEntry, Node, Problem};
use ouroboros_core::text;
use ouroboros_workspace::Env;

use super::files::{document, saved_variables};
use super::{
    Config, KEYS, OWN_FILE, SHARED_FILE, SettingKey, SettingSource, SettingValue, state_folder,
};
use crate::args::Overrides;
use crate::debug_log;

pub(super) const MODEL_FLAG: &str = "--model";
/// Each flag that stands for a setting.
const FLAGS: [(&str, &str); 9] = [
    ("--runtime", "orchestrator.runtime_backend"),
    ("--llm-backend", "llm.backend"),
    (MODEL_FLAG, "models.default"),
    ("--pin-models", "models.pin"),
    ("--executor", "pool.executor"),
    ("--remote", "pool.remote"),
    ("--queue", "pool.queue"),
    ("--mcp-config", "mcp.config"),
    ("--wait", "limits.wait"),
];

impl Config {
    pub(crate) fn load(mut env: Env, flags: &Overrides) -> Result<Self, Problem> {
        let state = state_folder(&env)?;
        for (name, value) in saved_variables(&state.join(".env"))? {
            env.entry(name).or_insert(value);
        }
        // Workers and checks get their variables from these, and the log is not theirs to write.
        env.remove(debug_log::VARIABLE);
        let credentials = document(&state.join("credentials.yaml"))?;
        let mut config = Self {
            state,
            env,
            values: BTreeMap::new(),
            credentials,
            unread: vec![],
            flags: flags.clone(),
        };

        for key in KEYS.iter().filter(|key| !key.default.is_empty()) {
            let value = key.parse(key.default)?;
            config.values.insert(key.name, SettingValue { value, source: None });
        }
        for path in [SHARED_FILE, OWN_FILE].map(|file| config.state.join(file)) {
            if let Some(root) = document(&path)? {
                config
                    .read_file(&root, &path)
                    .map_err(|problem| problem.in_file(path.display()))?;
            }
        }
        config.read_variables()?;
        for (flag, name) in FLAGS {
            if let Some((key, typed)) = SettingKey::named(name).zip(flags.get(flag)) {
                config.set_typed(key, typed, SettingSource::Flag(flag))?;
            }
        }
        Ok(config)
    }

    fn read_variables(&mut self) -> Result<(), Problem> {
        for key in KEYS.iter() {
            let mut names = key.variables.iter().map(|name| format!("OUROBOROS_{name}"));
            let is_set = |name: &String| self.env.get(name).is_some_and(|value| !value.is_empty());
            if let Some(name) = names.find(is_set) {
                let typed = self.env[&name].clone();
                self.set_typed(key, &typed, SettingSource::Variable(name))?;
            }
        }
        Ok(())
    }

    fn set_typed(
        &mut self,
        key: &SettingKey,
        typed: &str,
        source: SettingSource,
    ) -> Result<(), Problem> {
        let value = key.parse(typed).map_err(|problem| problem.in_file(&source))?;
        self.values.insert(key.name, SettingValue { value, source: Some(source) });
        Ok(())
    }

    /// A key that we do not know is taken to be Python Ouroboros's, and is passed over. But one
    /// that is nearly ours is refused as a typing mistake.
    fn read_file(&mut self, root: &Node, path: &Path) -> Result<(), Problem> {
        for section in root.entries("the configuration")? {
            if KEYS.iter().any(|key| key.section() == section.key) {
                self.read_section(section, path)?;
            } else {
                refuse_mistyped_section(section)?;
                self.unread.push(section.key.clone());
            }
        }
        Ok(())
    }

    fn read_section(&mut self, section: &MappingEntry, path: &Path) -> Result<(), Problem> {
        for entry in section.node.entries(&format!("`{}`", section.key))? {
            let name = format!("{}.{}", section.key, entry.key);
            let key = SettingKey::named(&name);
            if key.is_none() {
                refuse_mistyped_key(&section.key, entry)?;
            }
            match key {
                _ if entry.node.is_null() => {}
                Some(key) => {
                    let source = Some(SettingSource::File { path: path.into(), line: entry.line });
                    let value = key.read(&entry.node)?;
                    self.values.insert(key.name, SettingValue { value, source });
                }
                None => self.unread.push(name),
            }
        }
        Ok(())
    }
}

fn refuse_mistyped_section(section: &MappingEntry) -> Result<(), Problem> {
    if let Some(meant) = text::nearest(&section.key, KEYS.iter().map(SettingKey::section)) {
        return Err(mistyped(section, &format!("`{meant}`")));
    }
    match KEYS.iter().find(|key| section.key == key.leaf() || section.key == key.name) {
        Some(key) => {
            let meant = format!("`{}`, indented under `{}:`", key.leaf(), key.section());
            Err(mistyped(section, &meant))
        }
        None => Ok(()),
    }
}

fn refuse_mistyped_key(section: &str, entry: &MappingEntry) -> Result<(), Problem> {
    // The key of a host that only Python Ouroboros has is very like the keys of ours.
    if entry.key.ends_with("_cli_path") {
        return Ok(());
    }
    let leaves = KEYS.iter().filter(|key| key.section() == section).map(SettingKey::leaf);
    match text::nearest(&entry.key, leaves) {
        Some(meant) => Err(mistyped(entry, &format!("`{meant}`"))),
        None => Ok(()),
    }
}

fn mistyped(entry: &MappingEntry, meant: &str) -> Problem {
    let cause = format!("`{}` is not a setting", entry.key);
    Problem::at(entry.line, cause, format!("Did you mean {meant}?"))
}
