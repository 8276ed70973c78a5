//! Reads what Jasmine's own reporter prints. It names only failures.

use ouroboros_core::outcome::{Test, Tests};
use ouroboros_core::regex;

use crate::report::number_before;

pub(super) fn read_printed(output: &str, tests: &mut Tests) {
    let summaries = regex!(concat!(
        r"(?m)^(?:\d+ specs?, \d+ failures?(?:, \d+ pending specs?)?|No specs found)",
        r"\nFinished in ",
    ));
    let failure = regex!(r"(?m)^(\d+\)|Suite error:) (.+)\n  Message:$");

    let mut start = 0;
    for summary in summaries.find_iter(output) {
        tests.reported = true;
        let mut suite_errors = 0;
        for found in failure.captures_iter(&output[start..summary.start()]) {
            // The error of a hook counts as a failure, but is not among the specs.
            let is_of_suite = &found[1] == "Suite error:";
            suite_errors += usize::from(is_of_suite);
            tests.record(&found[2], if is_of_suite { Test::NotLoaded } else { Test::Failed });
        }
        start = summary.end();

        let count = |word| number_before(word, summary.as_str());
        let failed = count("failure").saturating_sub(suite_errors);
        tests.unnamed_passes +=
            count("spec").saturating_sub(failed).saturating_sub(count("pending"));
    }
}
