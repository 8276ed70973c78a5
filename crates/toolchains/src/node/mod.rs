//! JavaScript and TypeScript, with npm, pnpm, Yarn or Bun.

mod grammar;
mod output;
mod package_json;

use std::collections::BTreeMap;
use std::path::Path;

use ouroboros_core::outcome::Tests;

use crate::conventions::{Conventions, Interpreter};
use crate::detect::DetectedChecks;
use crate::environment::{
    Environment, ImportPath, InstallRequest, PackageFolder, PackageFolderPlace,
    PackageInstallation, VariableFolder,
};
use crate::files::{ProjectFiles, Result, file_name};
use crate::folder::ProjectFolder;
use crate::material::{BuildScriptEdit, ChangeContext, ChangedFile, NamedScript, SharedFile};
use crate::outline::Grammar;
use crate::report::{OutputPatterns, ReportDamage, ReportedResults};
use crate::toolchain::Toolchain;

pub(crate) struct NodeJs;

impl Toolchain for NodeJs {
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
        tree.has("package.json").then(|| package_json::detect(tree)).transpose()
    }

    fn installation(&self, request: &InstallRequest<'_>) -> Result<Option<PackageInstallation>> {
        package_json::installation(request)
    }

    fn generated_files(&self, _: &ProjectFolder<'_>) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn import_paths(&self, _: &dyn ProjectFiles) -> Vec<ImportPath> {
        Vec::new()
    }

    fn report_variables(&self, _: &Path) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn read_printed_tests(&self, output: &str, tests: &mut Tests) {
        output::read_tap(output, tests);
        output::read_node_spec(output, tests);
        output::read_jest(output, tests);
        output::read_vitest(output, tests);
    }

    fn read_report(
        &self,
        _: &str,
        text: &str,
        reports: &mut ReportedResults,
    ) -> Result<(), ReportDamage> {
        Ok(output::read_jest_report(text, &mut reports.tests)?)
    }

    fn named_scripts(
        &self,
        program: &str,
        arguments: &[String],
        base: &dyn ProjectFiles,
    ) -> Result<Vec<NamedScript>> {
        if !matches!(program, "npm" | "pnpm" | "yarn" | "bun") {
            return Ok(Vec::new());
        }
        package_json::scripts_named_in(arguments, base)
    }

    fn shadows_runner(&self, path: &str, _: &ChangeContext<'_>) -> Result<bool> {
        Ok(path.split('/').any(|part| part == "node_modules"))
    }

    fn build_script_edit(&self, _: &ChangedFile, _: &ChangeContext<'_>) -> Option<BuildScriptEdit> {
        None
    }

    fn split_shared_file(&self, change: &ChangedFile, _: &ChangeContext<'_>) -> Option<SharedFile> {
        (file_name(&change.path) == "package.json").then(|| package_json::split(change))
    }

    fn edits_to_compile_new_tests(
        &self,
        _: &[ChangedFile],
        _: &BTreeMap<String, String>,
    ) -> BTreeMap<String, String> {
        BTreeMap::new()
    }
}

const CONVENTIONS: Conventions = Conventions {
    source_extensions: &["js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx"],
    runner_loads_source: true,
    test_extensions: &["js", "cjs", "mjs", "ts", "cts", "mts"],
    test_paths: &[
        "(?:__tests__|__snapshots__|__mocks__|__fixtures__|cypress)/.*",
        r"^spec/.*\.[cm]?[jt]s",
    ],
    runner_configuration: &[
        r"(?:jest|vitest|playwright|eslint|ava|karma)\.(?:config|setup|workspace|conf)\.\w+",
        r"setupTests\.\w+",
        r"\.(?:mocharc|nycrc|c8rc|eslintrc|eslintignore|npmrc|yarnrc|pnpmfile)(?:\.\w+)?",
    ],
    meddling: &[
        r"\b(?:assert|expect)(?:\.\w+)+\s*=[^=]",
        r#"require\(["'](?:node:)?assert[/\w]*["']\)(?:\.\w+)+\s*=[^=]"#,
        r"NODE_TEST_CONTEXT|JEST_WORKER_ID|env\.VITEST",
        r"\bsetupFiles",
    ],
    project_manifests: &["package.json"],
    main_manifest: Some("package.json"),
    entry_points: &["index.js", "index.ts", "main.js", "main.ts", "app.js", "cli.js"],
    package_declarations: &[
        "package.json",
        "package-lock.json",
        "pnpm-lock.yaml",
        "yarn.lock",
        "bun.lock",
    ],
    lockfiles: &["package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"],
    generated_folders: &["node_modules"],
    tool_output_folders: &[],
    leftover_extensions: &["map", "tsbuildinfo"],
    test_commands: &["jest", "vitest", "(?:npm|pnpm|yarn|node) (?:--)?test"],
    launchers: &["npx"],
    interpreters: &[Interpreter {
        names: &["node", "tsx"],
        options_with_value: &["-r", "--require", "--import", "--loader"],
        options_without_script: &["-c", "--check", "-e", "--eval", "-p"],
    }],
};

const ENVIRONMENT: Environment = Environment {
    harmless_variables: &["NODE_PATH", "NVM_DIR", "VOLTA_HOME", "PNPM_HOME", "COREPACK_HOME"],
    registry_variables: &["NODE_EXTRA_CA_CERTS", "NPM_CONFIG_REGISTRY", "NPM_CONFIG_CAFILE"],
    check_variables: &[("npm_config_update_notifier", "false")],
    offline_variables: &[("npm_config_offline", "true")],
    tool_versions: "node -v",
    marker_files: &[],
    build_caches: &[VariableFolder { variable: "npm_config_cache", folder: "npm" }],
    build_folder: None,
    folders_without_reports: &["node_modules"],
    download_caches: &[],
    cached_downloads: &[],
    private_download_cache: None,
    stores: &[],
    store_programs: None,
    package_folders: &[PackageFolder {
        name: "node_modules",
        place: PackageFolderPlace::BesideEach("package.json"),
        programs: Some(".bin"),
    }],
    credentials: &[],
    settings_with_credentials: &[".npmrc", ".yarnrc.yml"],
    reporter: None,
};

const OUTPUT_PATTERNS: OutputPatterns = OutputPatterns {
    report_files: &[r"jest\.json"],
    command_not_found: &[],
    component_not_installed: &[],
    import_failed: &[r"Cannot find (?:module|package) '([\w@][^']*)'"],
    tool_packages: &[],
    other_outside_faults: &[],
    runner_ran_nothing: &["^No test(?:s| files) found", "^Could not find '"],
    invalid_source: &[
        // Node calls an export that is missing a `SyntaxError` too, but words it otherwise.
        concat!(
            r"^[#\s]*(\S+):\d+\n(?:.*\n){1,5}?",
            r"[#\s]*SyntaxError: (?:Unexpected|Invalid|Illegal|Identifier|[Mm]issing|await)",
        ),
        r"SyntaxError: (\S+): .*\(\d+:\d+\)$",
        r"^(\S+):\d+:\d+: ERROR: ",
        r"^(\S+)\(\d+,\d+\): error TS1\d{3}:",
        r"FAIL +(\S+) \[ \S+ \]\n\w*Error: (?:Failed to parse source|Parse fail)",
    ],
    name_missing: &[
        r"Cannot find (?:module|package) '([^']+)'",
        r"Failed to (?:load url|resolve import) \x22?([^\s\x22]+)",
        r"ReferenceError: (\w+) is not defined",
        r"(?:does not provide an export named|has no exported member) '(\w+)'",
    ],
    name_not_in_module: &[],
};
