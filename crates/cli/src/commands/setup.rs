//! Installing into hosts, and removing everything again.

use std::path::{Path, PathBuf};

use anyhow::Result;
use ouroboros_agents::{HOSTS, Host};
use ouroboros_core::document::Problem;
use ouroboros_core::regex;
use ouroboros_engine::{CleanupOptions, Error};
use ouroboros_hosts::{
    ForeignEntries, HostFileChange, InstallMode, InstallOutcome, Installer, Launcher,
};
use ouroboros_plugins::PluginStore;
use serde_json::json;

use super::context::{CommandContext, open_engine};
use crate::args::{AgentArgs, Overrides, SetupArgs, SetupCommand, UninstallArgs};
use crate::config::{self, Config, environment};
use crate::console::{BOLD, Console, DIM, Exit, Page, UNSURE};
use crate::listen::{Listener, agrees};
use crate::{debug_log, render};

pub(super) async fn setup(arguments: SetupArgs, console: &Console) -> Result<Exit> {
    let SetupArgs { command, runtime, non_interactive, dry_run, take_over, .. } = arguments;
    let action = match command {
        Some(SetupCommand::Registry(command)) => {
            return super::brownfield::brownfield(command, console);
        }
        Some(SetupCommand::Models) => return list_copilot_models(console).await,
        Some(SetupCommand::Refresh) => SetupAction::Refresh,
        Some(SetupCommand::Undo) => SetupAction::Undo,
        None => SetupAction::Install,
    };
    let config = Config::load(environment(), &Overrides::new())?;
    let named = runtime.as_deref().map(host_named).transpose()?;
    let foreign = if take_over { ForeignEntries::TakeOver } else { ForeignEntries::Keep };
    let setup = HostSetup { config: &config, action, named, foreign };

    let mut changes = setup.run(InstallMode::DryRun)?;
    if !dry_run {
        let can_ask = !non_interactive && Listener::stdin().is_terminal();
        if can_ask && changes.iter().any(HostFileChange::writes) {
            let show = |page: &mut Page| render::changes(page, &changes, InstallMode::DryRun);
            confirm(show, "Go ahead?").await?;
        }
        // Opening the engine makes the state folder, for its owner alone.
        open_engine()?;
        changes = setup.run(InstallMode::Write)?;
        if let (Some(host), SetupAction::Install) = (named, action) {
            config::set_own(&config.state, "orchestrator.runtime_backend", host.name)?;
        }
    }

    let is_fleeting = action != SetupAction::Undo && is_in_a_cache(&launcher(&config)?.program);
    console.show(&json!({"dry_run": dry_run, "changes": changes}), |page| {
        render::changes(page, &changes, mode_of(dry_run));
        if is_fleeting {
            page.line("").styled(
                UNSURE,
                "This copy of Ouroboros is in a cache, and agents will lose it when that is \
                 emptied. Install it with uv, pipx or npm, and then run `ouroboros setup refresh`.",
            );
        }
        if !dry_run && action != SetupAction::Undo && changes.iter().any(HostFileChange::writes) {
            page.line("").line(
                "Restart the agent, then type `ooo interview` and what you want. \
                 `ouroboros setup undo` takes this back.",
            );
        }
        if named.is_some_and(|host| host.name == "copilot") {
            page.styled(DIM, "`ouroboros setup models` lists the models of your plan.");
        }
    });
    Ok(exit_of(&changes))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum SetupAction {
    Install,
    /// Installs only into the hosts that have us, or Python Ouroboros, already.
    Refresh,
    Undo,
}

/// What `setup` was asked to do. It is run twice: to show the user, and then to write.
struct HostSetup<'a> {
    config: &'a Config,
    action: SetupAction,
    /// Without one, it is for every host that is found.
    named: Option<&'static Host>,
    foreign: ForeignEntries,
}

