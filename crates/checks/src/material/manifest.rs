//! The parts of a package manifest that say how it is tested.

use ouroboros_core::regex;
use serde_json::{Map, Value};

const TOML_PARTS: [&str; 18] = [
    "/tool/pytest",
    "/tool/coverage",
    "/tool/ruff",
    "/tool/mypy",
    "/tool/tox",
    "/project/entry-points/pytest11",
    "/test",
    "/lints",
    "/workspace/lints",
    "/workspace/default-members",
    "/package/autotests",
    "/lib/test",
    "/lib/doctest",
    "/lib/harness",
    "/profile/test",
    "/profile/dev/debug-assertions",
    "/profile/dev/overflow-checks",
    "/patch",
];
const PACKAGE_PARTS: [&str; 7] =
    ["/jest", "/mocha", "/ava", "/nyc", "/c8", "/eslintConfig", "/config"];

pub(super) fn package_json(code: &str, material: &str) -> String {
    let (Ok(mut ours), Some(theirs)) = (serde_json::from_str::<Value>(code), parse(material))
    else {
        return code.into();
    };
    let names = |manifest: &Value, list: &str| -> Vec<String> {
        manifest[list].as_object().into_iter().flat_map(Map::keys).cloned().collect()
    };
    let pointer =
        |list: &str, name: &str| format!("/{list}/{}", name.replace('~', "~0").replace('/', "~1"));
    let mut parts: Vec<_> = PACKAGE_PARTS.map(String::from).into();
    for name in names(&ours, "scripts").into_iter().chain(names(&theirs, "scripts")) {
        let hooked = name.strip_prefix("pre").or(name.strip_prefix("post")).unwrap_or(&name);
        let on_both =
            |name: &str| !ours["scripts"][name].is_null() && !theirs["scripts"][name].is_null();
        let starts_app = regex!(r"^(?:start|dev|serve|preview|view)$").is_match(hooked);
        if !starts_app && (on_both(hooked) || regex!(r"test|lint|check|cover").is_match(&name)) {
            parts.push(pointer("scripts", &name));
        }
    }
    // A runner must not be swapped for a folder or an alias of the same name.
    for name in names(&theirs, "devDependencies") {
        if ours["devDependencies"][&name].as_str().is_some_and(|source| source.contains([':', '/']))
        {
            parts.push(pointer("devDependencies", &name));
        }
    }
    if graft(&mut ours, &theirs, parts.iter().map(String::as_str)) {
        format!("{ours:#}\n")
    } else {
        code.into()
    }
}

pub(super) fn toml(code: &str, material: &str) -> String {
    let (Some(mut ours), Some(theirs)) = (parse(code), parse(material)) else { return code.into() };
    let changed = graft(&mut ours, &theirs, TOML_PARTS);
    changed
        .then(|| toml_edit::ser::to_string_pretty(&ours).ok())
        .flatten()
        .unwrap_or_else(|| code.into())
}

pub(super) fn setup_cfg(code: &str, material: &str) -> String {
    let sections =
        regex!(r"(?m)^\[(?:tool:pytest|flake8|mypy|coverage:|tox:)[^\n]*(?:\n(?:[^\[\n].*)?)*");
    let of =
        |text| sections.find_iter(text).map(|section| section.as_str().trim()).collect::<Vec<_>>();
    if of(code) == of(material) {
        return code.into();
    }
    format!("{}\n{}\n", sections.replace_all(code, ""), of(material).join("\n"))
}

/// Whether the test material of `before` is all in `after`. The placeholder of `npm init` is none.
pub(super) fn only_adds(before: &str, after: &str) -> bool {
    fn kept(before: &Value, after: &Value) -> bool {
        match before {
            Value::Object(fields) => fields.iter().all(|(key, value)| kept(value, &after[key])),
            Value::Array(items) => {
                items.iter().all(|i| after.as_array().is_some_and(|all| all.contains(i)))
            }
            Value::String(text) if text.contains("no test specified") => true,
            _ => before == after,
        }
    }
    let combine = if serde_json::from_str::<Value>(after).is_ok() { package_json } else { toml };
    let sides = parse(&combine(after, before)).zip(parse(after));
    sides.is_some_and(|(restored, after)| kept(&restored, &after))
}

/// JSON or TOML; an absent file is an empty table.
fn parse(text: &str) -> Option<Value> {
    serde_json::from_str(text).ok().or_else(|| toml_edit::de::from_str(text).ok())
}

/// Gives `ours` what `theirs` has at each pointer. Returns whether that changed anything.
fn graft<'a>(
    ours: &mut Value,
    theirs: &Value,
    pointers: impl IntoIterator<Item = &'a str>,
) -> bool {
    let mut changed = false;
    for pointer in pointers {
        let wanted = theirs.pointer(pointer);
        if ours.pointer(pointer) == wanted {
            continue;
        }
        changed = true;
        let mut keys: Vec<_> =
            pointer.split('/').skip(1).map(|k| k.replace("~1", "/").replace("~0", "~")).collect();
        let last = keys.pop().unwrap_or_default();
        let parent = keys.into_iter().try_fold(&mut *ours, |table, key| {
            Some(table.as_object_mut()?.entry(key).or_insert_with(|| Map::new().into()))
        });
        match (parent.and_then(Value::as_object_mut), wanted) {
            (Some(parent), Some(wanted)) => parent.insert(last, wanted.clone()),
            (Some(parent), None) => parent.shift_remove(&last),
            (None, _) => None,
        };
    }
    changed
}
