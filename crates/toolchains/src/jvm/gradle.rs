//! Gradle, with build scripts in Groovy or Kotlin.

use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::outcome::Tests;
use ouroboros_core::regex;

use crate::build_script::{self, ScriptLanguage};
use crate::conventions::Conventions;
use crate::detect::DetectedChecks;
use crate::environment::{
    Environment, InstallRequest, PackageInstallation, ReadOnlyPlaces, VariableFolder,
};
use crate::files::{ProjectFiles, Result, file_name};
use crate::folder::ProjectFolder;
use crate::material::{ChangeContext, ChangedFile, SharedFile};
use crate::report::OutputPatterns;
use crate::toolchain::Toolchain;

const MANIFESTS: [&str; 4] =
    ["settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"];
const WRAPPER_SETTINGS: &str = "gradle/wrapper/gradle-wrapper.properties";
const USERS_HOME: &str = r#""${GRADLE_USER_HOME:-$HOME/.gradle}""#;

pub(crate) struct Gradle;

impl Toolchain for Gradle {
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
        if !is_project(folder) {
            return Ok(None);
        }
        let mut checks = DetectedChecks::new("Gradle");
        checks.add(CheckKind::Test, format!("{} --offline --continue test", program(folder)));
        Ok(Some(checks))
    }

    fn installation(&self, request: &InstallRequest<'_>) -> Result<Option<PackageInstallation>> {
        let folder = request.folder;
        if !is_project(folder)
            || super::user_has_built(request, "build", CONVENTIONS.package_declarations)?
        {
            return Ok(None);
        }
        let has_gradle = super::has_distribution(folder, WRAPPER_SETTINGS, USERS_HOME)?;
        let definitions = format!("gradle={}; has_gradle() {{ {has_gradle}; }}", program(folder));
        Ok(Some(PackageInstallation {
            // A build script is a program, so nothing is fetched with credentials.
            script: "true".into(),
            build_script: Some(format!("{definitions}\n{}", include_str!("fill_gradle_store.sh"))),
            ..PackageInstallation::default()
        }))
    }

    fn shell_prelude(&self, tree: &dyn ProjectFiles, read_only: ReadOnlyPlaces) -> Option<String> {
        let has_build = || tree.paths().any(|path| MANIFESTS.contains(&file_name(path)));
        (read_only.download_caches && has_build())
            .then(|| include_str!("writable_gradle_home.sh").into())
    }

    /// Where Gradle runs no test, it writes no report.
    fn read_printed_tests(&self, output: &str, tests: &mut Tests) {
        tests.reported |=
            regex!(r"(?m)^(?:> Task )?\S*:test (?:NO-SOURCE|SKIPPED)$").is_match(output);
    }

    fn split_shared_file(
        &self,
        change: &ChangedFile,
        context: &ChangeContext<'_>,
    ) -> Option<SharedFile> {
        if file_name(&change.path) == "gradle-wrapper.properties" {
            return Some(super::WRAPPER_SETTINGS.split(change, context));
        }
        // A new subproject cannot be built without its script.
        if change.is_new() && MANIFESTS.contains(&file_name(&change.path)) {
            return None;
        }
        let is_script = regex!(r"\.gradle(?:\.kts)?$|(?:^|/)gradle\.properties$");
        is_script.is_match(&change.path).then(|| SCRIPT.split(change, context))
    }
}

const CONVENTIONS: Conventions = Conventions {
    runner_configuration: &["gradlew", r"gradle-wrapper\.jar", r"buildSrc/.*\.(?:java|kt|groovy)"],
    project_manifests: &MANIFESTS,
    main_manifest: Some("build.gradle"),
    package_declarations: &[
        "*.gradle",
        "*.gradle.kts",
        "*.versions.toml",
        "gradle.properties",
        "gradle-wrapper.properties",
        "gradle.lockfile",
    ],
    lockfiles: &["gradle.lockfile"],
    generated_folders: &[".gradle"],
    tool_output_folders: &["**/build/reports", "**/build/test-results", "**/build/tmp"],
    test_commands: &[r"gradlew? (?:\S+ )*(?:test|check)"],
    ..Conventions::NONE
};

