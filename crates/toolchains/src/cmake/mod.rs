//! C and C++, as `cmake` builds them and `ctest` tests them.

mod lists;

use std::collections::BTreeMap;

use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::outcome::{Test, Tests};
use ouroboros_core::regex;

use self::lists::Lists;
use crate::conventions::Conventions;
use crate::detect::DetectedChecks;
use crate::environment::{
    BuildFolder, BuildReuse, Environment, InstallRequest, PackageInstallation,
};
use crate::files::{ProjectFiles, Result, extension, file_name};
use crate::folder::ProjectFolder;
use crate::material::{ChangeContext, ChangedFile, SharedFile};
use crate::report::OutputPatterns;
use crate::toolchain::Toolchain;

const MANIFEST: &str = "CMakeLists.txt";

/// Projects keep files of their own in `build`. And the dot keeps other tools out of this one.
const BUILD_FOLDER: &str = ".cmake-build";

/// Beside one of these, `cmake` is mostly called by that other tool, with settings of its own.
const OTHER_MANIFESTS: [&str; 7] =
    ["pyproject.toml", "setup.py", "package.json", "Cargo.toml", "go.mod", "pom.xml", "gradlew"];

pub(crate) struct CMake;

impl Toolchain for CMake {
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
        let Some(lists) = lists_of_project(folder)? else { return Ok(None) };

        let mut configure = configure_command(&lists);
        if !lists.fetched_projects().is_empty() {
            configure.push_str(" -DFETCHCONTENT_FULLY_DISCONNECTED=ON");
        }
        // Without a number, Make would start every compiler at once.
        let build = format!("cmake --build {BUILD_FOLDER} -j $(getconf _NPROCESSORS_ONLN)");

        let mut checks = DetectedChecks::new("CMake");
        checks.add(CheckKind::Build, format!("{configure} && {build}"));
        if lists.have_tests() {
            let test = format!("ctest --test-dir {BUILD_FOLDER} --output-on-failure");
            checks.add(CheckKind::Test, test);
        }
        Ok(Some(checks))
    }

    fn installation(&self, request: &InstallRequest<'_>) -> Result<Option<PackageInstallation>> {
        let Some(lists) = lists_of_project(request.folder)? else { return Ok(None) };
        let packages = lists.fetched_projects();
        let sources = |name| request.folder.path_of(&format!("{BUILD_FOLDER}/_deps/{name}-src"));

        // Only configuring fetches them, and that runs the project's own code.
        Ok((!packages.is_empty()).then(|| PackageInstallation {
            script: "true".into(),
            build_script: Some(configure_command(&lists)),
            filled_folders: packages.iter().map(sources).collect(),
            packages: packages.clone(),
        }))
    }

    /// The JUnit report of `ctest` is not asked for: it calls a test skipped if it was not built.
    fn read_printed_tests(&self, output: &str, tests: &mut Tests) {
        let result_line = regex!(r"(?m)^ *(?:\d+/\d+ )?Test +#(\d+): (.+?) \.{3,}[ *]*([A-Z].*)$");
        for run in regex!(r"(?m)^Test project ").split(output) {
            // With `--repeat`, a test is named after each try, and the last one counts.
            let mut results = BTreeMap::new();
            for found in result_line.captures_iter(run) {
                let (_, [number, name, ending]) = found.extract();
                let result = match ending.split_whitespace().collect::<Vec<_>>()[..] {
                    ["Passed", ..] => Test::Passed,
                    ["Skipped", ..] | ["Not", "Run", "(Disabled)", ..] => Test::Skipped,
                    ["Not", "Run", ..] => Test::NotLoaded,
                    _ => Test::Failed,
                };
                results.insert((name, number.parse::<usize>().ok()), result);
            }
            for ((name, _), result) in results {
                tests.record(name, result);
            }
        }
        tests.reported |=
            regex!(r"(?m)^No test(?:s were found!!!| configuration file found!)").is_match(output);
    }

    fn shadows_runner(&self, path: &str, _: &ChangeContext<'_>) -> Result<bool> {
        Ok(path.split('/').any(|part| part == BUILD_FOLDER)
            || regex!(r"^(?:include/|src/)?(?:assert\.h|cassert)$").is_match(path))
    }

    fn split_shared_file(
        &self,
        change: &ChangedFile,
        context: &ChangeContext<'_>,
    ) -> Option<SharedFile> {
        let had_build = || context.base.paths().any(|path| file_name(path) == MANIFEST);
        (is_script(&change.path) && had_build()).then(|| lists::split(change, context))
    }
}

const CONVENTIONS: Conventions = Conventions {
    source_extensions: &["c", "cc", "cpp", "cxx", "h", "hh", "hpp"],
    runner_loads_source: true,
    test_extensions: &["c", "cc", "cpp", "cxx"],
    test_paths: &[r"[^/]*_unittest\.c(?:c|pp)?"],
    runner_configuration: &[r"CTest(?:Config|Custom|Testfile)\.cmake(?:\.in)?"],
    meddling: &[r"#\s*define\s+(?:assert|NDEBUG)\b", r"#\s*undef\s+(?:assert\b|(?:TEST_)?ASSERT_)"],
    project_manifests: &[MANIFEST],
    main_manifest: Some(MANIFEST),
    entry_points: &["main.c", "main.cpp"],
    package_declarations: &[MANIFEST],
    generated_folders: &[BUILD_FOLDER],
    tool_output_folders: &["CMakeFiles"],
    test_commands: &["ctest"],
    ..Conventions::NONE
};