impl HostSetup<'_> {
    fn run(&self, mode: InstallMode) -> Result<Vec<HostFileChange>> {
        if self.action == SetupAction::Undo {
            return Ok(Installer::open(&self.config.state, mode)?.remove(self.named));
        }
        let hosts = self.hosts()?;
        let launcher = launcher(self.config)?;
        let mut installer = Installer::open(&self.config.state, mode)?;

        let mut changes = Vec::new();
        for host in hosts {
            if self.action == SetupAction::Install
                || installer.is_installed_in(host)
                || self.has_foreign_entry(host, &launcher)?
            {
                changes.extend(installer.install(host, &launcher, &environment(), self.foreign));
            }
        }
        Ok(changes)
    }

    fn hosts(&self) -> Result<Vec<&'static Host>, Problem> {
        if let Some(host) = self.named {
            self.config.program(host)?;
            return Ok(vec![host]);
        }
        let found: Vec<_> = HOSTS.iter().filter(|host| self.config.program(host).is_ok()).collect();
        if found.is_empty() {
            return Err(Problem::new(
                "no coding agent was found on PATH",
                "`ouroboros doctor` lists those that Ouroboros knows, and how to install each.",
            ));
        }
        Ok(found)
    }

    fn has_foreign_entry(&self, host: &Host, launcher: &Launcher) -> Result<bool> {
        let mut dry_run = Installer::open(&self.config.state, InstallMode::DryRun)?;
        let changes = dry_run.install(host, launcher, &environment(), ForeignEntries::Keep);
        Ok(changes.iter().any(|change| change.outcome == InstallOutcome::Foreign))
    }
}

/// How hosts are to start this program.
pub(super) fn launcher(config: &Config) -> Result<Launcher> {
    let own = std::env::current_exe()?;
    // A package manager's link outlives the version that it points to.
    let program = match which::which("ouroboros") {
        Ok(link) if link.canonicalize().is_ok_and(|real| real == own) => link,
        _ => own,
    };
    let mut home = None;
    if environment().contains_key("OUROBOROS_HOME") {
        home = Some(std::path::absolute(&config.state)?.display().to_string());
    }
    Ok(Launcher { program: program.display().to_string(), home })
}

/// Whether this is a copy that `npx`, `uvx` or `pipx run` has fetched.
fn is_in_a_cache(program: &str) -> bool {
    regex!(r"[/\\](?:_npx|archive-v\d+|(?:\.cache|Caches)/pipx)[/\\]").is_match(program)
}

fn host_named(name: &str) -> Result<&'static Host, Problem> {
    Host::named(name).ok_or_else(|| {
        let cause = format!("`{name}` is not an agent that Ouroboros installs into");
        Problem::new(cause, "`ouroboros doctor` lists those.")
    })
}

fn mode_of(dry_run: bool) -> InstallMode {
    if dry_run { InstallMode::DryRun } else { InstallMode::Write }
}

fn exit_of(changes: &[HostFileChange]) -> Exit {
    let has_failed = changes.iter().any(|change| change.outcome == InstallOutcome::Failed);
    if has_failed { Exit::Failed } else { Exit::Done }
}

/// Shows what is about to be done, and fails unless the user agrees at a terminal.
async fn confirm(show: impl FnOnce(&mut Page), question: &str) -> Result<()> {
    let mut page = Page::default();
    show(&mut page);
    page.tell();
    if Listener::stdin().is_terminal() && agrees(question.into()).await? {
        return Ok(());
    }
    Err(Error::paused(Problem::new("nothing was changed", "Add `--yes` to go ahead.")).into())
}

async fn list_copilot_models(console: &Console) -> Result<Exit> {
    let app = CommandContext::open(&AgentArgs::default())?;
    let listed = app
        .engine
        .hosts()
        .copilot_models(app.config.text("llm.copilot_url").unwrap_or_default())
        .await;
    let fallback = listed.as_ref().err().cloned();
    let models = listed.unwrap_or_else(|_| vec![ouroboros_agents::copilot::FALLBACK.into()]);
    console.show(&json!({"models": models, "fallback": fallback}), |page| {
        if let Some(why) = &fallback {
            page.styled(UNSURE, format!("Copilot's models could not be listed: {why}"))
                .line("This one lets Copilot choose:");
        }
        page.styled(BOLD, models.join("\n")).styled(
            DIM,
            "Choose with `ouroboros config set models.default NAME`, or for each of `tiers.*`.",
        );
    });
    Ok(Exit::Done)
}

