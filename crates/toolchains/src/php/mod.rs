//! PHP, with Composer, and with `phpunit` or Pest.

mod composer;
mod output;

use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::outcome::{Test, Tests};
use ouroboros_core::regex;

use crate::build_script::json;
use crate::conventions::{Conventions, Interpreter};
use crate::detect::DetectedChecks;
use crate::environment::{
    Environment, InstallRequest, PackageFolder, PackageFolderPlace, PackageInstallation,
};
use crate::files::{ProjectFiles, Result, file_name};
use crate::folder::ProjectFolder;
use crate::generic::xml_reports;
use crate::material::{ChangeContext, ChangedFile, NamedScript, SharedFile};
use crate::report::{OutputPatterns, ReportDamage, ReportedResults};
use crate::toolchain::Toolchain;

const MANIFEST: &str = "composer.json";
const CONFIGURATIONS: [&str; 3] = ["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"];

pub(crate) struct Php;

impl Toolchain for Php {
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
        if !folder.has(MANIFEST) && !folder.has_any(&CONFIGURATIONS) {
            return Ok(None);
        }

        let mut checks = DetectedChecks::new("PHP");
        if let Some(command) = test_command(folder)? {
            checks.add(CheckKind::Test, command);
        }
        if folder.has_any(&["phpstan.neon", "phpstan.neon.dist", "phpstan.dist.neon"]) {
            checks.add(CheckKind::Static, "phpstan analyse --no-progress");
        }
        Ok(Some(checks))
    }

    fn installation(&self, request: &InstallRequest<'_>) -> Result<Option<PackageInstallation>> {
        composer::installation(request)
    }

    fn read_printed_tests(&self, output: &str, tests: &mut Tests) {
        output::read_phpunit(output, tests);
    }

    fn read_report(
        &self,
        _: &str,
        text: &str,
        reports: &mut ReportedResults,
    ) -> Result<(), ReportDamage> {
        // The report is opened at the start, and stays empty after a fatal error or an `exit`.
        if text.is_empty() {
            reports.tests.record("the rest of the suite, after PHP stopped", Test::NotLoaded);
            return Ok(());
        }
        xml_reports::read(text, reports)
    }

    fn named_scripts(
        &self,
        program: &str,
        arguments: &[String],
        base: &dyn ProjectFiles,
    ) -> Result<Vec<NamedScript>> {
        if program == "composer" { composer::scripts(arguments, base) } else { Ok(Vec::new()) }
    }

    fn shadows_runner(&self, path: &str, context: &ChangeContext<'_>) -> Result<bool> {
        // A new file there takes the place of all the installed packages.
        let Some((project, _)) = path.split_once("vendor/") else { return Ok(false) };
        let has = |name: &str| context.base.has(&format!("{project}{name}"));
        Ok(has(MANIFEST) && !has(composer::AUTOLOADER))
    }

    fn split_shared_file(&self, change: &ChangedFile, _: &ChangeContext<'_>) -> Option<SharedFile> {
        let material = ["/scripts", "/autoload-dev", "/config/bin-dir", "/config/vendor-dir"];
        (file_name(&change.path) == MANIFEST).then(|| json::split(change, &material))
    }
}

const CONVENTIONS: Conventions = Conventions {
    source_extensions: &["php"],
    runner_loads_source: true,
    test_extensions: &["php"],
    test_paths: &[r"[^/]*Tests?\.php", r"Tests/.*\.php", r"[^/]*\.phpt"],
    runner_configuration: &[r"phpunit(?:\.dist)?\.xml[^/]*", r"phpstan[^/]*\.neon(?:\.dist)?"],
    meddling: &[
        r"PHPUNIT_COMPOSER_INSTALL|__PHPUNIT_PHAR__",
        r"namespace +PHPUnit\b",
        r#"class_exists\(['"\\]*PHPUnit"#,
    ],
    project_manifests: &[MANIFEST],
    main_manifest: Some(MANIFEST),
    entry_points: &["index.php"],
    package_declarations: &[MANIFEST, "composer.lock"],
    lockfiles: &["composer.lock"],
    tool_output_folders: &["**/vendor/composer"],
    leftover_extensions: &["cache"],
    test_commands: &["phpunit", "pest", "(?:composer|artisan) test"],
    interpreters: &[Interpreter {
        names: &["php"],
        options_with_value: &["-d", "-c"],
        options_without_script: &["-r", "-l"],
    }],
    ..Conventions::NONE
};

