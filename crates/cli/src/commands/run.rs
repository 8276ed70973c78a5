//! Running a Seed, resuming a job, and having a verdict drawn again.

use anyhow::Result;
use ouroboros_core::candidate::Acceptance;
use ouroboros_engine::{
    ContinueJob, EvaluateRun, JobKind, JobReport, RunChoices, SeedSource, Sender, StartRun, State,
};

use super::context::{CommandContext, open_engine};
use super::launch::{finish, finish_and_show, launch_run, name_limits};
use super::outcome::show_job;
use crate::args::{AgentArgs, ResumeArgs, RunArgs};
use crate::console::{Console, Exit};
use crate::render;

pub(super) async fn run(arguments: RunArgs, console: &Console) -> Result<Exit> {
    let RunArgs { seed, dry_run, no_auto_evolve, resume, work } = arguments;
    let project_dir = work.project_dir.clone();
    let choices = RunChoices { auto_evolve: no_auto_evolve.then_some(false), ..work.choices() };

    if let Some(id) = resume {
        let request = ContinueJob { id, seed: seed.map(SeedSource::File), project_dir, choices };
        return continue_job(request, &work.agents, console).await;
    }

    let context = CommandContext::open(&work.agents)?;
    context.config.servers()?;
    let seed = SeedSource::File(seed.unwrap_or_default());
    let request = StartRun { seed, project_dir, name: None, choices };
    if dry_run {
        let (seed, preview) = context.engine.preview_run(&request, &Sender::terminal()).await?;
        let agents = context.config.agents();
        console.show(&preview, |page| render::preview(page, &seed, &preview, &agents));
        return Ok(Exit::Done);
    }

    let job = context.engine.start_run(request, &Sender::terminal()).await?;
    launch_run(&context, &job, &work, console).await
}

pub(super) async fn resume(arguments: ResumeArgs, console: &Console) -> Result<Exit> {
    let ResumeArgs { id, as_job, limits, agents } = arguments;
    let Some(id) = id else {
        let mut stopped = open_engine()?.reader().reports(usize::MAX)?;
        stopped.retain(|report| !matches!(report.state, State::Completed | State::Running));
        console.show(&stopped, |page| render::runs(page, &stopped, "There is nothing to resume."));
        return Ok(Exit::Done);
    };

    if as_job {
        ouroboros_workspace::platform::leave_terminal()?;
    }
    let choices =
        RunChoices { limits: limits.into(), overrides: agents.overrides(), ..<_>::default() };
    continue_job(ContinueJob { id, choices, ..<_>::default() }, &agents, console).await
}

async fn continue_job(request: ContinueJob, agents: &AgentArgs, console: &Console) -> Result<Exit> {
    let context = CommandContext::for_job(&request.id, agents)?;
    let engine = &context.engine;
    let job = engine.continue_job(request, &Sender::terminal())?;

    match JobKind::of(&job.id) {
        JobKind::Run
            if !matches!(engine.reader().state(&job.id)?, State::Running | State::Completed) =>
        {
            context.config.servers()?;
            name_limits(&context, &job)?;
            console.enter_run(&job.id);
        }
        JobKind::Auto => console.enter_auto(&job.id),
        JobKind::Run | JobKind::ShortJob => {}
    }

    match finish(engine, &job, console).await? {
        JobReport::ShortJob(report) => {
            Console::new(true).show(&report.result, |_| {});
            Ok(Exit::Done)
        }
        report @ (JobReport::Run(_) | JobReport::Auto(_)) => show_job(engine, &report, console),
    }
}

pub(super) async fn evaluate(
    request: EvaluateRun,
    agents: &AgentArgs,
    console: &Console,
) -> Result<Exit> {
    let engine = CommandContext::for_job(&request.id, agents)?.engine;
    let job = engine.evaluate_run(&request, &Sender::terminal())?;
    finish_and_show(&engine, &job, console).await
}

pub(super) async fn accept(id: &str, acceptance: Acceptance, console: &Console) -> Result<Exit> {
    let engine = CommandContext::for_job(id, &AgentArgs::default())?.engine;
    let job = engine.accept(id, acceptance)?;
    finish_and_show(&engine, &job, console).await
}
