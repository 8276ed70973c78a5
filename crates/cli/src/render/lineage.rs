//! Criteria by generation, and why a lineage stopped.

use ouroboros_core::text;
use ouroboros_engine::{GenerationLine, LineageReport, WhyStopped};

use super::words::{evidence_style, words};
use crate::console::{BOLD, DIM, PLAIN, Page};

pub(crate) fn lineages(page: &mut Page, all: &[LineageReport]) {
    if all.is_empty() {
        page.line("No lineages yet. Start one with `ouroboros ralph SEED`.");
    }
    for lineage in all {
        let count = text::counted(lineage.generations.len(), "generation");
        let standing = lineage.stop_reason.map_or("running".into(), |reason| words(&reason));
        let goal = text::headline(&lineage.goal, 40);
        page.span(BOLD, &lineage.lineage_id).line(format!("  {count:15}{standing:21}{goal}"));
    }
}

pub(crate) fn lineage(page: &mut Page, lineage: &LineageReport) {
    page.span(BOLD, &lineage.lineage_id).line(format!("  {}", text::headline(&lineage.goal, 80)));
    page.heading("Generation  Parent  Verdict     Similarity  Drift  Spent");
    for generation in &lineage.generations {
        generation_row(page, generation, lineage.best);
    }
    if lineage.best.is_some() {
        criteria_by_generation(page, lineage);
    }
    stop(page, lineage.stop_reason, lineage.hint.as_deref());
}

/// `kept` is the number of the generation whose work the run keeps.
fn generation_row(page: &mut Page, generation: &GenerationLine, kept: Option<usize>) {
    let figure = |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.2}"));
    let cells = format!(
        "{:>10}  {:>6}  {:12}{:>10}  {:>5}  {}",
        generation.number,
        generation.parent.map_or("-".into(), |parent| parent.to_string()),
        generation.verdict.map_or("not run".into(), |verdict| text::name(&verdict)),
        figure(generation.similarity),
        figure(generation.drift),
        generation.usage,
    );
    let remark = if kept == Some(generation.number) {
        "  (kept)"
    } else if generation.is_live {
        ""
    } else {
        "  (rewound)"
    };
    page.span(if generation.is_live { PLAIN } else { DIM }, cells).styled(BOLD, remark);

    for nudge in &generation.personas {
        page.indented(20, DIM, format!("{}, for {}", words(&nudge.persona), words(&nudge.pattern)));
    }
}

fn criteria_by_generation(page: &mut Page, lineage: &LineageReport) {
    page.heading("Criteria by generation");
    page.styled(DIM, "  + met, x failed, ? unverified, . not tried");
    for (number, description) in (1..).zip(&lineage.criteria) {
        page.span(PLAIN, format!("{number:>3}  "));
        for generation in lineage.generations.iter().filter(|generation| generation.is_live) {
            let style = match generation.evidence.get(number - 1) {
                None => DIM,
                Some(evidence) => evidence_style(*evidence),
            };
            page.span(style, generation.mark(number).to_string());
        }
        page.line(format!("  {}", text::headline(description, 60)));
    }
}

pub(super) fn stop(page: &mut Page, reason: Option<WhyStopped>, hint: Option<&str>) {
    if let Some((reason, hint)) = reason.zip(hint) {
        page.heading(format!("Stopped: {}", words(&reason))).indented(2, PLAIN, hint);
    }
}
