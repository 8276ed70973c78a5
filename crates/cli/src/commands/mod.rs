//! Each command: one call of the engine, and what is shown of its result.

mod apply;
mod auto;
mod brownfield;
mod config;
mod control;
mod conversation;
mod demo;
mod doctor;
mod evolve;
mod interview;
mod mcp;
mod plugin;
mod publish;
mod qa;
mod reference;
mod run;
mod seed;
mod setup;
mod status;
mod update;
mod verify;
mod view;
mod worker;

use anyhow::Result;
use ouroboros_core::event::Acceptance;
use ouroboros_engine::{CleanupOptions, Engine, Role};

use self::interview::Kind;
use crate::args::{
    AgentArgs, AgentsCommand, BrownfieldCommand, Command, DispatchArgs, InterviewCommand,
    LineageCommand, Overrides, RunCommand,
};
use crate::config::{Config, environment};
use crate::console::{Console, DIM, Exit, Page};

pub(crate) async fn dispatch(command: Command, console: &Console) -> Result<Exit> {
    match command {
        Command::Demo { prepare: Some(folder), .. } => demo::prepare(&folder, console),
        Command::Demo { keep, .. } => demo::demo(keep, console).await,
        Command::Interview { command: Some(InterviewCommand::List), .. } => {
            interview::list(console)
        }
        Command::Interview { command: Some(InterviewCommand::Start(start)), .. } => {
            interview::interview(*start, Kind::Engineering, console).await
        }
        Command::Interview { command: None, start } => {
            interview::interview(start, Kind::Engineering, console).await
        }
        Command::Pm { start, output } => {
            interview::interview(start, Kind::Product(output), console).await
        }
        Command::Auto(arguments) => auto::auto(*arguments, console).await,
        Command::Seed { command: Some(command), .. } => seed::seed(command, console),
        Command::Seed { command: None, interview_id, closing } => {
            interview::write_seed(&interview_id.unwrap_or_default(), &closing, console).await
        }
        Command::Ledger { id } => interview::ledger(&id, console),
        Command::Publish(arguments) => publish::publish(arguments, console).await,
        Command::Brownfield { command } => {
            brownfield::brownfield(command.unwrap_or(BrownfieldCommand::List), console)
        }
        Command::Run { command: Some(RunCommand::Resume(resume)), .. }
        | Command::Resume(resume) => run::resume(resume, console).await,
        Command::Run { command: Some(RunCommand::Workflow(run)), .. }
        | Command::Run { command: None, run } => run::run(run, console).await,
        Command::Evaluate { id, consensus, deliberative, agents } => {
            let engine = App::for_session(&id, &agents)?.engine;
            Ok(run::conclude(&engine.evaluate(&id, consensus, deliberative).await?, console))
        }
        Command::Accept { id, criteria, test_change, note } => {
            run::accept(&id, Acceptance { criteria, test_changes: test_change, note }, console)
                .await
        }
        Command::Evolve(arguments) => evolve::evolve(arguments, 1, console).await,
        Command::Ralph(arguments) => evolve::evolve(arguments, 10, console).await,
        Command::Lineage { command } => {
            evolve::lineage(command.unwrap_or(LineageCommand::List), console)
        }
        Command::Unstuck(arguments) => evolve::unstuck(arguments, console).await,
        Command::Agents { command } => {
            evolve::agents(command.unwrap_or(AgentsCommand::List), console)
        }
        Command::Job(job) => control::job(job, console).await,
        Command::Tui(arguments) => view::tui(arguments, console).await,
        Command::Report(arguments) => view::report(&arguments, console),
        Command::Dashboard(arguments) => view::dashboard(arguments, console).await,
        Command::Pause { id } => control::pause(&id, console).await,
        Command::Cancel(cancel) => control::cancel(cancel, console).await,
        Command::Replay { id } => control::replay(&id, console).await,
        Command::Cleanup { dry_run, force, older_than } => {
            let older_than =
                older_than.map(|days| std::time::Duration::from_hours(24) * days.into());
            control::cleanup(CleanupOptions { dry_run, force, older_than }, console).await
        }
        Command::Apply { id, undo: true, .. } => apply::undo(id, console).await,
        Command::Apply { id, force, .. } => {
            apply::apply(&id.unwrap_or_default(), force, console).await
        }
        Command::Contract { id } => status::contract(&id, console),
        Command::Verify(verify) => Box::pin(verify::verify(verify, console)).await,
        Command::Receipt { id, output } => verify::receipt(&id, output.as_deref(), console),
        Command::Qa(qa) => qa::qa(qa, console).await,
        Command::Status(status) => status::status(status, console),
        Command::Detect { dir, write, force } => {
            status::detect(&dir, write || force, force, console).await
        }
        Command::Config { command } => config::config(command, console),
        Command::Setup(arguments) => setup::setup(arguments, console).await,
        Command::Doctor { markdown, .. } => doctor::doctor(markdown, console).await,
        Command::Uninstall(arguments) => setup::uninstall(arguments, console).await,
        Command::Mcp(command) => mcp::mcp(command, console).await,
        Command::Dispatch(arguments) => relay(arguments, console),
        Command::Worker(arguments) => worker::worker(arguments, console).await,
        Command::Plugin(command) => plugin::plugin(command, console).await,
        Command::Update(arguments) => update::update(arguments, console).await,
        Command::Completions { shell } => Ok(reference::completions(shell, console)),
        Command::ManPages { folder } => reference::man_pages(&folder, console),
        Command::Reference { page } => Ok(reference::reference(page, console)),
        Command::BrowserCheck => browser_check(),
    }
}

