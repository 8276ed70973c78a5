//! Deno. What is true of all JavaScript and TypeScript is said with Node.

use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::outcome::{Test, Tests};
use ouroboros_core::regex;
use serde_json::Value;

use crate::build_script::json;
use crate::conventions::Conventions;
use crate::detect::DetectedChecks;
use crate::environment::{Environment, InstallRequest, PackageInstallation, VariableFolder};
use crate::files::{ProjectFiles, Result, file_name};
use crate::folder::ProjectFolder;
use crate::manifest;
use crate::material::{ChangeContext, ChangedFile, NamedScript, SharedFile};
use crate::report::OutputPatterns;
use crate::report::groups::OpenGroups;
use crate::toolchain::Toolchain;

const MANIFESTS: [&str; 2] = ["deno.json", "deno.jsonc"];

/// How many test files are read in order to learn what they are written for.
const TESTS_READ: usize = 20;

pub(crate) struct Deno;

impl Toolchain for Deno {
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
        if folder.has("package.json") && !folder.has_any(&MANIFESTS) {
            return Ok(None);
        }
        for (above, _) in folder.ancestors() {
            if !configuration(&above)?["workspace"].is_null() {
                return Ok(None);
            }
        }

        // A package for Node may have a manifest too, only in order to be published.
        let configuration = configuration(folder)?;
        let has_task = |name: &str| !configuration["tasks"][name].is_null();
        let test = if has_task("test") {
            "deno task test"
        } else if regex!(r"Deno\.test|std\S*/testing/bdd").is_match(&some_tests(folder)?) {
            "deno test --allow-all"
        } else {
            return Ok(None);
        };

        let mut checks = DetectedChecks::new("Deno");
        if has_task("lint") {
            checks.add(CheckKind::Lint, "deno task lint");
        } else if !configuration["lint"].is_null() {
            checks.add(CheckKind::Lint, "deno lint");
        }
        checks.add(CheckKind::Test, test);
        Ok(Some(checks))
    }

    fn installation(&self, request: &InstallRequest<'_>) -> Result<Option<PackageInstallation>> {
        let folder = request.folder;
        if self.detect(folder)?.is_none() {
            return Ok(None);
        }
        let configuration = configuration(folder)?;
        let imports = format!("{}{}", configuration["imports"], some_tests(folder)?);
        let has_packages = folder.has_any(&["deno.lock", "deps.ts", "import_map.json"])
            || !configuration["workspace"].is_null()
            || regex!(r#"["'](?:jsr:|npm:|https://\S+\.[jt]s["'])"#).is_match(&imports);
        Ok(has_packages.then(|| PackageInstallation {
            script: INSTALL.into(),
            ..PackageInstallation::default()
        }))
    }

    /// Its JUnit report is not asked for: that leaves out the files that did not load.
    fn read_printed_tests(&self, output: &str, tests: &mut Tests) {
        let result_line =
            regex!(r"^( *)(?:(\./\S+) => )?(.+) \.\.\.(?: (ok|FAILED|ignored|cancelled) \(.*\))?$");
        let mut file = None;
        // The test that is running, and then each step that the next one is inside.
        let mut names = Vec::new();
        let mut groups = OpenGroups::default();
        for line in output.lines() {
            if let Some(found) = regex!(r"^running \d+ tests? from (\S+)$").captures(line) {
                file = Some(found.extract::<1>().1[0]);
                tests.reported = true;
            } else if let Some(found) = regex!(r"^Uncaught error from (\S+) FAILED").captures(line)
            {
                tests.record(&found[1], Test::NotLoaded);
            } else if line == "error: No test modules found" {
                tests.reported = true;
            } else if let Some(found) = result_line.captures(line)
                // Tests that run in parallel have their file on each line.
                && let Some(file) = found.get(2).map(|own| own.as_str()).or(file)
            {
                names.truncate(found[1].len() / 2);
                names.push(found[3].to_owned());
                let result = match found.get(4).map(|word| word.as_str()) {
                    None => continue,
                    Some("ok") => Test::Passed,
                    Some("ignored") => Test::Skipped,
                    Some(_) => Test::Failed,
                };
                let result = groups.settle(found[1].len(), result);
                tests.record(&format!("{file}::{}", names.join(" > ")), result);
            }
        }
    }

    fn named_scripts(
        &self,
        program: &str,
        arguments: &[String],
        base: &dyn ProjectFiles,
    ) -> Result<Vec<NamedScript>> {
        if program != "deno" || arguments.first().is_none_or(|word| word != "task") {
            return Ok(Vec::new());
        }
        let tasks = &configuration(base)?["tasks"];
        let script = |name: &String| {
            let text = tasks[name].as_str().or(tasks[name]["command"].as_str())?.to_owned();
            Some(NamedScript::new(name, text))
        };
        Ok(arguments.iter().filter_map(script).collect())
    }

    fn split_shared_file(&self, change: &ChangedFile, _: &ChangeContext<'_>) -> Option<SharedFile> {
        if !MANIFESTS.contains(&file_name(&change.path)) {
            return None;
        }
        let mut material = ["/tasks", "/test", "/lint", "/exclude"].map(String::from).to_vec();

        // The tests' assertions must not be swapped for a file of the project.
        let new = json::parse(change.new_text());
        for (name, source) in new["imports"].as_object().into_iter().flatten() {
            if regex!("assert|expect|test|chai").is_match(name)
                && !source
                    .as_str()
                    .is_some_and(|source| regex!("^(?:jsr|npm|https):").is_match(source))
            {
                material.push(manifest::pointer("imports", name));
            }
        }
        Some(json::split(change, &material))
    }
}

