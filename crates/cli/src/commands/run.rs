//! Running, resuming and applying.

use anyhow::Result;
use ouroboros_core::event::Options;
use ouroboros_core::limits::{Limits, span};
use ouroboros_core::text;
use ouroboros_core::verdict::Verdict;
use ouroboros_engine::{Order, Part, Report, State, is_auto};

use super::{App, engine, seed};
use crate::args::{ResumeArgs, RunArgs};
use crate::console::{Console, DIM, Exit, Page};
use crate::render;

pub(super) async fn run(arguments: RunArgs, console: &Console) -> Result<Exit> {
    let Some(typed) = arguments.seed.filter(|_| arguments.resume.is_none()) else {
        return resume(
            ResumeArgs {
                id: arguments.resume,
                as_job: false,
                limits: arguments.limits,
                agents: arguments.agents,
            },
            console,
        )
        .await;
    };
    let app = App::open(&arguments.agents)?;
    let path = app.engine.seed_file(&typed);
    let seed = seed::load(&path)?;
    let seed_path = path.canonicalize().ok().filter(|path| path.is_file());
    let folder = seed::folder(&app.engine, &seed, &path, arguments.project_dir)?;
    let RunArgs { checks_only, strict, apply, .. } = arguments;
    let usual = app.config.options(arguments.no_auto_evolve);
    let jobs =
        if arguments.sequential { 1 } else { arguments.jobs.map_or(usual.jobs, usize::from) };
    let limits = Limits::from(arguments.limits).or(usual.limits);
    let options = Options {
        checks_only,
        strict,
        apply,
        jobs,
        limits,
        overrides: arguments.agents.overrides(),
        ..usual
    };
    app.config.servers()?;
    let order = Order { seed, seed_path, folder, options };

    if arguments.dry_run {
        let preview = app.engine.preview(&order)?;
        console.show(&preview, |page| render::preview(page, &order, &preview, &app.config.cast()));
        return Ok(Exit::Done);
    }
    let folder = order.folder.clone();
    let id = app.engine.begin(order)?;
    Page::default().styled(DIM, format!("{id} in {}", folder.display())).tell();
    app.introduce(
        &[(Part::Worker, "Worker"), (Part::Judge, "Judge")][..if checks_only { 1 } else { 2 }],
    );
    tell_limits(&app, &id, limits)?;
    console.enter_run(&id);
    if arguments.detach {
        return super::control::detach(&app.engine, &id, Limits::default(), console).await;
    }
    Ok(conclude(&app.engine.resume(&id, limits).await?, console))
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
        rustix::process::setsid()?;
    }
    let app = App::for_session(&id, &arguments.agents)?;
    if is_auto(&id) {
        console.enter_auto(&app.engine.auto_id(&id)?);
        return super::auto::go_on(&app.engine, &id, arguments.limits.into(), false, console).await;
    }
    let report = app.engine.report(&id)?;
    if !matches!(report.state, State::Running | State::Completed) {
        app.config.servers()?;
        tell_limits(&app, &id, Limits::from(arguments.limits).or(report.limits))?;
        console.enter_run(&report.session_id);
    }
    Ok(conclude(&app.engine.resume(&id, arguments.limits.into()).await?, console))
}

pub(super) fn conclude(report: &Report, console: &Console) -> Exit {
    console.show(report, |page| render::report(page.line(""), report));
    exit(report.state, report.verdict)
}

pub(super) fn exit(state: State, verdict: Option<Verdict>) -> Exit {
    match state {
        State::Completed => verdict.map_or(Exit::Failed, Exit::from),
        State::Running | State::Paused => Exit::Paused,
        State::Cancelled | State::Interrupted => Exit::Interrupted,
        State::Failed => Exit::Failed,
    }
}

pub(super) fn apply(id: &str, force: bool, console: &Console) -> Result<Exit> {
    let applied = engine()?.apply(id, force)?;
    console.show(&applied, |page| {
        if applied.files.is_empty() {
            page.line("Your files already hold this work.");
        } else {
            page.line(format!(
                "Changed {}, and committed nothing:",
                text::counted(applied.files.len(), "file")
            ));
            page.indented(2, DIM, applied.files.join("\n"));
        }
    });
    Ok(Exit::Done)
}
