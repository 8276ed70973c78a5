//! Reads what Vitest prints.

use ouroboros_core::outcome::{Test, Tests};
use ouroboros_core::regex;

use crate::report::number_before;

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
}
