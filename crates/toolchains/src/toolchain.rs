//! What an ecosystem must say about itself.

use std::collections::BTreeMap;
use std::path::Path;

use ouroboros_core::outcome::Tests;

use crate::conventions::Conventions;
use crate::detect::DetectedChecks;
use crate::environment::{Environment, ImportPath, InstallRequest, PackageInstallation};
use crate::files::{ProjectFiles, Result};
use crate::folder::ProjectFolder;
use crate::material::{BuildScriptEdit, ChangeContext, ChangedFile, NamedScript, SharedFile};
use crate::outline::Grammar;
use crate::report::{OutputPatterns, ReportDamage, ReportedResults};

/// One ecosystem: a language with its package manager, build tool and test runners.
///
/// No method has a default, and none of the three tables implements `Default`. A part that was
/// forgotten would weaken the guard run in silence, so even "there is none" has to be written.
pub(crate) trait Toolchain: Sync {
    /// How its files and commands are named.
    fn conventions(&self) -> &'static Conventions;

    /// The variables and folders that its tools use.
    fn environment(&self) -> &'static Environment;

    /// The names of its reports, and what its tools print when something is not installed.
    fn output_patterns(&self) -> &'static OutputPatterns;

    /// How its source files are parsed, if we have a grammar for them.
    fn grammar(&self) -> Option<&'static Grammar>;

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
    fn installation(&self, request: &InstallRequest<'_>) -> Result<Option<PackageInstallation>>;

    /// The ignored files that a project's manifest says its install generates, by their paths from
    /// `folder`. A checkout gets a copy of the user's, so none may be of a kind that holds secrets.
    fn generated_files(&self, folder: &ProjectFolder<'_>) -> Result<Vec<String>>;

    /// The folders of `tree` that must be searched for the project's own code.
    fn import_paths(&self, tree: &dyn ProjectFiles) -> Vec<ImportPath>;

    /// The variables that make its runners name each test. Report files belong in `reports`.
    fn report_variables(&self, reports: &Path) -> Vec<(&'static str, String)>;

    /// Records the tests that its runners name in `output`, and none of any other runner.
    fn read_printed_tests(&self, output: &str, tests: &mut Tests);

    /// Takes in a file whose name matches one of its [`OutputPatterns::report_files`].
    fn read_report(
        &self,
        name: &str,
        text: &str,
        reports: &mut ReportedResults,
    ) -> Result<(), ReportDamage>;

    /// The scripts of `base` that a command runs by name, as `npm test` and `make` do.
    fn named_scripts(
        &self,
        program: &str,
        arguments: &[String],
        base: &dyn ProjectFiles,
    ) -> Result<Vec<NamedScript>>;

    /// Whether a new file at `path` would be found in place of a runner, or of a part of one.
    fn shadows_runner(&self, path: &str, context: &ChangeContext<'_>) -> Result<bool>;

    /// What a change does to a file that both builds the product and runs its tests, and that
    /// cannot be taken apart. It is `None` for any other file.
    fn build_script_edit(
        &self,
        change: &ChangedFile,
        context: &ChangeContext<'_>,
    ) -> Option<BuildScriptEdit>;

    /// Takes apart a file that holds both product and test material. It is `None` for any other.
    fn split_shared_file(
        &self,
        change: &ChangedFile,
        context: &ChangeContext<'_>,
    ) -> Option<SharedFile>;

    /// This ecosystem's part of [`crate::edits_to_compile_new_tests`].
    fn edits_to_compile_new_tests(
        &self,
        changes: &[ChangedFile],
        transplanted: &BTreeMap<String, String>,
    ) -> BTreeMap<String, String>;
}
