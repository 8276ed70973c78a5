//! What a checkout needs so that each ecosystem's tools work in it: variables, caches, packages.

use crate::ALL;
use crate::files::{ProjectFiles, Result};
use crate::toolchain::Toolchain;

/// The variable in which a [`PackageInstallation`]'s script finds the folder to install into.
pub const STORE_VARIABLE: &str = "STORE";

/// The variables and folders that the tools of one ecosystem use.
///
/// In the two lists of variables' names, a `*` at either end stands for any text.
pub struct Environment {
    /// The user's variables that tools need in order to find themselves. None may hold a secret.
    pub harmless_variables: &'static [&'static str],
    /// The user's variables that say how to reach a registry. Only installations get these.
    pub registry_variables: &'static [&'static str],
    /// Variables, with their values, that every check gets.
    pub check_variables: &'static [(&'static str, &'static str)],
    /// Variables, with their values, that make its tools fail at once where there is no network.
    pub offline_variables: &'static [(&'static str, &'static str)],

    /// The names of files that mean something just by being there, and so may be empty.
    pub marker_files: &'static [&'static str],

    /// Build caches outside the project. Each checkout gets its own.
    pub build_caches: &'static [VariableFolder],
    /// Where builds put their output inside the project.
    pub build_folder: Option<BuildFolder>,
    /// The names of folders that are too large to be searched for reports, and hold none.
    pub folders_without_reports: &'static [&'static str],

    /// Downloaded third-party code, by its path in the home folder.
    pub download_caches: &'static [&'static str],
    /// Where a worker's downloads go if the sandbox cannot throw away its writes to those.
    pub private_download_cache: Option<VariableFolder>,
    /// Where in the store its installation puts packages, and the variable that leads there.
    pub store: Option<VariableFolder>,
    /// The folder in the store that holds the programs of those packages.
    pub store_programs: Option<&'static str>,
    /// Folders of installed packages inside a project. A checkout borrows the user's.
    pub package_folders: &'static [PackageFolder],

    /// Files in the home folder that hold credentials for its registries.
    pub credentials: &'static [&'static str],
    /// Files in the home folder that checks need, but that may hold a credential too.
    pub settings_with_credentials: &'static [&'static str],

    pub reporter: Option<Reporter>,
}

/// A folder that a tool finds through a variable.
pub struct VariableFolder {
    pub variable: &'static str,
    pub folder: &'static str,
}

/// A build's output that is worth keeping between checks, and copying from tree to tree.
pub struct BuildFolder {
    pub name: &'static str,
    /// A file in it which shows that the build tool made it.
    pub marker: &'static str,
    /// The variable with which a user moves it out of the project.
    pub relocating_variable: &'static str,
}

pub struct PackageFolder {
    pub name: &'static str,
    pub place: PackageFolderPlace,
    /// The folder in it that belongs on `PATH`.
    pub programs: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PackageFolderPlace {
    /// It is in the project's own folder, and installations leave it as it is.
    ProjectFolder,
    /// It is beside each manifest of this name, and is what a [`PackageInstallation`] fills.
    BesideEach(&'static str),
}

/// A file of ours that a runner loads, so that it names each test.
pub struct Reporter {
    pub file_name: &'static str,
    pub source: &'static str,
    /// The list of folders at whose front the file's folder must be.
    pub search_variable: &'static str,
}

/// A folder of the project that must be at the front of a list of folders.
#[derive(Debug, PartialEq, Eq)]
pub struct ImportPath {
    pub variable: &'static str,
    pub folder: &'static str,
}

/// What decides whether packages have to be installed.
pub struct InstallRequest<'a> {
    pub base: &'a dyn ProjectFiles,
    pub tree: &'a dyn ProjectFiles,
    /// Whether the user's own copy of the project has a folder at this path, ignored or not.
    pub user_has_folder: &'a dyn Fn(&str) -> bool,
}

/// How to get one ecosystem's packages.
pub struct PackageInstallation {
    /// Bash that runs in a checkout, with the network. It must not run the project's own code.
    pub script: String,
    /// The packages that count as unavailable if the script fails.
    pub packages: Vec<String>,
}

/// The environment of each toolchain.
pub fn all() -> impl Iterator<Item = &'static Environment> {
    ALL.into_iter().map(Toolchain::environment)
}

pub fn build_folders() -> impl Iterator<Item = &'static BuildFolder> {
    all().filter_map(|environment| environment.build_folder.as_ref())
}

