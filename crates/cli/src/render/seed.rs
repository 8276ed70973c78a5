//! A Seed, its grade, and how it came from another or from a specification.

use std::path::Path;

use ouroboros_core::import::SkippedText;
use ouroboros_core::seed::{Difference, Finding, Grade, Seed};
use ouroboros_core::text;

use crate::console::{BAD, BOLD, DIM, GOOD, Page, UNSURE};

/// Further findings with the same hint are only counted.
const SHOWN_ALIKE: usize = 8;

pub(crate) fn seed(page: &mut Page, seed: &Seed) {
    page.span(BOLD, "Seed: ").line(&seed.goal);
    for (number, criterion) in seed.criteria() {
        let mark = if criterion.is_guessed() { "(guessed) " } else { "" };
        page.line(format!("  {number}. {mark}{}", text::squeeze(&criterion.description)));
    }
    for (label, items) in [("Constraint", &seed.constraints), ("Assumed", &seed.assumptions)] {
        for item in items {
            page.styled(DIM, format!("  {label}: {}", text::squeeze(item)));
        }
    }
    if seed.metadata.gate_forced {
        page.styled(UNSURE, "  Forced: it was written before the request was clear.");
    }
}

/// Findings in a row that have the same hint share it.
pub(crate) fn findings(page: &mut Page, findings: &[Finding]) {
    let remark = if findings.is_empty() { ": no fault was found in it" } else { "" };
    page.heading(format!("Grade {:?}{remark}", Grade::of(findings)));
    for alike in findings.chunk_by(|one, next| one.hint == next.hint) {
        for finding in alike.iter().take(SHOWN_ALIKE) {
            let line = finding.line.map(|line| format!("line {line}: ")).unwrap_or_default();
            page.line(format!("  {line}{}", finding.message));
        }
        if alike.len() > SHOWN_ALIKE {
            page.line(format!("  and {} more like these", alike.len() - SHOWN_ALIKE));
        }
        page.indented(4, DIM, &alike[0].hint);
    }
}

pub(crate) fn next_run(page: &mut Page, path: &Path, name: &str) {
    page.heading(format!("Written to {}", path.display()));
    page.line(format!("Read it, then run `ouroboros run {name}`."));
}

pub(crate) fn differences(page: &mut Page, differences: &[Difference]) {
    if differences.is_empty() {
        page.line("They do not differ.");
    }
    for Difference { part, before, after } in differences {
        page.styled(BOLD, part);
        for (style, sign, side) in [(BAD, '-', before), (GOOD, '+', after)] {
            for line in side.as_deref().unwrap_or_default().lines() {
                page.styled(style, format!("  {sign} {line}"));
            }
        }
    }
}

/// What an import has not carried over. Passages under one heading share a line.
pub(crate) fn left_out(page: &mut Page, passages: &[SkippedText]) {
    page.heading(if passages.is_empty() {
        "Everything was carried over"
    } else {
        "Not carried over"
    });
    for near in
        passages.chunk_by(|one, next| (&one.file, &one.heading) == (&next.file, &next.heading))
    {
        let SkippedText { file, line, heading, text } = &near[0];
        page.line(match line {
            None => format!("  {file}"),
            Some(line) if near.len() == 1 => {
                format!("  {file}:{line}  {}", text::headline(text, 70))
            }
            Some(line) => format!(
                "  {file}:{line}  {} passages under \"{}\"",
                near.len(),
                text::headline(heading, 50)
            ),
        });
    }
}
