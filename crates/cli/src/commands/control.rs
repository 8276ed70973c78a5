//! Runs seen from outside: detaching, waiting, cancelling, replaying and cleaning up.

use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, bail};
use ouroboros_core::document::Problem;
use ouroboros_core::limits::Limits;
use ouroboros_core::text;
use ouroboros_engine::{Engine, Report, State, Sweep, is_auto};
use serde_json::json;

use super::{engine, run, status};
use crate::args::{CancelCommand, JobCommand};
use crate::console::{BAD, BOLD, Console, DIM, Exit, GOOD, PLAIN};
use crate::render;

/// Hands a run that has been recorded to a process of its own.
pub(super) async fn detach(
    engine: &Engine,
    id: &str,
    limits: Limits,
    console: &Console,
) -> Result<Exit> {
    let raised = [
        ("--max-time", json!(limits.seconds)),
        ("--max-tokens", json!(limits.tokens)),
        ("--max-cost", json!(limits.cost_usd)),
    ];
    let raised = raised
        .into_iter()
        .filter(|(_, most)| !most.is_null())
        .map(|(flag, most)| format!("{flag}={most}"));
    let log = engine.log_path(id);
    fs_err::create_dir_all(log.parent().unwrap_or(&log))?;
    let file = fs_err::File::create(&log)?.into_file();
    let mut job = Command::new(std::env::current_exe()?);
    let mut job = job
        .args(["resume", id, "--as-job"])
        .args(raised)
        .stdin(Stdio::null())
        .stdout(file.try_clone()?)
        .stderr(file)
        .spawn()?;
    // Until it has the run, `job status` would call the run interrupted.
    while !engine.is_running(id) {
        match job.try_wait()? {
            Some(_) if engine.state(id)? == State::Interrupted => {
                bail!("the job did not start; see {}", log.display())
            }
            Some(_) => break,
            None => tokio::time::sleep(Duration::from_millis(10)).await,
        }
    }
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
    if is_auto(id) {
        return super::auto::conclude(engine, &engine.auto_report(id)?, false, console);
    }
    Ok(run::conclude(&engine.report(id)?, console))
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
        Some(id) if is_auto(&id) => {
            engine.cancel(&id, &reason).await?;
            return super::auto::status(Some(&id), false, console);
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

pub(super) fn cleanup(sweep: Sweep, console: &Console) -> Result<Exit> {
    let swept = engine()?.cleanup(sweep)?;
    console.show(&swept, |page| {
        let verb = if sweep.dry_run { "would remove" } else { "removed" };
        for run in &swept {
            page.span(BOLD, &run.session_id);
            if !run.removed.is_empty() {
                page.span(PLAIN, format!("  {verb} its {}", run.removed.join(", ")));
            }
            page.styled(DIM, run.kept.map(|why| format!("  kept: {why}")).unwrap_or_default());
        }
        if swept.is_empty() {
            page.line("There is nothing to clean up.");
        }
    });
    Ok(Exit::Done)
}
