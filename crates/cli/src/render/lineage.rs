//! Criteria by generation, and why a lineage stopped.

use ouroboros_core::text;
use ouroboros_engine::{GenerationLine, LineageReport};

use crate::console::{BAD, BOLD, DIM, GOOD, PLAIN, Page, UNSURE};

pub(crate) fn lineages(page: &mut Page, all: &[LineageReport]) {
    if all.is_empty() {
        page.line("No lineages yet. Start one with `ouroboros ralph SEED`.");
    }
    for lineage in all {
        let count = text::counted(lineage.generations.len(), "generation");
        let standing = lineage.stop_reason.as_deref().unwrap_or("running").replace('_', " ");
        page.span(BOLD, &lineage.lineage_id)
            .line(format!("  {count:15}{standing:21}{}", text::headline(&lineage.goal, 40)));
    }
}

pub(crate) fn lineage(page: &mut Page, lineage: &LineageReport) {
    page.span(BOLD, &lineage.lineage_id).line(format!("  {}", text::headline(&lineage.goal, 80)));
    page.heading("Generation  Parent  Verdict     Similarity  Drift  Spent");
    for generation in &lineage.generations {
        row(page, generation, lineage.best == Some(generation.number));
    }
    if lineage.best.is_some() {
        page.heading("Criteria by generation")
            .styled(DIM, "  + met, x failed, ? unverified, . not tried");
        for (at, description) in lineage.criteria.iter().enumerate() {
            page.span(PLAIN, format!("{:>3}  ", at + 1));
            for generation in lineage.generations.iter().filter(|generation| generation.is_live) {
                let mark = generation.mark(at + 1);
                let style = [('+', GOOD), ('x', BAD), ('?', UNSURE)]
                    .into_iter()
                    .find(|(known, _)| *known == mark);
                page.span(style.map_or(DIM, |(_, style)| style), mark.to_string());
            }
            page.line(format!("  {}", text::headline(description, 60)));
        }
    }
    stop(page, lineage.stop_reason.as_deref(), lineage.hint.as_deref());
}

fn row(page: &mut Page, generation: &GenerationLine, is_kept: bool) {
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
    let remark = if is_kept {
        "  (kept)"
    } else if generation.is_live {
        ""
    } else {
        "  (rewound)"
    };
    page.span(if generation.is_live { PLAIN } else { DIM }, cells).styled(BOLD, remark);
    for nudge in &generation.personas {
        page.indented(
            20,
            DIM,
            format!(
                "{}, for {}",
                text::name(&nudge.persona),
                text::name(&nudge.pattern).replace('_', " ")
            ),
        );
    }
}

pub(super) fn stop(page: &mut Page, reason: Option<&str>, hint: Option<&str>) {
    if let Some((reason, hint)) = reason.zip(hint) {
        page.heading(format!("Stopped: {}", reason.replace('_', " "))).indented(2, PLAIN, hint);
    }
}
