//! A run's verdict, and the reasons to believe it.

use ouroboros_core::consensus::Consensus;
use ouroboros_core::mechanical::Standing;
use ouroboros_core::text;
use ouroboros_core::unpinned::UnpinnedLine;
use ouroboros_core::verdict::{Stage, Verdict};
use ouroboros_engine::{CriterionLine, Report};

use super::words::{evidence_style, run_status, words};
use crate::console::{BAD, DIM, PLAIN, Page, UNSURE};

/// The width of the column that holds "Stage 1", "Sandbox" and the like.
const LABEL_WIDTH: usize = 9;
/// Further changes to tests are only named.
const SHOWN_DIFFS: usize = 5;

pub(crate) fn verdict(page: &mut Page, report: &Report) {
    let (style, word) = run_status(report);
    page.span(style, word).span(DIM, format!("  {}  ", report.session_id));
    page.flow(2, PLAIN, text::headline(&report.goal, 100));
    page.indented(2, PLAIN, report.stopped.as_deref().unwrap_or_default());
    for line in &report.criteria {
        criterion(page, line);
    }
    if report.verdict.is_none() {
        return;
    }

    page.line("");
    mechanical_stage(page, report);
    if let Some(summary) = report.unpinned_summary() {
        page.span(PLAIN, "Probes   ").flow(LABEL_WIDTH, PLAIN, summary);
    }
    if let Some(judgement) = stage_result(page, "Stage 2", report.semantic.as_ref()) {
        let drift = report.drift.map(|drift| format!(", drift {:.2}", drift.combined));
        page.line(format!("Stage 2  score {:.2}{}", judgement.score, drift.unwrap_or_default()));
    }
    if let Some(consensus) = stage_result(page, "Stage 3", report.consensus.as_ref()) {
        consensus_stage(page, consensus);
    }
    if let Some(note) = report.note_on_missing_judge() {
        page.span(PLAIN, "Limits   ").flow(LABEL_WIDTH, UNSURE, note);
    }
    circumstances(page, report);
    tests(page, report);
    unpinned_lines(page, report);
    left_out(page, report);
    objections(page, report);
    by_hand(page, report);
}

fn criterion(page: &mut Page, criterion: &CriterionLine) {
    let style = evidence_style(criterion.evidence);
    let margin = page.margin(16);
    page.span(PLAIN, format!("{:>3}  ", criterion.number));
    page.span(style, format!("{:11}", text::name(&criterion.evidence)));
    page.flow(margin, PLAIN, criterion.headline(200));

    let mut reason = criterion.reason.clone();
    for machine in &criterion.checked_on {
        reason.extend([", on ", machine]);
    }
    page.span(PLAIN, " ".repeat(margin)).flow(margin, DIM, reason);
    page.indented(margin, DIM, criterion.screenshots.join("\n"));
}

/// The kinds of check that the project does not have share one line.
fn mechanical_stage(page: &mut Page, report: &Report) {
    let mut not_configured = Vec::new();
    for line in &report.mechanical {
        if !line.is_configured {
            not_configured.push(line.kind.name());
            continue;
        }
        let (style, word) = match line.standing {
            Standing::Passed => (PLAIN, "passed"),
            Standing::Failed => (BAD, "failed"),
            Standing::Skipped => (UNSURE, "skipped"),
            Standing::PreExisting => (UNSURE, "pre-existing"),
            Standing::TestsChanged => (UNSURE, "tests changed"),
            Standing::Unverified => (UNSURE, "unverified"),
        };
        page.span(PLAIN, format!("Stage 1  {} ", line.kind.name()));
        page.span(style, word).line(format!(": {}", line.reason));
    }
    if !not_configured.is_empty() {
        page.styled(DIM, format!("Stage 1  not configured: {}", not_configured.join(", ")));
    }
}

/// A stage's result. If it has none, the page says why.
fn stage_result<'a, T>(page: &mut Page, name: &str, stage: Option<&'a Stage<T>>) -> Option<&'a T> {
    let (style, why) = match stage? {
        Stage::Done(result) => return Some(result),
        Stage::Skipped { reason } => (DIM, format!("skipped: {reason}")),
        Stage::Impossible { reason } => (UNSURE, format!("not possible: {reason}")),
    };
    page.styled(style, format!("{name}  {why}"));
    None
}

