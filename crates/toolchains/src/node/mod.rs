//! JavaScript and TypeScript, with npm, pnpm, Yarn or Bun.

mod delegation;
mod detect;
mod grammar;
mod install;
mod lockfile;
mod manager;
mod output;
mod package_json;
mod probes;
mod range;
mod runner;
mod script;
mod users_packages;
mod workspace;

use ouroboros_core::outcome::Tests;

use crate::conventions::{Conventions, Interpreter};
use crate::detect::DetectedChecks;
use crate::environment::{
    Environment, InstallRequest, PackageFolder, PackageFolderPlace, PackageInstallation,
    VariableFolder,
};
use crate::files::{ProjectFiles, Result, file_name};
use crate::folder::ProjectFolder;
use crate::material::{ChangeContext, ChangedFile, NamedScript, SharedFile};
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

    fn detect(&self, folder: &ProjectFolder<'_>) -> Result<Option<DetectedChecks>> {
        detect::detect(folder)
    }

    fn installation(&self, request: &InstallRequest<'_>) -> Result<Option<PackageInstallation>> {
        install::installation(request)
    }

    fn narrowed_to_tests(&self, command: &str, names: &[String]) -> Option<String> {
        probes::narrowed_to_tests(command, names)
    }

    fn read_printed_tests(&self, output: &str, tests: &mut Tests) {
        output::read_printed(output, tests);
    }

    fn read_report(
        &self,
        name: &str,
        text: &str,
        reports: &mut ReportedResults,
    ) -> Result<(), ReportDamage> {
        Ok(output::read_report(name, text, reports)?)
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

    fn split_shared_file(
        &self,
        change: &ChangedFile,
        context: &ChangeContext<'_>,
    ) -> Option<SharedFile> {
        (file_name(&change.path) == "package.json").then(|| package_json::split(change, context))
    }
}

/// Deno reads `package.json` too, but has its own installer, runner and type checker.
fn belongs_to_deno(folder: &ProjectFolder<'_>) -> bool {
    folder.has_any(&["deno.json", "deno.jsonc"])
}

const CONVENTIONS: Conventions = Conventions {
    source_extensions: &["js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx"],
    runner_loads_source: true,
    test_extensions: &["js", "cjs", "mjs", "ts", "cts", "mts"],
    test_paths: &[
        "(?:__tests__|__snapshots__|__mocks__|__fixtures__|cypress|tap-snapshots)/.*",
        r"[^/]*\.(?:test-d|tst)\.[cm]?tsx?",
        r"^spec/.*\.[cm]?[jt]s",
    ],
    runner_configuration: &[
        r"(?:jest|vitest|playwright|eslint|ava|karma)\.(?:config|setup|workspace|conf)\.\w+",
        r"(?:ava|xo|cypress|tstyche|nyc)\.config\.\w+",
        r"setupTests\.\w+",
        r"\.taprc|mocha\.opts|bunfig\.toml|biome\.jsonc?|turbo\.jsonc?|\.borp\.ya?ml",
        r"\.(?:oxlintrc|xo-config)(?:\.\w+)?",
        r"\.yarn/(?:releases|plugins)/.*",
        r"\.(?:mocharc|nycrc|c8rc|eslintrc|eslintignore|npmrc|yarnrc|pnpmfile)(?:\.\w+)?",
    ],
    meddling: &[
        r"\b(?:assert|expect)(?:\.\w+)+\s*=[^=]",
        r#"require\(["'](?:node:)?assert[/\w]*["']\)(?:\.\w+)+\s*=[^=]"#,
        r"NODE_TEST_CONTEXT|JEST_WORKER_ID|env\.VITEST",
        r"MOCHA_WORKER_ID|TAP_CHILD_ID|TEST_WORKER_INDEX|env\.AVA_PATH",
        r"\b(?:Runnable|Assertion)\.prototype\.\w+\s*=[^=]",
        r"\bglobal(?:This)?\.(?:it|describe|expect)\s*=[^=]",
        r"\bsetupFiles",
    ],
    suppressions: &[
        r" as any\b",
        r"[ \t]*//\s*(?:@ts-(?:ignore|nocheck|expect-error)|(?:es|ox)lint-disable|\w+-ignore\b).*",
        r"[ \t]*/\*+\s*(?:@ts-\w|(?:es|ox)lint[ -]|\w+[ -]ignore\b)(?s:.*?)\*/",
    ],
    project_manifests: &["package.json"],
    main_manifest: Some("package.json"),
    entry_points: &["index.js", "index.ts", "main.js", "main.ts", "app.js", "cli.js"],
    package_declarations: &[
        "package.json",
        "package-lock.json",
        "npm-shrinkwrap.json",
        "pnpm-lock.yaml",
        "pnpm-workspace.yaml",
        "yarn.lock",
        "bun.lock",
        "bun.lockb",
    ],
    lockfiles: &[
        "package-lock.json",
        "npm-shrinkwrap.json",
        "pnpm-lock.yaml",
        "yarn.lock",
        "bun.lock",
        "bun.lockb",
    ],
    generated_folders: &["node_modules"],
    tool_output_folders: &[],
    leftover_extensions: &["map", "tsbuildinfo"],
    test_commands: &[
        "jest",
        "vitest",
        "mocha",
        "ava",
        "(?:npm|pnpm|yarn|node|bun|playwright) (?:--)?test",
    ],
    launchers: &["npx", "bunx", "cross-env"],
    interpreters: &[Interpreter {
        names: &["node", "tsx"],
        options_with_value: &["-r", "--require", "--import", "--loader"],
        options_without_script: &["-c", "--check", "-e", "--eval", "-p"],
    }],
};

