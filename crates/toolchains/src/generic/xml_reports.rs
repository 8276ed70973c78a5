//! Reads the two XML formats that tools of every language write: JUnit and Cobertura.

use ouroboros_core::outcome::{Test, Tests};
use ouroboros_core::regex;
use roxmltree::{Document, Node, ParsingOptions};

use crate::report::{ReportDamage, ReportedResults};

/// XML of any other kind is passed over, since a project may name its own files `results.xml`.
pub(crate) fn read(text: &str, reports: &mut ReportedResults) -> Result<(), ReportDamage> {
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let document = Document::parse_with_options(text, options)?;
    let root = document.root_element();
    match root.tag_name().name() {
        "coverage" => {
            let line_rate = root.attribute("line-rate").ok_or("it has no line-rate")?;
            reports.coverage = Some(line_rate.parse()?);
        }
        "testsuites" | "testsuite" => {
            reports.tests.reported = true;
            let is_of_bun = root.attribute("name") == Some("bun test");
            for case in root.descendants().filter(|node| node.has_tag_name("testcase")) {
                record_junit_case(case, is_of_bun, &mut reports.tests);
            }
        }
        _ => {}
    }
    Ok(())
}

fn record_junit_case(case: Node<'_, '_>, is_of_bun: bool, tests: &mut Tests) {
    let class = case.attribute("classname").unwrap_or_default();
    let name = case.attribute("name").unwrap_or_default();
    // Bun's class is only the `describe`, which many files may share.
    let file = case.attribute("file").filter(|_| is_of_bun).unwrap_or_default();

    // Pytest leaves nothing but a time of the test in which it was interrupted.
    if case.attributes().map(|attribute| attribute.name()).eq(["time"]) {
        tests.record("the rest of the suite, after it was interrupted", Test::NotLoaded);
    } else if name == "(unhandled error)" && !file.is_empty() {
        tests.record(file, Test::NotLoaded);
    } else {
        let mut parts = vec![file, class];
        parts.retain(|part| !part.is_empty());
        parts.push(name);
        tests.record(&parts.join("::"), result_of_junit_case(case, class, name));
    }
}

fn result_of_junit_case(case: Node<'_, '_>, class: &str, name: &str) -> Test {
    let child = |tags: &[&str]| case.children().find(|node| tags.contains(&node.tag_name().name()));
    let skipped = child(&["skipped"]);

    // For a file that does not load, pytest gives this message. Vitest gives the file's name twice,
    // and our reporter for Ruby an error's. But ctest and jest-junit give every test's name twice.
    let did_not_load = |fault: Node<'_, '_>| {
        let is_no_test = fault.has_tag_name("error") || regex!(r"\.[cm]?[jt]sx?$").is_match(name);
        fault.attribute("message") == Some("collection failure") || class == name && is_no_test
    };
    match child(&["failure", "error"]) {
        // Node gives the failure of a test that is still to do, and does not count it.
        _ if skipped.is_some_and(|node| node.attribute("type") == Some("todo")) => Test::Skipped,
        Some(fault) if did_not_load(fault) => Test::NotLoaded,
        Some(_) => Test::Failed,
        None if skipped.is_some() => Test::Skipped,
        None if matches!(case.attribute("status"), Some("disabled" | "notrun")) => Test::Skipped,
        None => Test::Passed,
    }
}
