//! Reads what node:test, Jest and Vitest print and write.

use ouroboros_core::outcome::{Test, Tests};
use ouroboros_core::regex;
use serde::Deserialize;

use crate::report::number_before;

/// Reads the Test Anything Protocol, as node:test prints it, and tape and bats too.
pub(super) fn read_tap(output: &str, tests: &mut Tests) {
    if !regex!(r"(?m)^(?:TAP version \d+|1\.\.\d+)\s*$").is_match(output) {
        return;
    }
    tests.reported = true;

    for line in regex!(r"(?m)^ *(ok|not ok) \d+ *(?:- )?(.*)$").captures_iter(output) {
        let (_, [word, rest]) = line.extract();
        let (name, directive) = rest.split_once(" # ").unwrap_or((rest, ""));
        let result = match word {
            _ if regex!(r"(?i)^(?:skip|todo)").is_match(directive) => Test::Skipped,
            "ok" => Test::Passed,
            _ => Test::Failed,
        };
        record_node_test(name, result, tests);
    }
}

/// Reads what node:test prints by default from Node 23 on.
pub(super) fn read_node_spec(output: &str, tests: &mut Tests) {
    // After the summary, the failures are printed once more.
    let Some((results, _)) = output.split_once("ℹ tests ") else { return };
    tests.reported = true;

    for line in regex!(r"(?m)^ *([✔✖﹣⚠]) (.*) \([\d.]+ms\)(.*)$").captures_iter(results) {
        let (_, [mark, name, directive]) = line.extract();
        let result = match mark {
            _ if directive.contains('#') => Test::Skipped,
            "﹣" => Test::Skipped,
            "✔" => Test::Passed,
            _ => Test::Failed,
        };
        record_node_test(name, result, tests);
    }
}

/// A file that reports no test is listed as a test itself, and passes if it exits with 0.
fn record_node_test(name: &str, result: Test, tests: &mut Tests) {
    let is_file = regex!(r"^\S+\.[cm]?[jt]s$").is_match(name);
    match result {
        Test::Passed if is_file => tests.unnamed_passes += 1,
        Test::Failed if is_file => tests.record(name, Test::NotLoaded),
        Test::Passed | Test::Failed | Test::Skipped | Test::NotLoaded => tests.record(name, result),
    }
}

pub(super) fn read_jest(output: &str, tests: &mut Tests) {
    let Some(summary) = regex!(r"(?m)^Tests: +(.*\d+ total)$").captures(output) else { return };
    tests.reported = true;
    tests.unnamed_passes += number_before("passed", &summary[1]);
    let any_failed = number_before("failed", &summary[1]) > 0;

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

pub(super) fn read_vitest(output: &str, tests: &mut Tests) {
    let Some(summary) = regex!(r"(?m)^ +Tests  (.*\(\d+\)|no tests)$").captures(output) else {
        return;
    };
    tests.reported = true;
    tests.unnamed_passes += number_before("passed", &summary[1]);

    // A file that does not load has its name repeated in brackets.
    for found in regex!(r"(?m)^ FAIL  (.+?)( \[ .* \])?$").captures_iter(output) {
        let result = if found.get(2).is_some() { Test::NotLoaded } else { Test::Failed };
        tests.named.insert(found[1].to_owned(), result);
    }
}

/// Reads the file that `jest --json` writes.
pub(super) fn read_jest_report(text: &str, tests: &mut Tests) -> serde_json::Result<()> {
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
