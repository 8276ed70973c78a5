//! What a job has come to: how that is shown, and the exit status that goes with it.

use anyhow::Result;
use ouroboros_core::id::SessionId;
use ouroboros_core::qa::{Quality, Review};
use ouroboros_core::text;
use ouroboros_engine::{AutoReport, Engine, Found, JobReport, Report, State};
use serde_json::json;

use crate::console::{BAD, Console, Exit, GOOD, PLAIN, UNSURE};
use crate::render;

/// How much of an `auto`'s Ledger is shown with it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LedgerDetail {
    Guesses,
    EveryDecision,
}

/// Shows a job of any kind, and returns the status with which `run` would exit.
pub(super) fn show_job(engine: &Engine, report: &JobReport, console: &Console) -> Result<Exit> {
    match report {
        JobReport::Run(run) => {
            show_run(engine, run, console);
            Ok(exit_status(run.state, Some(run)))
        }
        JobReport::Auto(auto) => show_auto(engine, auto, LedgerDetail::Guesses, console),
        // Only other programs start these, so they have no form for people.
        JobReport::ShortJob(job) => {
            Console::new(true).show(job, |_| {});
            Ok(exit_status(job.state, None))
        }
    }
}

pub(super) fn show_run(engine: &Engine, run: &Report, console: &Console) {
    console
        .show(run, |page| render::summary(page.line(""), run, &engine.reader().next_commands(run)));
}

/// Shows whatever an id stands for.
pub(super) fn show_found(engine: &Engine, found: &Found, console: &Console) -> Result<()> {
    match found {
        Found::Job(id) => {
            show_job(engine, &engine.reader().job_report(id)?, console)?;
        }
        Found::Interview(status) => console.show(status, |page| render::interview(page, status)),
        Found::Review(recorded) => {
            show_review(&recorded.qa_session_id, &recorded.review, console);
        }
    }
    Ok(())
}

pub(super) fn show_review(id: &SessionId, review: &Review, console: &Console) {
    let style = match review.verdict {
        Quality::Pass => GOOD,
        Quality::Revise => UNSURE,
        Quality::Fail => BAD,
    };
    let mut value = json!(review);
    value["qa_session_id"] = id.as_str().into();
    console.show(&value, |page| {
        page.span(style, text::name(&review.verdict));
        page.line(format!(
            "  score {:.2}, passing from {:.2}  {id}",
            review.score, review.pass_threshold
        ));
        page.line(&review.reasoning);
        for (heading, items) in
            [("Differences", &review.differences), ("Suggestions", &review.suggestions)]
        {
            if !items.is_empty() {
                page.heading(heading).indented(2, PLAIN, items.join("\n"));
            }
        }
    });
}

pub(super) fn show_auto(
    engine: &Engine,
    report: &AutoReport,
    detail: LedgerDetail,
    console: &Console,
) -> Result<Exit> {
    let mut value = report.to_json();
    let mut ledger = None;
    if detail == LedgerDetail::EveryDecision {
        value["ledger"] = json!(ledger.insert(engine.reader().ledger(&report.interview_id, None)?));
    }

    console.show(&value, |page| {
        if let Some(ledger) = &ledger {
            render::ledger(page.line(""), ledger);
        }
        let next = report.run.as_ref().map(|run| engine.reader().next_commands(run));
        render::auto(page, report, &next.unwrap_or_default());
    });
    Ok(exit_status(report.state, report.run.as_ref()))
}

/// The status for a job in this state. One that has no run is done when it is complete.
fn exit_status(state: State, run: Option<&Report>) -> Exit {
    match state {
        State::Completed => match run {
            None => Exit::Done,
            Some(run) if run.awaits_apply => Exit::Failed,
            Some(run) => run.verdict.map_or(Exit::Unverified, Exit::from),
        },
        State::Running | State::Paused => Exit::Paused,
        State::Cancelled | State::Interrupted => Exit::Interrupted,
        State::Failed | State::Unreadable => Exit::Failed,
    }
}
