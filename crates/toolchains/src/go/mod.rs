//! Go, with its modules.

mod events;
mod gotestsum;
mod grammar;
mod modules;
mod output;
mod probes;

use std::path::Path;

use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::outcome::Tests;

use crate::conventions::Conventions;
use crate::detect::DetectedChecks;
use crate::environment::{
    Environment, InstallRequest, PackageFolder, PackageFolderPlace, PackageInstallation,
    VariableFolder,
};
use crate::files::Result;
use crate::folder::ProjectFolder;
use crate::outline::Grammar;
use crate::report::OutputPatterns;
use crate::toolchain::Toolchain;

pub(crate) struct Go;

impl Toolchain for Go {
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
        modules::detect(folder)
    }

    fn installation(&self, request: &InstallRequest<'_>) -> Result<Option<PackageInstallation>> {
        modules::installation(request.folder)
    }

    fn report_variables(&self, _: &Path) -> Vec<(&'static str, String)> {
        // Without these, `go test` names only failures, and may answer from its cache.
        vec![("GOFLAGS", "-test.v -count=1".into())]
    }

    fn narrowed_to_tests(&self, command: &str, names: &[String]) -> Option<String> {
        probes::narrowed_to_tests(command, names)
    }

    fn read_printed_tests(&self, output: &str, tests: &mut Tests) {
        let ran_before = tests.ran();
        output::read_go_test(&events::as_text(output), tests);
        // One of gotestsum's formats is that of `go test`, which says more than its summary.
        if tests.ran() == ran_before {
            gotestsum::read_summaries(output, tests);
        }
    }
}

const CONVENTIONS: Conventions = Conventions {
    source_extensions: &["go"],
    runner_loads_source: true,
    test_extensions: &["go"],
    test_paths: &["testdata/.*"],
    runner_configuration: &[r"\.golangci(?:\.\w+)?", r"go\.work"],
    meddling: &[r"testing\.Testing\(\)", r#"flag\.Lookup\("test\."#],
    suppressions: &[r"[ \t]*//\s*(?:nolint|lint:(?:file-)?ignore|#nosec).*"],
    project_manifests: &["go.mod"],
    main_manifest: Some("go.mod"),
    entry_points: &["main.go", "doc.go"],
    package_declarations: &["go.mod", "go.sum", "go.work", "go.work.sum"],
    lockfiles: &["go.sum", "go.work.sum"],
    generated_folders: &[],
    tool_output_folders: &[],
    leftover_extensions: &[],
    test_commands: &["go test"],
    launchers: &[],
    interpreters: &[],
};

const ENVIRONMENT: Environment = Environment {
    harmless_variables: &["GOROOT", "GOPATH", "GOMODCACHE"],
    registry_variables: &["GOPROXY", "GOPRIVATE", "GOSUMDB", "GONOSUMDB"],
    check_variables: &[],
    offline_variables: &[("GOPROXY", "off")],
    tool_versions: "go version",
    marker_files: &[],
    build_caches: &[VariableFolder { variable: "GOCACHE", folder: "go" }],
    caching_checks: &[CheckKind::Build, CheckKind::Test, CheckKind::Static],
    build_folder: None,
    folders_without_reports: &[],
    download_caches: &["go/pkg/mod"],
    cached_downloads: &[],
    private_download_cache: Some(VariableFolder { variable: "GOMODCACHE", folder: "go-modules" }),
    stores: &[VariableFolder { variable: "GOMODCACHE", folder: "go" }],
    store_programs: None,
    package_folders: &[PackageFolder {
        name: "vendor",
        place: PackageFolderPlace::ProjectFolder,
        programs: None,
    }],
    credentials: &[],
    settings_with_credentials: &[],
    reporter: None,
};

const OUTPUT_PATTERNS: OutputPatterns = OutputPatterns {
    report_files: &[],
    command_not_found: &[],
    component_not_installed: &[],
    import_failed: &[],
    tool_packages: &[],
    other_outside_faults: &[".*module lookup disabled by.*"],
    runner_ran_nothing: &[],
    invalid_source: &[concat!(
        r"(\S+\.go):\d+:\d+: ",
        r"(?:syntax error|expected |missing ','|.*(?:imported and not used|redeclared in this))",
    )],
    name_missing: &[
        r"\.go:\d+:\d+: undefined: ([\w.]+)",
        r"(?:no required module provides|cannot find) package \x22?([^\s;\x22]+)",
    ],
    name_not_in_module: &[],
};