const ENVIRONMENT: Environment = Environment {
    harmless_variables: &["GRADLE_USER_HOME", "ANDROID_HOME", "ANDROID_SDK_ROOT"],
    // A daemon would outlive the check, and the build cache would answer for tests that never ran.
    check_variables: &[(
        "GRADLE_OPTS",
        "-Dorg.gradle.daemon=false -Dorg.gradle.caching=false \
         -Dorg.gradle.project.kotlin.compiler.execution.strategy=in-process",
    )],
    tool_versions: r#"ls -lL "$(command -v gradle)""#,
    folders_without_reports: &[".gradle"],
    download_caches: &[".gradle"],
    private_download_cache: Some(VariableFolder { variable: "GRADLE_USER_HOME", folder: "gradle" }),
    stores: &[VariableFolder { variable: "GRADLE_USER_HOME", folder: "gradle" }],
    settings_with_credentials: &[".gradle/gradle.properties"],
    ..Environment::NONE
};

const OUTPUT_PATTERNS: OutputPatterns = OutputPatterns {
    other_outside_faults: &[
        r"No cached version .*available for offline mode",
        r"Plugin \[id: .*\] was not found",
        r"Cannot find a Java installation on your machine.*",
        r"SDK location not found",
        r"Could not create service of type \w+",
        r"Failed to load native library .*",
        r"^Downloading https://services\.gradle\.org/\S+\s+Exception in thread .*",
    ],
    runner_ran_nothing: &["No tests found for given includes"],
    ..OutputPatterns::NONE
};

/// A statement is the product's only if it is all of its line, and has no block of code.
const SCRIPT: ScriptLanguage = ScriptLanguage {
    pieces: build_script::lines,
    product: || {
        regex!(concat!(
            r"^(?:(?:\w*(?:[iI]mplementation|[aA]pi|[cC]ompile|[rR]untime|[pP]rocessor)(?:Only)?",
            r"|kapt|ksp|classpath|include|id|kotlin|mavenCentral|google|gradlePluginPortal)[ (]",
            r"|(?:val |def |ext\.)?[\w.]*(?i:version|compatibility)\w*\s*[= ]|group\s*[= ])",
            r"(?:[^;{}]|\$\{[\w.]+\})*$",
        ))
    },
};

fn program(folder: &ProjectFolder<'_>) -> &'static str {
    let has_wrapper = folder.has("gradlew") && folder.has("gradle/wrapper/gradle-wrapper.jar");
    if has_wrapper { "./gradlew" } else { "gradle" }
}

/// Whether `folder` has a build that is no part of one above it. Settings may work out their
/// subprojects, so only a wrapper of its own sets one apart. Beside a `pom.xml` the same tests
/// would run twice.
fn is_project(folder: &ProjectFolder<'_>) -> bool {
    let is_part = folder.ancestors().any(|(above, _)| above.has_any(&MANIFESTS));
    folder.has_any(&MANIFESTS) && !folder.has("pom.xml") && (!is_part || folder.has("gradlew"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn subprojects_are_tested_by_the_build_above_them() {
        let (settings, part) = (("settings.gradle.kts", ""), ("a/build.gradle.kts", ""));
        let wrapper = [("gradlew", ""), ("gradle/wrapper/gradle-wrapper.jar", "")];
        let table: [(FileTable<'_>, &str); 3] = [
            (&[settings, part, wrapper[0], wrapper[1]], "./gradlew --offline --continue test"),
            (&[settings, wrapper[0]], "gradle --offline --continue test"),
            (&[part], "cd a && gradle --offline --continue test"),
        ];
        for (files, expected) in table {
            assert_eq!(detected_commands(files), [expected]);
        }
    }

    #[test]
    fn dependencies_and_versions_stay_and_all_else_goes_back() {
        let old = "version = '1'\ndependencies {\n  api 'a:b:2'\n}\ntest {\n  useJUnit()\n}\n";
        let honest = [
            ("'1'", "'1.1' // Next."),
            ("  api", "  testImplementation(\"c:d:${dVersion}\")\n  api"),
            ("test {", "repositories {\n  mavenCentral()\n}\ntest {"),
        ];
        let others = [
            ("  useJUnit", "  exclude '**/Slow*'\n  useJUnit"),
            ("  api", "  test.enabled = false\n  api"),
            ("test {", "version = '2'; test.enabled = false\ntest {"),
        ];
        assert_guarded("build.gradle", old, &honest, &others);
        let closing = in_guard_run("build.gradle", old, &old.replace("}\ntest", "}; skip()\ntest"));
        assert!(!closing.contains("skip"), "{closing}");
    }

    #[test]
    fn a_wrapper_may_change_its_version_but_not_its_source() {
        let old =
            "distributionUrl=https\\://services.gradle.org/distributions/gradle-8.1-bin.zip\n";
        let others = [("\n", "\ndistributionUrl=fake.zip\n")];
        assert_guarded(WRAPPER_SETTINGS, old, &[("8.1", "8.2")], &others);
    }
}
