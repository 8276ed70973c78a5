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
    let mut file = String::new();
    let heading = regex!(r"(?m)^ ?(FAIL|PASS) +(\S.*?)(?: \(\d[^()]*\))?$|^  (●) (\S.*)$");
    for found in heading.captures_iter(output) {
        match found.extract().1 {
            // The name of a project may stand before the file's, since two may run one file.
            ["FAIL" | "PASS", name] => file = name.split_whitespace().collect::<Vec<_>>().join(" "),
            [_, "Test suite failed to run"] => {
                tests.named.insert(file.clone(), Test::NotLoaded);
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
        // A hook such as `afterAll` can fail a file whose tests have all passed. Its message has
        // this heading, which shows even where one of those tests has failed too.
        let has_failed_test = file.assertion_results.iter().any(|test| test.status == "failed");
        let has_own_fault = file.message.contains("● Test suite failed to run");
        if file.status == "failed" && (!has_failed_test || has_own_fault) {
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
    #[serde(default)]
    message: String,
    assertion_results: Vec<JestTest>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestTest {
    full_name: String,
    status: String,
}
