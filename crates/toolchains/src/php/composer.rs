//! What `composer.json` says: its packages and its scripts.

use ouroboros_core::regex;
use serde_json::{Map, Value};

use super::MANIFEST;
use crate::build_script::json;
use crate::environment::{InstallRequest, PackageInstallation};
use crate::files::{ProjectFiles, Result};
use crate::material::NamedScript;

/// It finds the project's classes from its own place, so in a checkout it finds the checkout's.
pub(super) const AUTOLOADER: &str = "vendor/autoload.php";

/// The parts of the manifest that decide what is in `vendor`.
const INSTALLED_PARTS: [&str; 4] = ["require", "require-dev", "autoload", "autoload-dev"];

pub(super) fn installation(request: &InstallRequest<'_>) -> Result<Option<PackageInstallation>> {
    let InstallRequest { folder, users_files, .. } = request;
    if !folder.has(MANIFEST) || folder.has(AUTOLOADER) {
        return Ok(None);
    }
    let manifest = json::parse(&folder.text(MANIFEST)?);
    let tables = ["require", "require-dev"].map(|table| manifest[table].as_object());
    // A name without a vendor is PHP itself, or one of its extensions.
    let packages: Vec<_> = tables
        .into_iter()
        .flatten()
        .flat_map(Map::keys)
        .filter(|name| name.contains('/'))
        .collect();
    // These are programs, which the user may have installed for the whole machine instead.
    let tool = regex!(r"^(?:phpunit|phpstan|squizlabs|friendsofphp|vimeo|rector)/");
    let libraries: Vec<_> = packages.iter().filter(|name| !tool.is_match(name)).collect();

    let users_text = |name| users_files.text(&folder.path_of(name));
    let users_manifest = json::parse(&users_text(MANIFEST).unwrap_or_default());
    let is_installed =
        |name: &&&String| users_files.has_folder(&folder.path_of(&format!("vendor/{name}")));
    if users_text(AUTOLOADER).is_some()
        && INSTALLED_PARTS.iter().all(|part| manifest[part] == users_manifest[part])
        && (!folder.has("composer.lock")
            || users_text("composer.lock") == Some(folder.text("composer.lock")?))
        && libraries.iter().all(is_installed)
    {
        return Ok(None);
    }

    let install = "composer install --no-interaction --no-progress --no-scripts";
    let otherwise = if libraries.is_empty() {
        " || composer dump-autoload --dev --no-scripts --no-plugins"
    } else {
        ""
    };
    let has_plugins = !manifest["config"]["allow-plugins"].is_null() && !libraries.is_empty();
    Ok(Some(PackageInstallation {
        script: format!("{install} --no-plugins{otherwise}"),
        build_script: has_plugins.then(|| install.into()),
        filled_folders: vec![folder.path_of("vendor")],
        packages: packages.into_iter().cloned().collect(),
    }))
}

/// The scripts that Composer may run when it is given `arguments`.
pub(super) fn scripts(arguments: &[String], base: &dyn ProjectFiles) -> Result<Vec<NamedScript>> {
    let manifest = json::parse(&base.text(MANIFEST)?);
    let mut scripts = Vec::new();
    for name in arguments {
        let script = &manifest["scripts"][name];
        let steps = script.as_array().map_or(std::slice::from_ref(script), Vec::as_slice);
        for step in steps.iter().filter_map(Value::as_str) {
            let text = match step.strip_prefix('@') {
                Some(rest) if rest.starts_with("php ") => rest.to_owned(),
                Some(other_script) => format!("composer {other_script}"),
                None => step.to_owned(),
            };
            scripts.push(NamedScript::new(name, text));
        }
    }
    Ok(scripts)
}

#[cfg(test)]
mod tests {
    use super::super::Php;
    use super::*;
    use crate::testing::{FileTable, installation, material};

    #[test]
    fn the_users_packages_do_if_they_were_installed_from_the_same_manifest() {
        let manifest =
            (MANIFEST, r#"{"require": {"php": "8", "a/b": "1", "phpunit/phpunit": "9"}}"#);
        let (autoloader, package) = ((AUTOLOADER, ""), ("vendor/a/b/B.php", ""));
        let table: [(FileTable<'_>, bool); 4] = [
            (&[manifest, autoloader, package], false),
            (&[manifest, autoloader], true),
            (&[manifest, package], true),
            (&[(MANIFEST, r#"{"require": {"a/b": "2"}}"#), autoloader, package], true),
        ];
        for (users_files, installs) in table {
            let found = installation(&Php, &[manifest], users_files);
            assert_eq!(found.is_some(), installs, "{users_files:?}");
        }
    }

    #[test]
    fn what_the_test_script_runs_is_test_material() {
        let manifest = r#"{"scripts": {"test": ["@tests"], "tests": "@php suite.php"}}"#;
        assert!(
            material(&[(MANIFEST, manifest), ("suite.php", "a")], &[("suite.php", "")]).is_some()
        );
    }
}
