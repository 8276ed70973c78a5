//! The files in `testdata/` are what real runners printed and wrote. Each suite has the tests
//! `good`, `bad` and `idle` (skipped), and most have a file `broken` that does not load.

use ouroboros_core::outcome::Test;

use super::*;
use crate::files::extension;

fn recorded(names: &str) -> Outcome {
    recorded_run("", Status::Failed, names)
}

/// The outcome of a `command` that ended in `status`, and printed or wrote each of these files.
fn recorded_run(command: &str, status: Status, names: &str) -> Outcome {
    let (mut output, mut reports) = (String::new(), Vec::new());
    for name in names.split(' ') {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata").join(name);
        let text = std::fs::read_to_string(path).unwrap();
        match extension(name) {
            "txt" => output.push_str(&text),
            "json" => {
                // These two reports are known only by the name of their runner.
                let runner = name.split(['-', '.']).next().unwrap();
                reports.push(ReportFile { name: format!("{runner}.json"), text: Ok(text) });
            }
            _ => reports.push(ReportFile { name: name.into(), text: Ok(text) }),
        }
    }
    let mut outcome = Outcome { status, ..Outcome::default() };
    read(&mut outcome, command, &output, &reports, Path::new("/project"));
    outcome
}

/// Each named test with a mark for its result, and then the number of unnamed passes.
fn sketch(tests: &Tests) -> String {
    let mut words = Vec::new();
    for (name, result) in &tests.named {
        let known = ["good", "bad", "idle", "broken"].into_iter().find(|word| name.contains(word));
        let mark = match result {
            Test::Passed => '+',
            Test::Failed => '-',
            Test::Skipped => '~',
            Test::NotLoaded => '!',
        };
        words.push(format!("{}{mark}", known.unwrap_or(name)));
    }
    words.sort();
    words.extend((tests.unnamed_passes > 0).then(|| tests.unnamed_passes.to_string()));
    words.join(" ")
}

#[test]
fn each_runner_is_read_test_by_test() {
    for (file, expected) in [
        ("ava.txt", "bad- broken! good+ idle~"),
        ("bun.txt", "bad- broken! good+ idle~"),
        ("junit-playwright.xml", "bad- good+ idle~"),
        ("playwright.txt", "bad- 1"),
        ("mocha.json", "bad- good+ idle~"),
        ("mocha.txt", "bad- good+ idle~"),
        ("mocha-dot.txt", "bad- 1"),
        ("tap.txt", "bad- broken! good+ idle~"),
        ("cargo.txt", "bad- good+ idle~"),
        ("cargo-quiet.txt", "bad- 1"),
        ("go.txt", "bad- broken! good+ idle~"),
        ("jest.json", "bad- broken! good+ idle~"),
        ("jest.txt", "bad- broken! 1"),
        ("junit-vitest.xml", "bad- broken! good+ idle~"),
        ("vitest.txt", "bad- broken! 1"),
        ("node-spec.txt", "bad- broken! good+ idle~"),
        ("node-tap.txt", "bad- broken! good+ idle~"),
        ("pytest.xml", "bad- broken! good+ idle~"),
        ("unittest.txt", "bad- broken! 1"),
        ("cargo-nocapture.txt", "bad- idle~ 1"),
        ("ctest-repeat.txt", "bad- broken! good+ idle~"),
        ("go-json.txt", "bad- broken! good+ idle~ idle~"),
        ("gotestsum.txt", "bad- broken! 1"),
        ("gotestsum-rerun.txt", "bad- 1"),
        ("jasmine.txt", "bad- broken! top suite! 2"),
        ("jest-late.json", "bad- broken! good+"),
        ("jest-named.txt", "bad- broken! 1"),
        ("junit-bun.xml", "bad- broken! good+ idle~"),
        ("junit-ctest.xml", "bad- broken~ good+ idle~"),
        ("pytest-interrupted.xml", "good+ the rest of the suite, after it was interrupted!"),
        ("uvu.txt", "bad- 1"),
        ("vitest-unhandled.txt", "an unhandled error in a.test.js! 1"),
    ] {
        assert_eq!(sketch(&recorded(file).tests), expected, "{file}");
    }
}

