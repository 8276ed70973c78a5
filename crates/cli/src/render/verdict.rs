//! The reasons to believe a run's verdict.

use anstyle::Style;
use ouroboros_core::consensus::Consensus;
use ouroboros_core::judgement;
use ouroboros_core::text;
use ouroboros_core::unpinned::UnpinnedLine;
use ouroboros_core::verdict::{Stage, Verdict};
use ouroboros_engine::{CriterionLine, Report};

use super::words::{evidence_style, standing_words};
use crate::console::{BOLD, DIM, PLAIN, Page, UNSURE};
use crate::verbosity::is_verbose;

/// The width of the column that holds "Changed", "Sandbox" and the like.
pub(super) const LABEL_WIDTH: usize = 9;
/// In characters, of a criterion or of what a model has said.
pub(super) const LONGEST_TEXT: usize = 600;
/// Further changes to tests are only named.
const SHOWN_DIFFS: usize = 5;

/// The criteria that are `explained` have had their reasons shown already.
pub(super) fn grounds(page: &mut Page, report: &Report, explained: &[usize]) {
    if !report.criteria.is_empty() {
        page.line("");
    }
    for line in &report.criteria {
        criterion(page, line, line.evidence.is_met() || !explained.contains(&line.number));
    }
    if report.verdict.is_none() {
        return;
    }

    page.line("");
    mechanical_stage(page, report);
    // If the search was cut short, silence would pass for "every line is pinned".
    let is_cut_short = report.unpinned_search.is_some_and(|search| search.not_tried > 0);
    if let Some(summary) = report.unpinned_summary().filter(|_| is_cut_short || is_verbose()) {
        labelled(page, "Probes", PLAIN, summary);
    }
    if let Some(judgement) = stage_result(page, "Judge", report.semantic.as_ref()) {
        let score = format!("score {:.2}, where {:.2} passes", judgement.score, judgement::PASS);
        let drift = report.drift.filter(|_| is_verbose());
        let drift = drift.map(|drift| format!("; drift {:.2}", drift.combined));
        labelled(page, "Judge", PLAIN, score + &drift.unwrap_or_default());
    }
    // Most runs have no vote, and a line that says so would only raise a question.
    let vote = report.consensus.as_ref().filter(|vote| vote.done().is_some() || is_verbose());
    if let Some(consensus) = stage_result(page, "Vote", vote) {
        consensus_stage(page, consensus);
    }
    if let Some(note) = report.note_on_missing_judge() {
        labelled(page, "Note", UNSURE, note);
    }
    circumstances(page, report);
    tests(page, report);
    unpinned_lines(page, report);
    left_out(page, report);
    by_hand(page, report);
}

/// A line with `label` in its first column. With no label, it goes on from the line above.
pub(super) fn labelled(page: &mut Page, label: &str, style: Style, text: impl AsRef<str>) {
    page.span(BOLD, format!("{label:LABEL_WIDTH$}")).flow(LABEL_WIDTH, style, text);
}

fn criterion(page: &mut Page, criterion: &CriterionLine, has_reason: bool) {
    let style = evidence_style(criterion.evidence);
    let margin = page.margin(16);
    page.span(PLAIN, format!("{:>3}  ", criterion.number));
    page.span(style, format!("{:11}", text::name(&criterion.evidence)));
    page.flow(margin, PLAIN, criterion.headline(LONGEST_TEXT));

    let reason = has_reason.then(|| criterion.reason.clone());
    let machines = criterion.checked_on.iter().map(|machine| format!("on {machine}"));
    let remarks: Vec<_> = reason.into_iter().chain(machines).collect();
    if !remarks.is_empty() {
        page.span(PLAIN, " ".repeat(margin)).flow(margin, DIM, remarks.join(", "));
    }
    page.indented(margin, DIM, criterion.screenshots.join("\n"));
}

