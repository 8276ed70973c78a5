//! Python, with pip, uv, Poetry, pytest and unittest.

mod configuration;
mod detect;
mod doctests;
mod extension_modules;
mod generated;
mod grammar;
mod imports;
mod linters;
mod lock;
mod packages;
mod poetry;
mod probes;
mod projects;
mod requirements;
#[cfg(test)]
#[cfg(unix)]
mod script_tests;
mod settings;
mod suite;
#[cfg(test)]
mod tests;
mod unittest;

use std::path::Path;

use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::outcome::Tests;

use crate::conventions::{Conventions, Interpreter};
use crate::detect::DetectedChecks;
use crate::environment::{
    Environment, ImportPath, InstallRequest, PackageFolder, PackageFolderPlace,
    PackageInstallation, Reporter, VariableFolder,
};
use crate::files::{ProjectFiles, Result, extension, file_name};
use crate::folder::ProjectFolder;
use crate::generic::xml_reports;
use crate::material::{ChangeContext, ChangedFile, SharedFile};
use crate::outline::Grammar;
use crate::report::{OutputPatterns, ReportDamage, ReportedResults};
use crate::shell::quote;
use crate::toolchain::Toolchain;

pub(crate) struct Python;

impl Toolchain for Python {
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
        detect::detect(tree)
    }

    fn installation(&self, request: &InstallRequest<'_>) -> Result<Option<PackageInstallation>> {
        packages::installation(request)
    }

    fn generated_files(&self, folder: &ProjectFolder<'_>) -> Result<Vec<String>> {
        generated::version_files(folder)
    }

    fn compiled_source_extensions(
        &self,
        folder: &ProjectFolder<'_>,
    ) -> Result<&'static [&'static str]> {
        extension_modules::source_extensions(folder)
    }

    fn import_paths(&self, tree: &dyn ProjectFiles) -> Vec<ImportPath> {
        imports::code_folder(tree)
            .into_iter()
            .map(|folder| ImportPath { variable: "PYTHONPATH", folder })
            .collect()
    }

    fn report_variables(&self, reports: &Path) -> Vec<(&'static str, String)> {
        let report = |name: &str| reports.join(name).display().to_string();
        // Pytest fills in the variable, which `sitecustomize.py` sets anew for each of its runs.
        let junit = quote(&report("pytest-${OUROBOROS_PYTEST_RUN}.xml"));
        vec![
            ("OUROBOROS_UNITTEST_REPORT", report("results.unittest")),
            ("PYTEST_ADDOPTS", format!("--junitxml={junit} --continue-on-collection-errors")),
        ]
    }

    fn narrowed_to_tests(&self, command: &str, names: &[String]) -> Option<String> {
        probes::narrowed_to_tests(command, names)
    }

    fn read_printed_tests(&self, output: &str, tests: &mut Tests) {
        unittest::read_printed(output, tests);
    }

    fn report_replaces_printed_tests(&self, name: &str) -> bool {
        extension(name) == "unittest"
    }

    fn read_report(
        &self,
        name: &str,
        text: &str,
        reports: &mut ReportedResults,
    ) -> Result<(), ReportDamage> {
        if extension(name) == "unittest" {
            unittest::read_report(text, &mut reports.tests);
            return Ok(());
        }
        // This run of pytest has tried tests again, and the last try counts.
        let mut again = ReportedResults::default();
        xml_reports::read(text, &mut again)?;
        reports.tests.reported |= again.tests.reported;
        reports.tests.named.extend(again.tests.named);
        Ok(())
    }

    fn shadows_runner(&self, path: &str, context: &ChangeContext<'_>) -> Result<bool> {
        imports::shadows_runner(path, context)
    }

    fn split_shared_file(
        &self,
        change: &ChangedFile,
        context: &ChangeContext<'_>,
    ) -> Option<SharedFile> {
        match file_name(&change.path) {
            "pyproject.toml" => Some(settings::split_pyproject(change)),
            "setup.cfg" => Some(settings::split_setup_cfg(change)),
            name if extension(name) == "py" => doctests::split(change, context.changes),
            _ => None,
        }
    }

    fn embedded_tests(&self, path: &str, text: &str) -> Vec<String> {
        doctests::sources(path, text)
    }
}

