//! Looking at runs, at the set-up and at a project.

use std::path::Path;

use anyhow::Result;
use ouroboros_checks::{OVERRIDES, browser, to_toml};
use ouroboros_core::document::Problem;
use ouroboros_core::event::Evaluated;
use ouroboros_core::text::headline;
use ouroboros_engine::Role;
use ouroboros_journal::Record;
use serde::Serialize;
use serde_json::json;

use super::{App, engine};
use crate::args::{AgentArgs, StatusCommand};
use crate::console::{BAD, Console, DIM, Exit, GOOD, UNSURE};
use crate::render;

pub(super) fn status(command: StatusCommand, console: &Console) -> Result<Exit> {
    match command {
        StatusCommand::Health => return health(console),
        StatusCommand::Auto { id } => return super::auto::status(Some(&id), false, console),
        StatusCommand::Project { dir } => {
            let project = engine()?.project(&dir, usize::MAX)?;
            console.show(&project, |page| render::project_runs(page, &project));
        }
        StatusCommand::Executions { limit, all, original: true } => {
            let runs = engine()?.original_runs(if all { usize::MAX } else { limit })?;
            console.show(&runs, |page| {
                for run in &runs {
                    page.line(format!(
                        "{}  {:12}{:.16} UTC  {}",
                        run.session_id,
                        run.state,
                        run.started_at,
                        headline(&run.goal, 50)
                    ));
                }
                page.styled(
                    DIM,
                    "These are the runs of Python Ouroboros. Only it can open or resume them.",
                );
            });
        }
        StatusCommand::Executions { limit, all, .. } => {
            let engine = engine()?;
            let reports = engine.reports(if all { usize::MAX } else { limit })?;
            console.show(&reports, |page| {
                render::runs(page, &reports, "No runs yet. Start one with `ouroboros run SEED`.");
                if engine.original_runs(1).is_ok_and(|runs| !runs.is_empty()) {
                    page.styled(DIM, "`--original` lists the runs of Python Ouroboros.");
                }
            });
        }
        StatusCommand::Execution { id, events: true, .. } => {
            events(&engine()?.history(&id)?.records, console);
        }
        StatusCommand::Execution { id, otlp: true, .. } => {
            Console::new(true).show(&engine()?.trace(&id)?, |_| {});
        }
        StatusCommand::Execution { id, spend: true, .. } => {
            let report = engine()?.report(&id)?;
            console.show(&report, |page| render::spend(page, &report));
        }
        StatusCommand::Execution { id, checks: true, .. } => {
            let history = engine()?.kept_history(&id)?;
            let unjudged = || {
                Problem::new(format!("{id} has no verdict yet"), "`--events` shows how far it is.")
            };
            let Evaluated { evaluation, .. } = history.last().ok_or_else(unjudged)?;
            console.show(evaluation, |page| render::checks(page, evaluation));
        }
        StatusCommand::Execution { id, .. } => {
            let report = engine()?.report(&id)?;
            console.show(&report, |page| render::report(page, &report));
        }
        StatusCommand::Drift { id } => {
            let hint = format!(
                "Drift comes from the judge: run `ouroboros evaluate {id} --consensus` once stage 1 passes."
            );
            let drift = engine()?
                .report(&id)?
                .drift
                .ok_or_else(|| Problem::new(format!("{id} has not been judged"), hint))?;
            console.show(&drift, |page| render::drift(page, &drift));
        }
    }
    Ok(Exit::Done)
}

pub(super) fn events(records: &[Record], console: &Console) {
    console.show(&records, |page| {
        for Record { at, step, event, .. } in records {
            page.span(DIM, at.strftime("%F %T").to_string());
            page.line(format!("  {:17} {}", event.name(), step.as_deref().unwrap_or_default()));
        }
    });
}

#[derive(Serialize)]
struct Vital {
    name: &'static str,
    status: &'static str,
    detail: String,
}

