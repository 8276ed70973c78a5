//! Reads the results of unittest. Those of pytest come as JUnit XML.

use std::collections::{BTreeMap, BTreeSet};

use ouroboros_core::outcome::{Test, Tests};
use ouroboros_core::regex;

/// Reads the lines that `sitecustomize.py` writes, each a state and the name of a test.
pub(super) fn read_report(text: &str, tests: &mut Tests) {
    let lines = text.lines().filter_map(|line| line.split_once(' '));
    let last_states: BTreeMap<_, _> = lines.map(|(state, name)| (name, state)).collect();

    for (name, state) in last_states {
        if let Some(module) = name.strip_prefix("unittest.loader._FailedTest.") {
            tests.record(module, Test::NotLoaded);
            continue;
        }
        let result = match state {
            "passed" => Test::Passed,
            // A test that started and never ended took the process down with it.
            "failed" | "started" => Test::Failed,
            "unloaded" => Test::NotLoaded,
            _ => Test::Skipped,
        };
        tests.record(name, result);
    }
}

/// Reads what unittest prints, for a Python that did not load our reporter. It names only failures.
pub(super) fn read_printed(output: &str, tests: &mut Tests) {
    let failure = regex!(r"(?m)^(?:FAIL|ERROR): (\w+) \(([\w.]+)\)");
    let not_run = regex!(r"(?:skipped|expected failures)=(\d+)");

    // A script may run several suites, and each ends with a summary.
    let mut suite_start = 0;
    for summary in regex!(r"(?m)^Ran (\d+) tests? in \S+\n\n(.*)").captures_iter(output) {
        let (_, [ran, result_line]) = summary.extract();
        let suite_end = summary.get_match().end();
        let suite = &output[suite_start..suite_end];
        suite_start = suite_end;

        let failures: BTreeSet<[&str; 2]> =
            failure.captures_iter(suite).map(|found| found.extract().1).collect();
        for [method, place] in &failures {
            // From Python 3.11 on, the place ends with the method too.
            let class = place.trim_end_matches(&format!(".{method}"));
            let did_load = !place.contains("_FailedTest") && !method.starts_with("setUp");
            let result = if did_load { Test::Failed } else { Test::NotLoaded };
            tests.record(&format!("{class}.{method}"), result);
        }

        let counts = not_run.captures_iter(result_line);
        let skipped: usize = counts.filter_map(|found| found[1].parse::<usize>().ok()).sum();
        let ran = ran.parse::<usize>().unwrap_or(0);
        tests.reported = true;
        tests.unnamed_passes += ran.saturating_sub(failures.len() + skipped);
    }
}
