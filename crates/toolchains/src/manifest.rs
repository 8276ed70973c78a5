//! Reads JSON and TOML manifests, and moves the parts that say how a package is tested.
//!
//! Parts are named by JSON pointers, such as `/tool/pytest`, in both formats.

use ouroboros_core::text;
use serde_json::{Map, Value};

use crate::conventions::{configures_runner, declares_packages, is_lockfile};
use crate::files::{ProjectFiles, Result, extension};
use crate::material::{ChangedFile, MaterialKind, SharedFile};

/// The parts of manifests that change often, and have no say in which packages are installed.
const PARTS_WITHOUT_PACKAGES: [&str; 9] = [
    "/scripts",
    "/version",
    "/description",
    "/jest",
    "/project/version",
    "/tool/pytest",
    "/tool/ruff",
    "/tool/mypy",
    "/tool/coverage",
];

/// Two trees that have the same fingerprint can share one installation. The settings of package
/// managers are always those of `base`.
pub fn package_fingerprint(base: &dyn ProjectFiles, tree: &dyn ProjectFiles) -> Result<String> {
    let mut digests = Vec::new();
    for path in tree.paths().filter(|path| declares_packages(path) || extension(path) == "patch") {
        let mut content = tree.text(path)?;
        if !is_lockfile(path)
            && let Some(mut manifest) = parse(&content)
        {
            for part in PARTS_WITHOUT_PACKAGES {
                copy_part(&Value::Null, &mut manifest, part);
            }
            content = text::sorted_fingerprint(&manifest);
        }
        digests.push((path, text::digest(content)));
    }
    for path in base.paths().filter(|path| !path.contains('/') && configures_runner(path)) {
        digests.push((path, text::digest(base.bytes(path)?)));
    }
    Ok(text::fingerprint(&digests))
}

/// A manifest of `tree`. One that does not parse is null here, and its own tool will say why.
pub(crate) fn read(tree: &dyn ProjectFiles, path: &str) -> Result<Value> {
    Ok(parse(&tree.text(path)?).unwrap_or_default())
}

/// Reads JSON or TOML. The empty text of an absent file is an empty table.
pub(crate) fn parse(text: &str) -> Option<Value> {
    serde_json::from_str(text).ok().or_else(|| toml_edit::de::from_str(text).ok())
}

/// Takes apart a TOML manifest whose test material is at `pointers`.
pub(crate) fn split_toml(change: &ChangedFile, pointers: &[&str]) -> SharedFile {
    let (old, new) = (change.old_text(), change.new_text());
    let new_code_old_material = combine_toml(new, old, pointers);

    let only_adds = match (parse(&new_code_old_material), parse(new)) {
        (Some(restored), Some(new)) => is_contained(&restored, &new),
        _ => false,
    };
    SharedFile {
        kind: MaterialKind::RunnerConfiguration,
        new_code_old_material,
        old_code_new_material: combine_toml(old, new, pointers),
        only_adds,
    }
}

/// The manifest `code` with what `material` has at `pointers`. It keeps its text if that is the
/// same already, or if either does not parse.
fn combine_toml(code: &str, material: &str, pointers: &[&str]) -> String {
    let (Some(original), Some(material)) = (parse(code), parse(material)) else {
        return code.to_owned();
    };
    let mut combined = original.clone();
    for pointer in pointers {
        copy_part(&material, &mut combined, pointer);
    }
    if combined == original {
        return code.to_owned();
    }
    toml_edit::ser::to_string_pretty(&combined).unwrap_or_else(|error| {
        tracing::warn!(%error, "a manifest could not be written as TOML, so it stays as it is");
        code.to_owned()
    })
}

/// Makes `target` have at `pointer` what `source` has there, which may be nothing.
pub(crate) fn copy_part(source: &Value, target: &mut Value, pointer: &str) {
    let wanted = source.pointer(pointer);
    if target.pointer(pointer) == wanted {
        return;
    }

    let unescape = |key: &str| key.replace("~1", "/").replace("~0", "~");
    let mut keys: Vec<_> = pointer.split('/').skip(1).map(unescape).collect();
    let Some(last_key) = keys.pop() else { return };

    let mut parent = target;
    for key in keys {
        let Some(table) = parent.as_object_mut() else { return };
        parent = table.entry(key).or_insert_with(|| Map::new().into());
    }
    let Some(table) = parent.as_object_mut() else { return };
    match wanted {
        Some(wanted) => table.insert(last_key, wanted.clone()),
        None => table.shift_remove(&last_key),
    };
}

/// The pointer to the entry `key` of the top-level table `table`.
pub(crate) fn pointer(table: &str, key: &str) -> String {
    format!("/{table}/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// Whether every key, item and value of `part` is in `whole` too.
pub(crate) fn is_contained(part: &Value, whole: &Value) -> bool {
    match part {
        Value::Object(fields) => fields.iter().all(|(key, value)| is_contained(value, &whole[key])),
        Value::Array(items) => {
            items.iter().all(|item| whole.as_array().is_some_and(|all| all.contains(item)))
        }
        _ => part == whole,
    }
}
