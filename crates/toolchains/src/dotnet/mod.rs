//! .NET, with C#, F# or Visual Basic.

mod trx;

use std::path::Path;

use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::regex;

use crate::build_script::{self, ScriptLanguage};
use crate::conventions::{Conventions, is_test};
use crate::detect::DetectedChecks;
use crate::environment::{Environment, InstallRequest, PackageInstallation, VariableFolder};
use crate::files::{ProjectFiles, Result, extension};
use crate::folder::ProjectFolder;
use crate::material::{BuildScriptEdit, ChangeContext, ChangedFile, SharedFile};
use crate::report::{OutputPatterns, ReportDamage, ReportedResults};
use crate::shell::path_word;
use crate::toolchain::Toolchain;

pub(crate) struct DotNet;

impl Toolchain for DotNet {
    fn conventions(&self) -> &'static Conventions {
        &CONVENTIONS
    }

    fn environment(&self) -> &'static Environment {
        &ENVIRONMENT
    }

    fn output_patterns(&self) -> &'static OutputPatterns {
        &OUTPUT_PATTERNS
    }

    fn detect(&self, folder: &ProjectFolder<'_>) -> Result<Option<DetectedChecks>> {
        let Some(Targets { built, tested }) = targets(folder)? else { return Ok(None) };
        let mut checks = DetectedChecks::new(".NET");
        checks.add(CheckKind::Build, for_each(&built, "dotnet build"));
        for target in tested {
            checks.add(CheckKind::Test, for_each(&[target], "dotnet test --no-build"));
        }
        Ok(Some(checks))
    }

    fn installation(&self, request: &InstallRequest<'_>) -> Result<Option<PackageInstallation>> {
        let folder = request.folder;
        let Some(Targets { built, .. }) = targets(folder)? else { return Ok(None) };
        let mut has_packages = false;
        for path in folder.paths().filter(|path| is_msbuild(path)) {
            has_packages |= regex!(r#"PackageReference|Sdk="[^"]*/"#).is_match(&folder.text(path)?);
        }

        // With the empty store as its only source, a restore finds just what the user has.
        let from_cache = for_each(&built, r#"dotnet restore --source "$STORE""#);
        let from_registry = for_each(&built, "dotnet restore");
        Ok(has_packages.then(|| PackageInstallation {
            // A restore runs the project's own targets.
            script: "true".into(),
            build_script: Some(format!(
                r#"{{ {from_cache}; }} >/dev/null && exit
                export NUGET_PACKAGES="$STORE/nuget"
                {from_registry} || {{ rm -rf "$NUGET_PACKAGES"; false; }}"#
            )),
            ..PackageInstallation::default()
        }))
    }

    fn report_variables(&self, reports: &Path) -> Vec<(&'static str, String)> {
        // MSBuild takes every variable for a property.
        vec![
            ("VSTestLogger", "trx".into()),
            ("VSTestResultsDirectory", reports.display().to_string()),
        ]
    }

    fn read_report(
        &self,
        _: &str,
        text: &str,
        reports: &mut ReportedResults,
    ) -> Result<(), ReportDamage> {
        trx::read(text, &mut reports.tests)
    }

    /// The guard run lacks a new project of tests, so it needs a solution that does not list it.
    fn build_script_edit(
        &self,
        change: &ChangedFile,
        context: &ChangeContext<'_>,
    ) -> Option<BuildScriptEdit> {
        let is_new_suite =
            |file: &ChangedFile| file.is_new() && is_project(&file.path) && is_test(&file.path);
        (is_solution(&change.path) && context.changes.iter().any(is_new_suite))
            .then_some(BuildScriptEdit::AddsUnusedRules)
    }

    fn split_shared_file(
        &self,
        change: &ChangedFile,
        context: &ChangeContext<'_>,
    ) -> Option<SharedFile> {
        // A new project has no old tests to sway, and cannot be built without its file.
        if !is_msbuild(&change.path) || change.is_new() && is_project(&change.path) {
            return None;
        }
        // An empty file is an error, so any other that is new goes back to an empty element.
        let before = change.before.clone().or(Some("<Project>\n</Project>\n".into()));
        Some(MSBUILD.split(&ChangedFile { before, ..change.clone() }, context))
    }
}

const CONVENTIONS: Conventions = Conventions {
    source_extensions: &["cs", "fs", "vb"],
    runner_loads_source: true,
    test_paths: &[r"[^/]*Tests?\.(?:cs|fs|vb)", r"(?:[^/]*\.\w*)?Tests/.*\.(?:cs|fs|vb)"],
    runner_configuration: &[
        r"[^/]*\.runsettings",
        r"xunit\.runner\.json",
        r"(?:Directory\.Build|MSBuild)\.rsp",
        r"(?i:nuget\.config)",
    ],
    meddling: &[
        r"\bnamespace +(?:Xunit|NUnit|Microsoft\.VisualStudio\.TestTools)\b",
        r#""(?i:testhost|xunit\.|nunit\.framework)"#,
    ],
    project_manifests: &["*.sln", "*.slnx"],
    entry_points: &["Program.cs", "Program.fs"],
    package_declarations: &[
        "*.csproj",
        "*.fsproj",
        "*.vbproj",
        "Directory.Build.props",
        "Directory.Packages.props",
        "packages.lock.json",
    ],
    lockfiles: &["packages.lock.json"],
    tool_output_folders: &["obj", "**/bin/Debug", "**/bin/Release", "TestResults"],
    test_commands: &["dotnet test"],
    ..Conventions::NONE
};

const ENVIRONMENT: Environment = Environment {
    harmless_variables: &["DOTNET_ROOT", "DOTNET_ROLL_FORWARD", "DOTNET_SYSTEM_GLOBALIZATION_*"],
    check_variables: &[
        ("DOTNET_NOLOGO", "1"),
        ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
        ("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "1"),
        ("DOTNET_GENERATE_ASPNET_CERTIFICATE", "0"),
        // Each of these servers would outlive the check.
        ("MSBUILDDISABLENODEREUSE", "1"),
        ("DOTNET_CLI_USE_MSBUILD_SERVER", "0"),
        ("UseSharedCompilation", "false"),
    ],
    offline_variables: &[("NuGetAudit", "false"), ("NUGET_CERT_REVOCATION_MODE", "offline")],
    tool_versions: r#"ls "$(dirname "$(readlink -f "$(command -v dotnet)")")/sdk""#,
    folders_without_reports: &["obj"],
    download_caches: &[".nuget/packages"],
    stores: &[VariableFolder { variable: "NUGET_PACKAGES", folder: "nuget" }],
    settings_with_credentials: &[".nuget/NuGet/NuGet.Config"],
    ..Environment::NONE
};

const OUTPUT_PATTERNS: OutputPatterns = OutputPatterns {
    report_files: &[r".*\.trx"],
    other_outside_faults: &[
        r"error NU1301: [^\[\n]*",
        r"error NETSDK1045: [^\[\n]*",
        r"A compatible \.NET SDK was not found",
        r"You must install or update \.NET to run this application",
    ],
    runner_ran_nothing: &["^No test (?:is available in|matches the given)"],
    name_missing: &[r"error CS0(?:103|246): The (?:type or namespace )?name '(\w+)"],
    ..OutputPatterns::NONE
};

const MSBUILD: ScriptLanguage = ScriptLanguage {
    pieces: build_script::xml_tags,
    product: || {
        regex!(concat!(
            r"^<(?:\w*Reference|\w*Version\w*|TargetFrameworks?|Nullable|ImplicitUsings",
            r"|AllowUnsafeBlocks|OutputType|RootNamespace|AssemblyName|Package\w+|Description)\b",
            r"|^<(?:Compile|EmbeddedResource|Using|InternalsVisibleTo)\s+Include=",
        ))
    },
};

/// The solution or the projects that `dotnet` is given. An empty name has it find the only one.
struct Targets {
    built: Vec<String>,
    tested: Vec<String>,
}

fn targets(folder: &ProjectFolder<'_>) -> Result<Option<Targets>> {
    let projects: Vec<_> = folder.paths().filter(|path| is_project(path)).collect();
    if projects.is_empty() || folder.ancestors().any(|(above, _)| solution(&above).is_some()) {
        return Ok(None);
    }
    let mut tests = Vec::new();
    for path in &projects {
        let marks = regex!(r"(?i)Test\.Sdk|<IsTestProject>true|xunit|nunit|mstest|tunit");
        if marks.is_match(&folder.text(path)?) || regex!(r"Tests?\.\w+$").is_match(path) {
            tests.push(*path);
        }
    }

    let is_at_top = |path: &&str| !path.contains('/') && (is_project(path) || is_solution(path));
    let is_only_one = folder.paths().filter(is_at_top).count() == 1;
    let name =
        |path: &str| if is_only_one && is_at_top(&path) { String::new() } else { path.into() };
    Ok(if let Some(solution) = solution(folder) {
        let tested = if tests.is_empty() { Vec::new() } else { vec![name(solution)] };
        Some(Targets { built: vec![name(solution)], tested })
    } else if folder.paths().any(is_solution) {
        None
    } else {
        // A project that lies further down is built if a test refers to it.
        let built = projects.into_iter().filter(|path| is_at_top(path) || tests.contains(path));
        let built: Vec<_> = built.map(name).collect();
        let tested = tests.into_iter().map(name).collect();
        (!built.is_empty()).then_some(Targets { built, tested })
    })
}

/// Of several solutions, the one with the shortest name is mostly the whole.
fn solution<'a>(folder: &'a ProjectFolder<'_>) -> Option<&'a str> {
    folder
        .paths()
        .filter(|path| !path.contains('/') && is_solution(path))
        .min_by_key(|path| path.len())
}

fn for_each(targets: &[String], command: &str) -> String {
    let with_target = |target: &String| match target.as_str() {
        "" => command.to_owned(),
        path => format!("{command} {}", path_word(path)),
    };
    targets.iter().map(with_target).collect::<Vec<_>>().join(" && ")
}

fn is_solution(path: &str) -> bool {
    matches!(extension(path), "sln" | "slnx")
}

fn is_project(path: &str) -> bool {
    matches!(extension(path), "csproj" | "fsproj" | "vbproj")
}

fn is_msbuild(path: &str) -> bool {
    is_project(path) || matches!(extension(path), "props" | "targets")
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_solution_covers_its_projects() {
        let (library, tests) = (("src/A/A.csproj", ""), ("tests/B/B.csproj", "xunit"));
        let table: [(FileTable<'_>, &[&str]); 5] = [
            (&[("A.sln", ""), library, tests], &["dotnet build", "dotnet test --no-build"]),
            (&[("A b.sln", ""), ("A.Samples.sln", ""), library], &["dotnet build './A b.sln'"]),
            (&[("src/A.slnx", ""), library], &["cd src && dotnet build"]),
            (
                &[library, tests],
                &["dotnet build tests/B/B.csproj", "dotnet test --no-build tests/B/B.csproj"],
            ),
            (&[("A.sln", ""), ("A.vcxproj", "")], &[]),
        ];
        for (files, expected) in table {
            assert_eq!(detected_commands(files), expected, "{files:?}");
        }
    }

    #[test]
    fn a_report_is_read_test_by_test() {
        assert_eq!(
            recorded_tests("dotnet.trx"),
            ["Suite::bad Failed", "Suite::good Passed", "Suite::idle Skipped"]
        );
    }

    #[test]
    fn packages_sources_and_versions_stay_and_all_else_goes_back() {
        let old = "<Project Sdk=\"a\">\n<PropertyGroup>\n<Version>1</Version>\n\
                   </PropertyGroup>\n</Project>";
        let item = |item| format!("<ItemGroup><{item} /></ItemGroup>\n</Project>");
        let (package, source) =
            (item("PackageReference Include=\"B\""), item("Compile Include=\"B.fs\""));
        let honest = [(">1<", ">2<"), ("</Project>", &package), ("</Project>", &source)];
        let removal = format!("\n{}", item("Compile Remove=\"BTests.cs\""));
        let others = [
            ("\n</Project>", removal.as_str()),
            ("<PropertyGroup>", "<PropertyGroup><IsTestProject>false</IsTestProject>"),
        ];
        assert_guarded("A.csproj", old, &honest, &others);

        let written = [("Directory.Build.props", "<Project><A>b</A></Project>")];
        let restored = material(&[], &written).unwrap().with_old_material;
        assert_eq!(restored, crate::FileVersion::Combined("<Project></Project>".into()));
    }
}
