//! Each command: one request to the engine, and what is shown of its result.
//!
//! What several commands share is in `context`, `launch` and `outcome`, which use no command.

mod apply;
mod auto;
mod brownfield;
mod chat_line;
mod config;
mod context;
mod control;
mod conversation;
mod demo;
mod detect;
mod diff;
mod doctor;
mod evolve;
mod follow_up;
mod health;
mod interview;
mod launch;
mod mcp;
mod outcome;
mod personas;
mod plugin;
mod publish;
mod pull_request;
mod qa;
mod reference;
mod run;
mod seed;
mod setup;
mod status;
mod trial;
mod update;
mod verify;
mod view;
mod worker;

use std::time::Duration;

use std::io::Write;

use anyhow::Result;
use ouroboros_core::candidate::Acceptance;
use ouroboros_engine::{CleanupOptions, EvaluateRun, Pace};

use self::interview::InterviewPurpose;
use crate::args::{
    AgentsCommand, BrownfieldCommand, CliCommand, InterviewCommand, LineageCommand, RunCommand,
};
use crate::console::{Console, Exit, Page};

pub(crate) async fn execute(command: CliCommand, console: &Console) -> Result<Exit> {
    match command {
        CliCommand::Demo { prepare: Some(folder), .. } => demo::prepare(&folder, console),
        CliCommand::Demo { keep, .. } => demo::demo(keep, console).await,
        CliCommand::Interview { command: Some(InterviewCommand::List), .. } => {
            interview::list(console)
        }
        CliCommand::Interview { command: Some(InterviewCommand::Start(start)), .. } => {
            interview::interview(*start, InterviewPurpose::Seed, console).await
        }
        CliCommand::Interview { command: None, start } => {
            interview::interview(start, InterviewPurpose::Seed, console).await
        }
        CliCommand::Pm { start, output } => {
            interview::interview(start, InterviewPurpose::Requirements { output }, console).await
        }
        CliCommand::Auto(arguments) => auto::auto(*arguments, console).await,
        CliCommand::Seed { command: Some(command), .. } => seed::seed(command, console),
        CliCommand::Seed { command: None, interview_id, closing } => {
            interview::write_seed(&interview_id.unwrap_or_default(), &closing, console).await
        }
        CliCommand::Ledger { id } => interview::ledger(&id, console),
        CliCommand::Publish(arguments) => publish::publish(arguments, console).await,
        CliCommand::Brownfield { command } => {
            brownfield::brownfield(command.unwrap_or(BrownfieldCommand::List), console)
        }
        CliCommand::Run { command: Some(RunCommand::Resume(resume)), .. }
        | CliCommand::Resume(resume) => run::resume(resume, console).await,
        CliCommand::Run { command: Some(RunCommand::Workflow(run)), .. }
        | CliCommand::Run { command: None, run } => run::run(run, console).await,
        CliCommand::Evaluate { id, consensus, deliberative, agents } => {
            run::evaluate(EvaluateRun { id, consensus, deliberative }, &agents, console).await
        }
        CliCommand::Accept { id, criteria, test_change, note } => {
            let acceptance = Acceptance { criteria, test_changes: test_change, note };
            run::accept(&id, acceptance, console).await
        }
        CliCommand::Evolve(arguments) => evolve::evolve(arguments, Pace::OneStep, console).await,
        CliCommand::Ralph(arguments) => {
            evolve::evolve(arguments, Pace::UntilApproved, console).await
        }
        CliCommand::Lineage { command } => {
            evolve::lineage(command.unwrap_or(LineageCommand::List), console)
        }
        CliCommand::Unstuck(arguments) => personas::unstuck(arguments, console).await,
        CliCommand::Agents { command } => {
            personas::agents(command.unwrap_or(AgentsCommand::List), console)
        }
        CliCommand::Job(job) => control::job(job, console).await,
        CliCommand::Tui(arguments) => view::tui(arguments, console).await,
        CliCommand::Report(arguments) => view::report(&arguments, console),
        CliCommand::Dashboard(arguments) => view::dashboard(arguments, console).await,
        CliCommand::Pause { id } => control::pause(&id, console).await,
        CliCommand::Cancel { command, id } => control::cancel(command, id, console).await,
        CliCommand::Replay { id } => control::replay(&id, console).await,
        CliCommand::Cleanup { dry_run, force, older_than } => {
            let older_than = older_than.map(|days| Duration::from_hours(24) * days.into());
            control::cleanup(CleanupOptions { dry_run, force, older_than }, console).await
        }
        CliCommand::Diff(arguments) => diff::diff(&arguments, console),
        CliCommand::Revise(arguments) => Box::pin(follow_up::revise(*arguments, console)).await,
        CliCommand::Rebase(arguments) => Box::pin(follow_up::rebase(*arguments, console)).await,
        CliCommand::Apply(arguments) if arguments.undo => apply::undo(arguments.id, console).await,
        CliCommand::Apply(arguments) => apply::apply(arguments, console).await,
        CliCommand::Pr(arguments) => pull_request::pull_request(arguments, console).await,
        CliCommand::Contract { id } => status::contract(&id, console),
        CliCommand::Verify(verify) => Box::pin(verify::verify(verify, console)).await,
        CliCommand::Receipt { id, output } => verify::receipt(&id, output.as_deref(), console),
        CliCommand::Qa(qa) => qa::qa(qa, console).await,
        CliCommand::Status(status) => status::status(status, console),
        CliCommand::Detect(arguments) => detect::detect(arguments, console).await,
        CliCommand::Config { command } => config::config(command, console),
        CliCommand::Setup(arguments) => setup::setup(arguments, console).await,
        CliCommand::Doctor { try_agents: true, runtime, .. } => {
            trial::try_agents(runtime, console).await
        }
        CliCommand::Doctor { markdown, .. } => doctor::doctor(markdown, console).await,
        CliCommand::Uninstall(arguments) => setup::uninstall(arguments, console).await,
        CliCommand::Mcp(command) => mcp::mcp(command, console).await,
        CliCommand::Dispatch(arguments) => chat_line::dispatch(arguments, console),
        CliCommand::Worker(arguments) => worker::worker(arguments, console).await,
        CliCommand::Plugin(command) => plugin::plugin(command, console).await,
        CliCommand::Update(arguments) => update::update(arguments, console).await,
        CliCommand::Completions { shell } => reference::completions(shell, console),
        CliCommand::ManPages { folder } => reference::man_pages(&folder, console),
        CliCommand::Reference { page } => Ok(reference::reference(page, console)),
        CliCommand::BrowserCheck => browser_check(),
        CliCommand::StartServer => start_server(console),
        CliCommand::StartServices => start_services(),
    }
}

