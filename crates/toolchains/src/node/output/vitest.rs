//! Reads what Vitest prints.

use ouroboros_core::outcome::{Test, Tests};
use ouroboros_core::regex;

use crate::report::{UNHANDLED_ERROR, number_before};

/// The count is only a number in the output, which the code under test can print too.
const MOST_UNHANDLED_ERRORS: usize = 500;

pub(super) fn read_printed(output: &str, tests: &mut Tests) {
    let summary = regex!(r"(?m)^ +Tests  (.*\(\d+\)|no tests)$");
    if !summary.is_match(output) {
        return;
    }
    tests.reported = true;
    for counts in summary.captures_iter(output) {
        tests.unnamed_passes += number_before("passed", &counts[1]);
    }

    // A file that does not load has its name repeated in brackets.
    for found in regex!(r"(?m)^ FAIL  (.+?)( \[ .* \])?$").captures_iter(output) {
        let result = if found.get(2).is_some() { Test::NotLoaded } else { Test::Failed };
        tests.named.insert(found[1].to_owned(), result);
    }

    // An error that no test has caught is in no report. Most have the file that was running.
    let counts = regex!(r"(?m)^ +Tests  .*\n(?:Type Errors .*\n)? +Errors  (\d+) errors?$");
    let counts = counts.captures_iter(output).filter_map(|found| found[1].parse::<usize>().ok());
    let mut origins = regex!(r#"(?m)^This error originated in "(.+?)" test"#).captures_iter(output);
    for _ in 0..counts.fold(0, usize::saturating_add).min(MOST_UNHANDLED_ERRORS) {
        let place = origins.next().map(|found| format!(" in {}", &found[1])).unwrap_or_default();
        tests.record(&format!("{UNHANDLED_ERROR}{place}"), Test::NotLoaded);
    }
}