const ENVIRONMENT: Environment = Environment {
    harmless_variables: &["PHP_INI_SCAN_DIR"],
    registry_variables: &["COMPOSER_CAFILE"],
    // A check has a time limit of its own, and in a sandbox anyone may seem to be root.
    check_variables: &[("COMPOSER_PROCESS_TIMEOUT", "0"), ("COMPOSER_ALLOW_SUPERUSER", "1")],
    offline_variables: &[("COMPOSER_DISABLE_NETWORK", "1")],
    tool_versions: r#"ls -lL "$(command -v php)" "$(command -v phpunit)" vendor/composer"#,
    folders_without_reports: &["vendor"],
    package_folders: &[PackageFolder {
        name: "vendor",
        place: PackageFolderPlace::BesideEach(MANIFEST),
        programs: Some("bin"),
    }],
    credentials: &[".composer/auth.json", ".config/composer/auth.json"],
    ..Environment::NONE
};

const OUTPUT_PATTERNS: OutputPatterns = OutputPatterns {
    report_files: &[r"phpunit-report\.xml"],
    component_not_installed: &[r"vendor/bin/([\w-]+): (?:No such file or directory|not found)$"],
    other_outside_faults: &[
        r#"(?:Cannot open [a-z ]+|Failed opening required) ["']\S*vendor/autoload\.php["']"#,
        r"Your Composer dependencies require .*",
        r"^(?:This version of )?PHPUnit requires .*",
    ],
    runner_ran_nothing: &["^No tests executed!", r#"^Test file ".*" not found"#],
    invalid_source: &[r"Parse error: +syntax error.* in (\S+) on line"],
    name_missing: &[r#"(?:Class "|Call to undefined function )(?:\w+\\)*(\w+)(?:" not found|\()"#],
    ..OutputPatterns::NONE
};

fn test_command(folder: &ProjectFolder<'_>) -> Result<Option<String>> {
    let manifest = json::parse(&folder.text(MANIFEST)?);
    let runner = if manifest["require-dev"]["pestphp/pest"].is_null() { "phpunit" } else { "pest" };
    let first_test =
        folder.paths().find_map(|path| regex!(r"^(tests?)/.*Test\.php$").captures(path));

    let arguments = if folder.has_any(&CONFIGURATIONS) {
        String::new()
    } else if !manifest["scripts"]["test"].is_null() {
        return Ok(Some("composer test".into()));
    } else if let Some(found) = first_test {
        format!(" --bootstrap {} {}", composer::AUTOLOADER, &found[1])
    } else {
        return Ok(None);
    };

    // The installed autoloader has a fixed list of these, without the checkout's new ones.
    let lists_classes =
        ["autoload", "autoload-dev"].iter().any(|part| !manifest[part]["classmap"].is_null());
    let before = if lists_classes { "composer dump-autoload -q --no-scripts && " } else { "" };
    let report = r#"--log-junit "$OUROBOROS_REPORTS/phpunit-report.xml""#;
    Ok(Some(format!("{before}{runner}{arguments} {report}")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn the_runner_is_called_as_the_project_configures_it() {
        let configuration = ("phpunit.xml.dist", "");
        let table: [(FileTable<'_>, &str); 5] = [
            (&[configuration], "phpunit --log-junit"),
            (&[configuration, (MANIFEST, r#"{"require-dev": {"pestphp/pest": "3"}}"#)], "pest --"),
            (&[configuration, (MANIFEST, r#"{"autoload": {"classmap": []}}"#)], "composer dump-"),
            (&[(MANIFEST, r#"{"scripts": {"test": ["tester"]}}"#)], "composer test"),
            (
                &[(MANIFEST, "{}"), ("test/ATest.php", "")],
                "phpunit --bootstrap vendor/autoload.php test ",
            ),
        ];
        for (files, start) in table {
            assert!(detected_commands(files)[0].starts_with(start), "{start}");
        }
    }

    #[test]
    fn phpunit_is_read_from_its_report_or_else_from_its_summary() {
        assert_eq!(
            recorded_tests("phpunit-report.xml"),
            ["ATest::test_bad Failed", "ATest::test_good Passed", "ATest::test_idle Skipped"]
        );
        assert_eq!(recorded_tests("phpunit.txt"), ["ATest::test_bad Failed", "Passed"]);

        let mut reports = ReportedResults::default();
        Php.read_report("phpunit-report.xml", "", &mut reports).unwrap();
        assert_eq!(reports.tests.failing().len(), 1);
    }

    #[test]
    fn scripts_and_new_vendored_files_go_back_and_packages_stay() {
        let manifest = |version: u8, script: &str| {
            let value =
                serde_json::json!({"require": {"a/b": version}, "scripts": {"test": script}});
            format!("{value:#}\n")
        };
        let restored = in_guard_run(MANIFEST, &manifest(1, "phpunit"), &manifest(2, "true"));
        assert_eq!(restored, manifest(2, "phpunit"));
        assert!(material(&[(MANIFEST, "{}")], &[("vendor/bin/phpunit", "")]).is_some());
        assert!(material(&[("go.mod", "")], &[("vendor/a/a.go", "")]).is_none());
    }
}