/// The driver of a browser check, which the engine starts inside the check's sandbox.
fn browser_check() -> Result<Exit> {
    let reports = std::path::PathBuf::from(std::env::var("OUROBOROS_REPORTS")?);
    let Err(failure) =
        ouroboros_checks::browser::drive(std::io::stdin(), &reports, &mut std::io::stderr())
    else {
        return Ok(Exit::Done);
    };
    Page::default().line(failure.to_string()).tell();
    Ok(Exit::Failed)
}

/// This runs inside a check's sandbox too. The server outlives it, and ends with the check.
fn start_server(console: &Console) -> Result<Exit> {
    let command = std::io::read_to_string(std::io::stdin())?;
    let port = ouroboros_checks::server::start(&command)?.map_err(anyhow::Error::msg)?;
    console.show(&port, |page| {
        page.line(port.to_string());
    });
    Ok(Exit::Done)
}

/// The same for the project's services. It prints their variables, or else only why one failed.
fn start_services() -> Result<Exit> {
    let services: Vec<_> = serde_json::from_reader(std::io::stdin())?;
    match ouroboros_checks::services::start(&services)? {
        Ok(exports) => writeln!(std::io::stdout(), "{exports}")?,
        Err(fault) => {
            Page::default().line(fault).tell();
            return Ok(Exit::Failed);
        }
    }
    Ok(Exit::Done)
}
