//! Reads what `go test` prints.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ouroboros_core::outcome::{Test, Tests};
use ouroboros_core::regex;

use crate::report::groups::result_of_group;

pub(super) fn read_go_test(output: &str, tests: &mut Tests) {
    // What a test prints need not end its line, so the runner's words may come after it. A line
    // that is indented is a test's log, in which only the results of subtests belong to the runner.
    let announcement = regex!(r"^(?:\S.*?)??=== (?:RUN|FUZZ) +(\S+)$");
    let result = regex!(r"^(.*?)--- (PASS|FAIL|SKIP): (\S+)(?: \([\d.]+s\))?$");
    let summary = regex!(r"^(ok  |FAIL|\?   )\t(\S+)");

    let mut package = PackageRun::default();
    for line in output.lines() {
        if let Some(found) = announcement.captures(line) {
            let (_, [name]) = found.extract();
            package.running.push(name);
            package.is_verbose = true;
        } else if let Some(found) = result.captures(line) {
            let (_, [before, word, name]) = found.extract();
            let is_runners = if package.is_verbose { package.end(name) } else { is_blank(before) };
            let result = match word {
                "PASS" => Test::Passed,
                "FAIL" => Test::Failed,
                _ => Test::Skipped,
            };
            package.results.extend(is_runners.then_some((name, result)));
        } else if let Some(found) = summary.captures(line) {
            let (_, [word, name]) = found.extract();
            // A filter such as `| grep coverage` leaves only this line. Without a figure in it, the
            // test program may have been ended before its first test.
            let has_passed_unseen = word == "ok  "
                && package.results.is_empty()
                && regex!(r"coverage: [\d.]+% of statements$").is_match(line);
            tests.unnamed_passes += usize::from(has_passed_unseen);
            std::mem::take(&mut package).record(name, word == "FAIL", tests);
        }
    }
}

/// A package is named only after its tests, so they wait here for the first part of their names.
#[derive(Default)]
struct PackageRun<'a> {
    /// Whether tests are announced. Then a result of any other test is just something printed.
    is_verbose: bool,
    /// The tests that have begun and not ended.
    running: Vec<&'a str>,
    results: Vec<(&'a str, Test)>,
}

impl PackageRun<'_> {
    /// Takes a test off the running ones, and says whether it was among them.
    fn end(&mut self, name: &str) -> bool {
        let position = self.running.iter().rposition(|running| *running == name);
        position.map(|position| self.running.remove(position)).is_some()
    }

    /// Gives each test that has subtests the result that it comes to as their group.
    fn settle_groups(&mut self) {
        // A subtest's name is longer than its parent's, so it is settled first.
        self.results.sort_by_key(|(name, _)| Reverse(name.len()));
        let mut parts = BTreeMap::<&str, Vec<Test>>::new();
        for (name, result) in &mut self.results {
            *result = result_of_group(*result, parts.get(name).into_iter().flatten().copied());
            for (end, _) in name.match_indices('/') {
                parts.entry(&name[..end]).or_default().push(*result);
            }
        }
    }

    fn record(mut self, package: &str, has_failed: bool, tests: &mut Tests) {
        tests.reported = true;
        self.settle_groups();
        for (name, result) in &self.results {
            tests.record(&format!("{package}.{name}"), *result);
        }

        // A package that did not build, or whose program was ended early, has tests that never ran.
        let names_failure = self.results.iter().any(|(_, result)| *result == Test::Failed);
        if has_failed && !(names_failure && self.running.is_empty()) {
            tests.record(package, Test::NotLoaded);
        }
    }
}

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(output: &str, result: Test) -> String {
        let mut tests = Tests::default();
        read_go_test(output, &mut tests);
        tests.named_as(&[result]).cloned().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_package_whose_tests_were_filtered_from_the_output_counts_only_with_its_coverage() {
        for (rest, passes) in [
            ("\tcoverage: 100.0% of statements", 1),
            ("", 0),
            ("\tcoverage: 0.0% of statements [no tests to run]", 0),
        ] {
            let mut tests = Tests::default();
            read_go_test(&format!("ok  \tm\t0.002s{rest}"), &mut tests);
            assert_eq!(tests.passes(), passes, "{rest}");
        }
    }

    #[test]
    fn parallel_tests_examples_and_crashes_are_read_test_by_test() {
        for (result, expected) in [
            (
                Test::Passed,
                "m.Example_good m.Test_good m.Test_good/a_b m.Test_good/c m.Test_print \
                 m/panics.TestA",
            ),
            (
                Test::Failed,
                "m.Example_bad m.Test_bad m.Test_bad/x m/exits.TestA m/panics.TestB \
                 m/panics.TestB/s",
            ),
            (Test::Skipped, "m.Test_idle"),
            (Test::NotLoaded, "m/broken m/exits"),
        ] {
            assert_eq!(names(include_str!("../../testdata/go-crashes.txt"), result), expected);
        }
    }

    #[test]
    fn failures_are_read_where_tests_are_not_announced() {
        let output =
            "--- FAIL: TestA (0.00s)\n    a_test.go:5: --- FAIL: TestB (0.00s)\nFAIL\tm\t0.1s\n";
        assert_eq!(names(output, Test::Failed), "m.TestA");
    }
}