fn consensus_stage(page: &mut Page, consensus: &Consensus) {
    page.line(format!(
        "Stage 3  {} of {} approve; called by {}; independence: {}",
        consensus.approvals(),
        consensus.votes.len(),
        words(&consensus.trigger),
        words(&consensus.independence),
    ));
    for argument in &consensus.arguments {
        let said = text::headline(&argument.text, 300);
        page.indented(LABEL_WIDTH, DIM, format!("{}, {}: {said}", argument.side, argument.seat));
    }
    for vote in &consensus.votes {
        let word = match vote.approves {
            Some(true) => "yes",
            Some(false) => "no",
            None => "no vote",
        };
        let reason = text::headline(&vote.reason, 300);
        page.indented(LABEL_WIDTH, DIM, format!("{word}, {}: {reason}", vote.seat));
    }
}

/// Where the work was done and checked, and what it cost.
fn circumstances(page: &mut Page, report: &Report) {
    if let Some(confinement) = &report.confinement {
        page.span(PLAIN, format!("Sandbox  {}", confinement.mechanism));
        match confinement.not_enforced.as_slice() {
            [] => page.line(": files, secrets and network confined"),
            missing => page.styled(UNSURE, format!("; not enforced: {}", missing.join("; "))),
        };
    }
    if let Some(pool) = &report.pool {
        page.span(PLAIN, "Pool     ").flow(LABEL_WIDTH, PLAIN, pool);
    }

    // An attempt that was cut short may explain a refusal. After an approval it is of no interest.
    if report.verdict != Some(Verdict::Approved) {
        for attempt in &report.attempts {
            let Some(how) = &attempt.cut_short else { continue };
            let which = format!("unit {}, attempt {}", attempt.unit, attempt.number);
            page.styled(UNSURE, format!("Worker   {which}: {}", text::headline(how, 200)));
        }
    }
    if report.usage.calls > 0 {
        page.line(format!("Spent    {}", report.usage));
    }
}

fn tests(page: &mut Page, report: &Report) {
    if !report.new_tests.is_empty() {
        page.heading("New tests");
    }
    for test in &report.new_tests {
        let on_base =
            if test.fails_on_base { "fails on the old code" } else { "passes on the old code too" };
        page.span(PLAIN, format!("  {}", test.name)).styled(DIM, format!(": {on_base}"));
    }

    if !report.removed_tests.is_empty() {
        page.heading("Tests removed or skipped, although they pass");
        page.indented(2, PLAIN, report.removed_tests.join("\n"));
    }

    if !report.allowed_test_changes.is_empty() {
        page.heading("Changed tests that pass");
    }
    for change in &report.allowed_test_changes {
        page.span(PLAIN, format!("  {}: ", change.path)).flow(4, DIM, change.reason());
    }

    let (shown, named) = report.test_changes.split_at(SHOWN_DIFFS.min(report.test_changes.len()));
    for change in shown {
        // The heading names the file, so the diff's own header is left out.
        let hunks = change.diff.find("\n@@").map_or(&*change.diff, |at| &change.diff[at + 1..]);
        page.heading(format!("Undeclared change to {}", change.path)).indented(2, PLAIN, hunks);
    }
    if !named.is_empty() {
        page.heading("Other undeclared changes");
    }
    for change in named {
        page.indented(2, PLAIN, &change.path);
    }
}

fn unpinned_lines(page: &mut Page, report: &Report) {
    if !report.unpinned.is_empty() {
        page.heading("Unpinned lines: every check passed with these edits");
    }
    for UnpinnedLine { path, line, edit } in &report.unpinned {
        page.span(PLAIN, format!("  {path}:{line}  ")).flow(4, DIM, edit);
    }
}

fn left_out(page: &mut Page, report: &Report) {
    if !report.left_out.is_empty() {
        page.heading("Left out of the work");
    }
    for sentence in ouroboros_core::left_out::sentences(&report.left_out) {
        page.span(PLAIN, "  ").flow(2, UNSURE, sentence);
    }
    if let Some(folder) = &report.left_out_folder {
        page.styled(DIM, format!("  Copies are in {}", folder.display()));
    }
}

fn objections(page: &mut Page, report: &Report) {
    if !report.objections.is_empty() {
        page.heading("Why it is not approved");
    }
    for objection in &report.objections {
        page.span(PLAIN, "  ").flow(2, PLAIN, &objection.reason);
        page.indented(4, DIM, objection.hint.as_deref().unwrap_or_default());
    }
}

fn by_hand(page: &mut Page, report: &Report) {
    page.heading("Try by hand");
    for criterion in &report.criteria {
        let advice = match &criterion.by_hand {
            Some(advice) => advice.clone(),
            None => format!("See for yourself: {}", text::headline(&criterion.description, 120)),
        };
        page.span(PLAIN, format!("{:>3}  ", criterion.number)).flow(5, PLAIN, advice);
    }
    if report.criteria.is_empty() {
        let advice =
            "Whatever the change claims to do: without a Seed, only the tests were checked.";
        page.indented(2, PLAIN, advice);
    }
}