const CONVENTIONS: Conventions = Conventions {
    source_extensions: &["py"],
    runner_loads_source: true,
    test_extensions: &["py"],
    test_paths: &[],
    runner_configuration: &[
        r"\.?pytest\.(?:ini|toml)",
        r"tox\.ini",
        r"noxfile\.py",
        r"\.coveragerc",
        r"\.flake8",
        r"\.?ruff\.toml",
        r"\.?mypy\.ini",
        r"\.python-version",
    ],
    meddling: &[
        r"\b(?:unittest|TestCase|TestResult|_?pytest)(?:\.\w+)+\s*=[^=]",
        r"setattr\(\s*(?:unittest|TestCase|_?pytest)",
        r#"["'](?:unittest|_?pytest)["']\s+(?:not )?in\s+sys\."#,
        r#"sys\.modules(?:\.get\(|\[)["'](?:unittest|_?pytest)"#,
        "PYTEST_CURRENT_TEST|OUROBOROS_(?:UNITTEST|PYTEST)",
        r"\bos\._exit\(\s*0\s*\)",
    ],
    suppressions: &[
        r"[ \t]*#\s*(?:(?:type|pyright|ty|mypy): ?(?:ignore|disable)|(?:ruff: |flake8: )?(?i:noqa)).*",
        r"[ \t]*#\s*(?:pylint: ?(?:disable|skip)|pragma: no cover|nosec|fmt: (?:off|skip)).*",
        r"@(?:typing\.)?no_type_check\b",
    ],
    project_manifests: &projects::MANIFESTS,
    main_manifest: Some("pyproject.toml"),
    entry_points: &["__main__.py", "__init__.py", "main.py", "app.py", "cli.py"],
    package_declarations: &[
        "pyproject.toml",
        "setup.py",
        "*requirements.txt",
        "requirements-*",
        "requirements_*",
        "uv.lock",
        "poetry.lock",
    ],
    lockfiles: &lock::LOCKFILES,
    generated_folders: &[".venv", "venv", "__pycache__"],
    tool_output_folders: &["htmlcov", "*.egg-info"],
    leftover_extensions: &[],
    test_commands: &["pytest", "unittest", r"manage\.py test"],
    launchers: &["uv", "poetry", "run"],
    interpreters: &[Interpreter {
        names: &["python"],
        options_with_value: &["-W", "-X"],
        options_without_script: &["-m", "-c"],
    }],
};

const ENVIRONMENT: Environment = Environment {
    harmless_variables: &[
        "VIRTUAL_ENV",
        "CONDA_PREFIX",
        "PYENV_ROOT",
        "PYENV_VERSION",
        "POETRY_CACHE_DIR",
        "POETRY_VIRTUALENVS_PATH",
    ],
    registry_variables: &[
        "PIP_INDEX_URL",
        "PIP_CERT",
        "PIP_TRUSTED_HOST",
        "UV_INDEX_URL",
        "UV_DEFAULT_INDEX",
        "UV_NATIVE_TLS",
        "UV_SYSTEM_CERTS",
    ],
    check_variables: &[],
    offline_variables: &[],
    tool_versions: TOOL_VERSIONS,
    marker_files: &["__init__.py", "py.typed"],
    build_caches: &[VariableFolder { variable: "MYPY_CACHE_DIR", folder: "mypy" }],
    caching_checks: &[CheckKind::Static],
    build_folder: None,
    folders_without_reports: &[".venv", "venv"],
    download_caches: &[],
    cached_downloads: &["pypoetry/virtualenvs"],
    private_download_cache: None,
    stores: &[VariableFolder { variable: "PYTHONPATH", folder: "python" }],
    store_programs: Some("python/bin"),
    // Where a project has both, the later one comes first on `PATH`.
    package_folders: &[virtual_environment("venv"), virtual_environment(".venv")],
    credentials: &[".pypirc"],
    settings_with_credentials: &[
        ".config/pip/pip.conf",
        ".pip/pip.conf",
        "Library/Application Support/pip/pip.conf",
        ".config/uv/uv.toml",
    ],
    reporter: Some(Reporter {
        file_name: "sitecustomize.py",
        source: include_str!("sitecustomize.py"),
        search_variable: "PYTHONPATH",
    }),
};

/// The folder of a package's metadata has the package's version in its name. The project's own
/// environments are only listed, since a repository could have put any program there.
const TOOL_VERSIONS: &str = r#"
    python3 -Ic 'import os, site, sys
print(sys.version)
for folder in filter(os.path.isdir, sys.path + [site.getusersitepackages()]):
    print(sorted(name for name in os.listdir(folder) if name.endswith(("-info", ".pth"))))'
    environments=(.venv venv)
    [ -f pyproject.toml ] && environments+=(
        "${POETRY_VIRTUALENVS_PATH:-${POETRY_CACHE_DIR:-$HOME/Library/Caches/pypoetry}/virtualenvs}"/*
        "${XDG_CACHE_HOME:-$HOME/.cache}"/pypoetry/virtualenvs/*
    )
    for environment in "${environments[@]}"; do
        printf '%s\n' "$environment"/lib/*/site-packages/*-info
    done"#;

const OUTPUT_PATTERNS: OutputPatterns = OutputPatterns {
    report_files: &[r"results\.unittest", r"pytest-\d+-\d+-again\.xml"],
    command_not_found: &[],
    // The command exists, but not for the version of Python that pyenv has chosen.
    component_not_installed: &[r"^pyenv: ([\w.+-]+): command not found$"],
    import_failed: &[r"No module named '?(\w+)"],
    tool_packages: &["pytest", "coverage", "ruff", "mypy", "flake8", "pylint", "tox", "nox"],
    other_outside_faults: &[],
    runner_ran_nothing: &["^ERROR: (?:usage: |file or directory not found|not found: )"],
    // A frame of a traceback has its function after the line's number, and this place has none.
    invalid_source: &[
        r#"File "([^"]+)", line \d+\n(?:.*\n){0,3}(?:E\s+)?(?:Syntax|Indentation|Tab)Error"#,
    ],
    name_missing: &[
        r"No module named '([\w.]+)'",
        r"NameError: name '(\w+)' is not defined",
        r"fixture '(\w+)' not found",
    ],
    name_not_in_module: &[r"cannot import name '(\w+)' from '([\w.]+)'"],
};

const fn virtual_environment(name: &'static str) -> PackageFolder {
    let programs = Some(if cfg!(windows) { "Scripts" } else { "bin" });
    PackageFolder { name, place: PackageFolderPlace::ProjectFolder, programs }
}