/// The kinds of check that the project does not have share one line.
fn mechanical_stage(page: &mut Page, report: &Report) {
    let mut label = "Project";
    let mut not_configured = Vec::new();
    for line in &report.mechanical {
        if !line.is_configured {
            not_configured.push(line.kind.name());
            continue;
        }
        let (style, word) = standing_words(line.standing);
        page.span(BOLD, format!("{:LABEL_WIDTH$}", std::mem::take(&mut label)));
        page.span(PLAIN, format!("{} ", line.kind.name())).span(style, word);
        page.flow(LABEL_WIDTH + 2, PLAIN, format!(": {}", line.reason));
    }
    if !not_configured.is_empty() {
        labelled(page, label, DIM, format!("not configured: {}", not_configured.join(", ")));
    }
}

/// A stage's result. If it has none, the page says why.
fn stage_result<'a, T>(page: &mut Page, name: &str, stage: Option<&'a Stage<T>>) -> Option<&'a T> {
    let (style, why) = match stage? {
        Stage::Done(result) => return Some(result),
        Stage::Skipped { reason } => (DIM, format!("skipped: {reason}")),
        Stage::Impossible { reason } => (UNSURE, format!("not possible: {reason}")),
    };
    labelled(page, name, style, why);
    None
}

fn consensus_stage(page: &mut Page, consensus: &Consensus) {
    let (yes, all, reason) =
        (consensus.approvals(), consensus.votes.len(), consensus.trigger.reason());
    labelled(page, "Vote", PLAIN, format!("{yes} of {all} approve; held because {reason}"));
    labelled(page, "", DIM, consensus.independence.sentence());
    for argument in &consensus.arguments {
        let said = text::headline(&argument.text, LONGEST_TEXT);
        labelled(page, "", DIM, format!("{}, {}: {said}", argument.side, argument.seat));
    }
    for vote in consensus.votes.iter().filter(|vote| vote.approves != Some(true) || is_verbose()) {
        let word = match vote.approves {
            Some(true) => "yes",
            Some(false) => "no",
            None => "no vote",
        };
        let reason = text::headline(&vote.reason, LONGEST_TEXT);
        labelled(page, "", DIM, format!("{word}, {}: {reason}", vote.seat));
    }
}

/// Where the work was done and checked, and what it cost.
fn circumstances(page: &mut Page, report: &Report) {
    if let Some(confinement) = &report.confinement {
        let (style, extent) = match confinement.not_enforced.as_slice() {
            [] => (PLAIN, ": files, secrets and network confined".into()),
            missing => (UNSURE, format!("; not enforced: {}", missing.join("; "))),
        };
        labelled(page, "Sandbox", style, format!("{}{extent}", confinement.mechanism));
    }
    if let Some(pool) = &report.pool {
        labelled(page, "Pool", PLAIN, pool);
    }

    // An attempt that was cut short may explain a refusal. After an approval it is of no interest.
    if report.verdict != Some(Verdict::Approved) {
        for attempt in &report.attempts {
            let Some(how) = &attempt.cut_short else { continue };
            let which = format!("unit {}, attempt {}", attempt.unit, attempt.number);
            labelled(page, "Worker", UNSURE, format!("{which}: {}", text::headline(how, 200)));
        }
    }
    if report.usage.calls > 0 {
        labelled(page, "Spent", PLAIN, report.usage.to_string());
    }
    if let Some((base, candidate)) = report.base.as_ref().zip(report.candidate.as_ref())
        && is_verbose()
    {
        let commits = format!("{}, from {} to {}", report.branch, &base[..12], &candidate[..12]);
        labelled(page, "Branch", PLAIN, commits);
        if let Some(history) = &report.history {
            labelled(page, "", PLAIN, format!("in the repository {}", history.display()));
        }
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

/// Work that is rejected has more pressing faults than those that a person could find.
fn by_hand(page: &mut Page, report: &Report) {
    if report.verdict == Some(Verdict::Rejected) {
        return;
    }
    if report.criteria.is_empty() {
        let advice =
            "Whatever the change claims to do: without a Seed, only the tests were checked.";
        page.heading("Try by hand").indented(2, PLAIN, advice);
    }
    let advised: Vec<_> = report.criteria.iter().filter(|one| one.by_hand.is_some()).collect();
    if advised.is_empty() {
        return;
    }
    page.heading("Try by hand");
    for CriterionLine { number, by_hand, .. } in advised {
        page.span(PLAIN, format!("{number:>3}  "));
        page.flow(5, PLAIN, by_hand.as_deref().unwrap_or_default());
    }
}
