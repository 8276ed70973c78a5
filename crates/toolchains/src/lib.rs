//! Everything that Ouroboros knows about languages and their tools. Nothing here runs anything.
//!
//! Each ecosystem is a module that implements [`Toolchain`] and is listed in [`ALL`]. The other
//! modules ask every toolchain in turn, so the rest of the workspace names no language. A question
//! about a path is put to all of them, whatever was detected: a worker can bring a new language.

mod cmake;
mod deno;
mod dotnet;
mod generic;
mod go;
mod just;
mod jvm;
mod make;
mod node;
mod php;
mod python;
mod ruby;
mod rust;

mod build_script;
mod conventions;
mod detect;
pub mod environment;
mod files;
mod folder;
mod folder_kind;
mod highlight;
mod manifest;
mod material;
mod outline;
mod overrides;
mod parsed_file;
mod probes;
pub mod report;
pub mod shell;
mod suites;
mod syntax;
mod test_meaning;
#[cfg(test)]
mod testing;
mod toolchain;

use ouroboros_core::document::Problem;

pub use self::conventions::{
    calls_test_runner, configures_runner, declares_packages, generated_folders, is_entry_point,
    is_generated_folder, is_loaded_by_runner, is_lockfile, is_main_manifest, is_source, is_test,
    is_tool_leftover, tool_output_folders,
};
pub use self::detect::{detect, detect_with_overrides};
pub use self::files::{ProjectFiles, extension, file_name, parent_folder};
pub use self::folder::{ProjectFolder, folder_and_ancestors, project_folders};
pub use self::highlight::{Highlights, TokenKind, is_code};
pub use self::manifest::package_fingerprint;
pub use self::material::{
    ChangeContext, ChangedFile, CommandOrigin, FileVersion, JudgingCommand, JudgingFiles,
    MaterialEdit, MaterialKind, TestMaterial, edits_to_compile_new_tests, judging_files,
    test_material,
};
pub use self::outline::{Definition, DefinitionKind, Outline, likely_defined_name};
pub use self::overrides::{OVERRIDES, to_toml};
pub use self::probes::{
    AlteredExpectations, ChangedTests, EmptiedChange, Mutant, Mutants, PassingTests, ProbedFiles,
    altered_expectations, altered_golden_files, emptied_change, emptied_subjects, mutants,
    narrowed_to_tests, without_new_suppressions, without_silencing_casts,
};
pub use self::suites::{ChangedPackage, changed_packages, is_prose};
pub use self::test_meaning::changes_with_same_meaning;
use self::toolchain::Toolchain;

/// Every toolchain. Detected checks of one kind run in this order, and one that only wraps other
/// toolchains, as Make does, must come after them.
const ALL: [&dyn Toolchain; 14] = [
    &rust::Rust,
    &go::Go,
    &node::NodeJs,
    &python::Python,
    &deno::Deno,
    &ruby::Ruby,
    &php::Php,
    &jvm::Maven,
    &jvm::Gradle,
    &dotnet::DotNet,
    &cmake::CMake,
    &just::Just,
    &make::Make,
    &generic::Generic,
];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The project's own settings are at fault.
    #[error(transparent)]
    Input(#[from] Problem),
    #[error(transparent)]
    Workspace(#[from] ouroboros_workspace::Error),
}