#[test]
fn a_group_in_which_no_test_ran_has_not_passed() {
    let skipped = "child~ db~ EMPTY expected~ good+ idle~ inner~ kettle+ later~ parent~ todo~";
    // Among tests that pass, the default reporter shows an empty suite as one more.
    for (file, empty) in [("node-spec-groups.txt", "empty+"), ("node-tap-groups.txt", "empty~")] {
        assert_eq!(sketch(&recorded(file).tests), skipped.replace("EMPTY", empty), "{file}");
    }
    assert!(recorded("deno-steps.txt").tests.found_none());
    assert_eq!(recorded("junit-node.xml").tests.named["test::todo"], Test::Skipped);

    for (output, expected) in [
        ("✔ empty (0.1ms)\nℹ tests 0\nℹ suites 1\nℹ pass 0\n", "empty~"),
        ("▶ db\n  ﹣ idle (1ms) # SKIP\n▶ db (1ms)\n✔ good (1ms)\nℹ tests 2\n", "good+ idle~"),
        ("1..1\n    ok 1 - idle # SKIP\nok 1 - db # time=1ms\n", "db~ idle~"),
    ] {
        assert_eq!(sketch(&crate::testing::printed_tests(output)), expected, "{output}");
    }
}

#[test]
fn a_report_hides_no_failure_of_another_runner_and_none_counts_twice() {
    for (files, expected) in [
        ("pytest.xml uvu.txt", "bad- bad- broken! good+ idle~ 1"),
        ("pytest.xml node-spec.txt", "bad- bad- broken! broken! good+ good+ idle~ idle~"),
        ("junit-vitest.xml uvu.txt", "bad! bad- broken! good+ idle~"),
        (
            "junit-vitest-unhandled.xml vitest-unhandled.txt",
            "an unhandled error in a.test.js! good+",
        ),
        ("junit-ctest.xml ctest-repeat.txt", "bad- broken! broken~ good+ idle~"),
        ("junit-bun.xml bun-with-report.txt", "bad- broken! good+ idle~"),
        ("junit-playwright.xml playwright.txt", "bad- good+ idle~"),
        ("junit-vitest.xml vitest.txt", "bad- broken! good+ idle~"),
        ("jest.json jest.txt", "bad- broken! good+ idle~"),
        ("jest-late.json jest-named.txt", "bad- broken! good+"),
        ("phpunit-report.xml phpunit.txt", "bad- good+ idle~"),
    ] {
        assert_eq!(sketch(&recorded(files).tests), expected, "{files}");
    }
    let workspace = recorded("phpunit-report.xml workspace-pnpm.txt").tests;
    assert_eq!(workspace.failing(), ["ATest::test_bad", "packages/a::bad", "packages/b::bad"]);

    let (broken, mended) = (recorded("jest.json uvu.txt").tests, recorded("jest.json").tests);
    assert_eq!(broken.failing_since(&mended), ["kettle::bad"]);
    assert!(mended.lost_since(&broken).is_empty());
}

#[test]
fn a_failure_that_no_report_has_is_passed_over_if_the_command_surely_passed() {
    for (command, files, passes) in [
        ("vitest", "vitest-unhandled.txt", true),
        ("vitest | tee log", "vitest-unhandled.txt", false),
        ("cd web && vitest -t 'a|b'", "junit-vitest-unhandled.xml uvu.txt", true),
        ("uvu; vitest", "junit-vitest-unhandled.xml uvu.txt", false),
    ] {
        assert_eq!(recorded_run(command, Status::Passed, files).passed(), passes, "{command}");
    }
}

#[test]
fn what_a_test_of_pytest_prints_is_no_result() {
    let alone = recorded("pytest.xml").tests;
    assert_eq!(
        recorded_run("python3 -m pytest -s", Status::Failed, "pytest.xml tap.txt").tests,
        alone
    );

    let quoted = "== FAILURES ==\n-- Captured stdout call --\n1..1\nok 1 - inner\n";
    for summary in ["1 failed in 0.02s", "== 1 failed, 2 passed in 61.00s (0:01:01) =="] {
        let tests = crate::testing::printed_tests(&format!("{quoted}{summary}\n1..1\nok 1 - good"));
        assert_eq!(sketch(&tests), "good+", "{summary}");
    }
}

#[test]
fn a_test_is_named_by_its_file_in_every_form() {
    for (file, failing) in [
        ("junit-bun.xml", ["a.test.ts::bad", "broken.test.ts"]),
        ("jest-named.txt", ["unit tests ./a.test.js::bad", "unit tests ./broken.test.js"]),
    ] {
        assert_eq!(recorded(file).tests.failing(), failing);
    }
}

#[test]
fn the_packages_of_a_workspace_keep_their_tests_apart() {
    let by_name = ["@k/a::bad", "@k/b::bad"].as_slice();
    for (runner, failing) in [
        ("bun", by_name),
        ("lerna", by_name),
        ("nx", by_name),
        ("turbo", by_name),
        ("npm", &["@k/b::bad", "bad"]),
        ("pnpm", &["packages/a::bad", "packages/b::bad"]),
        ("yarn", &["@k/a::bad"]),
    ] {
        let tests = recorded(&format!("workspace-{runner}.txt")).tests;
        assert_eq!(tests.failing(), failing, "{runner}");
        assert_eq!(tests.passes(), failing.len(), "{runner}");
    }
}

