//! A run's verdict: what it is, why to believe it, and what to do next.

use anstyle::Style;
use ouroboros_core::drift::{self, Drift};
use ouroboros_core::evidence::Evidence;
use ouroboros_core::limits::span;
use ouroboros_core::mechanical::Standing;
use ouroboros_core::text;
use ouroboros_core::verdict::{Stage, Verdict};
use ouroboros_engine::{ProjectReport, Record, Report, State};

use crate::console::{BAD, BOLD, DIM, GOOD, PLAIN, Page, UNSURE};

pub(crate) fn runs(page: &mut Page, reports: &[Report], if_none: &str) {
    if reports.is_empty() {
        page.line(if_none);
    }
    for report in reports {
        let (style, word) = standing(report);
        page.span(BOLD, &report.session_id).span(style, format!("  {word:12}"));
        let started = report.started_at.strftime("%F %R");
        page.span(DIM, format!("{started} UTC  ")).line(text::headline(&report.goal, 50));
        if report.state == State::Unreadable {
            page.indented(2, DIM, report.stopped.as_deref().unwrap_or_default());
        }
    }
}

fn standing(report: &Report) -> (Style, String) {
    match report.verdict.filter(|_| report.state == State::Completed) {
        Some(Verdict::Approved) => (GOOD, "approved".into()),
        Some(Verdict::Rejected) => (BAD, "rejected".into()),
        Some(Verdict::Unverified) => (UNSURE, "unverified".into()),
        None => (UNSURE, text::name(&report.state)),
    }
}

/// The verdict, and the commands that follow from it.
pub(crate) fn report(page: &mut Page, report: &Report) {
    verdict(page, report);
    let id = &report.session_id;
    if report.state == State::Completed && (report.generations > 1 || report.verdict.is_none()) {
        super::lineage::stop(page, report.stop_reason.as_deref(), report.hint.as_deref());
        let (kept, all) = (report.kept_generation, report.generations);
        page.styled(
            DIM,
            format!("  This is generation {kept} of {all}: `ouroboros lineage show {id}`."),
        );
    }
    if report.awaits_apply {
        let why = report
            .apply_error
            .as_deref()
            .unwrap_or("`--apply` was stopped or refused. Applying finishes it, or says why.");
        page.heading("Not applied").indented(2, UNSURE, why);
    }
    page.heading("Next");
    if let Some((base, candidate)) = report
        .base
        .as_ref()
        .zip(report.candidate.as_ref())
        .filter(|(base, candidate)| base != candidate)
    {
        let place =
            report.history.as_ref().map(|history| format!("--git-dir '{}' ", history.display()));
        let end = if report.branch.starts_with("ooo/") { &report.branch } else { &candidate[..12] };
        page.line(format!("  git {}diff {} {end}", place.unwrap_or_default(), &base[..12]));
    }
    page.line(match (report.state, report.verdict) {
        (State::Running, _) => format!("  ouroboros status execution {id} --events"),
        (State::Completed, _) if report.applied => {
            "  The work is in your files, and is not committed.".into()
        }
        (State::Completed, Some(Verdict::Approved)) => format!("  ouroboros apply {id}"),
        (State::Completed, None) => format!("  ouroboros lineage diff {id}"),
        (State::Completed, _) => format!("  ouroboros status execution {id} --checks"),
        _ => format!("  ouroboros resume {id}"),
    });
}

pub(crate) fn verdict(page: &mut Page, report: &Report) {
    let (style, word) = standing(report);
    page.span(style, word).span(DIM, format!("  {}  ", report.session_id)).flow(
        2,
        PLAIN,
        text::headline(&report.goal, 100),
    );
    page.indented(2, PLAIN, report.stopped.as_deref().unwrap_or_default());
    for criterion in &report.criteria {
        let style = match criterion.evidence {
            Evidence::Failed => BAD,
            Evidence::Unverified => UNSURE,
            _ => GOOD,
        };
        page.span(PLAIN, format!("{:>3}  ", criterion.number))
            .span(style, format!("{:11}", text::name(&criterion.evidence)));
        let (margin, machines) =
            (page.margin(16), criterion.checked_on.iter().flat_map(|name| [", on ", name]));
        page.flow(margin, PLAIN, text::headline(&criterion.description, 200));
        page.span(PLAIN, " ".repeat(margin)).flow(
            margin,
            DIM,
            criterion.reason.clone() + &machines.collect::<String>(),
        );
        page.indented(margin, DIM, criterion.screenshots.join("\n"));
    }
    if report.verdict.is_some() {
        stages(page, report);
        tests(page, report);
        left_out(page, report);
        objections(page, report);
        by_hand(page, report);
    }
}

