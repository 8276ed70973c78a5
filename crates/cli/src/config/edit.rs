//! Writes settings, keeping the comments and the layout of the user's file.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::Result;
use ouroboros_core::document::{Node, Problem};
use ouroboros_core::text;
use ouroboros_hosts::replace_file;
use serde_json::{Value, json};
use yaml_edit::Document;
use yaml_edit::path::YamlPath;

use super::roles::{Backend, cannot_edit};
use super::{KEYS, Key, MAX_BYTES, OWN_FILE, SHARED_FILE, document, read_text};

/// Returns the value and the file that it went to.
pub(crate) fn set(state: &Path, name: &str, typed: &str) -> Result<(Value, PathBuf)> {
    set_in(state, name, typed, true)
}

/// The same, but always in our own file, which `uninstall` removes.
pub(crate) fn set_own(state: &Path, name: &str, typed: &str) -> Result<(Value, PathBuf)> {
    set_in(state, name, typed, false)
}

fn set_in(state: &Path, name: &str, typed: &str, may_share: bool) -> Result<(Value, PathBuf)> {
    let key = Key::named(name).ok_or_else(|| {
        let meant = text::nearest(name, KEYS.iter().map(|key| key.name));
        let otherwise =
            crate::switching::instead_of(name).unwrap_or("`ouroboros config show` lists them.");
        let hint = meant.map_or(otherwise.into(), |key| format!("Did you mean `{key}`?"));
        Problem::new(format!("`{name}` is not a setting"), hint)
    })?;
    let (mut value, mut shared) = (key.parse(typed)?, key.shared);
    let added = document(&state.join(OWN_FILE))?
        .map(|own| own.to_json()["orchestrator"]["acp_agents"].take());
    if matches!(name, "orchestrator.runtime_backend" | "llm.backend") {
        match Backend::named(typed) {
            _ if added.is_some_and(|agents| agents.get(typed).is_some()) => shared = false,
            Ok(Backend::Host(host)) => value = host.name.into(),
            Ok(Backend::Api(_)) if name != "llm.backend" => return Err(cannot_edit(typed).into()),
            other => {
                shared = other.map(|_| matches!(typed, "litellm" | "openai" | "openrouter"))?;
            }
        }
    }
    fs_err::create_dir_all(state)?;
    let lock = fs_err::File::create(state.join("config.lock"))?;
    lock.file().lock()?;

    let (shared_path, own_path) = (state.join(SHARED_FILE), state.join(OWN_FILE));
    let edited = if shared && may_share { with_value(&shared_path, name, &value)? } else { None };
    let overruled = document(&own_path)?
        .is_some_and(|own| !own.to_json().pointer(&pointer(name)).is_none_or(Value::is_null));
    // Our file is read last, so a value that is there must be changed there.
    if let Some(edited) = edited.filter(|_| !overruled) {
        replace_file(&shared_path, &edited)?;
        return Ok((value, shared_path));
    }
    let edited = match with_value(&own_path, name, &value)? {
        Some(edited) => edited,
        None => serde_saphyr::to_string(&expected(&own_path, name, &value)?)?,
    };
    replace_file(&own_path, &edited)?;
    Ok((value, own_path))
}

fn pointer(name: &str) -> String {
    format!("/{}", name.replace('.', "/"))
}

/// What the file should say once `name` is set.
fn expected(path: &Path, name: &str, value: &Value) -> Result<Value> {
    let root = document(path)?;
    let (section, leaf) = name.split_once('.').unwrap_or_default();
    for node in root.iter().chain(root.as_ref().and_then(|root| root.get(section))) {
        node.entries("this part").map_err(|problem| problem.in_file(path.display()))?;
    }
    let mut all = root.map_or(json!({}), |root| root.to_json());
    all[section][leaf] = value.clone();
    Ok(all)
}

/// The file's text with one value changed; nothing, if the edit would change anything else.
fn with_value(path: &Path, name: &str, value: &Value) -> Result<Option<String>> {
    let expected = expected(path, name, value)?;
    let source = if path.exists() { read_text(path, MAX_BYTES)? } else { String::new() };
    let (section, leaf) = name.split_once('.').unwrap_or_default();
    let appended =
        format!("{}\n{section}:\n  {leaf}: {value}\n", source.trim_end()).trim_start().to_owned();
    let in_place = || {
        let file = yaml_edit::YamlFile::from_str(&source).ok()?;
        let holder = Document::from_str(&format!("value: {value}")).ok()?;
        file.document()?.try_set_path(name, holder.as_mapping()?.get("value")?).ok()?;
        Some(file.to_string())
    };
    let is_right = |text: &String| Node::parse(text).is_ok_and(|root| root.to_json() == expected);
    Ok(Some(appended).filter(is_right).or_else(|| in_place().filter(is_right)))
}

/// Writes our own file with every setting as a comment. Returns its path, and whether it is new.
pub(crate) fn init(state: &Path) -> Result<(PathBuf, bool)> {
    let path = state.join(OWN_FILE);
    if path.exists() {
        return Ok((path, false));
    }
    let (mut text, mut current) =
        (String::from("# Read after config.yaml. Take the # off a key to set it.\n"), "");
    for key in KEYS {
        let (section, leaf) = key.name.split_once('.').unwrap_or_default();
        if std::mem::replace(&mut current, section) != section {
            write!(text, "\n{section}:\n")?;
        }
        writeln!(text, "  # {}\n  {}", key.about, format!("# {leaf}: {}", key.default).trim_end())?;
    }
    fs_err::create_dir_all(state)?;
    replace_file(&path, &text)?;
    Ok((path, true))
}
