//! Reads Mocha's JSON report, and what its reporters for people print.

use ouroboros_core::outcome::{Test, Tests};
use ouroboros_core::regex;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::report::{ReportedResults, number_before};

pub(super) fn read_report(text: &str, reports: &mut ReportedResults) -> serde_json::Result<()> {
    let report: MochaReport = serde_json::from_str(text)?;
    report.record(&mut reports.tests);
    for failure in &report.failures {
        let reason = ["stack", "message"].iter().find_map(|key| failure.err.get(*key)?.as_str());
        let message = ["\n", &failure.full_title, "\n", reason.unwrap_or_default(), "\n"];
        reports.failure_messages.extend(message);
    }
    Ok(())
}

pub(super) fn read_printed(output: &str, tests: &mut Tests) {
    // Before version 9.1, Mocha prints its report even if it is asked for a file.
    for (start, _) in output.match_indices("{\n  \"stats\": {") {
        let mut values = serde_json::Deserializer::from_str(&output[start..]).into_iter();
        if let Some(Ok(report)) = values.next() {
            MochaReport::record(&report, tests);
        }
    }

    let summaries =
        regex!(r"(?m)^  \d+ passing \(\w+\)$(?:\n  \d+ pending$)?(?:\n  \d+ failing$)?");
    let mut start = 0;
    for summary in summaries.find_iter(output) {
        tests.reported = true;
        let listed = listed_tests(&output[start..summary.start()]);
        for (word, result) in [("passing", Test::Passed), ("pending", Test::Skipped)] {
            // What comes before the run's own list may look like a part of it.
            let count = number_before(word, summary.as_str());
            let names: Vec<_> = listed.iter().filter(|(_, listed)| *listed == result).collect();
            match names.len().checked_sub(count) {
                Some(others) => {
                    names[others..].iter().for_each(|(name, _)| tests.record(name, result));
                }
                None if result == Test::Passed => tests.unnamed_passes += count,
                None => {}
            }
        }
        start = summary.end();
        record_failures(&output[start..], number_before("failing", summary.as_str()), tests);
    }
}

/// The passed and pending tests that the default reporter lists, each indented below its suites.
fn listed_tests(output: &str) -> Vec<(String, Test)> {
    let mut suites: Vec<(usize, &str)> = Vec::new();
    let mut listed = Vec::new();
    for line in regex!(r"(?m)^((?:  )+)([✔✓√-] |)(\S.*?)(?: \(\d+ms\))?$").captures_iter(output)
    {
        let (_, [indentation, mark, title]) = line.extract();
        suites.retain(|(outer, _)| *outer < indentation.len());
        if mark.is_empty() {
            suites.push((indentation.len(), title));
        } else {
            let parts: Vec<_> = suites.iter().map(|(_, suite)| *suite).chain([title]).collect();
            listed
                .push((parts.join("::"), if mark == "- " { Test::Skipped } else { Test::Passed }));
        }
    }
    listed
}

/// After the summary each failure has a number, a line for each suite, and a colon after its title.
fn record_failures(mut output: &str, count: usize, tests: &mut Tests) {
    for number in 1..=count {
        let Some((_, failure)) = output.split_once(&format!("\n  {number}) ")) else { return };
        let Some((title, rest)) = failure.split_once(":\n") else { return };
        let parts: Vec<_> = title.lines().map(str::trim).collect();
        tests.record(&parts.join("::"), Test::Failed);
        output = rest;
    }
}

#[derive(Deserialize)]
struct MochaReport {
    tests: Vec<MochaTest>,
    pending: Vec<MochaTest>,
    failures: Vec<MochaTest>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
struct MochaTest {
    title: String,
    full_title: String,
    file: Option<String>,
    /// It tells a test that ran from a pending one of the same name.
    duration: Option<f64>,
    #[serde(default)]
    err: Map<String, Value>,
}

impl MochaReport {
    fn record(&self, tests: &mut Tests) {
        tests.reported = true;
        let failed_hooks = self.failures.iter().filter(|failure| !self.tests.contains(failure));
        for test in self.tests.iter().chain(failed_hooks) {
            let result = if self.failures.contains(test) {
                Test::Failed
            } else if self.pending.contains(test) {
                Test::Skipped
            } else {
                Test::Passed
            };
            let suites = test.full_title.strip_suffix(&test.title).unwrap_or_default().trim_end();
            let mut parts = vec![test.file.as_deref().unwrap_or_default(), suites, &test.title];
            parts.retain(|part| !part.is_empty());
            tests.record(&parts.join("::"), result);
        }
    }
}
