//! The shell, and the conventions of languages that have no toolchain of their own here.
//!
//! It detects no project. It has what is common to all of them, such as a folder named `tests`.

mod c_grammar;
mod xml_reports;

use std::collections::BTreeMap;
use std::path::Path;

use ouroboros_core::outcome::Tests;

use crate::conventions::{Conventions, Interpreter};
use crate::detect::DetectedChecks;
use crate::environment::{
    Environment, ImportPath, InstallRequest, PackageInstallation, VariableFolder,
};
use crate::files::{ProjectFiles, Result, extension};
use crate::folder::ProjectFolder;
use crate::material::{BuildScriptEdit, ChangeContext, ChangedFile, NamedScript, SharedFile};
use crate::outline::Grammar;
use crate::report::{OutputPatterns, ReportDamage, ReportedResults, coverage};
use crate::shell::SHELLS;
use crate::toolchain::Toolchain;

pub(crate) struct Generic;

impl Toolchain for Generic {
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
        Some(&c_grammar::GRAMMAR)
    }

    fn detect(&self, _: &ProjectFolder<'_>) -> Result<Option<DetectedChecks>> {
        Ok(None)
    }

    fn installation(&self, _: &InstallRequest<'_>) -> Result<Option<PackageInstallation>> {
        Ok(None)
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

    fn read_printed_tests(&self, _: &str, _: &mut Tests) {}

    fn read_report(
        &self,
        name: &str,
        text: &str,
        reports: &mut ReportedResults,
    ) -> Result<(), ReportDamage> {
        if extension(name) == "xml" {
            return xml_reports::read(text, reports);
        }
        reports.coverage = Some(coverage::lcov(text).ok_or("it lists no lines")?);
        Ok(())
    }

    fn named_scripts(
        &self,
        _: &str,
        _: &[String],
        _: &dyn ProjectFiles,
    ) -> Result<Vec<NamedScript>> {
        Ok(Vec::new())
    }

    fn shadows_runner(&self, _: &str, _: &ChangeContext<'_>) -> Result<bool> {
        Ok(false)
    }

    fn build_script_edit(&self, _: &ChangedFile, _: &ChangeContext<'_>) -> Option<BuildScriptEdit> {
        None
    }

    fn split_shared_file(&self, _: &ChangedFile, _: &ChangeContext<'_>) -> Option<SharedFile> {
        None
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
    source_extensions: &[
        "java", "kt", "rb", "php", "c", "cc", "cpp", "cs", "swift", "sh", "html", "ex", "exs",
    ],
    runner_loads_source: false,
    test_extensions: &["rb", "sh", "c", "cc", "cpp", "exs", "php", "lua"],
    test_paths: &[
        "(?:tests?|test-data|e2e)/.*",
        "^(?:fixtures|golden|goldens|snapshots)/.*",
        r"^spec/.*\.rb",
        r"[^/]*\.(?:test|spec)\.\w+",
        r"[^/]*_spec\.rb",
        r"[^/]*Tests?\.(?:java|kt|cs|swift|php)",
        r"[^/]*\.(?:snap|golden|bats|expected)",
    ],
    runner_configuration: &[
        r"\.ouroboros/.*",
        r"\.tool-versions",
        r"\.rspec(?:\.\w+)?",
        r"phpunit\.xml[^/]*",
        "[Jj]ustfile",
    ],
    meddling: &["OUROBOROS_(?:REPORTS|JOB)"],
    project_manifests: &[],
    main_manifest: None,
    entry_points: &["main.c", "main.cpp", "Main.java", "index.html"],
    package_declarations: &[],
    lockfiles: &[],
    generated_folders: &[],
    tool_output_folders: &["coverage"],
    leftover_extensions: &["log", "tmp", "swp", "bak", "orig", "lock", "pid"],
    test_commands: &[],
    // The keywords are seen as words only in a script that does not parse as a whole.
    launchers: &["env", "exec", "time", "timeout", "nice", "if", "then", "else", "do", "!"],
    interpreters: &[
        Interpreter {
            names: &SHELLS,
            options_with_value: &["-o", "-eo", "-euo", "-euxo", "-O"],
            options_without_script: &["-c", "-n"],
        },
        Interpreter {
            names: &[".", "source", "ruby", "perl", "php", "lua"],
            options_with_value: &[],
            options_without_script: &["-c", "-n", "-e"],
        },
    ],
};

const ENVIRONMENT: Environment = Environment {
    harmless_variables: &[
        "PATH",
        "HOME",
        "USER",
        "LOGNAME",
        "SHELL",
        "LANG",
        "LC_*",
        "TZ",
        "SDKROOT",
        "DEVELOPER_DIR",
        "LD_LIBRARY_PATH",
        "PKG_CONFIG_PATH",
        "DOTNET_ROOT",
        "GEM_PATH",
        "GEM_HOME",
        "JAVA_HOME",
        "ASDF_DIR",
        "ASDF_DATA_DIR",
        "MISE_DATA_DIR",
    ],
    registry_variables: &[
        "HTTP_PROXY",
        "HTTPS_PROXY",
        "NO_PROXY",
        "ALL_PROXY",
        "SSL_CERT_*",
        "*_CA_BUNDLE",
    ],
    check_variables: &[("CI", "1"), ("NO_COLOR", "1"), ("TERM", "dumb")],
    offline_variables: &[],
    tool_versions: "",
    marker_files: &[".gitkeep"],
    build_caches: &[VariableFolder { variable: "XDG_CACHE_HOME", folder: "xdg" }],
    build_folder: None,
    folders_without_reports: &[],
    download_caches: &[".m2", ".gradle"],
    cached_downloads: &[],
    private_download_cache: None,
    stores: &[],
    store_programs: None,
    package_folders: &[],
    credentials: &[".gem/credentials"],
    settings_with_credentials: &[".m2/settings.xml", ".gradle/gradle.properties"],
    reporter: None,
};

const OUTPUT_PATTERNS: OutputPatterns = OutputPatterns {
    report_files: &[
        r"(?:TEST-|junit|pytest|coverage|cobertura|test-?(?:results|report)|results|report).*\.xml",
        r"lcov\.info",
        r".*\.lcov",
    ],
    // A name with a slash is a file of the project, so none of these matches one.
    command_not_found: &[
        // A shell begins with its own name, or with the name and line of the script that it runs.
        r"^\S*sh: ([\w.+-]+): (?:command )?not found$",
        concat!(
            r"^\S[^:\n]*: (?:eval: )?(?:line )?\d+: (?:eval: |exec: )?",
            r"([\w.+-]+): (?:command )?not found$",
        ),
        r"^\S+:\d+: command not found: ([\w.+-]+)$",
        r"^\S*env: ['‘]?([\w.+-]+)['’]?: No such file or directory$",
    ],
    component_not_installed: &[],
    import_failed: &[],
    tool_packages: &[],
    other_outside_faults: &[],
    runner_ran_nothing: &[],
    invalid_source: &[],
    name_missing: &[],
    name_not_in_module: &[],
};
