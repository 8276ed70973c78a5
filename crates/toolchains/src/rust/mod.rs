//! Rust, with Cargo.

mod grammar;
mod inline_tests;
mod modules;
mod nextest;
mod output;
mod probes;
mod workspace;

use std::collections::BTreeMap;
use std::path::Path;

use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::outcome::Tests;

use crate::conventions::Conventions;
use crate::detect::DetectedChecks;
use crate::environment::{
    BuildFolder, BuildReuse, Environment, InstallRequest, PackageInstallation, VariableFolder,
};
use crate::files::{ProjectFiles, Result, extension, file_name};
use crate::folder::ProjectFolder;
use crate::manifest;
use crate::material::{ChangeContext, ChangedFile, SharedFile};
use crate::outline::Grammar;
use crate::report::OutputPatterns;
use crate::toolchain::Toolchain;

pub(crate) struct Rust;

impl Toolchain for Rust {
    fn conventions(&self) -> &'static Conventions {
        &CONVENTIONS
    }

    fn environment(&self) -> &'static Environment {
        &ENVIRONMENT
    }

    fn output_patterns(&self) -> &'static OutputPatterns {
        &OUTPUT_PATTERNS
    }

    fn grammar(&self) -> Option<&'static Grammar> {
        Some(&grammar::GRAMMAR)
    }

    fn detect(&self, tree: &ProjectFolder<'_>) -> Result<Option<DetectedChecks>> {
        if !workspace::is_top(tree)? {
            return Ok(None);
        }

        let mut checks = DetectedChecks::new("Rust");
        if tree.has_any(&["rustfmt.toml", ".rustfmt.toml"]) {
            checks.add(CheckKind::Lint, "cargo fmt --all --check");
        }
        checks.add(CheckKind::Build, "cargo build --workspace");
        checks.add(CheckKind::Test, "cargo test --workspace --no-fail-fast");
        if tree.has_any(&["clippy.toml", ".clippy.toml"])
            || tree.text("Cargo.toml")?.contains("lints.clippy")
        {
            // Cargo would otherwise stop at whichever target fails first, so that two trees'
            // findings would differ by chance.
            let clippy =
                "cargo clippy --workspace --all-targets --keep-going --message-format short";
            checks.add(CheckKind::Static, clippy);
        }
        Ok(Some(checks))
    }

    fn installation(&self, request: &InstallRequest<'_>) -> Result<Option<PackageInstallation>> {
        let folder = request.folder;
        let may_need_crates = workspace::is_top(folder)? && workspace::may_need_crates(folder)?;
        Ok(may_need_crates.then(|| PackageInstallation {
            script: FETCH.into(),
            ..PackageInstallation::default()
        }))
    }

    fn report_variables(&self, _: &Path) -> Vec<(&'static str, String)> {
        // A project's profile may have nextest name only the failures.
        vec![("NEXTEST_STATUS_LEVEL", "skip".into())]
    }

    fn narrowed_to_tests(&self, command: &str, names: &[String]) -> Option<String> {
        probes::narrowed_to_tests(command, names)
    }

    fn read_printed_tests(&self, output: &str, tests: &mut Tests) {
        let rest = nextest::read(output, tests);
        output::read_cargo_test(&rest, tests);
    }

    fn split_shared_file(
        &self,
        change: &ChangedFile,
        context: &ChangeContext<'_>,
    ) -> Option<SharedFile> {
        if file_name(&change.path) == "Cargo.toml" {
            Some(manifest::split_toml(change, &MANIFEST_TEST_PARTS))
        } else if extension(&change.path) == "rs" {
            Some(inline_tests::split(change, context.changes))
        } else {
            None
        }
    }

    fn embedded_tests(&self, path: &str, text: &str) -> Vec<String> {
        if extension(path) == "rs" { inline_tests::sources(text) } else { Vec::new() }
    }

    fn edits_to_compile_new_tests(
        &self,
        changes: &[ChangedFile],
        transplanted: &BTreeMap<String, String>,
    ) -> BTreeMap<String, String> {
        modules::declare_new_modules(changes, transplanted)
    }
}

