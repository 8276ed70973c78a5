//! Reads what node:test prints by default from Node 23 on.

use ouroboros_core::outcome::{Test, Tests};
use ouroboros_core::regex;

pub(super) fn read_printed(output: &str, tests: &mut Tests) {
    if !output.contains("ℹ tests ") {
        return;
    }
    tests.reported = true;

    // After a summary the failures are printed once more, each below a line that gives its place.
    let result_line = regex!(r"(?m)^(test at .*\n|) *([✔✖﹣⚠]) (.*) \([\d.]+ms\)(.*)$");
    let last_summary = output.rfind("ℹ tests ").unwrap_or_default();
    for line in result_line.captures_iter(&output[..last_summary]) {
        let (_, [place, mark, name, directive]) = line.extract();
        let result = match mark {
            _ if !place.is_empty() => continue,
            _ if directive.contains('#') => Test::Skipped,
            "﹣" => Test::Skipped,
            "✔" => Test::Passed,
            _ => Test::Failed,
        };
        record(name, result, tests);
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
