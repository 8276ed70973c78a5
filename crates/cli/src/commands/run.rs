//! Running and resuming.

use std::path::Path;

use anyhow::Result;
use ouroboros_core::event::{Acceptance, Options};
use ouroboros_core::limits::{Limits, span};
use ouroboros_core::text;
use ouroboros_engine::{JobKind, Report, Role, RunRequest, State};
use serde_json::json;

use super::{App, engine, seed};
use crate::args::{AgentArgs, ResumeArgs, RunArgs, WorkArgs};
use crate::console::{Console, DIM, Exit, Page};
use crate::render;

pub(super) async fn run(arguments: RunArgs, console: &Console) -> Result<Exit> {
    let RunArgs { seed, resume: id, work, .. } = arguments;
    let Some(typed) = seed.filter(|_| id.is_none()) else {
        return resume(
            ResumeArgs { id, as_job: false, limits: work.limits, agents: work.agents },
            console,
        )
        .await;
    };
    let app = App::open(&work.agents)?;
    let order = order(&app, &typed, &work, arguments.no_auto_evolve)?;
    if arguments.dry_run {
        let preview = app.engine.preview(&order).await?;
        console
            .show(&preview, |page| render::preview(page, &order, &preview, &app.config.agents()));
        return Ok(Exit::Done);
    }
    launch(&app, &app.engine.begin(order).await?, &work, console).await
}

pub(super) fn order(
    app: &App,
    typed: &Path,
    work: &WorkArgs,
    no_auto_evolve: bool,
) -> Result<RunRequest> {
    let path = app.engine.seed_file(typed);
    let seed = seed::load(&path)?;
    let seed_path = path.canonicalize().ok().filter(|path| path.is_file());
    let folder = seed::folder(&app.engine, &seed, &path, work.project_dir.clone())?;
    let WorkArgs { checks_only, strict, apply, .. } = *work;
    let usual = app.config.options(no_auto_evolve);
    let jobs = if work.sequential { 1 } else { work.jobs.map_or(usual.jobs, usize::from) };
    let (limits, overrides) = (Limits::from(work.limits).or(usual.limits), work.agents.overrides());
    app.config.servers()?;
    Ok(RunRequest {
        seed,
        seed_path,
        folder,
        options: Options { checks_only, strict, apply, jobs, limits, overrides, ..usual },
    })
}

/// Takes a run that has been recorded to its end, here or in the background.
pub(super) async fn launch(
    app: &App,
    id: &str,
    work: &WorkArgs,
    console: &Console,
) -> Result<Exit> {
    let (report, limits) = (app.engine.report(id)?, Limits::from(work.limits));
    Page::default().styled(DIM, format!("{id} in {}", report.folder.display())).tell();
    let parts = [(Role::Worker, "Worker"), (Role::Judge, "Judge")];
    app.introduce(&parts[..if app.engine.options(id)?.checks_only { 1 } else { 2 }]);
    tell_limits(app, id, limits.or(report.limits))?;
    console.enter_run(id);
    if work.detach {
        return super::control::detach(&app.engine, id, limits, console).await;
    }
    go_on(app, id, limits, console).await
}

async fn go_on(app: &App, id: &str, limits: Limits, console: &Console) -> Result<Exit> {
    let ended = app.engine.resume(id, limits).await;
    if ended.is_err()
        && let Ok(report) = app.engine.report(id)
    {
        console
            .attach(json!({"stop_reason": report.stop_reason, "generations": report.generations}));
    }
    Ok(conclude(&ended?, console))
}

fn tell_limits(app: &App, id: &str, limits: Limits) -> Result<()> {
    let Options { attempts, jobs, .. } = app.engine.options(id)?;
    let [attempt, silence] = ["limits.attempt_seconds", "limits.silence_seconds"]
        .map(|key| span(app.config.count(key) as u64));
    let (attempts, nesting) =
        (text::counted(attempts, "attempt"), app.config.count("limits.nesting"));
    let line = format!(
        "Limits: {limits}; {attempts} a unit, each {attempt} or {silence} of silence; {jobs} at once; nesting {nesting}."
    );
    Page::default().styled(DIM, line).tell();
    Ok(())
}

pub(super) async fn resume(arguments: ResumeArgs, console: &Console) -> Result<Exit> {
    let Some(id) = arguments.id else {
        let mut stopped = engine()?.reports(usize::MAX)?;
        stopped.retain(|report| !matches!(report.state, State::Completed | State::Running));
        console.show(&stopped, |page| render::runs(page, &stopped, "There is nothing to resume."));
        return Ok(Exit::Done);
    };
    if arguments.as_job {
        ouroboros_workspace::platform::leave_terminal()?;
    }
    let app = App::for_session(&id, &arguments.agents)?;
    if JobKind::of(&id) == JobKind::ShortJob {
        Console::new(true).show(&app.engine.resume_errand(&id).await?, |_| {});
        return Ok(Exit::Done);
    } else if JobKind::of(&id) == JobKind::Auto {
        console.enter_auto(&app.engine.auto_id(&id)?);
        return super::auto::go_on(&app.engine, &id, arguments.limits.into(), false, console).await;
    }
    let report = app.engine.report(&id)?;
    if !matches!(report.state, State::Running | State::Completed) {
        app.config.servers()?;
        tell_limits(&app, &id, Limits::from(arguments.limits).or(report.limits))?;
        console.enter_run(&report.session_id);
    }
    go_on(&app, &id, arguments.limits.into(), console).await
}

pub(super) fn conclude(report: &Report, console: &Console) -> Exit {
    console.show(report, |page| render::report(page.line(""), report));
    exit(report.state, Some(report))
}

/// Of a job in this state, which may have a run.
pub(super) fn exit(state: State, run: Option<&Report>) -> Exit {
    match state {
        State::Completed if run.is_some_and(|run| run.awaits_apply) => Exit::Failed,
        State::Completed => run.and_then(|run| run.verdict).map_or(Exit::Unverified, Exit::from),
        State::Running | State::Paused => Exit::Paused,
        State::Cancelled | State::Interrupted => Exit::Interrupted,
        State::Failed | State::Unreadable => Exit::Failed,
    }
}

pub(super) async fn accept(id: &str, acceptance: Acceptance, console: &Console) -> Result<Exit> {
    let engine = App::for_session(id, &AgentArgs::default())?.engine;
    Ok(conclude(&engine.accept(id, acceptance).await?, console))
}
