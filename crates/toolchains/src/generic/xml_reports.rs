//! Reads the two XML formats that tools of every language write: JUnit and Cobertura.

use ouroboros_core::outcome::{Test, Tests};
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
            for case in root.descendants().filter(|node| node.has_tag_name("testcase")) {
                record_junit_case(case, &mut reports.tests);
            }
        }
        _ => {}
    }
    Ok(())
}

fn record_junit_case(case: Node<'_, '_>, tests: &mut Tests) {
    let class = case.attribute("classname").unwrap_or_default();
    let name = case.attribute("name").unwrap_or_default();
    let child = |tags: &[&str]| case.children().find(|node| tags.contains(&node.tag_name().name()));

    // For a file that does not load, pytest gives this message, and Vitest gives its name twice.
    let did_not_load = |fault: Node<'_, '_>| {
        fault.attribute("message") == Some("collection failure") || class == name
    };
    let result = match child(&["failure", "error"]) {
        Some(fault) if did_not_load(fault) => Test::NotLoaded,
        Some(_) => Test::Failed,
        None if child(&["skipped"]).is_some() => Test::Skipped,
        None => Test::Passed,
    };
    tests.record(format!("{class}::{name}").trim_start_matches("::"), result);
}
