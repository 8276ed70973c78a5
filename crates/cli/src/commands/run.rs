//! Running, resuming and applying.

use std::path::{Path, PathBuf};

use anyhow::Result;
use ouroboros_core::document::Problem;
use ouroboros_core::event::Options;
use ouroboros_core::limits::{Limits, span};
use ouroboros_core::seed::Seed;
use ouroboros_core::text;
use ouroboros_engine::{Order, Part, Report, State};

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
    let stored = app.config.state.join("seeds").join(&typed).with_extension("yaml");
    let path = if !typed.exists() && stored.exists() { stored } else { typed };
    let seed = seed::load(&path)?;
    let seed_path = path.canonicalize().ok().filter(|path| path.is_file());
    let folder = match arguments.project_dir {
        Some(folder) => folder,
        None => project_folder(&seed, seed_path.as_deref(), &app.config.state)?,
    };
    let RunArgs { checks_only, strict, apply, .. } = arguments;
    let usual = app.config.options();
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
        return super::control::detach(&app.engine, &id, console).await;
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

/// The folder that a Seed belongs to, by the same rules as Python Ouroboros.
fn project_folder(seed: &Seed, path: Option<&Path>, state: &Path) -> Result<PathBuf> {
    let here = std::env::current_dir()?;
    let folder = path.and_then(Path::parent).unwrap_or(&here);
    let is_stored = state.canonicalize().is_ok_and(|state| folder.starts_with(state));
    let base = match folder.ancestors().nth(2) {
        _ if is_stored => &here,
        Some(owner) if folder.ends_with(".ouroboros/seeds") => owner,
        _ => folder,
    };
    let Some(named) = seed.project_dir() else { return Ok(base.into()) };
    // A Seed may come from anyone, so it cannot send an agent to some other folder.
    let inside =
        base.join(named).canonicalize().ok().filter(|real| real.starts_with(base) || *real == here);
    Ok(inside.ok_or_else(|| {
        let cause =
            format!("the Seed is for {named}, which is not a folder inside {}", base.display());
        Problem::new(cause, "Name the project's folder with `--project-dir`.")
    })?)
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
    let app = App::for_run(&id, &arguments.agents)?;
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
    match report.state {
        State::Completed => report.verdict.map_or(Exit::Failed, Exit::from),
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