const ENVIRONMENT: Environment = Environment {
    harmless_variables: &[
        "NODE_PATH",
        "NVM_DIR",
        "VOLTA_HOME",
        "PNPM_HOME",
        "COREPACK_HOME",
        "BUN_INSTALL",
        "PLAYWRIGHT_BROWSERS_PATH",
        "CYPRESS_CACHE_FOLDER",
        "PUPPETEER_CACHE_DIR",
    ],
    registry_variables: &[
        "NODE_EXTRA_CA_CERTS",
        "NPM_CONFIG_REGISTRY",
        "NPM_CONFIG_CAFILE",
        "YARN_REGISTRY",
        "YARN_NPM_REGISTRY_SERVER",
        "BUN_CONFIG_REGISTRY",
    ],
    check_variables: &[
        ("npm_config_update_notifier", "false"),
        // It would find the packages installed for another path, and install them again.
        ("pnpm_config_verify_deps_before_run", "false"),
        // Plug'n'Play keeps its packages in files all over, which cannot be lent as one folder can.
        ("YARN_NODE_LINKER", "node-modules"),
        ("YARN_ENABLE_TELEMETRY", "0"),
        ("COREPACK_ENABLE_AUTO_PIN", "0"),
        // A result that these replay from a cache is no run of the tests.
        ("TURBO_FORCE", "true"),
        ("NX_SKIP_NX_CACHE", "true"),
        ("NX_DAEMON", "false"),
        ("TURBO_TELEMETRY_DISABLED", "1"),
    ],
    offline_variables: &[("npm_config_offline", "true"), ("COREPACK_ENABLE_NETWORK", "0")],
    tool_versions: "node -v; ls -lL $(command -v npm pnpm yarn bun node)",
    marker_files: &[],
    build_caches: &[VariableFolder { variable: "npm_config_cache", folder: "npm" }],
    caching_checks: &[],
    build_folder: None,
    folders_without_reports: &["node_modules"],
    download_caches: &[".npm"],
    cached_downloads: &[
        "node/corepack",
        "node-gyp",
        "ms-playwright",
        "Cypress",
        "puppeteer",
        "prisma",
        "mongodb-binaries",
    ],
    private_download_cache: None,
    // The store holds only a package manager. The project's packages go into the tree.
    stores: &[VariableFolder { variable: "NODE_PATH", folder: "node/node_modules" }],
    store_programs: Some("node/node_modules/.bin"),
    package_folders: &[PackageFolder {
        name: "node_modules",
        place: PackageFolderPlace::BesideEach("package.json"),
        programs: Some(".bin"),
    }],
    credentials: &[],
    settings_with_credentials: &[
        ".npmrc",
        ".yarnrc",
        ".yarnrc.yml",
        ".bunfig.toml",
        ".config/pnpm/rc",
        "Library/Preferences/pnpm/rc",
    ],
    reporter: None,
};

const OUTPUT_PATTERNS: OutputPatterns = OutputPatterns {
    report_files: &[r"(?:jest|mocha)\.json"],
    command_not_found: &[],
    component_not_installed: &[],
    import_failed: &[r"Cannot find (?:module|package) '([\w@][^']*)'"],
    tool_packages: &["@vitest/coverage-v8", "@vitest/coverage-istanbul"],
    other_outside_faults: &[
        r"Network access disabled by the environment; can't reach .*",
        r"Failed to switch pnpm to v\S+",
        r"ERR_PNPM_(?:UNSUPPORTED_ENGINE|BAD_PM_VERSION|NO_OFFLINE_\w+).*",
        r"Couldn't find the node_modules state file",
        r"Executable doesn't exist at \S*ms-playwright\S*",
        r"Could not find Chrom(?:e|ium) \((?:ver|rev)\. .*?\)",
        r"The Cypress binary is missing|No version of Cypress is installed",
        r"Could not locate the bindings file",
        r"was compiled against a different Node\.js version",
    ],
    runner_ran_nothing: &[
        "^No test(?:s| files) found",
        "^Could not find '",
        "^Error: No test(?:s| files) found",
        "Couldn.t find any files to test",
    ],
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

#[cfg(test)]
mod tests;
