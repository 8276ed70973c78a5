//! Jobs seen from outside: waiting, pausing, cancelling, replaying and cleaning up.

use std::time::Duration;

use anyhow::{Result, bail};
use ouroboros_core::document::Problem;
use ouroboros_core::id::SessionId;
use ouroboros_core::text;
use ouroboros_engine::{
    Cleaned, CleanupOptions, DEFAULT_CANCEL_REASON, Engine, JobReport, Report, Sender, State,
};

use super::context::open_engine;
use super::outcome::{show_found, show_job};
use crate::args::{CancelCommand, JobCommand};
use crate::console::{BAD, BOLD, Console, DIM, Exit, GOOD, PLAIN, Page};
use crate::render;

pub(super) async fn job(command: JobCommand, console: &Console) -> Result<Exit> {
    let engine = open_engine()?;
    match command {
        JobCommand::Status { id } => {
            show_found(&engine, &engine.reader().look_up(&id, &Sender::terminal())?, console)?;
            Ok(Exit::Done)
        }
        JobCommand::Wait { id, timeout_seconds } => {
            let id = engine.reader().job_id(&id)?;
            tokio::select! {
                biased;
                () = engine.jobs().wait(&id, timeout_seconds.map(Duration::from_secs)) => {}
                () = show_activity(&engine, &id) => {}
            }
            show_job(&engine, &engine.reader().job_report(&id)?, console)
        }
        JobCommand::Result { id } => show_job(&engine, &engine.reader().job_report(&id)?, console),
        JobCommand::Events { id, since, limit } => {
            let later = engine.reader().job_events(&id)?.records.into_iter().skip(since);
            let records: Vec<_> = later.take(limit.unwrap_or(usize::MAX)).collect();
            console.show(&records, |page| render::events(page, &records));
            Ok(Exit::Done)
        }
    }
}

/// Says what a job in another process is doing, whenever that has changed. It never returns.
async fn show_activity(engine: &Engine, id: &SessionId) {
    let mut shown = None;
    loop {
        let activity = engine.reader().last_activity(id);
        if let Some(line) = activity.as_ref().filter(|_| activity != shown) {
            Page::default().indented(2, DIM, line).tell();
        }
        shown = activity;
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

pub(super) async fn pause(id: &str, console: &Console) -> Result<Exit> {
    let engine = open_engine()?;
    let id = &engine.reader().run_id(id)?;
    engine.jobs().pause(id)?;
    Page::default().styled(DIM, "Waiting for the calls in flight.").tell();
    engine.jobs().wait(id, None).await;
    show_job(&engine, &engine.reader().job_report(id)?, console)?;
    Ok(Exit::Done)
}

/// Runs are shown as a list, even when one was named.
pub(super) async fn cancel(
    command: Option<CancelCommand>,
    id: Option<String>,
    console: &Console,
) -> Result<Exit> {
    let CancelCommand::Execution { id, all, reason } = match (command, id) {
        (Some(command), None) => command,
        (None, id) => {
            CancelCommand::Execution { id, all: false, reason: DEFAULT_CANCEL_REASON.into() }
        }
        (Some(_), Some(id)) => {
            bail!(Problem::new(format!("`{id}` is out of place"), "Put it after `execution`."))
        }
    };
    let engine = open_engine()?;

    let mut runs = Vec::new();
    if let Some(typed) = id {
        let id = engine.jobs().cancel(&typed, Some(&reason), &Sender::terminal()).await?;
        match engine.reader().job_report(&id)? {
            JobReport::Run(run) => runs.push(*run),
            other @ (JobReport::Auto(_) | JobReport::ShortJob(_)) => {
                show_job(&engine, &other, console)?;
                return Ok(Exit::Done);
            }
        }
    } else if all {
        for run in running_runs(&engine)? {
            engine.jobs().cancel_unless_ended(&run.session_id, &reason).await?;
            runs.push(engine.reader().report(&run.session_id)?);
        }
    } else {
        runs = running_runs(&engine)?;
    }

    console.show(&runs, |page| render::runs(page, &runs, "Nothing is running."));
    Ok(Exit::Done)
}

fn running_runs(engine: &Engine) -> Result<Vec<Report>> {
    let mut runs = engine.reader().reports(usize::MAX)?;
    runs.retain(|run| run.state == State::Running);
    Ok(runs)
}

pub(super) async fn replay(id: &str, console: &Console) -> Result<Exit> {
    let replay = open_engine()?.replay(id).await?;
    console.show(&replay, |page| {
        if let Some(divergence) = &replay.divergence {
            page.span(BAD, "diverges").line(format!("  {divergence}"));
        } else {
            let verdict = text::name(&replay.verdict);
            page.span(GOOD, "matches");
            page.line(format!("  {} steps lead to {verdict} again", replay.steps));
        }
    });
    Ok(if replay.divergence.is_some() { Exit::Failed } else { Exit::Done })
}

pub(super) async fn cleanup(options: CleanupOptions, console: &Console) -> Result<Exit> {
    let Cleaned { runs, folders, uncached, cache_bytes } =
        open_engine()?.jobs().cleanup(options).await?;
    console.show(&runs, |page| {
        let verb = if options.dry_run { "would remove" } else { "removed" };
        for run in &runs {
            page.span(BOLD, &run.session_id);
            if !run.removed.is_empty() {
                let removed: Vec<_> = run.removed.iter().map(ToString::to_string).collect();
                page.span(PLAIN, format!("  {verb} its {}", removed.join(", ")));
            }
            page.styled(DIM, run.kept.map(|why| format!("  kept: {why}")).unwrap_or_default());
        }
        for folder in &folders {
            page.line(format!("{verb} {}", folder.display()));
        }
        if uncached > 0 {
            page.line(format!("{verb} {} from the cache", text::counted(uncached, "item")));
        } else if runs.is_empty() && folders.is_empty() {
            page.line("There is nothing to clean up.");
        }
        if cache_bytes > 0 && !options.force {
            let megabytes = cache_bytes.div_ceil(1_000_000);
            page.styled(DIM, format!("The cache holds {megabytes} MB, which `--force` removes."));
        }
    });
    Ok(Exit::Done)
}
