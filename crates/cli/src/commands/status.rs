//! Looking at runs.

use std::path::Path;

use anyhow::{Result, bail};
use ouroboros_core::document::Problem;
use ouroboros_core::event::Evaluated;
use ouroboros_core::log::OrLog;
use ouroboros_core::text;
use ouroboros_engine::{Found, JobKind, NextCommand, Report, Sender};
use serde_json::json;

use super::context::open_engine;
use super::outcome::{LedgerDetail, show_found};
use super::{auto, health};
use crate::args::{RunView, StatusArgs, StatusCommand};
use crate::console::{Console, DIM, Exit};
use crate::render;

const SHOWN_RUNS: usize = 10;

pub(super) fn status(arguments: StatusArgs, console: &Console) -> Result<Exit> {
    match (arguments.command, arguments.id) {
        (None, None) => this_project(console)?,
        (None, Some(id)) => one_run(&id, arguments.view, console)?,
        (Some(command), None) => return subcommand(command, console),
        (Some(_), Some(id)) => {
            bail!(Problem::new(format!("`{id}` is out of place"), "Put it after the command."));
        }
    }
    Ok(Exit::Done)
}

fn this_project(console: &Console) -> Result<()> {
    let status = open_engine()?.reader().project_status(Path::new("."), SHOWN_RUNS)?;
    let with_next = |(run, next): &(Report, Vec<NextCommand>)| {
        let mut value = json!(run);
        value["next"] = json!(next);
        value
    };
    let value = json!({
        "folder": status.folder,
        "pending": status.pending,
        "runs": status.runs.iter().map(with_next).collect::<Vec<_>>(),
        "older_runs": status.older_runs,
    });
    console.show(&value, |page| render::project_status(page, &status));
    Ok(())
}

fn subcommand(command: StatusCommand, console: &Console) -> Result<Exit> {
    match command {
        StatusCommand::Health => return health::health(console),
        StatusCommand::Auto { id } => return auto::status(&id, LedgerDetail::Guesses, console),
        StatusCommand::Project { dir } => {
            let project = open_engine()?.reader().project_report(&dir, usize::MAX)?;
            console.show(&project, |page| render::project_runs(page, &project));
        }
        StatusCommand::Executions { limit, all, original } => {
            let most = if all { usize::MAX } else { limit };
            if original { original_runs(most, console)? } else { runs(most, console)? }
        }
        StatusCommand::Execution { id, view } => one_run(&id, view, console)?,
        StatusCommand::Drift { id } => drift(&id, console)?,
    }
    Ok(Exit::Done)
}

fn runs(most: usize, console: &Console) -> Result<()> {
    let engine = open_engine()?;
    let reports = engine.reader().reports(most)?;
    console.show(&reports, |page| {
        render::runs(
            page,
            &reports,
            "No runs yet. Start one with `ouroboros auto \"what you want\"`.",
        );
        let original = engine.original().runs(1).or_log("Python Ouroboros's runs cannot be read");
        if original.is_some_and(|runs| !runs.is_empty()) {
            page.styled(DIM, "`--original` lists the runs of Python Ouroboros.");
        }
    });
    Ok(())
}

fn original_runs(most: usize, console: &Console) -> Result<()> {
    let runs = open_engine()?.original().runs(most)?;
    console.show(&runs, |page| {
        for run in &runs {
            let goal = text::headline(&run.goal, 50);
            let (id, state, started) = (&run.session_id, &run.state, &run.started_at);
            page.line(format!("{id}  {state:12}{started:.16} UTC  {goal}"));
        }
        let remark = "These are the runs of Python Ouroboros. Only it can open or resume them.";
        page.styled(DIM, remark);
    });
    Ok(())
}

fn one_run(typed: &str, view: RunView, console: &Console) -> Result<()> {
    let engine = open_engine()?;
    let found = engine.reader().look_up(typed, &Sender::terminal())?;
    let id = found.id();
    let is_run = matches!(found, Found::Job(_)) && JobKind::of(id) == JobKind::Run;
    if view.events {
        let records = engine.reader().events(id)?.records;
        console.show(&records, |page| render::events(page, &records));
    } else if !(is_run || view.otlp || view.checks || view.spend) {
        show_found(&engine, &found, console)?;
    } else if view.otlp {
        Console::new(true).show(&engine.reader().trace(id)?, |_| {});
    } else if view.checks {
        let history = engine.reader().kept_history(id)?;
        let Some(Evaluated { evaluation, .. }) = history.last() else {
            let cause = format!("{id} has no verdict yet");
            bail!(Problem::new(cause, "`--events` shows how far it is."));
        };
        console.show(evaluation, |page| render::checks(page, id, evaluation));
    } else {
        let report = engine.reader().report(id)?;
        console.show(&report, |page| {
            if view.spend {
                render::spend(page, &report);
            } else {
                render::summary(page, &report, &engine.reader().next_commands(&report));
            }
        });
    }
    Ok(())
}

fn drift(id: &str, console: &Console) -> Result<()> {
    let Some(drift) = open_engine()?.reader().report(id)?.drift else {
        let hint = format!(
            "Drift comes from the judge: \
             run `ouroboros evaluate {id} --consensus` once stage 1 passes."
        );
        bail!(Problem::new(format!("{id} has not been judged"), hint));
    };
    console.show(&drift, |page| render::drift(page, &drift));
    Ok(())
}

pub(super) fn contract(id: &str, console: &Console) -> Result<Exit> {
    let contract = open_engine()?.reader().contract(id)?;
    let value = json!({"hash": contract.hash(), "contract": contract});
    console.show(&value, |page| render::contract(page, &contract));
    Ok(Exit::Done)
}