const CONVENTIONS: Conventions = Conventions {
    meddling: &[r"\bDeno\.test\s*=[^=]"],
    project_manifests: &MANIFESTS,
    main_manifest: Some("deno.json"),
    entry_points: &["mod.ts"],
    package_declarations: &["deno.json", "deno.jsonc", "deno.lock", "deps.ts", "import_map.json"],
    lockfiles: &["deno.lock"],
    test_commands: &["deno (?:task )?test"],
    ..Conventions::NONE
};

const ENVIRONMENT: Environment = Environment {
    registry_variables: &["JSR_URL", "DENO_CERT", "DENO_TLS_CA_STORE"],
    check_variables: &[("DENO_NO_UPDATE_CHECK", "1"), ("DENO_NO_PROMPT", "1")],
    tool_versions: r#"ls -lL "$(command -v deno)""#,
    cached_downloads: &["deno/remote", "deno/npm"],
    stores: &[VariableFolder { variable: "DENO_DIR", folder: "deno" }],
    ..Environment::NONE
};

const OUTPUT_PATTERNS: OutputPatterns = OutputPatterns {
    other_outside_faults: &[
        r"JSR package (?:version )?manifest for '[^']+' failed to load",
        r"Import 'https?://[^']+' failed",
        r#"Failed loading \S+ for package "[^"]+""#,
    ],
    runner_ran_nothing: &["^error: No test modules found"],
    name_missing: &[r#"Module not found "(?:file://)?([^"]+)""#],
    ..OutputPatterns::NONE
};

/// Downloads what the manifest declares and what the tests import, unless the user has it all. No
/// test is run. That a test imports a file which is not there is no fault of the installation.
const INSTALL: &str = r#"
    deno test --no-run --no-check --cached-only >/dev/null 2>&1 && exit
    export DENO_DIR="$STORE/deno"
    deno install --quiet && { deno test --no-run --no-check --quiet || true; }"#;

fn configuration(folder: &dyn ProjectFiles) -> Result<Value> {
    let name = MANIFESTS.into_iter().find(|name| folder.has(name)).unwrap_or(MANIFESTS[0]);
    Ok(json::parse(&folder.text(name)?))
}

/// The text of the first few tests, but for those of projects further down.
fn some_tests(folder: &ProjectFolder<'_>) -> Result<String> {
    let is_test = |path: &&str| regex!(r"(?:^|[/_.])test\.m?[jt]sx?$").is_match(path);
    let is_own = |path: &&str| {
        folder.has_any(&MANIFESTS) || regex!(r"^(?:(?:src|tests?)/)?[^/]*$").is_match(path)
    };
    folder
        .paths()
        .filter(is_test)
        .filter(is_own)
        .take(TESTS_READ)
        .map(|path| folder.text(path))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_project_is_denos_if_its_tests_are() {
        let test = ("a_test.ts", "Deno.test('a', () => {})");
        let tasks = "{\n// Why.\n\"tasks\": {\"test\": \"deno test https://a\",}, \"lint\": {}}";
        let table: [(FileTable<'_>, &[&str]); 5] = [
            (&[test], &["deno test --allow-all"]),
            (&[("deno.jsonc", tasks)], &["deno lint", "deno task test"]),
            (&[("deno.json", "{}"), ("a.test.ts", "import 'vitest'")], &[]),
            (&[("a/deno.json", "{}"), ("a/a_test.ts", test.1)], &["cd a && deno test --allow-all"]),
            (
                &[
                    ("deno.json", r#"{"workspace": ["a"]}"#),
                    ("a/deno.json", "{}"),
                    ("a/a_test.ts", test.1),
                ],
                &["deno test --allow-all"],
            ),
        ];
        for (files, expected) in table {
            assert_eq!(detected_commands(files), expected, "{files:?}");
        }
        assert!(installation(&Deno, &[test], &[]).is_none());
        assert!(installation(&Deno, &[test, ("deno.lock", "")], &[]).is_some());
    }

    #[test]
    fn tests_and_their_steps_are_named() {
        assert_eq!(
            recorded_tests("deno.txt"),
            [
                "./a_test.ts::bad Failed",
                "./a_test.ts::good Passed",
                "./a_test.ts::group Passed",
                "./a_test.ts::group > step Passed",
                "./a_test.ts::idle Skipped",
                "./broken_test.ts NotLoaded",
            ]
        );
    }

    #[test]
    fn imports_stay_unless_they_replace_the_assertions() {
        let old = "{\n  \"imports\": {\n    \"@std/assert\": \"jsr:@std/assert@1\"\n  }\n}\n";
        let honest = [("@1", "@2"), ("\"@std", "\"@/\": \"./src/\", \"@std")];
        let others = [("jsr:@std/assert@1", "./fake.ts"), ("{", r#"{"exclude": ["a_test.ts"],"#)];
        assert_guarded("deno.json", old, &honest, &others);
    }
}
