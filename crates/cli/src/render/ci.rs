//! A verdict in the two forms that CI systems show.

use ouroboros_core::evidence::Evidence;
use ouroboros_core::mechanical::Standing;
use ouroboros_core::text;
use ouroboros_core::unpinned::UnpinnedLine;
use ouroboros_engine::Report;

use super::words::words;

/// One criterion, check or test of the result.
struct ResultRow {
    name: String,
    result: String,
    reason: String,
    status: JunitStatus,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum JunitStatus {
    Passed,
    Failure,
    /// It is not known whether it passes.
    Error,
    /// It does not count against the change.
    Skipped,
}

pub(crate) fn junit(report: &Report) -> String {
    let reasons: Vec<_> =
        report.objections.iter().map(|objection| objection.reason.as_str()).collect();
    let mut rows = rows(report);
    rows.push(ResultRow {
        name: "verdict".into(),
        result: text::name(&report.verdict),
        reason: reasons.join("; "),
        status: if reasons.is_empty() { JunitStatus::Passed } else { JunitStatus::Failure },
    });

    let count = |status| rows.iter().filter(|row| row.status == status).count();
    let counts = format!(
        r#"tests="{}" failures="{}" errors="{}" skipped="{}""#,
        rows.len(),
        count(JunitStatus::Failure),
        count(JunitStatus::Error),
        count(JunitStatus::Skipped),
    );
    let mut lines = vec![
        r#"<?xml version="1.0" encoding="UTF-8"?>"#.to_owned(),
        "<testsuites>".to_owned(),
        format!(r#"  <testsuite name="ouroboros" {counts}>"#),
    ];
    lines.extend(rows.iter().map(test_case));
    lines.push("  </testsuite>\n</testsuites>\n".into());
    lines.join("\n")
}

fn test_case(row: &ResultRow) -> String {
    let name = escape_xml(&row.name);
    let message = escape_xml(&format!("{}: {}", row.result, row.reason));
    let content = match row.status {
        JunitStatus::Passed => format!("<system-out>{message}</system-out>"),
        JunitStatus::Failure => format!(r#"<failure message="{message}"/>"#),
        JunitStatus::Error => format!(r#"<error message="{message}"/>"#),
        JunitStatus::Skipped => format!(r#"<skipped message="{message}"/>"#),
    };
    format!(r#"    <testcase classname="ouroboros" name="{name}">{content}</testcase>"#)
}

/// XML cannot hold control characters, U+FFFE or U+FFFF in any form, so those are left out.
fn escape_xml(text: &str) -> String {
    text::printable(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace(['\u{fffe}', '\u{ffff}'], "")
}

pub(crate) fn markdown(report: &Report) -> String {
    let escape = |said: &str| text::markdown_cell(&text::printable(said));
    let mut blocks = vec![format!("## Ouroboros: {}", text::name(&report.verdict))];

    let objections: Vec<_> =
        report.objections.iter().map(|one| format!("- {}", escape(&one.reason))).collect();
    if !objections.is_empty() {
        blocks.push(objections.join("\n"));
    }

    let mut table = vec!["| Check | Result | Why |\n|---|---|---|".to_owned()];
    for row in rows(report) {
        table.push(format!("| {} | {} | {} |", escape(&row.name), row.result, escape(&row.reason)));
    }
    blocks.push(table.join("\n"));
    blocks.extend(report.note_on_missing_judge().map(String::from));

    if let Some(summary) = report.unpinned_summary() {
        blocks.push(format!("### Unpinned lines\n\n{}.", text::capitalised(&summary)));
    }
    if !report.unpinned.is_empty() {
        let mut table = vec!["| Line | The edit that no check noticed |\n|---|---|".to_owned()];
        for UnpinnedLine { path, line, edit } in &report.unpinned {
            table.push(format!("| {}:{line} | {} |", escape(path), escape(edit)));
        }
        blocks.push(table.join("\n"));
    }

    for change in &report.test_changes {
        blocks.push(format!("### Undeclared change to {}", escape(&change.path)));
        // The diff is indented, because it could close any fence.
        let lines: Vec<_> =
            text::printable(&change.diff).lines().map(|line| format!("    {line}")).collect();
        blocks.push(lines.join("\n"));
    }

    if let Some(confinement) = &report.confinement {
        let mut sentences = vec![format!("Sandbox: {}.", confinement.mechanism)];
        sentences
            .extend(confinement.not_enforced.iter().map(|gap| format!("Not enforced: {gap}.")));
        blocks.push(sentences.join(" "));
    }
    blocks.join("\n\n") + "\n"
}

fn rows(report: &Report) -> Vec<ResultRow> {
    let mut rows = Vec::new();
    for criterion in &report.criteria {
        let description = criterion.headline(200);
        rows.push(ResultRow {
            name: format!("criterion {}: {description}", criterion.number),
            result: words(&criterion.evidence),
            reason: criterion.reason.clone(),
            status: match criterion.evidence {
                Evidence::Failed => JunitStatus::Failure,
                Evidence::Unverified => JunitStatus::Error,
                Evidence::Proved | Evidence::Held | Evidence::Judged | Evidence::Accepted => {
                    JunitStatus::Passed
                }
            },
        });
    }
    for line in &report.mechanical {
        rows.push(ResultRow {
            name: line.kind.name().into(),
            result: words(&line.standing),
            reason: line.reason.clone(),
            status: match line.standing {
                Standing::Passed => JunitStatus::Passed,
                Standing::Skipped | Standing::PreExisting => JunitStatus::Skipped,
                Standing::Failed => JunitStatus::Failure,
                Standing::TestsChanged | Standing::Unverified => JunitStatus::Error,
            },
        });
    }
    for test in &report.new_tests {
        let on_base =
            if test.fails_on_base { "fails on the old code" } else { "passes on the old code too" };
        rows.push(ResultRow {
            name: format!("new test {}", test.name),
            result: "passed".into(),
            reason: format!("it {on_base}"),
            status: JunitStatus::Passed,
        });
    }
    for change in &report.allowed_test_changes {
        rows.push(ResultRow {
            name: format!("change to {}", change.path),
            result: "allowed".into(),
            reason: change.reason(),
            status: JunitStatus::Passed,
        });
    }
    for name in &report.removed_tests {
        rows.push(ResultRow {
            name: format!("test {name}"),
            result: "removed".into(),
            reason: "it was removed or skipped, although it passes".into(),
            status: JunitStatus::Skipped,
        });
    }
    rows
}
