//! Reads TRX, the report of `dotnet test`.

use std::collections::HashMap;

use ouroboros_core::outcome::{Test, Tests};
use roxmltree::Document;

use crate::report::ReportDamage;

pub(super) fn read(text: &str, tests: &mut Tests) -> Result<(), ReportDamage> {
    let document = Document::parse(text)?;
    let elements = |name| document.descendants().filter(move |node| node.tag_name().name() == name);
    let classes: HashMap<_, _> = elements("TestMethod")
        .filter_map(|method| {
            Some((method.parent()?.attribute("id")?, method.attribute("className")?))
        })
        .collect();

    tests.reported = true;
    for result in elements("UnitTestResult") {
        let class = result.attribute("testId").and_then(|id| classes.get(id)).unwrap_or(&"");
        // Some frameworks begin a test's name with its class, and some do not.
        let name = result.attribute("testName").unwrap_or_default();
        let name = name.strip_prefix(&format!("{class}.")).unwrap_or(name);
        let outcome = match result.attribute("outcome") {
            Some("Passed") => Test::Passed,
            Some("NotExecuted" | "Inconclusive") => Test::Skipped,
            _ => Test::Failed,
        };
        tests.record(&format!("{class}::{name}"), outcome);
    }
    Ok(())
}
