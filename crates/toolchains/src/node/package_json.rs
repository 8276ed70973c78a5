//! Which parts of `package.json` are test material, and which of its scripts a command runs.

use ouroboros_core::regex;
use serde_json::{Map, Value};

use super::script::is_placeholder;
use crate::files::{ProjectFiles, Result};
use crate::manifest;
use crate::material::{ChangeContext, ChangedFile, MaterialKind, NamedScript, SharedFile};

/// The parts that configure a runner or a linter.
const RUNNER_SETTINGS: [&str; 11] = [
    "/jest",
    "/mocha",
    "/ava",
    "/tap",
    "/nyc",
    "/c8",
    "/eslintConfig",
    "/xo",
    "/standard",
    "/tsd",
    "/config",
];

/// The scripts that a package manager may run when it is given `arguments`.
pub(super) fn scripts_named_in(
    arguments: &[String],
    base: &dyn ProjectFiles,
) -> Result<Vec<NamedScript>> {
    let manifest = manifest::read(base, "package.json")?;
    let script_named = |name: &String| {
        let text = manifest["scripts"][name].as_str()?.to_owned();
        Some(NamedScript::new(name, text))
    };
    Ok(arguments.iter().filter_map(script_named).collect())
}

pub(super) fn split(change: &ChangedFile, context: &ChangeContext<'_>) -> SharedFile {
    let (old, new) = (change.old_text(), change.new_text());
    let old_manifest = manifest::parse(old).unwrap_or_default();
    // A script that a criterion asks for is what the work is about, unless it is the project's tests.
    let is_requested = |name: &str| {
        name != "test"
            && old_manifest["scripts"][name].is_null()
            && context.criteria_ask_for_script(name)
    };
    let combine = |code, material| combine(code, material, &is_requested);
    let new_code_old_material = combine(new, old);
    SharedFile {
        kind: MaterialKind::RunnerConfiguration,
        only_adds: keeps_all_of(&new_code_old_material, new),
        new_code_old_material,
        old_code_new_material: combine(old, new),
    }
}

/// Whether the manifest `new` has all that `restored` has, but for a placeholder of a script.
fn keeps_all_of(restored: &str, new: &str) -> bool {
    let (Some(mut restored), Some(new)) = (manifest::parse(restored), manifest::parse(new)) else {
        return false;
    };
    if let Some(scripts) = restored.get_mut("scripts").and_then(Value::as_object_mut) {
        scripts.retain(|_, script| !script.as_str().is_some_and(is_placeholder));
    }
    manifest::is_contained(&restored, &new)
}

/// The manifest `code` with the test material of `material`. It keeps its text if that is the same
/// already, or if either does not parse.
fn combine(code: &str, material: &str, is_requested: &dyn Fn(&str) -> bool) -> String {
    let (Ok(original), Some(material)) = (serde_json::from_str(code), manifest::parse(material))
    else {
        return code.to_owned();
    };
    let mut combined = Value::clone(&original);
    for pointer in test_parts(&original, &material, is_requested) {
        manifest::copy_part(&material, &mut combined, &pointer);
    }
    if combined == original { code.to_owned() } else { format!("{combined:#}\n") }
}

/// The pointers to the test material of two versions of a manifest.
fn test_parts(code: &Value, material: &Value, is_requested: &dyn Fn(&str) -> bool) -> Vec<String> {
    let mut parts: Vec<_> = RUNNER_SETTINGS.map(String::from).into();

    // Any script that was there before may be called by a check, and so may its `pre` and `post`
    // hooks. A script that only one side has counts if its name says that it checks.
    for name in keys(code, "scripts").chain(keys(material, "scripts")) {
        let hooked = name.strip_prefix("pre").or(name.strip_prefix("post")).unwrap_or(name);
        let is_in_both =
            !code["scripts"][hooked].is_null() && !material["scripts"][hooked].is_null();
        let starts_app = matches!(hooked, "start" | "dev" | "serve" | "preview" | "view");
        let is_new_check = regex!(r"test|lint|check|cover").is_match(name) && !is_requested(name);
        if !starts_app && (is_in_both || is_new_check) {
            parts.push(manifest::pointer("scripts", name));
        }
    }

    // A runner must not be swapped for a folder or an alias of the same name.
    for name in keys(material, "devDependencies") {
        let source = code["devDependencies"][name].as_str();
        if source.is_some_and(|source| source.contains([':', '/'])) {
            parts.push(manifest::pointer("devDependencies", name));
        }
    }
    parts
}

fn keys<'a>(manifest: &'a Value, table: &str) -> impl Iterator<Item = &'a String> + use<'a> {
    manifest[table].as_object().into_iter().flat_map(Map::keys)
}
