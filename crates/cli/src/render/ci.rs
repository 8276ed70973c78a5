//! A verdict in the two forms that CI systems show.

use ouroboros_core::evidence::Evidence;
use ouroboros_core::mechanical::Standing;
use ouroboros_core::text;
use ouroboros_engine::Report;

/// One line of the result.
struct Row {
    name: String,
    result: String,
    reason: String,
    /// The `JUnit` element that it gets, unless it passed.
    element: Option<&'static str>,
}

fn rows(report: &Report) -> Vec<Row> {
    let criteria = report.criteria.iter().map(|criterion| Row {
        name: format!(
            "criterion {}: {}",
            criterion.number,
            text::headline(&criterion.description, 200)
        ),
        result: text::name(&criterion.evidence),
        reason: criterion.reason.clone(),
        element: match criterion.evidence {
            Evidence::Failed => Some("failure"),
            Evidence::Unverified => Some("error"),
            _ => None,
        },
    });
    let stage_one = report.mechanical.iter().map(|line| Row {
        name: line.kind.name().into(),
        result: text::name(&line.standing).replace('_', " "),
        reason: line.reason.clone(),
        element: match line.standing {
            Standing::Passed => None,
            Standing::Skipped | Standing::PreExisting => Some("skipped"),
            Standing::Failed => Some("failure"),
            Standing::TestsChanged | Standing::Unverified => Some("error"),
        },
    });
    let new_tests = report.new_tests.iter().map(|test| Row {
        name: format!("new test {}", test.name),
        result: "passed".into(),
        reason: if test.fails_on_base {
            "it fails on the old code"
        } else {
            "it passes on the old code too"
        }
        .into(),
        element: None,
    });
    let removed = report.removed_tests.iter().map(|name| Row {
        name: format!("test {name}"),
        result: "removed".into(),
        reason: "it was removed or skipped, although it passes".into(),
        element: Some("skipped"),
    });
    criteria.chain(stage_one).chain(new_tests).chain(removed).collect()
}

pub(crate) fn junit(report: &Report) -> String {
    let escape = |text: &str| {
        let entities = [
            ('&', "&amp;"),
            ('<', "&lt;"),
            ('>', "&gt;"),
            ('"', "&quot;"),
            ('\u{fffe}', ""),
            ('\u{ffff}', ""),
        ];
        entities
            .into_iter()
            .fold(text::printable(text).into_owned(), |text, (from, to)| text.replace(from, to))
    };
    let mut rows = rows(report);
    let reasons: Vec<_> =
        report.objections.iter().map(|objection| objection.reason.as_str()).collect();
    let element = (!reasons.is_empty()).then_some("failure");
    rows.push(Row {
        name: "verdict".into(),
        result: text::name(&report.verdict),
        reason: reasons.join("; "),
        element,
    });

    let case = |row: &Row| {
        let message = escape(&format!("{}: {}", row.result, row.reason));
        let inner = row.element.map_or(format!("<system-out>{message}</system-out>"), |e| {
            format!("<{e} message=\"{message}\"/>")
        });
        format!(
            "    <testcase classname=\"ouroboros\" name=\"{}\">{inner}</testcase>\n",
            escape(&row.name)
        )
    };
    let [failures, errors, skipped] = ["failure", "error", "skipped"]
        .map(|e| rows.iter().filter(|row| row.element == Some(e)).count());
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"ouroboros\" tests=\"{}\" \
         failures=\"{failures}\" errors=\"{errors}\" skipped=\"{skipped}\">\n{}  </testsuite>\n</testsuites>\n",
        rows.len(),
        rows.iter().map(case).collect::<String>(),
    )
}

pub(crate) fn markdown(report: &Report) -> String {
    let escape = |said: &str| text::markdown_cell(&text::printable(said));
    let mut lines = vec![format!("## Ouroboros: {}\n", text::name(&report.verdict))];
    lines.extend(
        report.objections.iter().map(|objection| format!("- {}", escape(&objection.reason))),
    );
    lines.push("\n| Check | Result | Why |\n|---|---|---|".into());
    lines.extend(rows(report).iter().map(|row| {
        format!("| {} | {} | {} |", escape(&row.name), row.result, escape(&row.reason))
    }));
    for change in &report.test_changes {
        // Indented, because the diff could close any fence.
        let diff: Vec<_> =
            text::printable(&change.diff).lines().map(|line| format!("    {line}")).collect();
        lines.push(format!(
            "\n### Undeclared change to {}\n\n{}",
            escape(&change.path),
            diff.join("\n")
        ));
    }
    if let Some(confinement) = &report.confinement {
        let missing: Vec<_> =
            confinement.not_enforced.iter().map(|what| format!(" Not enforced: {what}.")).collect();
        lines.push(format!("\nSandbox: {}.{}", confinement.mechanism, missing.concat()));
    }
    lines.join("\n").replace("\n\n\n", "\n\n") + "\n"
}
