//! Reads what `phpunit` prints. No variable asks for a report, so a criterion's call has none.

use ouroboros_core::outcome::{Test, Tests};
use ouroboros_core::regex;

pub(super) fn read_phpunit(output: &str, tests: &mut Tests) {
    let mut lists_failures = false;
    for line in output.lines() {
        if let Some(found) = regex!(r"^There (?:was|were) \d+ (.+?)s?:$").captures(line) {
            lists_failures = matches!(&found[1], "failure" | "error");
        } else if let Some(found) =
            regex!(r#"^\d+\) ([\w\\]+::\w+(?: with data set (?:#\d+|"[^"]*"))?)"#).captures(line)
        {
            if lists_failures {
                tests.record(&found[1], Test::Failed);
            }
        } else if let Some(found) =
            regex!(r"^(?:OK \(|Tests: )(\d+)(?: tests?, \d+ assert|, Assertions: )").captures(line)
        {
            let others =
                regex!(r"(?:Errors|Failures|Skipped|Incomplete): (\d+)").captures_iter(line);
            let others: usize = others.filter_map(|count| count[1].parse::<usize>().ok()).sum();
            tests.unnamed_passes += found[1].parse().unwrap_or(0_usize).saturating_sub(others);
            tests.reported = true;
        } else if line == "No tests executed!" {
            tests.reported = true;
        }
    }
}
