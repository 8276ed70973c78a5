//! Reads what `bun test` prints.

use ouroboros_core::outcome::{Test, Tests};
use ouroboros_core::regex;

pub(super) fn read_printed(output: &str, tests: &mut Tests) {
    if !regex!(r"(?m)^Ran \d+ tests? across \d+ files?\.").is_match(output) {
        return;
    }
    tests.reported = true;

    // There is no file while the summary lists the skipped and the failed once more.
    let mut file = None;
    for line in output.lines() {
        if let Some(heading) = regex!(r"^(\S+\.[cm]?[jt]sx?):$").captures(line) {
            file = Some(heading.extract::<1>().1[0]);
        } else if regex!(r"^\d+ tests? (?:skipped|failed|todo):$").is_match(line) {
            file = None;
        }
        let Some(file) = file else { continue };

        let result_line = regex!(r"^\((pass|fail|skip|todo)\) (.*?)(?: \[[\d.]+m?s\])?$");
        if let Some(found) = result_line.captures(line) {
            let (_, [word, title]) = found.extract();
            let result = match word {
                "pass" => Test::Passed,
                "fail" => Test::Failed,
                _ => Test::Skipped,
            };
            tests.record(&format!("{file}::{}", title.replace(" > ", "::")), result);
        } else if line == "# Unhandled error between tests" {
            tests.named.insert(file.to_owned(), Test::NotLoaded);
        }
    }
}