pub(super) async fn uninstall(
    UninstallArgs { yes, dry_run, keep_data }: UninstallArgs,
    console: &Console,
) -> Result<Exit> {
    let state = config::state_folder(&environment())?;
    let data = if keep_data { OwnData::Keep } else { OwnData::Remove };

    let mut removal = Uninstallation::run(&state, data, InstallMode::DryRun).await?;
    if !dry_run {
        if !yes && (!removal.changes.is_empty() || !removal.removed.is_empty()) {
            confirm(|page| removal.render(page, InstallMode::DryRun), "Remove these?").await?;
        }
        // Without a state folder nothing is ours, and there is no place for the lock.
        if state.exists() {
            removal = Uninstallation::run(&state, data, InstallMode::Write).await?;
        }
    }

    let Uninstallation { changes, removed, kept } = &removal;
    let result = json!({"dry_run": dry_run, "changes": changes, "removed": removed, "kept": kept});
    console.show(&result, |page| {
        removal.render(page, mode_of(dry_run));
        page.styled(
            DIM,
            "Your Seeds, your projects and the files of Python Ouroboros stay. \
             So does this program: remove it as you installed it.",
        );
    });
    Ok(exit_of(changes))
}

/// What becomes of the journal, the checkouts and the plugins.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OwnData {
    Keep,
    Remove,
}

/// What `uninstall` has done, or would do.
struct Uninstallation {
    changes: Vec<HostFileChange>,
    removed: Vec<PathBuf>,
    /// Why the journal stays, run by run.
    kept: Vec<String>,
}

impl Uninstallation {
    async fn run(state: &Path, data: OwnData, mode: InstallMode) -> Result<Self> {
        let mut this = Self {
            changes: Installer::open(state, mode)?.remove(None),
            removed: vec![state.join(config::OWN_FILE), state.join("config.lock")],
            kept: vec![],
        };
        if data == OwnData::Remove {
            this.removed.push(PluginStore::of(state).folder().into());
            this.removed.push(debug_log::file_in(state));
            if state.join("journal.db").exists() {
                this.clean_up_runs(mode).await?;
            }
        }
        this.removed.retain(|path| path.exists());

        if mode == InstallMode::Write {
            for path in &this.removed {
                ouroboros_workspace::remove(path)?;
            }
            // These go only if nothing of anyone else's is in them.
            for folder in [&state.join("logs"), &state.join("seeds"), state] {
                if let Err(error) = fs_err::remove_dir(folder) {
                    tracing::debug!(%error, "a folder of ours stays");
                }
            }
        }
        Ok(this)
    }

    /// Cleans up every run, unless some run has work that exists nowhere else.
    async fn clean_up_runs(&mut self, mode: InstallMode) -> Result<()> {
        let engine = open_engine()?;
        let cleanup =
            |dry_run| engine.jobs().cleanup(CleanupOptions { dry_run, ..Default::default() });
        for run in cleanup(true).await?.runs {
            self.kept.extend(run.kept.map(|reason| format!("{}: {reason}", run.session_id)));
        }
        if self.kept.is_empty() {
            cleanup(mode == InstallMode::DryRun).await?;
            ouroboros_workspace::removals_done().await;
            self.removed.extend(engine.jobs().own_files());
        }
        Ok(())
    }

    fn render(&self, page: &mut Page, mode: InstallMode) {
        render::changes(page, &self.changes, mode);
        let verb = if mode == InstallMode::DryRun { "would remove" } else { "removed" };
        for path in &self.removed {
            page.line(format!("{verb} {}", path.display()));
        }
        if !self.kept.is_empty() {
            page.styled(UNSURE, "The journal stays, for work that exists nowhere else:");
            page.indented(2, DIM, self.kept.join("\n"));
            page.line(
                "Apply that, or give it up with `ouroboros cleanup --force`. Then uninstall again.",
            );
        }
    }
}
