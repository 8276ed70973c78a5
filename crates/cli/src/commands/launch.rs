//! Takes a job that a request has recorded to its end, in this process or in the background.

use anyhow::Result;
use ouroboros_core::limits::span;
use ouroboros_core::log::OrLog;
use ouroboros_core::text;
use ouroboros_engine::{Engine, JobReport, PendingJob, Role};
use serde_json::json;

use super::context::CommandContext;
use super::outcome::show_job;
use crate::args::WorkArgs;
use crate::console::{BOLD, Console, DIM, Exit, Page};
use crate::render;
use crate::verbosity::is_verbose;

/// Says where a run works, with whom and within which limits, and then does it as `work` says.
pub(super) async fn launch_run(
    context: &CommandContext,
    job: &PendingJob,
    work: &WorkArgs,
    console: &Console,
) -> Result<Exit> {
    let engine = &context.engine;
    let id = &job.id;
    let folder = engine.reader().start_of(id)?.folder;
    Page::default().styled(DIM, format!("{id} in {}", folder.display())).tell();
    if engine.reader().job_options(id)?.checks_only {
        context.name_agents(&[Role::Worker]);
        // A follow-up inherits this, so its user may not know.
        let mode = "This run is `--checks-only`: no model writes checks or judges.";
        Page::default().styled(DIM, mode).tell();
    } else {
        context.name_agents(&[Role::Worker, Role::Judge]);
    }
    name_limits(context, job)?;
    for (flag, value) in [("--queue", &work.agents.queue), ("--remote", &work.agents.remote)] {
        if value.is_some() && !context.uses_pool() {
            render::warning(&format!("`{flag}` has no effect without `--executor temporal`."));
        }
    }

    console.enter_run(id);
    if work.detach {
        return detach(engine, job, console).await;
    }
    finish_and_show(engine, job, console).await
}

pub(super) fn name_limits(context: &CommandContext, job: &PendingJob) -> Result<()> {
    let CommandContext { config, engine } = context;
    let limits = job.limits.or(engine.reader().report(&job.id)?.limits);
    if !is_verbose() {
        Page::default().styled(DIM, format!("Limits: {limits}.")).tell();
        return Ok(());
    }
    let options = engine.reader().job_options(&job.id)?;
    let line = format!(
        "Limits: {limits}; {attempts} a unit, each {attempt_time} or {silence} of silence; \
         {jobs} at once; nesting {nesting}.",
        attempts = text::counted(options.attempts, "attempt"),
        attempt_time = span(config.seconds("limits.attempt_seconds").as_secs()),
        silence = span(config.seconds("limits.silence_seconds").as_secs()),
        jobs = options.jobs,
        nesting = config.count("limits.nesting"),
    );
    Page::default().styled(DIM, line).tell();
    Ok(())
}

pub(super) async fn finish_and_show(
    engine: &Engine,
    job: &PendingJob,
    console: &Console,
) -> Result<Exit> {
    show_job(engine, &finish(engine, job, console).await?, console)
}

/// Runs the job in this process. If it stops short, `--json` still says how far it came.
pub(super) async fn finish(
    engine: &Engine,
    job: &PendingJob,
    console: &Console,
) -> Result<JobReport> {
    show_notes(job);
    let ended = Box::pin(engine.jobs().run(job)).await;
    if ended.is_err() {
        match engine.reader().job_report(&job.id).or_log("the job that stopped cannot be read") {
            Some(JobReport::Run(run)) => console.attach(json!({
                "stop_reason": run.stop_reason,
                "generations": run.generations,
            })),
            Some(JobReport::Auto(auto)) => console.attach(auto.to_json()),
            Some(JobReport::ShortJob(_)) | None => {}
        }
    }
    Ok(ended?)
}

/// Hands the job to a process of its own, and says how to follow it.
pub(super) async fn detach(engine: &Engine, job: &PendingJob, console: &Console) -> Result<Exit> {
    show_notes(job);
    let id = &job.id;
    let log = engine.jobs().detach(job).await?;

    let value = json!({"session_id": id, "job_id": id, "state": "running", "log": log});
    console.show(&value, |page| {
        page.span(BOLD, id);
        page.line(format!(" is running. Wait for it with `ouroboros job wait {id}`."));
        page.styled(DIM, format!("Its progress goes to {}.", log.display()));
    });
    Ok(Exit::Done)
}

fn show_notes(job: &PendingJob) {
    for note in &job.notes {
        render::warning(&format!("{note}."));
    }
}
