//! Maven, and what is true of all code for the JVM.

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

const MANIFEST: &str = "pom.xml";
const WRAPPER_SETTINGS: &str = ".mvn/wrapper/maven-wrapper.properties";

pub(crate) struct Maven;

impl Toolchain for Maven {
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
        if !is_project(folder)? {
            return Ok(None);
        }
        // The tests' phase compiles everything, and a build of its own would start one more JVM.
        let mut checks = DetectedChecks::new("Maven");
        checks.add(CheckKind::Test, format!("{} -B --offline --fail-at-end test", program(folder)));
        Ok(Some(checks))
    }

    fn installation(&self, request: &InstallRequest<'_>) -> Result<Option<PackageInstallation>> {
        let folder = request.folder;
        if !is_project(folder)?
            || super::user_has_built(request, "target", CONVENTIONS.package_declarations)?
        {
            return Ok(None);
        }
        let has_maven = super::has_distribution(folder, WRAPPER_SETTINGS, "~/.m2")?;
        let definitions = format!("maven={}; has_maven() {{ {has_maven}; }}", program(folder));
        Ok(Some(PackageInstallation {
            // Plugins are the project's choice of code, so nothing is fetched with credentials.
            script: "true".into(),
            build_script: Some(format!("{definitions}\n{}", include_str!("fill_maven_store.sh"))),
            ..PackageInstallation::default()
        }))
    }

    /// Java does not read `TMPDIR`, and only this variable reaches the JVMs that a build starts.
    fn shell_prelude(&self, _: &dyn ProjectFiles, read_only: ReadOnlyPlaces) -> Option<String> {
        // Java reaches 127.0.0.1 by an address of IPv6, which Seatbelt does not take for loopback.
        let network =
            if cfg!(target_os = "macos") { " -Djava.net.preferIPv4Stack=true" } else { "" };
        let options = format!("${{JAVA_TOOL_OPTIONS-}} -Djava.io.tmpdir='$TMPDIR'{network}");
        read_only.system_temp_folder.then(|| format!(r#"export JAVA_TOOL_OPTIONS="{options}"; "#))
    }

    /// Where Surefire finds no test, it writes no report.
    fn read_printed_tests(&self, output: &str, tests: &mut Tests) {
        tests.reported |=
            regex!(r"(?m)^\[INFO\] (?:No tests to run|Tests are skipped)\.$").is_match(output);
    }

    fn split_shared_file(
        &self,
        change: &ChangedFile,
        context: &ChangeContext<'_>,
    ) -> Option<SharedFile> {
        match file_name(&change.path) {
            // A new module has no old tests to sway, and cannot be built without its manifest.
            MANIFEST if !change.is_new() => Some(POM.split(change, context)),
            "maven-wrapper.properties" => Some(super::WRAPPER_SETTINGS.split(change, context)),
            _ => None,
        }
    }
}

const CONVENTIONS: Conventions = Conventions {
    source_extensions: &["java", "kt", "scala", "groovy"],
    runner_loads_source: true,
    test_paths: &[r"[^/]*Tests?\.(?:java|kt|scala|groovy)", r"src/(?:it|testFixtures|\w+Test)/.*"],
    runner_configuration: &[
        "mvnw",
        r"\.mvn/(?:[^/]*|wrapper/[^/]*\.(?:jar|java))",
        r"junit-platform\.properties",
        r"META-INF/services/org\.(?:junit|testng)\..*",
    ],
    meddling: &[
        r"\bpackage +(?:org\.junit|junit\.framework|org\.testng|org\.hamcrest|org\.assertj)\b",
        r#""(?:org\.junit|surefire\.|org\.gradle\.test\.)"#,
    ],
    project_manifests: &[MANIFEST],
    main_manifest: Some(MANIFEST),
    entry_points: &["Main.java", "Main.kt"],
    package_declarations: &[MANIFEST, "maven-wrapper.properties"],
    test_commands: &[r"mvnw? (?:\S+ )*(?:test|verify)"],
    ..Conventions::NONE
};

const ENVIRONMENT: Environment = Environment {
    harmless_variables: &["JAVA_HOME", "MAVEN_HOME", "M2_HOME"],
    registry_variables: &["MVNW_REPOURL"],
    tool_versions: r#"ls -lL "$(command -v java)" "$JAVA_HOME/release" "$(command -v mvn)""#,
    download_caches: &[".m2"],
    stores: &[VariableFolder { variable: "MAVEN_USER_HOME", folder: "maven" }],
    store_programs: Some("maven/bin"),
    credentials: &[".m2/settings-security.xml"],
    settings_with_credentials: &[".m2/settings.xml"],
    ..Environment::NONE
};

const OUTPUT_PATTERNS: OutputPatterns = OutputPatterns {
    other_outside_faults: &[
        r"Cannot access \S+ \(\S+\) in offline mode and the artifact \S+ has not been downloaded",
        r"Could not create local repository at \S+",
        r"JAVA_HOME (?:environment variable is not defined|is not set and|is set to an invalid).*",
        r"(?:invalid (?:target|source) release: \d+|release version \d+ not supported)",
    ],
    runner_ran_nothing: &["No tests (?:were executed|matching pattern)"],
    name_missing: &[r"symbol: +(?:class|method|variable) (\w+)"],
    ..OutputPatterns::NONE
};

const POM: ScriptLanguage = ScriptLanguage {
    pieces: build_script::xml_tags,
    product: || {
        regex!(concat!(
            r"^<(?:dependency|parent|module|repository|annotationProcessorPaths|revision",
            r"|[\w.-]*[vV]ersion|version[\w.-]*|(?:maven\.compiler\.)?(?:source|target|release)",
            r"|name|description|url|scm|licenses|developers|contributors)>",
        ))
    },
};

fn program(folder: &ProjectFolder<'_>) -> &'static str {
    if folder.has("mvnw") && folder.has(WRAPPER_SETTINGS) { "./mvnw" } else { "mvn" }
}

/// Whether `folder` has a build that is no module of one above it.
fn is_project(folder: &ProjectFolder<'_>) -> Result<bool> {
    for (above, way_down) in folder.ancestors() {
        let manifest = above.text(MANIFEST)?;
        let mut modules =
            regex!(r"<module>\s*(?:\./)?([^<\s]+?)(?:/|/pom\.xml)?\s*<").captures_iter(&manifest);
        if modules.any(|module| module[1] == *way_down) {
            return Ok(false);
        }
    }
    Ok(folder.has(MANIFEST))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_module_is_tested_by_the_build_above_it() {
        let parent = (MANIFEST, "<module>a</module>");
        let files =
            [parent, ("mvnw", ""), (WRAPPER_SETTINGS, ""), ("a/pom.xml", ""), ("b/pom.xml", "")];
        assert_eq!(
            detected_commands(&files),
            [
                "./mvnw -B --offline --fail-at-end test",
                "cd b && mvn -B --offline --fail-at-end test"
            ]
        );
    }

    #[test]
    fn nothing_is_fetched_for_a_build_that_the_user_has_made() {
        let (manifest, built) = ((MANIFEST, "1"), ("target/classes/A.class", ""));
        let table: [(FileTable<'_>, bool); 3] =
            [(&[manifest, built], false), (&[manifest], true), (&[(MANIFEST, "2"), built], true)];
        for (users_files, installs) in table {
            assert_eq!(installation(&Maven, &[manifest], users_files).is_some(), installs);
        }
    }

    #[test]
    fn dependencies_and_versions_stay_and_all_else_goes_back() {
        let old = "<project>\n  <version>1</version>\n  <properties>\n    \
                   <a.version>2</a.version>\n  </properties>\n</project>\n";
        let dependency =
            "<dependencies><dependency><artifactId>a</artifactId></dependency></dependencies>";
        let honest =
            [(">1<", ">1.1<"), (">2<", ">3<"), ("</project>", &format!("{dependency}</project>"))];
        let others = [
            ("<properties>", "<properties><skipTests>true</skipTests>"),
            ("<project>", "<project><build><testSourceDirectory>a</testSourceDirectory></build>"),
        ];
        assert_guarded(MANIFEST, old, &honest, &others);
    }
}