fn health(console: &Console) -> Result<Exit> {
    let app = App::open(&AgentArgs::default())?;
    let agents = app.config.agents();
    let vital = |name, trouble, result: Result<String, String>| match result {
        Ok(detail) => Vital { name, status: "ok", detail },
        Err(detail) => Vital { name, status: trouble, detail },
    };
    let agent = |part| {
        agents.agent(part).map(ouroboros_agents::Agent::name).map_err(|problem| problem.to_string())
    };
    let git = which::which("git").map(|path| path.display().to_string());
    let confinement = app.engine.confinement();
    let missing_sandbox = app.engine.require_named_sandbox().err();
    let sandbox = match confinement.not_enforced.as_slice() {
        _ if let Some(error) = &missing_sandbox => Err(error.to_string()),
        [] => Ok(confinement.mechanism),
        missing => Err(format!(
            "{}; not enforced: {}\nOn Linux, install bubblewrap.",
            confinement.mechanism,
            missing.join("; ")
        )),
    };
    let seats = app
        .config
        .named_seats()
        .into_iter()
        .collect::<Result<Vec<_>, _>>()
        .map_err(|problem| problem.to_string());
    let names =
        || agents.seats.iter().map(ouroboros_agents::Agent::name).collect::<Vec<_>>().join(", ");
    let browser =
        browser::find(app.config.text("checks.browser"), std::env::var("PATH").ok().as_ref());
    let vitals = [
        vital("state", "error", Ok(app.config.state.display().to_string())),
        vital("git", "error", git.map_err(|_| "not found\nInstall git.".into())),
        vital("worker", "error", agent(Role::Worker)),
        vital("judge", "error", agent(Role::Judge)),
        vital(
            "seats",
            "warning",
            seats.and_then(|_| Some(names()).filter(|n| !n.is_empty()).ok_or("none".into())),
        ),
        vital("sandbox", if missing_sandbox.is_some() { "error" } else { "warning" }, sandbox),
        vital(
            "browser",
            "warning",
            browser.ok_or("not found\nBrowser checks need Chromium or Chrome.".into()),
        ),
    ];
    let healthy = vitals.iter().all(|vital| vital.status != "error");
    console.show(&json!({"healthy": healthy, "checks": vitals}), |page| {
        for Vital { name, status, detail } in &vitals {
            let (first, rest) = detail.split_once('\n').unwrap_or((detail, ""));
            let style = [("ok", GOOD), ("warning", UNSURE)]
                .into_iter()
                .find(|(s, _)| s == status)
                .map_or(BAD, |(_, style)| style);
            page.span(style, format!("{status:8}"))
                .line(format!("{name:8} {first}"))
                .indented(17, DIM, rest);
        }
        page.styled(
            DIM,
            "No model was called, so this does not show whether an agent is logged in.",
        );
    });
    Ok(if healthy { Exit::Done } else { Exit::Failed })
}

pub(super) async fn detect(
    folder: &Path,
    write: bool,
    force: bool,
    console: &Console,
) -> Result<Exit> {
    let project = engine()?.detect(folder).await?;
    let path = folder.join(OVERRIDES);
    if write && path.exists() && !force {
        return Err(Problem::new(
            format!("{} exists", path.display()),
            "Add `--force` to write over it.",
        )
        .into());
    } else if write {
        fs_err::create_dir_all(folder.join(".ouroboros"))?;
        fs_err::write(&path, to_toml(&project))?;
    }
    console.show(&project, |page| {
        render::project(page, &project);
        page.styled(
            DIM,
            if write {
                format!("Written to {}.", path.display())
            } else {
                format!("{OVERRIDES} overrides these.")
            },
        );
    });
    Ok(Exit::Done)
}

pub(super) fn contract(id: &str, console: &Console) -> Result<Exit> {
    let contract = engine()?.contract(id)?;
    let value = json!({"hash": contract.hash(), "contract": contract});
    console.show(&value, |page| render::contract(page, &contract));
    Ok(Exit::Done)
}