pub fn package_folders() -> impl Iterator<Item = &'static PackageFolder> {
    all().flat_map(|environment| environment.package_folders)
}

pub fn reporters() -> impl Iterator<Item = &'static Reporter> {
    all().filter_map(|environment| environment.reporter.as_ref())
}

/// Whether a check may have the user's variable `name`.
pub fn is_harmless_variable(name: &str) -> bool {
    let mut patterns = all().flat_map(|environment| environment.harmless_variables);
    patterns.any(|pattern| matches_name(pattern, name))
}

/// Whether an installation may have the user's variable `name`, which tools read in either case.
pub fn is_registry_variable(name: &str) -> bool {
    let name = name.to_uppercase();
    let mut patterns = all().flat_map(|environment| environment.registry_variables);
    patterns.any(|pattern| matches_name(pattern, &name))
}

/// The installations that a tree may need.
pub fn installations(request: &InstallRequest<'_>) -> Result<Vec<PackageInstallation>> {
    let mut installations = Vec::new();
    for toolchain in ALL {
        installations.extend(toolchain.installation(request)?);
    }
    Ok(installations)
}

/// The folders of `tree` that must be searched for the project's own code.
///
/// Those of `base` stay. If work could take one away, the tests might import a copy of the project
/// that the user has installed, and pass whatever the work had broken.
pub fn import_paths(base: &dyn ProjectFiles, tree: &dyn ProjectFiles) -> Vec<ImportPath> {
    let mut paths = Vec::new();
    for toolchain in ALL {
        for path in toolchain.import_paths(base).into_iter().chain(toolchain.import_paths(tree)) {
            if !paths.contains(&path) {
                paths.push(path);
            }
        }
    }
    paths
}

fn matches_name(pattern: &str, name: &str) -> bool {
    if let Some(ending) = pattern.strip_prefix('*') {
        name.ends_with(ending)
    } else if let Some(beginning) = pattern.strip_suffix('*') {
        name.starts_with(beginning)
    } else {
        name == pattern
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::in_memory;

    #[test]
    fn only_listed_variables_pass() {
        for (name, harmless, registry) in [
            ("PATH", true, false),
            ("LC_ALL", true, false),
            ("CARGO_HOME", true, false),
            ("https_proxy", false, true),
            ("npm_config_registry", false, true),
            ("REQUESTS_CA_BUNDLE", false, true),
            ("CARGO_REGISTRY_TOKEN", false, false),
            ("OPENAI_API_KEY", false, false),
        ] {
            let found = (is_harmless_variable(name), is_registry_variable(name));
            assert_eq!(found, (harmless, registry), "{name}");
        }
    }

    #[test]
    fn src_is_imported_from_unless_it_is_itself_a_package() {
        for (paths, expected) in [
            ("pyproject.toml src/shop/__init__.py", 1),
            ("setup.py src/shop.py", 1),
            ("pyproject.toml src/__init__.py src/shop.py", 0),
            ("src/shop.py", 0),
        ] {
            let files: Vec<_> = paths.split(' ').map(|path| (path, "")).collect();
            let tree = in_memory(&files);
            assert_eq!(import_paths(&tree, &tree).len(), expected, "{paths}");
        }
    }

    #[test]
    fn work_cannot_take_src_off_the_path() {
        let base = [("pyproject.toml", ""), ("src/shop.py", "")];
        let tree = [base[0], base[1], ("src/__init__.py", "")];
        assert_eq!(import_paths(&in_memory(&base), &in_memory(&tree)).len(), 1);
    }

    #[test]
    fn packages_are_installed_only_from_a_registry_and_only_if_the_users_will_not_do() {
        let old = r#"{"dependencies": {"a": "1"}}"#;
        for (path, text, expected) in [
            ("package.json", old, ""),
            ("package.json", r#"{"dependencies": {"a": "2"}}"#, "a"),
            (
                "package.json",
                r#"{"dependencies": {"a": "1"}, "devDependencies": {"b": "1"}}"#,
                "a b",
            ),
            ("requirements.txt", "six>=1 # old\n./mine\nx @ https://example.com/x.zip\n", "six"),
        ] {
            let request = InstallRequest {
                base: &in_memory(&[("package.json", old)]),
                tree: &in_memory(&[(path, text)]),
                user_has_folder: &|folder| folder == "node_modules",
            };
            let needed = installations(&request).unwrap();
            let packages: Vec<_> = needed.into_iter().flat_map(|one| one.packages).collect();
            assert_eq!(packages.join(" "), expected, "{text}");
        }
    }
}
