//! Reads the summary that Playwright Test prints with any of its reporters for people.

use ouroboros_core::outcome::{Test, Tests};
use ouroboros_core::regex;

pub(super) fn read_printed(output: &str, tests: &mut Tests) {
    if !regex!(r"(?m)^Running \d+ tests? using \d+ workers?").is_match(output) {
        return;
    }
    tests.reported = true;

    let counts = regex!(r"(?m)^  (\d+) (passed|flaky|failed)(?: \(.*\))?$((?:\n    .* › .*)*)");
    for found in counts.captures_iter(output) {
        let (_, [count, word, listed]) = found.extract();
        if word != "failed" {
            tests.unnamed_passes += count.parse().unwrap_or(0);
            continue;
        }
        for line in listed.lines().skip(1) {
            // A test keeps its name when lines are added above it.
            let name = regex!(r":\d+:\d+ › | › ").replace_all(line.trim_matches([' ', '─']), "::");
            tests.record(&name, Test::Failed);
        }
    }
}