const CONVENTIONS: Conventions = Conventions {
    source_extensions: &["rs"],
    runner_loads_source: true,
    test_extensions: &["rs"],
    test_paths: &[],
    runner_configuration: &[
        r"\.?(?:clippy|rustfmt)\.toml",
        r"rust-toolchain(?:\.toml)?",
        r"\.cargo/config.*",
        r"\.config/nextest\.toml",
    ],
    meddling: &[r"cfg!\(test\)", r"cfg\(not\(test\)\)"],
    suppressions: &[r"#!?\[(?:(?:allow|expect)\([^\]]*\)|rustfmt::skip)\]"],
    project_manifests: &["Cargo.toml"],
    main_manifest: Some("Cargo.toml"),
    entry_points: &["main.rs", "lib.rs"],
    package_declarations: &["Cargo.toml", "Cargo.lock"],
    lockfiles: &["Cargo.lock"],
    generated_folders: &["target"],
    tool_output_folders: &[],
    leftover_extensions: &[],
    test_commands: &["cargo test", "cargo nextest"],
    launchers: &[],
    interpreters: &[],
};

const ENVIRONMENT: Environment = Environment {
    harmless_variables: &["CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"],
    registry_variables: &["CARGO_HTTP_*"],
    check_variables: &[],
    offline_variables: &[("CARGO_NET_OFFLINE", "true")],
    tool_versions: "rustc -vV; cargo -V",
    marker_files: &[],
    build_caches: &[],
    caching_checks: &[CheckKind::Build, CheckKind::Test, CheckKind::Static],
    build_folder: Some(BuildFolder {
        name: "target",
        marker: "CACHEDIR.TAG",
        relocating_variable: Some("CARGO_TARGET_DIR"),
        reuse: BuildReuse::Always,
        is_run_as_it_is: false,
    }),
    folders_without_reports: &["debug", "release"],
    download_caches: &[".cargo"],
    cached_downloads: &[],
    private_download_cache: Some(VariableFolder { variable: "CARGO_HOME", folder: "cargo" }),
    stores: &[VariableFolder { variable: "CARGO_HOME", folder: "cargo" }],
    store_programs: None,
    package_folders: &[],
    credentials: &[".cargo/credentials", ".cargo/credentials.toml"],
    settings_with_credentials: &[],
    reporter: None,
};

const OUTPUT_PATTERNS: OutputPatterns = OutputPatterns {
    report_files: &[],
    command_not_found: &[],
    component_not_installed: &[
        r"^error: no such command: `(\S+)`",
        r"^error: '(\S+)' is not installed for the toolchain",
    ],
    import_failed: &[],
    tool_packages: &[],
    other_outside_faults: &[
        "rustup could not choose a version.*",
        ".*(?:you're using offline mode|but --offline was specified).*",
    ],
    runner_ran_nothing: &["^error: no test target named"],
    invalid_source: &[concat!(
        r"^error: (?:expected|unexpected|mismatched closing|this file contains|unknown start).*\n",
        r"\s*--> (\S+?):\d+",
    )],
    name_missing: &[
        r"^error\[E0432\]: unresolved import `([\w:]+)`",
        r"^error\[E04\d\d\]: cannot find [\w, ]+ `(\w+)`",
        r"^error\[E0433\]: failed to resolve: [^`\n]*`(\w+)`",
    ],
    name_not_in_module: &[],
};

/// The parts of `Cargo.toml` that decide which tests and lints run, and with what.
const MANIFEST_TEST_PARTS: [&str; 12] = [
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

/// Fetches the crates into the store, unless the user's own cache has them all.
const FETCH: &str = r#"
    host=$(rustc -vV | sed -n 's/^host: //p')
    cargo fetch --offline --target "$host" 2>/dev/null && exit
    mkdir -p "$STORE/cargo"
    cp "${CARGO_HOME:-$HOME/.cargo}/config.toml" "$STORE/cargo" 2>/dev/null
    CARGO_HOME="$STORE/cargo" cargo fetch --target "$host""#;
