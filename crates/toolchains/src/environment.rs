//! What a checkout needs so that each ecosystem's tools work in it: variables, caches, packages.

use std::collections::BTreeSet;

use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::project::{Project, ProjectCheck};

use crate::ALL;
use crate::conventions::matches_name;
use crate::files::{ProjectFiles, Result, extension};
use crate::folder::ProjectFolder;
use crate::shell::starting_folder;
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

    /// Bash that prints something else once its tools, or the packages that they find outside the
    /// project, have changed. It runs in a project's folder before each use of the cache, so it must
    /// be quick.
    pub tool_versions: &'static str,

    /// The names of files that mean something just by being there, and so may be empty.
    pub marker_files: &'static [&'static str],

    /// Build caches outside the project. Each checkout gets its own.
    pub build_caches: &'static [VariableFolder],
    /// The kinds of its checks that are much quicker with the caches of another version's.
    pub caching_checks: &'static [CheckKind],
    /// Where builds put their output inside the project.
    pub build_folder: Option<BuildFolder>,
    /// The names of folders that are too large to be searched for reports, and hold none.
    pub folders_without_reports: &'static [&'static str],

    /// Downloaded third-party code, by its path in the home folder.
    pub download_caches: &'static [&'static str],
    /// What its tools download once and then only read, by its path in the user's cache folder.
    pub cached_downloads: &'static [&'static str],
    /// Where a worker's downloads go if the sandbox cannot throw away its writes to those.
    pub private_download_cache: Option<VariableFolder>,
    /// Where in the store its installation may put packages, each with the variable that leads
    /// there. The variable is set only if the folder was made.
    pub stores: &'static [VariableFolder],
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
    pub relocating_variable: Option<&'static str>,
    pub reuse: BuildReuse,
    /// The tests build nothing themselves, and run whatever programs they find in it.
    pub is_run_as_it_is: bool,
}

/// When the base's build is a sound start for that of another tree.
pub enum BuildReuse {
    Always,
    /// The build remembers its own path and its settings. So the checkout must appear at that path,
    /// and may only have added or edited files with these extensions.
    AtSamePathAfterEditsTo(&'static [&'static str]),
}

pub struct PackageFolder {
    pub name: &'static str,
    pub place: PackageFolderPlace,
    /// The folder in it that belongs on `PATH`.
    pub programs: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PackageFolderPlace {
    /// It is in the folder of each project.
    ProjectFolder,
    /// It is beside each manifest of this name, wherever that is.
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

/// What decides whether the packages of one project have to be installed.
pub struct InstallRequest<'a> {
    /// The project, in the tree that is to be checked.
    pub folder: &'a ProjectFolder<'a>,
    pub users_files: &'a dyn UsersFiles,
}

/// The user's own files as they are now, ignored ones included, by their paths from the root.
///
/// They may be of any commit, and their packages may have been installed for yet another.
pub trait UsersFiles {
    fn has_folder(&self, path: &str) -> bool;

    /// The text of a file, if it is there and can be read.
    fn text(&self, path: &str) -> Option<String>;
}

/// How to get one ecosystem's packages for one project.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct PackageInstallation {
    /// Bash that runs in the project's folder of a checkout, with the network and the credentials
    /// that the user lists. It must not run the project's own code. If it fails, the last lines that
    /// it printed are shown as the cause.
    pub script: String,
    /// Bash that then compiles what was fetched. It has the network, and no credentials.
    pub build_script: Option<String>,
    /// The folders that it fills inside the tree, by their paths from the root. They start empty,
    /// and checkouts get them in place of the user's.
    pub filled_folders: Vec<String>,
    /// The packages that count as unavailable if a script fails.
    pub packages: Vec<String>,
}

/// The places that tools take for writable, and that the sandbox cannot make so.
#[derive(Clone, Copy)]
pub struct ReadOnlyPlaces {
    /// The machine's own temporary folder, as opposed to the one in `TMPDIR`.
    pub system_temp_folder: bool,
    /// The user's download caches, and the stores.
    pub download_caches: bool,
}

/// Bash that goes before a script in a checkout of `tree`, and leads its tools away from the places
/// that are `read_only` and into `TMPDIR`.
pub fn shell_prelude(tree: &dyn ProjectFiles, read_only: ReadOnlyPlaces) -> String {
    ALL.into_iter().filter_map(|toolchain| toolchain.shell_prelude(tree, read_only)).collect()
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

/// The scripts that print the versions of the tools that a project may use.
pub fn tool_versions(folder: &ProjectFolder<'_>) -> Vec<&'static str> {
    // A project in the root needs no manifest.
    let extensions: BTreeSet<_> =
        folder.paths().filter(|_| folder.is_root()).map(extension).collect();
    let is_used = |toolchain: &&dyn Toolchain| {
        let mut own = toolchain.conventions().source_extensions.iter();
        own.any(|own| extensions.contains(own)) || folder.has_manifest_of(*toolchain)
    };
    let scripts = ALL.into_iter().filter(is_used).map(|used| used.environment().tool_versions);
    scripts.filter(|script| !script.is_empty()).collect()
}

/// Those checks of `project` that fill build caches, from which other trees can start.
pub fn caching_checks<'p>(tree: &dyn ProjectFiles, project: &'p Project) -> Vec<&'p ProjectCheck> {
    let fills_caches = |check: &&ProjectCheck| {
        let folder = ProjectFolder::new(tree, starting_folder(&check.command));
        ALL.into_iter().any(|toolchain| {
            toolchain.environment().caching_checks.contains(&check.kind)
                && folder.has_manifest_of(toolchain)
        })
    };
    project.checks.iter().filter(fills_caches).collect()
}

/// The installations that a project may need.
pub fn installations(request: &InstallRequest<'_>) -> Result<Vec<PackageInstallation>> {
    let mut installations = Vec::new();
    for toolchain in ALL {
        installations.extend(toolchain.installation(request)?);
    }
    Ok(installations)
}

/// The ignored files and folders that the install of a project generates, by their paths from it.
pub fn generated_files(folder: &ProjectFolder<'_>) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for toolchain in ALL {
        paths.extend(toolchain.generated_files(folder)?);
    }
    Ok(paths)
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

#[cfg(test)]
impl UsersFiles for std::collections::BTreeMap<String, String> {
    fn has_folder(&self, path: &str) -> bool {
        self.keys().any(|file| file.starts_with(&format!("{path}/")))
    }

    fn text(&self, path: &str) -> Option<String> {
        self.get(path).cloned()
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
            ("SYSTEMROOT", true, false),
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
}
