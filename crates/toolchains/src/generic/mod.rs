//! The shell, and the conventions of languages that have no toolchain of their own here.
//!
//! It detects no project. It has what is common to all of them, such as a folder named `tests`.

mod c_grammar;
mod c_probes;
pub(crate) mod xml_reports;

use crate::conventions::{Conventions, Interpreter};
use crate::detect::DetectedChecks;
use crate::environment::{Environment, VariableFolder};
use crate::files::{Result, extension};
use crate::folder::ProjectFolder;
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
}

const CONVENTIONS: Conventions = Conventions {
    source_extensions: &["swift", "sh", "html", "ex", "exs"],
    test_extensions: &["sh", "exs", "lua"],
    test_paths: &[
        "(?:tests?|test-data|e2e)/.*",
        "^(?:fixtures|golden|goldens|snapshots)/.*",
        r"[^/]*\.(?:test|spec)\.\w+",
        r"[^/]*Tests?\.swift",
        r"[^/]*\.(?:snap|golden|bats|expected)",
    ],
    runner_configuration: &[r"\.ouroboros/.*", r"\.tool-versions"],
    meddling: &["OUROBOROS_(?:REPORTS|JOB)"],
    suppressions: &[
        r"#\s*pragma (?:GCC|clang) diagnostic ignored.*",
        r"__attribute__ ?\(\(unused\)\)",
        r"[ \t]*(?://\s*(?:NOLINT|cppcheck-suppress)|# shellcheck disable).*",
    ],
    entry_points: &["index.html"],
    tool_output_folders: &["coverage"],
    leftover_extensions: &["log", "tmp", "swp", "bak", "orig", "lock", "pid"],
    // The keywords are seen as words only in a script that does not parse as a whole.
    launchers: &["env", "exec", "time", "timeout", "nice", "if", "then", "else", "do", "!"],
    interpreters: &[
        Interpreter {
            names: &SHELLS,
            options_with_value: &["-o", "-eo", "-euo", "-euxo", "-O"],
            options_without_script: &["-c", "-n"],
        },
        Interpreter {
            names: &[".", "source", "perl", "lua"],
            options_with_value: &[],
            options_without_script: &["-c", "-n", "-e"],
        },
    ],
    ..Conventions::NONE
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
        "ASDF_DIR",
        "ASDF_DATA_DIR",
        "MISE_DATA_DIR",
        // On Windows, hardly a program starts without these.
        "SYSTEMROOT",
        "SYSTEMDRIVE",
        "WINDIR",
        "COMSPEC",
        "PATHEXT",
        "USERPROFILE",
        "APPDATA",
        "LOCALAPPDATA",
        "PROGRAMDATA",
        "PROGRAMFILES*",
    ],
    registry_variables: &[
        "HTTP_PROXY",
        "HTTPS_PROXY",
        "NO_PROXY",
        "ALL_PROXY",
        "SSL_CERT_*",
        "*_CA_BUNDLE",
    ],
    // Colours are taken out of the output instead of being turned off, since tests notice that.
    check_variables: &[("CI", "1")],
    marker_files: &[".gitkeep"],
    build_caches: &[VariableFolder { variable: "XDG_CACHE_HOME", folder: "xdg" }],
    ..Environment::NONE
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
    ..OutputPatterns::NONE
};
