//! Lists of runs and of events, and a run's drift.

use anstyle::Style;
use jiff::Timestamp;
use ouroboros_core::drift::{self, Drift};
use ouroboros_core::limits::span;
use ouroboros_core::text;
use ouroboros_engine::{ProjectReport, ProjectStatus, Record, Report, State};

use super::summary::{in_plain_words, next_commands, whereabouts};
use super::words::run_status;
use crate::console::{BAD, BOLD, DIM, GOOD, PLAIN, Page, UNSURE};

const SHOWN_PROJECT_RUNS: usize = 10;

/// What is under way in a project and what has come of its runs, each with the next step.
pub(crate) fn project_status(page: &mut Page, status: &ProjectStatus) {
    page.styled(BOLD, status.folder.display().to_string());
    if status.runs.is_empty() && status.pending.is_empty() {
        page.line("Nothing has been run here yet. Start with `ouroboros auto \"what you want\"`.");
        page.styled(DIM, "`ouroboros status executions` lists the runs of every project.");
    }
    for request in &status.pending {
        let standing = (UNSURE, request.state.clone());
        listed(page.line(""), &request.id, standing, request.started_at, &request.goal);
        next_commands(page, "  Next ", &request.next);
    }
    for (run, commands) in &status.runs {
        listed(page.line(""), &run.session_id, run_status(run), run.started_at, &run.goal);
        let goes_on = |later: &&Report| {
            later.follows.as_ref().is_some_and(|earlier| earlier.session_id == run.session_id)
        };
        if let Some(later) = status.runs.iter().map(|(later, _)| later).find(goes_on) {
            page.indented(2, PLAIN, whereabouts(run).unwrap_or_default());
            page.indented(2, DIM, format!("Its work goes on in {}.", later.session_id));
            continue;
        }
        if let Some(remark) = remark_on(run) {
            page.span(PLAIN, "  ").flow(2, PLAIN, remark);
        }
        // The change is to be read before it is accepted or committed.
        let step = commands.iter().find(|next| !next.only_shows_the_change());
        let reading = commands.first().filter(|next| next.only_shows_the_change());
        next_commands(
            page,
            "  Next ",
            &reading.into_iter().chain(step).cloned().collect::<Vec<_>>(),
        );
    }
    if status.older_runs > 0 {
        let older = text::counted(status.older_runs, "older run");
        page.line("").styled(DIM, format!("`ouroboros status executions --all` also has {older}."));
    }
}

/// Why a run is not approved, or where its work has gone.
fn remark_on(run: &Report) -> Option<String> {
    // A cause ends in what to do about it, which may have to come before the resume.
    let cause = run.stopped.as_deref().map(|cause| text::clip(cause, 600).into_owned());
    let objection = run.objections.first().filter(|_| run.state == State::Completed);
    cause
        .or_else(|| whereabouts(run))
        .or_else(|| Some(text::headline(&in_plain_words(run, objection?), 160)))
}

fn listed(page: &mut Page, id: &str, (style, word): (Style, String), at: Timestamp, goal: &str) {
    page.span(BOLD, id).span(style, format!("  {word:12}"));
    page.span(DIM, format!("{} UTC  ", at.strftime("%F %R")));
    page.flow(2, PLAIN, text::headline(goal, 50));
}

pub(crate) fn runs(page: &mut Page, reports: &[Report], if_none: &str) {
    if reports.is_empty() {
        page.line(if_none);
    }
    for report in reports {
        listed(page, &report.session_id, run_status(report), report.started_at, &report.goal);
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
