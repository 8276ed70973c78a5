//! What an ecosystem must say about itself.

use std::collections::BTreeMap;
use std::path::Path;

use ouroboros_core::outcome::Tests;

use crate::conventions::Conventions;
use crate::detect::DetectedChecks;
use crate::environment::{
    Environment, ImportPath, InstallRequest, PackageInstallation, ReadOnlyPlaces,
};
use crate::files::{ProjectFiles, Result};
use crate::folder::ProjectFolder;
use crate::material::{BuildScriptEdit, ChangeContext, ChangedFile, NamedScript, SharedFile};
use crate::outline::Grammar;
use crate::report::{OutputPatterns, ReportDamage, ReportedResults};

/// One ecosystem: a language with its package manager, build tool and test runners.
///
/// Each default means "there is none", and so does the `NONE` of each of the three tables. A part
/// that is forgotten weakens the guard run in silence, so every toolchain has a cheat in the
/// gauntlet.
pub(crate) trait Toolchain: Sync {
    /// How its files and commands are named.
    fn conventions(&self) -> &'static Conventions;

    /// The variables and folders that its tools use.
    fn environment(&self) -> &'static Environment;

    /// The names of its reports, and what its tools print when something is not installed.
    fn output_patterns(&self) -> &'static OutputPatterns;

    /// How its source files are parsed, if we have a grammar for them.
    fn grammar(&self) -> Option<&'static Grammar> {
        None
    }

    /// The checks that `folder` asks for, or `None` if it is no project of this ecosystem.
    ///
    /// It is asked of the root, and of each folder that has one of its `project_manifests`. The
    /// commands run in that folder. It leaves out what the commands of a folder above do already, as
    /// a workspace's do for its members.
    ///
    /// Stored results are found by their command, so rewording a command makes a run that is
    /// resumed after an upgrade run that check again.
    fn detect(&self, folder: &ProjectFolder<'_>) -> Result<Option<DetectedChecks>>;

    /// How to get the third-party packages that a project declares, if it may lack any.
    ///
    /// It is asked of the root, of each folder that has checks, and of the projects above those.
    fn installation(&self, _request: &InstallRequest<'_>) -> Result<Option<PackageInstallation>> {
        Ok(None)
    }

    /// The ignored files that a project's manifest says its install generates, by their paths from
    /// `folder`. A checkout gets a copy of the user's, so none may be of a kind that holds secrets.
    fn generated_files(&self, _folder: &ProjectFolder<'_>) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// The extensions of the files in other languages that a project's tests import, once its
    /// build has compiled them.
    fn compiled_source_extensions(
        &self,
        _folder: &ProjectFolder<'_>,
    ) -> Result<&'static [&'static str]> {
        Ok(&[])
    }

    /// The folders of `tree` that must be searched for the project's own code.
    fn import_paths(&self, _tree: &dyn ProjectFiles) -> Vec<ImportPath> {
        Vec::new()
    }

    /// This ecosystem's part of [`crate::environment::shell_prelude`].
    fn shell_prelude(
        &self,
        _tree: &dyn ProjectFiles,
        _read_only: ReadOnlyPlaces,
    ) -> Option<String> {
        None
    }

    /// The variables that make its runners name each test. Report files belong in `reports`.
    fn report_variables(&self, _reports: &Path) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// `command` so that it runs only the tests with these names, if it calls one of its runners.
    fn narrowed_to_tests(&self, _command: &str, _names: &[String]) -> Option<String> {
        None
    }

    /// Records the tests that its runners name in `output`, and none of any other runner.
    fn read_printed_tests(&self, _output: &str, _tests: &mut Tests) {}

    /// Whether a report of this name shows that all its runners have reported, so that any other
    /// result in the output is that of a suite which a test has started.
    fn report_replaces_printed_tests(&self, _name: &str) -> bool {
        false
    }

    /// Takes in a file whose name matches one of its [`OutputPatterns::report_files`].
    fn read_report(
        &self,
        _name: &str,
        _text: &str,
        _reports: &mut ReportedResults,
    ) -> Result<(), ReportDamage> {
        Ok(())
    }

    /// The scripts of `base` that a command runs by name, as `npm test` and `make` do.
    fn named_scripts(
        &self,
        _program: &str,
        _arguments: &[String],
        _base: &dyn ProjectFiles,
    ) -> Result<Vec<NamedScript>> {
        Ok(Vec::new())
    }

    /// Whether a new file at `path` would be found in place of a runner, or of a part of one.
    fn shadows_runner(&self, _path: &str, _context: &ChangeContext<'_>) -> Result<bool> {
        Ok(false)
    }

    /// What a change does to a file that both builds the product and runs its tests, and that
    /// cannot be taken apart. It is `None` for any other file.
    fn build_script_edit(
        &self,
        _change: &ChangedFile,
        _context: &ChangeContext<'_>,
    ) -> Option<BuildScriptEdit> {
        None
    }

    /// Takes apart a file that holds both product and test material. It is `None` for any other.
    fn split_shared_file(
        &self,
        _change: &ChangedFile,
        _context: &ChangeContext<'_>,
    ) -> Option<SharedFile> {
        None
    }

    /// The tests inside a file of the product, each as a source file in the same language.
    fn embedded_tests(&self, _path: &str, _text: &str) -> Vec<String> {
        Vec::new()
    }

    /// This ecosystem's part of [`crate::edits_to_compile_new_tests`].
    fn edits_to_compile_new_tests(
        &self,
        _changes: &[ChangedFile],
        _transplanted: &BTreeMap<String, String>,
    ) -> BTreeMap<String, String> {
        BTreeMap::new()
    }
}

impl Conventions {
    pub(crate) const NONE: Self = Self {
        source_extensions: &[],
        runner_loads_source: false,
        test_extensions: &[],
        test_paths: &[],
        runner_configuration: &[],
        meddling: &[],
        suppressions: &[],
        project_manifests: &[],
        main_manifest: None,
        entry_points: &[],
        package_declarations: &[],
        lockfiles: &[],
        generated_folders: &[],
        tool_output_folders: &[],
        leftover_extensions: &[],
        test_commands: &[],
        launchers: &[],
        interpreters: &[],
    };
}

impl Environment {
    pub(crate) const NONE: Self = Self {
        harmless_variables: &[],
        registry_variables: &[],
        check_variables: &[],
        offline_variables: &[],
        tool_versions: "",
        marker_files: &[],
        build_caches: &[],
        caching_checks: &[],
        build_folder: None,
        folders_without_reports: &[],
        download_caches: &[],
        cached_downloads: &[],
        private_download_cache: None,
        stores: &[],
        store_programs: None,
        package_folders: &[],
        credentials: &[],
        settings_with_credentials: &[],
        reporter: None,
    };
}

impl OutputPatterns {
    pub(crate) const NONE: Self = Self {
        report_files: &[],
        command_not_found: &[],
        component_not_installed: &[],
        import_failed: &[],
        tool_packages: &[],
        other_outside_faults: &[],
        runner_ran_nothing: &[],
        invalid_source: &[],
        name_missing: &[],
        name_not_in_module: &[],
    };
}