/// Becomes the command that the typed line means.
fn relay(
    DispatchArgs { text, cwd, detach, agents }: DispatchArgs,
    console: &Console,
) -> Result<Exit> {
    let Some(arguments) = ouroboros_hosts::dispatch(&text, detach) else {
        console.show(&serde_json::json!({"handled": false}), |_| {});
        return Ok(Exit::NotOurs);
    };
    let mut command = std::process::Command::new(std::env::current_exe()?);
    command
        .args(console.is_json().then_some("--json"))
        .args(arguments)
        .current_dir(cwd.unwrap_or_else(|| ".".into()));
    // As variables, since not every command has these flags.
    let chosen = [
        ("AGENT_RUNTIME", agents.runtime),
        ("LLM_BACKEND", agents.llm_backend),
        ("MODEL", agents.model),
    ];
    command.envs(
        chosen.into_iter().filter_map(|(name, value)| Some((format!("OUROBOROS_{name}"), value?))),
    );
    Err(ouroboros_workspace::platform::become_process(&mut command).into())
}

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

struct App {
    config: Config,
    engine: Engine,
}

impl App {
    fn open(flags: &AgentArgs) -> Result<Self> {
        Self::with(&flags.overrides())
    }

    /// As the run was started, except for what `flags` say now.
    fn for_session(id: &str, flags: &AgentArgs) -> Result<Self> {
        let mut overrides = engine()?.overrides(id)?;
        overrides.extend(flags.overrides());
        Self::with(&overrides)
    }

    fn with(flags: &Overrides) -> Result<Self> {
        let config = Config::load(environment(), flags)?;
        Ok(Self { engine: Engine::open(config.settings()?, Console::watcher())?, config })
    }

    /// Says who is about to be paid, since the user may not have chosen.
    fn introduce(&self, parts: &[(Role, &str)]) {
        let agents = self.config.agents();
        let named = parts.iter().filter_map(|(part, label)| {
            if *part == Role::Worker && self.config.text("pool.executor") != Some("local") {
                return Some(format!("{label}: each machine's own"));
            }
            Some(format!("{label}: {}", agents.agent(*part).ok()?.name()))
        });
        let mut line = named.collect::<Vec<_>>().join(". ");
        if self.config.is_detected() && self.config.text("llm.backend").is_none() {
            line += ". Found on PATH; `ouroboros config backend` chooses another";
        }
        Page::default().styled(DIM, line + ".").tell();
    }
}

fn engine() -> Result<Engine> {
    Ok(App::open(&AgentArgs::default())?.engine)
}
