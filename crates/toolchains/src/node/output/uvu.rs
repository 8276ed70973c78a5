//! Reads what uvu prints. It names only failures.

use ouroboros_core::outcome::{Test, Tests};
use ouroboros_core::regex;

pub(super) fn read_printed(output: &str, tests: &mut Tests) {
    let summaries = regex!(r"(?m)^  Total: +\d+\n  Passed: +(\d+)\n  Skipped: +\d+\n  Duration: ");
    let failure = regex!(r#"(?m)^   FAIL  (?:(.+?)  )?"(.*)"$"#);

    let mut start = 0;
    for summary in summaries.captures_iter(output) {
        tests.reported = true;
        tests.unnamed_passes += summary[1].parse().unwrap_or(0);
        for found in failure.captures_iter(&output[start..summary.get_match().start()]) {
            let suite = found.get(1).map(|suite| format!("{}::", suite.as_str().trim()));
            tests.record(&format!("{}{}", suite.unwrap_or_default(), &found[2]), Test::Failed);
        }
        start = summary.get_match().end();
    }
}
