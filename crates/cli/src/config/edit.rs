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

use super::backend::{BACKEND, Backend, RUNTIME, cannot_edit};
use super::keys::SettingsFile;
use super::{KEYS, MAX_BYTES, OWN_FILE, SHARED_FILE, SettingKey, document, read_text};
use crate::switching;

/// Sets a key, in the file that Python Ouroboros shares if that would understand it. Returns the
/// value, and the file that it went to.
pub(crate) fn set(state: &Path, name: &str, typed: &str) -> Result<(Value, PathBuf)> {
    let (value, file) = parse_setting(state, name, typed)?;
    let path = write(state, name, &value, file)?;
    Ok((value, path))
}

/// Sets a key in our own file, which `uninstall` removes.
pub(crate) fn set_own(state: &Path, name: &str, typed: &str) -> Result<()> {
    let (value, _) = parse_setting(state, name, typed)?;
    write(state, name, &value, SettingsFile::Own)?;
    Ok(())
}

/// The value as it is stored, and the file that it belongs in.
fn parse_setting(state: &Path, name: &str, typed: &str) -> Result<(Value, SettingsFile)> {
    let key = SettingKey::named(name).ok_or_else(|| unknown_key(name))?;
    let value = key.parse(typed)?;
    let own = own_settings(state)?;
    if name != RUNTIME && name != BACKEND {
        return Ok((value, key.file));
    }

    // Python Ouroboros has these two keys, but refuses a name that it does not know.
    if own["orchestrator"]["acp_agents"].get(typed).is_some() {
        return Ok((value, SettingsFile::Own));
    }
    match Backend::named(typed)? {
        Backend::Host(host) => Ok((host.name.into(), key.file)),
        Backend::Api(_) if name == RUNTIME => Err(cannot_edit(typed).into()),
        _ if matches!(typed, "litellm" | "openai" | "openrouter") => Ok((value, key.file)),
        _ => Ok((value, SettingsFile::Own)),
    }
}

fn unknown_key(name: &str) -> Problem {
    let hint = match text::nearest(name, KEYS.iter().map(|key| key.name)) {
        Some(meant) => format!("Did you mean `{meant}`?"),
        None => switching::instead_of(name).unwrap_or("`ouroboros config show` lists them.").into(),
    };
    Problem::new(format!("`{name}` is not a setting"), hint)
}

fn own_settings(state: &Path) -> Result<Value, Problem> {
    Ok(document(&state.join(OWN_FILE))?.map(|root| root.to_json()).unwrap_or_default())
}

/// Writes to the `wanted` file if it can, and else to our own. Returns the path that it wrote.
fn write(state: &Path, name: &str, value: &Value, wanted: SettingsFile) -> Result<PathBuf> {
    fs_err::create_dir_all(state)?;
    let lock = fs_err::File::create(state.join("config.lock"))?;
    lock.file().lock()?;

    if wanted == SettingsFile::Shared {
        let path = state.join(SHARED_FILE);
        let edited = with_value(&path, name, value)?;
        // Our file is read last, so a value that is there must be changed there.
        let (section, leaf) = name.split_once('.').unwrap_or_default();
        let is_in_own_file = !own_settings(state)?[section][leaf].is_null();
        if let Some(edited) = edited.filter(|_| !is_in_own_file) {
            replace_file(&path, &edited)?;
            return Ok(path);
        }
    }

    let path = state.join(OWN_FILE);
    let edited = match with_value(&path, name, value)? {
        Some(edited) => edited,
        // Our own file may lose its layout, which the user's shared one must not.
        None => serde_saphyr::to_string(&expected(&path, name, value)?)?,
    };
    replace_file(&path, &edited)?;
    Ok(path)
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

/// The file's text with one value changed, unless every way to do that would change more.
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

    let mut text = String::from("# Read after config.yaml. Take the # off a key to set it.\n");
    for keys in KEYS.chunk_by(|one, next| one.section() == next.section()) {
        write!(text, "\n{}:\n", keys[0].section())?;
        for key in keys {
            let example = format!("# {}: {}", key.leaf(), key.default);
            writeln!(text, "  # {}\n  {}", key.about, example.trim_end())?;
        }
    }
    fs_err::create_dir_all(state)?;
    replace_file(&path, &text)?;
    Ok((path, true))
}