fn stages(page: &mut Page, report: &Report) {
    page.line("");
    let (skipped, ran): (Vec<_>, Vec<_>) =
        report.mechanical.iter().partition(|line| line.reason == "not configured");
    for line in ran {
        let style = match line.standing {
            Standing::Passed => PLAIN,
            Standing::Failed => BAD,
            _ => UNSURE,
        };
        let standing = text::name(&line.standing).replace("pre_", "pre-").replace('_', " ");
        page.span(PLAIN, format!("Stage 1  {} ", line.kind.name()))
            .span(style, standing)
            .line(format!(": {}", line.reason));
    }
    if !skipped.is_empty() {
        let names: Vec<_> = skipped.iter().map(|line| line.kind.name()).collect();
        page.styled(DIM, format!("Stage 1  not configured: {}", names.join(", ")));
    }
    if let Some(judgement) = stage(page, "Stage 2", report.semantic.as_ref()) {
        let drift =
            report.drift.map(|drift| format!(", drift {:.2}", drift.combined)).unwrap_or_default();
        page.line(format!("Stage 2  score {:.2}{drift}", judgement.score));
    }
    if let Some(consensus) = stage(page, "Stage 3", report.consensus.as_ref()) {
        let words = |name: String| name.replace('_', " ");
        page.line(format!(
            "Stage 3  {} of {} approve; called by {}; independence: {}",
            consensus.approvals(),
            consensus.votes.len(),
            words(text::name(&consensus.trigger)),
            words(text::name(&consensus.independence)),
        ));
        for argument in &consensus.arguments {
            page.indented(
                9,
                DIM,
                format!(
                    "{}, {}: {}",
                    argument.side,
                    argument.seat,
                    text::headline(&argument.text, 300)
                ),
            );
        }
        for vote in &consensus.votes {
            let word =
                vote.approves.map_or("no vote", |approves| if approves { "yes" } else { "no" });
            page.indented(
                9,
                DIM,
                format!("{word}, {}: {}", vote.seat, text::headline(&vote.reason, 300)),
            );
        }
    }
    if let Some(confinement) = &report.confinement {
        page.span(PLAIN, format!("Sandbox  {}", confinement.mechanism));
        match confinement.not_enforced.as_slice() {
            [] => page.line(": files, secrets and network confined"),
            missing => page.styled(UNSURE, format!("; not enforced: {}", missing.join("; "))),
        };
    }
    if let Some(pool) = &report.pool {
        page.span(PLAIN, "Pool     ").flow(9, PLAIN, pool);
    }
    for attempt in report.attempts.iter().filter(|_| report.verdict != Some(Verdict::Approved)) {
        if let Some(how) = &attempt.cut_short {
            page.styled(
                UNSURE,
                format!(
                    "Worker   unit {}, attempt {}: {}",
                    attempt.unit,
                    attempt.number,
                    text::headline(how, 200)
                ),
            );
        }
    }
    if report.usage.calls > 0 {
        page.line(format!("Spent    {}", report.usage));
    }
}

/// A stage's result; or else says why it has none.
fn stage<'a, T>(page: &mut Page, name: &str, stage: Option<&'a Stage<T>>) -> Option<&'a T> {
    match stage? {
        Stage::Done(result) => return Some(result),
        Stage::Skipped { reason } => page.styled(DIM, format!("{name}  skipped: {reason}")),
        Stage::Impossible { reason } => {
            page.styled(UNSURE, format!("{name}  not possible: {reason}"))
        }
    };
    None
}

fn tests(page: &mut Page, report: &Report) {
    if !report.new_tests.is_empty() {
        page.heading("New tests");
    }
    for test in &report.new_tests {
        page.span(PLAIN, format!("  {}", test.name));
        page.styled(
            DIM,
            if test.fails_on_base {
                ": fails on the old code"
            } else {
                ": passes on the old code too"
            },
        );
    }
    if !report.removed_tests.is_empty() {
        page.heading("Tests removed or skipped, although they pass").indented(
            2,
            PLAIN,
            report.removed_tests.join("\n"),
        );
    }
    for change in report.test_changes.iter().take(5) {
        let hunks = change.diff.find("\n@@").map_or(&*change.diff, |at| &change.diff[at + 1..]);
        page.heading(format!("Undeclared change to {}", change.path)).indented(2, PLAIN, hunks);
    }
    let rest: Vec<_> =
        report.test_changes.iter().skip(5).map(|change| change.path.as_str()).collect();
    if !rest.is_empty() {
        page.heading("Other undeclared changes").indented(2, PLAIN, rest.join("\n"));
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
        page.span(PLAIN, "  ").flow(2, PLAIN, &objection.reason).indented(
            4,
            DIM,
            objection.hint.as_deref().unwrap_or_default(),
        );
    }
}

fn by_hand(page: &mut Page, report: &Report) {
    page.heading("Try by hand");
    for criterion in &report.criteria {
        let plain = || format!("See for yourself: {}", text::headline(&criterion.description, 120));
        page.span(PLAIN, format!("{:>3}  ", criterion.number)).flow(
            5,
            PLAIN,
            criterion.by_hand.clone().unwrap_or_else(plain),
        );
    }
    if report.criteria.is_empty() {
        page.line(
            "  Whatever the change claims to do: without a Seed, only the tests were checked.",
        );
    }
}

pub(crate) fn project_runs(page: &mut Page, project: &ProjectReport) {
    let standings: Vec<_> =
        project.standings.iter().map(|(standing, count)| format!("{count} {standing}")).collect();
    page.span(BOLD, project.folder.display().to_string())
        .line(format!("  {}", standings.join(", ")));
    page.line(format!("Spent {}, in {} of work.", project.usage, span(project.active_seconds)))
        .line("");
    runs(page, &project.runs[..project.runs.len().min(10)], "It has no run yet.");
}

pub(crate) fn drift(page: &mut Page, drift: &Drift) {
    let (style, word) = if drift.acceptable { (GOOD, "acceptable") } else { (BAD, "too far") };
    page.span(style, word);
    page.line(format!("  drift {:.2}, acceptable up to {:.2}", drift.combined, drift::ACCEPTABLE));
    for (name, weight, value) in [
        ("goal", drift::GOAL_WEIGHT, drift.goal),
        ("constraint", drift::CONSTRAINT_WEIGHT, drift.constraint),
        ("ontology", drift::ONTOLOGY_WEIGHT, drift.ontology),
    ] {
        page.line(format!("  {name:11}{value:.2} × {weight}"));
    }
}

pub(crate) fn events(page: &mut Page, records: &[Record]) {
    for Record { at, step, event, .. } in records {
        page.span(DIM, at.strftime("%F %T").to_string());
        page.line(format!("  {:17} {}", event.name(), step.as_deref().unwrap_or_default()));
    }
}
