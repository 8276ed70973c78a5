//! Reads what Jest prints and writes.

use ouroboros_core::outcome::{Test, Tests};
use ouroboros_core::regex;
use serde::Deserialize;

use crate::report::number_before;

pub(super) fn read_printed(output: &str, tests: &mut Tests) {
    let summaries = regex!(r"(?m)^Tests: +(.*\d+ total)$");
    if !summaries.is_match(output) {
        return;
    }
    tests.reported = true;
    let mut any_failed = false;
    for summary in summaries.captures_iter(output) {
        tests.unnamed_passes += number_before("passed", &summary[1]);
        any_failed |= number_before("failed", &summary[1]) > 0;
    }

    // Failures are printed a second time in the summary, so a name is never recorded twice.
    let mut file = "";
    for found in regex!(r"(?m)^ ?(FAIL|PASS) +(\S+)|^  (●) (.+)$").captures_iter(output) {
        match found.extract().1 {
            ["FAIL" | "PASS", name] => file = name,
            [_, "Test suite failed to run"] => {
                tests.named.insert(file.to_owned(), Test::NotLoaded);
            }
            [_, name] if any_failed && name != "Console" => {
                tests.named.insert(format!("{file}::{name}"), Test::Failed);
            }
            _ => {}
        }
    }
}

/// Reads the file that `jest --json` writes.
pub(super) fn read_report(text: &str, tests: &mut Tests) -> serde_json::Result<()> {
    tests.reported = true;
    for file in serde_json::from_str::<JestReport>(text)?.test_results {
        if file.status == "failed" && file.assertion_results.is_empty() {
            tests.record(&file.name, Test::NotLoaded);
        }
        for JestTest { full_name, status } in file.assertion_results {
            let result = match status.as_str() {
                "passed" => Test::Passed,
                "failed" => Test::Failed,
                _ => Test::Skipped,
            };
            tests.record(&format!("{}::{full_name}", file.name), result);
        }
    }
    Ok(())
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestReport {
    test_results: Vec<JestFile>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestFile {
    name: String,
    status: String,
    assertion_results: Vec<JestTest>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestTest {
    full_name: String,
    status: String,
}
