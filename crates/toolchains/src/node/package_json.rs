//! What `package.json` says: its checks, its packages, and which of its parts are test material.

use std::collections::BTreeMap;

use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::regex;
use serde_json::{Map, Value};

use crate::detect::DetectedChecks;
use crate::environment::{InstallRequest, PackageInstallation};
use crate::files::{ProjectFiles, Result};
use crate::manifest;
use crate::material::{ChangedFile, MaterialKind, NamedScript, SharedFile};

/// The scripts that may be a check of each kind. The first that exists is used.
const CHECK_SCRIPTS: [(CheckKind, &[&str]); 5] = [
    (CheckKind::Lint, &["lint"]),
    (CheckKind::Build, &["build"]),
    (CheckKind::Test, &["test"]),
    (CheckKind::Static, &["typecheck", "type-check", "check-types"]),
    (CheckKind::Coverage, &["coverage", "test:coverage"]),
];

/// The parts that configure a runner or a linter.
const RUNNER_SETTINGS: [&str; 7] =
    ["/jest", "/mocha", "/ava", "/nyc", "/c8", "/eslintConfig", "/config"];

pub(super) fn detect(tree: &dyn ProjectFiles) -> Result<DetectedChecks> {
    let manifest = manifest::read(tree, "package.json")?;
    let manager = package_manager(tree);

    let mut checks = DetectedChecks::new("JavaScript");
    for (kind, names) in CHECK_SCRIPTS {
        let script =
            names.iter().find_map(|name| Some((name, manifest["scripts"][name].as_str()?)));
        let Some((name, script)) = script.filter(|(_, script)| !is_placeholder(script)) else {
            continue;
        };
        let command = match report_options(script).filter(|_| kind == CheckKind::Test) {
            // Only npm keeps the options for itself unless they follow `--`.
            Some(options) if manager == "npm" => format!("npm run {name} -- {options}"),
            Some(options) => format!("{manager} run {name} {options}"),
            None => format!("{manager} run {name}"),
        };
        checks.add(kind, command);
    }

    if tree.has("tsconfig.json") && !checks.has(CheckKind::Static) && !checks.has(CheckKind::Build)
    {
        checks.add(CheckKind::Static, "tsc --noEmit");
    }
    Ok(checks)
}

/// Jest and Vitest print the names of failing tests only. If a script ends with a call of either,
/// these options make it write a report with all the names.
fn report_options(script: &str) -> Option<&'static str> {
    let last_command = regex!(r"(?:^|\s)(jest|vitest)(?:\s[^&|;]*)?$").captures(script)?;
    Some(match &last_command[1] {
        "jest" => r#"--json --outputFile="$OUROBOROS_REPORTS/jest.json""#,
        _ => concat!(
            "--reporter=default --reporter=junit ",
            r#"--outputFile.junit="$OUROBOROS_REPORTS/junit.xml""#,
        ),
    })
}

/// Whether a script is the one that `npm init` writes, which tests nothing.
fn is_placeholder(script: &str) -> bool {
    script.contains("no test specified")
}

fn package_manager(tree: &dyn ProjectFiles) -> &'static str {
    if tree.has("pnpm-lock.yaml") {
        "pnpm"
    } else if tree.has("yarn.lock") {
        "yarn"
    } else if tree.has_any(&["bun.lock", "bun.lockb"]) {
        "bun"
    } else {
        "npm"
    }
}

pub(super) fn installation(request: &InstallRequest<'_>) -> Result<Option<PackageInstallation>> {
    let modules = request.folder.path_of("node_modules");
    let now = declared_packages(request.folder)?;
    if now.keys().all(|name| request.users_files.has_folder(&format!("{modules}/{name}"))) {
        return Ok(None);
    }

    let manager = package_manager(request.folder);
    let options = match manager {
        "npm" => " --no-audit --no-fund",
        "pnpm" => " --ignore-pnpmfile --no-frozen-lockfile --store-dir /tmp/pnpm",
        _ => "",
    };
    let script = format!("{manager} install --ignore-scripts{options}");
    Ok(Some(PackageInstallation {
        script,
        build_script: None,
        filled_folders: vec![modules],
        packages: now.into_keys().collect(),
    }))
}

/// The version of each package, by its name.
fn declared_packages(tree: &dyn ProjectFiles) -> Result<BTreeMap<String, Value>> {
    let manifest = manifest::read(tree, "package.json")?;
    let mut packages = BTreeMap::new();
    for table in ["dependencies", "devDependencies"] {
        packages.extend(manifest[table].as_object().cloned().unwrap_or_default());
    }
    Ok(packages)
}

/// The scripts that a package manager may run when it is given `arguments`.
pub(super) fn scripts_named_in(
    arguments: &[String],
    base: &dyn ProjectFiles,
) -> Result<Vec<NamedScript>> {
    let manifest = manifest::read(base, "package.json")?;
    let script_named = |name: &String| {
        let text = manifest["scripts"][name].as_str()?.to_owned();
        Some(if name.contains("test") {
            NamedScript::Tests(text)
        } else {
            NamedScript::Other(text)
        })
    };
    Ok(arguments.iter().filter_map(script_named).collect())
}

pub(super) fn split(change: &ChangedFile) -> SharedFile {
    let (old, new) = (change.old_text(), change.new_text());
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
fn combine(code: &str, material: &str) -> String {
    let (Ok(original), Some(material)) = (serde_json::from_str(code), manifest::parse(material))
    else {
        return code.to_owned();
    };
    let mut combined = Value::clone(&original);
    for pointer in test_parts(&original, &material) {
        manifest::copy_part(&material, &mut combined, &pointer);
    }
    if combined == original { code.to_owned() } else { format!("{combined:#}\n") }
}

/// The pointers to the test material of two versions of a manifest.
fn test_parts(code: &Value, material: &Value) -> Vec<String> {
    let mut parts: Vec<_> = RUNNER_SETTINGS.map(String::from).into();

    // Any script that was there before may be called by a check, and so may its `pre` and `post`
    // hooks. A script that only one side has counts if its name says that it checks.
    for name in keys(code, "scripts").chain(keys(material, "scripts")) {
        let hooked = name.strip_prefix("pre").or(name.strip_prefix("post")).unwrap_or(name);
        let is_in_both =
            !code["scripts"][hooked].is_null() && !material["scripts"][hooked].is_null();
        let starts_app = matches!(hooked, "start" | "dev" | "serve" | "preview" | "view");
        if !starts_app && (is_in_both || regex!(r"test|lint|check|cover").is_match(name)) {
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
