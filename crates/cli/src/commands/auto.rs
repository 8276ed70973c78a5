//! `auto`: one sentence in, a verdict out.

use anyhow::Result;
use ouroboros_core::document::Problem;
use ouroboros_core::event::{AutoBounds, Options};
use ouroboros_core::limits::Limits;
use ouroboros_core::text;
use ouroboros_engine::{AutoReport, Engine, Reply, Role, State};
use serde_json::json;

use super::{App, control, engine, run};
use crate::args::AutoArgs;
use crate::console::{BOLD, Console, DIM, Exit, Page};
use crate::render;

pub(super) async fn auto(arguments: AutoArgs, console: &Console) -> Result<Exit> {
    if !arguments.attach_execution.is_empty() {
        let cause = "there is nothing to attach or reconcile: `auto` always knows its run";
        return Err(Problem::new(cause, "Go on with `ouroboros auto --resume ID`.").into());
    } else if arguments.status {
        return status(arguments.resume.as_deref(), arguments.show_ledger, console);
    }
    if arguments.quiet {
        crate::progress::hush();
    }
    let limits =
        Limits { seconds: arguments.timeout, ..Limits::default() }.or(arguments.limits.into());
    let (app, id) = if let Some(id) = &arguments.resume {
        let app = App::for_session(id, &arguments.agents)?;
        let bounds = bounds(&arguments, &app, app.engine.auto_request(id)?.bounds)?;
        app.engine.steer_auto(
            id,
            bounds,
            arguments.answer.iter().map(|answer| Reply::parse(answer)).collect(),
        )?;
        let id = app.engine.auto_id(id)?;
        (app, id)
    } else {
        let app = App::open(&arguments.agents)?;
        app.config.servers()?;
        let usual = app.config.options(arguments.no_auto_evolve);
        let overrides = arguments.agents.overrides();
        let options =
            Options { apply: arguments.apply, limits: limits.or(usual.limits), overrides, ..usual };
        let (goal, bounds) = (
            arguments.goal.as_deref().unwrap_or_default(),
            bounds(&arguments, &app, AutoBounds::default())?,
        );
        let id = app.engine.begin_auto(goal, &arguments.project_dir, bounds, options).await?;
        (app, id)
    };
    console.enter_auto(&id);
    if !arguments.quiet {
        Page::default().styled(DIM, &id).tell();
        app.introduce(&[(Role::Interviewer, "Interviewer"), (Role::Worker, "Worker")]);
    }
    if arguments.no_wait {
        return control::detach(&app.engine, &id, limits, console).await;
    }
    go_on(&app.engine, &id, limits, arguments.show_ledger, console).await
}

pub(super) async fn go_on(
    engine: &Engine,
    id: &str,
    limits: Limits,
    with_ledger: bool,
    console: &Console,
) -> Result<Exit> {
    match engine.resume_auto(id, limits).await {
        Ok(report) => conclude(engine, &report, with_ledger, console),
        Err(error) => {
            console.attach(engine.auto_report(id)?.to_json());
            Err(error.into())
        }
    }
}

fn bounds(arguments: &AutoArgs, app: &App, earlier: AutoBounds) -> Result<AutoBounds, Problem> {
    let command =
        arguments.requester_command.as_deref().or(app.config.text("auto.requester_command"));
    let requester = command.map(|command| {
        let unusable =
            || Problem::new(format!("`{command}` is not a command"), "Check its quotes.");
        let seconds = arguments
            .requester_timeout
            .unwrap_or(app.config.count("auto.requester_seconds") as u64);
        Ok((shlex::split(command).filter(|argv| !argv.is_empty()).ok_or_else(unusable)?, seconds))
    });
    Ok(AutoBounds {
        rounds: arguments.max_interview_rounds.unwrap_or(earlier.rounds),
        repairs: arguments.max_repair_rounds.unwrap_or(earlier.repairs),
        skip_run: arguments.skip_run,
        requester: requester.transpose()?.or(earlier.requester),
    })
}

pub(super) fn status(id: Option<&str>, with_ledger: bool, console: &Console) -> Result<Exit> {
    let engine = engine()?;
    if let Some(id) = id {
        conclude(&engine, &engine.auto_report(id)?, with_ledger, console)?;
        return Ok(Exit::Done);
    }
    let reports = engine.auto_reports()?;
    console.show(&reports, |page| {
        if reports.is_empty() {
            page.line("None yet. Start with `ouroboros auto \"what you want\"`.");
        }
        for AutoReport { auto_session_id, state, phase, goal, .. } in &reports {
            page.span(BOLD, auto_session_id).line(format!(
                "  {:12}{phase:11}{}",
                text::name(state),
                text::headline(goal, 50)
            ));
        }
    });
    Ok(Exit::Done)
}

pub(super) fn conclude(
    engine: &Engine,
    report: &AutoReport,
    with_ledger: bool,
    console: &Console,
) -> Result<Exit> {
    let account = with_ledger.then(|| engine.account(&report.interview_id, None)).transpose()?;
    let mut value = report.to_json();
    if let Some(account) = &account {
        value["ledger"] = json!(account);
    }
    console.show(&value, |page| {
        if let Some(account) = &account {
            render::account(page.line(""), account);
        }
        render::auto(page, report);
    });
    Ok(match &report.run {
        None if report.state == State::Completed => Exit::Done,
        run => run::exit(report.state, run.as_ref()),
    })
}