const ENVIRONMENT: Environment = Environment {
    harmless_variables: &["CMAKE_PREFIX_PATH", "CMAKE_TOOLCHAIN_FILE", "VCPKG_ROOT"],
    tool_versions: r#"ls -lL "$(command -v cmake)" "$(command -v "${CXX:-c++}")""#,
    caching_checks: &[CheckKind::Build],
    build_folder: Some(BuildFolder {
        name: BUILD_FOLDER,
        marker: "CMakeCache.txt",
        relocating_variable: None,
        reuse: BuildReuse::AtSamePathAfterEditsTo(CONVENTIONS.source_extensions),
        is_run_as_it_is: true,
    }),
    folders_without_reports: &["CMakeFiles", "_deps"],
    ..Environment::NONE
};

const OUTPUT_PATTERNS: OutputPatterns = OutputPatterns {
    component_not_installed: &[
        // The same words without the indent are about a package that the project can do without.
        r"^CMake Error at .*\n  Could NOT find (\w+)",
        r#"^CMake Error at .*\(find_package\):\n  By not providing "Find(\w+)\.cmake""#,
    ],
    other_outside_faults: &[
        r"CMake [\d.]+ or higher is required.*",
        r"No CMAKE_\w+_COMPILER could be found",
    ],
    runner_ran_nothing: &["^No tests were found!!!"],
    ..OutputPatterns::NONE
};

fn is_script(path: &str) -> bool {
    file_name(path) == MANIFEST || extension(path) == "cmake"
}

/// The scripts of the project in `folder`, unless that is a part of some other build.
fn lists_of_project(folder: &ProjectFolder<'_>) -> Result<Option<Lists>> {
    if !folder.has(MANIFEST) || folder.ancestors().any(|(above, _)| above.has(MANIFEST)) {
        return Ok(None);
    }
    let lists = Lists::read(folder)?;
    let is_called_by_other = folder.has_any(&OTHER_MANIFESTS)
        || folder.ancestors().any(|(above, _)| above.has_any(&OTHER_MANIFESTS));
    Ok((lists.have_tests() || !is_called_by_other).then_some(lists))
}

fn configure_command(lists: &Lists) -> String {
    let options = lists.options_for_tests().into_iter().map(|name| format!(" -D{name}=ON"));
    format!("cmake -B {BUILD_FOLDER}{}", options.collect::<Vec<_>>().concat())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_result_is_read_although_its_reason_has_a_line_break() {
        let output = "1/1 Test #1: bad ......***Failed  Required regular expression not found. \
                      Regex=[done\n]  0.01 sec\n";
        assert_eq!(printed_tests(output).failing(), ["bad"]);
    }

    #[test]
    fn the_topmost_project_is_built_and_its_suite_comes_before_makes() {
        let build = "cmake -B .cmake-build && \
                     cmake --build .cmake-build -j $(getconf _NPROCESSORS_ONLN)";
        let test = "ctest --test-dir .cmake-build --output-on-failure";
        let makefile = ("Makefile", "test:\n");
        let table: [(FileTable<'_>, &[&str]); 4] = [
            (&[(MANIFEST, ""), ("lib/CMakeLists.txt", "ADD_TEST(a a)"), makefile], &[build, test]),
            (&[(MANIFEST, "# add_test(a a)"), makefile], &[build, "make test"]),
            (&[(MANIFEST, ""), ("vendor/a/CMakeLists.txt", "add_test(a a)")], &[build]),
            (&[(MANIFEST, "add_library(a a.c)"), ("package.json", "{}")], &[]),
        ];
        for (files, expected) in table {
            assert_eq!(detected_commands(files), expected, "{files:?}");
        }
    }

    #[test]
    fn what_a_project_fetches_is_installed_where_its_build_looks() {
        let tree = [(MANIFEST, "FetchContent_Declare(\n  Catch2 URL a.zip)")];
        let filled = installation(&CMake, &tree, &[]).unwrap().filled_folders;
        assert_eq!(filled, [".cmake-build/_deps/catch2-src"]);
        assert!(installation(&CMake, &[(MANIFEST, "")], &[]).is_none());
    }

    #[test]
    fn ctest_is_read_test_by_test() {
        assert_eq!(
            recorded_tests("ctest.txt"),
            [
                "aborts Failed",
                "bad Failed",
                "broken NotLoaded",
                "crashes Failed",
                "good Passed",
                "idle Skipped",
                "skips itself Skipped"
            ]
        );
        assert!(printed_tests("Test project /project\nNo tests were found!!!\n").found_none());
    }

    #[test]
    fn only_a_required_package_is_an_outside_fault() {
        assert!(is_outside_fault("CMake Error at a.cmake:2 (message):\n  Could NOT find GTest (m"));
        assert!(!is_outside_fault("-- Could NOT find Doxygen (missing: DOXYGEN_EXECUTABLE)"));
    }
}