#[test]
fn every_run_in_one_output_counts() {
    for file in [
        "ava.txt",
        "bun.txt",
        "ctest-repeat.txt",
        "jest.txt",
        "mocha.txt",
        "node-spec.txt",
        "uvu.txt",
        "vitest.txt",
    ] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata").join(file);
        let twice = std::fs::read_to_string(path).unwrap().repeat(2);
        let tests = printed_tests(&package_output::by_package(&twice), &[]);
        assert_eq!(tests.passes(), 2, "{file}");
    }
}

#[test]
fn a_failure_that_only_a_report_explains_is_added_to_the_output() {
    assert!(recorded("mocha.json").output.contains("kettle lid bad\nError: no"));
}

#[test]
fn the_findings_of_javascripts_linters_are_counted() {
    let prefixed = "a check$ tsc\na check: l.ts(1,7): error TS2322: Wrong.\nb check: Done\n";
    let of_tsc = diagnostics::count(&package_output::by_package(prefixed));
    for (found, key, count) in [
        (recorded("biome.txt").diagnostics, "l.js lint/suspicious/noDebugger", 2),
        (recorded("standard.txt").diagnostics, "l.js semi", 3),
        (recorded("xo.txt").diagnostics, "l.js no-var", 1),
        (of_tsc, "a/l.ts TS2322", 1),
    ] {
        assert_eq!(found.get(key), Some(&count), "{found:?}");
    }
}

#[test]
fn coverage_is_read_in_every_form() {
    for file in ["lcov.info", "coverage.xml", "coverage.txt"] {
        assert_eq!(recorded(file).coverage, Some(0.8), "{file}");
    }
}

#[test]
fn diagnostics_are_counted_by_file_and_rule() {
    for (file, key, count) in [
        ("ruff.txt", "l.py F401", 2),
        ("mypy.txt", "l.py assignment", 1),
        ("rustc.txt", "src/lib.rs E0425", 1),
    ] {
        assert_eq!(Vec::from_iter(recorded(file).diagnostics), [(key.to_owned(), count)]);
    }
}

#[test]
fn a_damaged_report_is_named_and_is_no_pass() {
    for name in ["junit.xml", "jest.json", "lcov.info"] {
        let report = ReportFile { name: name.into(), text: Ok("<testsuite><testca".into()) };
        let mut outcome = Outcome::default();
        read(&mut outcome, "", "", &[report], Path::new("/project"));
        assert_eq!(outcome.status, Status::CouldNotRun);
        assert!(outcome.cause.contains(&format!("{name} is damaged")), "{}", outcome.cause);
    }
}

#[test]
fn only_an_outside_tool_excuses_a_failure() {
    for (output, is_outside) in [
        ("sh: 1: jest: not found", true),
        ("/usr/bin/python3: No module named pytest", true),
        ("Error: Cannot find module 'left-pad'", true),
        ("error: no such command: `clippy`", true),
        ("[ERROR] Could not create local repository at /home/a/.m2/repository", true),
        ("go: a@v1: module lookup disabled by GOPROXY=off", true),
        ("bash: line 2: ./build.sh: No such file or directory", false),
        ("sh: 1: ./build.sh: not found", false),
        ("error: user: not found", false),
        ("ModuleNotFoundError: No module named 'double'", false),
        ("Error: Cannot find module './clamp'", false),
        ("make: *** No rule to make target 'test'.  Stop.", false),
    ] {
        assert_eq!(outside_fault(output, &["left-pad".into()]).is_some(), is_outside, "{output}");
    }
}

#[test]
fn a_command_that_was_not_found_is_named_unless_an_installation_failed() {
    for output in [
        "bash: line 2: ad_item: command not found",
        "bash: ad_item: command not found",
        "bin/my todo: line 2: ad_item: command not found",
        "./todo: 2: ad_item: not found",
        "todo: line 2: exec: ad_item: not found",
        "sh: 1: eval: ad_item: not found",
        "todo.zsh:2: command not found: ad_item",
        "/usr/bin/env: ‘ad_item’: No such file or directory",
        "make: ad_item: No such file or directory\nmake: *** [Makefile:2: test] Error 127",
    ] {
        let named =
            |unavailable: &[String]| outside_fault(output, unavailable).unwrap().missing_command;
        assert_eq!(named(&[]).as_deref(), Some("ad_item"), "{output}");
        assert_eq!(named(&["todo-tools".into()]), None, "{output}");
    }
    let other_python = outside_fault("pyenv: pytest: command not found", &[]).unwrap();
    assert_eq!(other_python.missing_command, None);
}
