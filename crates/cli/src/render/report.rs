//! Runs, one or many, and what to do next about one.

use ouroboros_core::drift::{self, Drift};
use ouroboros_core::limits::span;
use ouroboros_core::text;
use ouroboros_core::verdict::Verdict;
use ouroboros_engine::{FollowUpLine, ProjectReport, Record, Report, State};

use super::verdict::verdict;
use super::words::run_status;
use crate::console::{BAD, BOLD, DIM, GOOD, PLAIN, Page, UNSURE};

const SHOWN_PROJECT_RUNS: usize = 10;

/// The verdict, and the commands that follow from it.
pub(crate) fn report(page: &mut Page, report: &Report) {
    verdict(page, report);

    if report.state == State::Completed && (report.generations > 1 || report.verdict.is_none()) {
        super::lineage::stop(page, report.stop_reason, report.hint.as_deref());
        let which = format!("generation {} of {}", report.kept_generation, report.generations);
        let id = &report.session_id;
        page.styled(DIM, format!("  This is {which}: `ouroboros lineage show {id}`."));
    }
    if report.awaits_apply {
        let unknown = "`--apply` was stopped or refused. Applying finishes it, or says why.";
        let why = report.apply_error.as_deref().unwrap_or(unknown);
        page.heading("Not applied").indented(2, UNSURE, why);
    }

    if let Some([first, rest @ ..]) = report.follows.as_ref().map(FollowUpLine::lines).as_deref() {
        page.heading(first);
        for line in rest {
            page.span(PLAIN, "  ").flow(4, PLAIN, line);
        }
    }

    page.heading("Next");
    if let Some(command) = diff_command(report) {
        page.line(format!("  {command}"));
    }
    page.indented(2, PLAIN, next_step(report));
}

/// The git command that shows the work, if there is any.
fn diff_command(report: &Report) -> Option<String> {
    let base = report.base.as_ref()?;
    let candidate = report.candidate.as_ref().filter(|candidate| *candidate != base)?;
    let repository = match &report.history {
        Some(history) => format!("--git-dir '{}' ", history.display()),
        None => String::new(),
    };
    // The user's own branch may have moved since.
    let end = if report.has_own_branch { &report.branch } else { &candidate[..12] };
    Some(format!("git {repository}diff {} {end}", &base[..12]))
}

fn next_step(report: &Report) -> String {
    let id = &report.session_id;
    match report.state {
        State::Running => format!("ouroboros status execution {id} --events"),
        State::Completed if let Some(whereabouts) = report.whereabouts() => whereabouts,
        State::Completed if !report.has_own_branch => report.hint.clone().unwrap_or_default(),
        State::Completed => match report.verdict {
            Some(Verdict::Approved) => {
                let take = match report.follows.as_ref().and_then(|one| one.pull_request.as_ref()) {
                    Some(url) => format!("ouroboros pr {id}    # updates {url}"),
                    None => format!("ouroboros apply {id}    # or with --commit"),
                };
                format!("ouroboros revise {id} \"what to change\"\n{take}")
            }
            Some(Verdict::Rejected | Verdict::Unverified) => {
                format!("ouroboros status execution {id} --checks")
            }
            // Only its Seed was evolved.
            None => format!("ouroboros lineage diff {id}"),
        },
        State::Paused
        | State::Failed
        | State::Cancelled
        | State::Interrupted
        | State::Unreadable => format!("ouroboros resume {id}"),
    }
}

pub(crate) fn runs(page: &mut Page, reports: &[Report], if_none: &str) {
    if reports.is_empty() {
        page.line(if_none);
    }
    for report in reports {
        let (style, word) = run_status(report);
        let started = report.started_at.strftime("%F %R");
        page.span(BOLD, &report.session_id).span(style, format!("  {word:12}"));
        page.span(DIM, format!("{started} UTC  ")).line(text::headline(&report.goal, 50));
        if report.state == State::Unreadable {
            page.indented(2, DIM, report.stopped.as_deref().unwrap_or_default());
        }
    }
}

pub(crate) fn project_runs(page: &mut Page, project: &ProjectReport) {
    let counts: Vec<_> =
        project.standings.iter().map(|(standing, count)| format!("{count} {standing}")).collect();
    page.span(BOLD, project.folder.display().to_string()).line(format!("  {}", counts.join(", ")));
    page.line(format!("Spent {}, in {} of work.", project.usage, span(project.active_seconds)));

    let latest = &project.runs[..project.runs.len().min(SHOWN_PROJECT_RUNS)];
    runs(page.line(""), latest, "It has no run yet.");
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
