//! Runs seen from outside: detaching, waiting, cancelling, replaying and cleaning up.

use std::time::Duration;

use anyhow::Result;
use ouroboros_core::document::Problem;
use ouroboros_core::limits::Limits;
use ouroboros_core::text;
use ouroboros_engine::{Cleaned, CleanupOptions, Engine, JobKind, Report, State};
use serde_json::json;

use super::{engine, run, status};
use crate::args::{CancelCommand, JobCommand};
use crate::console::{BAD, BOLD, Console, DIM, Exit, GOOD, PLAIN, Page};
use crate::render;

/// Hands a run that has been recorded to a process of its own.
pub(super) async fn detach(
    engine: &Engine,
    id: &str,
    limits: Limits,
    console: &Console,
) -> Result<Exit> {
    let log = engine.detach(id, limits).await?;
    console.show(
        &json!({"session_id": id, "job_id": id, "state": "running", "log": log}),
        |page| {
            page.span(BOLD, id)
                .line(format!(" is running. Wait for it with `ouroboros job wait {id}`."));
            page.styled(DIM, format!("Its progress goes to {}.", log.display()));
        },
    );
    Ok(Exit::Done)
}

pub(super) async fn job(command: JobCommand, console: &Console) -> Result<Exit> {
    let engine = engine()?;
    match command {
        JobCommand::Status { id } => drop(conclude(&engine, &id, console)?),
        JobCommand::Wait { id, timeout_seconds } => {
            engine.wait(&id, timeout_seconds.map(Duration::from_secs)).await?;
            return conclude(&engine, &id, console);
        }
        JobCommand::Result { id } => return conclude(&engine, &id, console),
        JobCommand::Events { id, since, limit } => {
            let records = engine.history(&id)?.records;
            let records = &records[since.min(records.len())..];
            status::events(&records[..limit.unwrap_or(usize::MAX).min(records.len())], console);
        }
    }
    Ok(Exit::Done)
}

fn conclude(engine: &Engine, id: &str, console: &Console) -> Result<Exit> {
    match JobKind::of(id) {
        JobKind::Run => Ok(run::conclude(&engine.report(id)?, console)),
        JobKind::Auto => super::auto::conclude(engine, &engine.auto_report(id)?, false, console),
        JobKind::ShortJob => {
            let id = engine.job_id(id)?;
            let (state, errand) = (engine.state(&id)?, engine.errand_report(&id)?);
            let value = json!({"job_id": id, "state": state, "result": errand.result, "stopped": errand.stopped});
            Console::new(true).show(&value, |_| {});
            Ok(if state == State::Completed { Exit::Done } else { run::exit(state, None) })
        }
    }
}

pub(super) async fn pause(id: &str, console: &Console) -> Result<Exit> {
    let engine = engine()?;
    engine.pause(id)?;
    Page::default().styled(DIM, "Waiting for the calls in flight.").tell();
    engine.wait(id, None).await?;
    conclude(&engine, id, console).map(|_| Exit::Done)
}

pub(super) async fn cancel(
    CancelCommand::Execution { id, all, reason }: CancelCommand,
    console: &Console,
) -> Result<Exit> {
    let engine = engine()?;
    let is_running = |report: &Report| report.state == State::Running;
    let running = || -> Result<Vec<_>> {
        Ok(engine.reports(usize::MAX)?.into_iter().filter(is_running).collect())
    };
    let ids = match id {
        Some(id) if JobKind::of(&id) != JobKind::Run => {
            engine.cancel(&id, &reason).await?;
            return conclude(&engine, &id, console).map(|_| Exit::Done);
        }
        Some(id) if engine.report(&id)?.state == State::Completed => {
            return Err(Problem::new(
                format!("{id} has already ended"),
                "There is nothing to cancel.",
            )
            .into());
        }
        Some(id) => vec![id],
        None if all => running()?.into_iter().map(|report| report.session_id).collect(),
        None => {
            let running = running()?;
            console.show(&running, |page| render::runs(page, &running, "Nothing is running."));
            return Ok(Exit::Done);
        }
    };
    let mut cancelled = Vec::new();
    for id in ids {
        engine.cancel(&id, &reason).await?;
        cancelled.push(engine.report(&id)?);
    }
    console.show(&cancelled, |page| render::runs(page, &cancelled, "Nothing is running."));
    Ok(Exit::Done)
}

pub(super) async fn replay(id: &str, console: &Console) -> Result<Exit> {
    let replay = engine()?.replay(id).await?;
    console.show(&replay, |page| {
        match &replay.divergence {
            Some(divergence) => page.span(BAD, "diverges").line(format!("  {divergence}")),
            None => page.span(GOOD, "matches").line(format!(
                "  {} steps lead to {} again",
                replay.steps,
                text::name(&replay.verdict)
            )),
        };
    });
    Ok(if replay.divergence.is_some() { Exit::Failed } else { Exit::Done })
}

pub(super) async fn cleanup(sweep: CleanupOptions, console: &Console) -> Result<Exit> {
    let Cleaned { runs: swept, folders } = engine()?.cleanup(sweep).await?;
    console.show(&swept, |page| {
        let verb = if sweep.dry_run { "would remove" } else { "removed" };
        for run in &swept {
            page.span(BOLD, &run.session_id);
            if !run.removed.is_empty() {
                page.span(PLAIN, format!("  {verb} its {}", run.removed.join(", ")));
            }
            page.styled(DIM, run.kept.map(|why| format!("  kept: {why}")).unwrap_or_default());
        }
        for folder in &folders {
            page.line(format!("{verb} {}", folder.display()));
        }
        if swept.is_empty() && folders.is_empty() {
            page.line("There is nothing to clean up.");
        }
    });
    Ok(Exit::Done)
}
