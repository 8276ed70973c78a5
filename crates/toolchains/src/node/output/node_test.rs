//! Reads what node:test prints by default from Node 23 on.

use ouroboros_core::outcome::{Test, Tests};
use ouroboros_core::regex;

use crate::report::groups::OpenGroups;

pub(super) fn read_printed(output: &str, tests: &mut Tests) {
    let mut start = 0;
    for summary in regex!(r"ℹ tests (?:.*\n.*\nℹ pass (0\n)?)?").captures_iter(output) {
        tests.reported = true;
        let has_passes = summary.get(1).is_none();
        read_run(&output[start..summary.get_match().start()], has_passes, tests);
        start = summary.get_match().end();
    }
}

fn read_run(output: &str, has_passes: bool, tests: &mut Tests) {
    // After a summary the failures are printed once more, each below a line that gives its place.
    let result_line = regex!(r"(?m)^(test at .*\n|)( *)([✔✖﹣⚠▶]) (.*) \([\d.]+ms\)(.*)$");
    let mut groups = OpenGroups::default();
    for line in result_line.captures_iter(output) {
        let (_, [place, indentation, mark, name, directive]) = line.extract();
        let result = match mark {
            _ if !place.is_empty() => continue,
            "✖" if directive.contains("# EXPECTED FAILURE") => Test::Failed,
            _ if directive.contains('#') => Test::Skipped,
            // A suite that has no tests looks like a test, but the summary does not count it.
            "✔" | "▶" if has_passes => Test::Passed,
            "✔" | "▶" | "﹣" => Test::Skipped,
            _ => Test::Failed,
        };
        let result = groups.settle(indentation.len(), result);
        // Older versions end a group with this mark, whatever its result.
        if mark != "▶" {
            record(name, result, tests);
        }
    }
}

/// A file that reports no test is listed as a test itself, and passes if it exits with 0.
pub(super) fn record(name: &str, result: Test, tests: &mut Tests) {
    match result {
        Test::Passed if is_file(name) => tests.unnamed_passes += 1,
        Test::Failed if is_file(name) => tests.record(name, Test::NotLoaded),
        Test::Passed | Test::Failed | Test::Skipped | Test::NotLoaded => tests.record(name, result),
    }
}

pub(super) fn is_file(name: &str) -> bool {
    regex!(r"^\S+\.[cm]?[jt]s$").is_match(name)
}
