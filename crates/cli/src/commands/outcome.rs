//! What a job has come to: how that is shown, and the exit status that goes with it.

use anyhow::Result;
use ouroboros_engine::{AutoReport, Engine, JobReport, Report, State};
use serde_json::json;

use crate::console::{Console, Exit};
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
            console.show(run, |page| render::report(page.line(""), run));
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
        render::auto(page, report);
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
