//! Installing into hosts, and removing everything again.

use std::path::PathBuf;

use anyhow::Result;
use ouroboros_agents::{HOSTS, Host};
use ouroboros_core::document::Problem;
use ouroboros_engine::{CleanupOptions, Error};
use ouroboros_hosts::{Change, Installer, Launcher, Outcome};
use serde_json::json;

use super::App;
use crate::args::{AgentArgs, Overrides, SetupArgs, SetupCommand, UninstallArgs};
use crate::config::{self, Config, environment};
use crate::console::{BOLD, Console, DIM, Exit, Page, UNSURE};
use crate::listen::{Listener, agrees};
use crate::render;

pub(super) fn launcher(config: &Config) -> Result<Launcher> {
    let own = std::env::current_exe()?;
    // A package manager's link outlives the version that it points to.
    let linked = which::which("ouroboros")
        .ok()
        .filter(|link| link.canonicalize().is_ok_and(|real| real == own));
    let home = environment()
        .contains_key("OUROBOROS_HOME")
        .then(|| std::path::absolute(&config.state))
        .transpose()?;
    Ok(Launcher {
        program: linked.unwrap_or(own).display().to_string(),
        home: home.map(|home| home.display().to_string()),
    })
}

pub(super) async fn setup(arguments: SetupArgs, console: &Console) -> Result<Exit> {
    let SetupArgs { command, runtime, non_interactive, dry_run, take_over, .. } = arguments;
    let (is_refresh, is_undo) = match command {
        Some(SetupCommand::Registry(command)) => {
            return super::brownfield::brownfield(command, console);
        }
        Some(SetupCommand::Models) => return models(console).await,
        command => (
            matches!(command, Some(SetupCommand::Refresh)),
            matches!(command, Some(SetupCommand::Undo)),
        ),
    };
    let config = Config::load(environment(), &Overrides::new())?;
    let unknown = |name| {
        Problem::new(
            format!("`{name}` is not an agent that Ouroboros installs into"),
            "`ouroboros doctor` lists those.",
        )
    };
    let named = runtime
        .as_deref()
        .map(|name| Host::named(name).ok_or_else(|| unknown(name)))
        .transpose()?;
    let hosts = match named {
        Some(host) if !is_undo => config.program(host).map(|_| vec![host])?,
        _ => HOSTS.iter().filter(|host| config.program(host).is_ok()).collect(),
    };
    let (launcher, env) = (launcher(&config)?, environment());
    let act = |dry_run| -> Result<Vec<Change>> {
        let mut installer = Installer::open(&config.state, dry_run)?;
        if is_undo {
            return Ok(installer.remove(named));
        }
        let mut changes = Vec::new();
        for host in &hosts {
            let has_original = || {
                Installer::open(&config.state, true).is_ok_and(|mut look| {
                    look.install(host, &launcher, &env, false)
                        .iter()
                        .any(|c| c.outcome == Outcome::Foreign)
                })
            };
            if !is_refresh || installer.has(host) || has_original() {
                changes.extend(installer.install(host, &launcher, &env, take_over));
            }
        }
        Ok(changes)
    };
    if hosts.is_empty() && !is_undo {
        return Err(Problem::new(
            "no coding agent was found on PATH",
            "`ouroboros doctor` lists those that Ouroboros knows, and how to install each.",
        )
        .into());
    }
    let mut changes = act(true)?;
    if !dry_run {
        if !non_interactive && Listener::stdin().is_terminal() && changes.iter().any(Change::writes)
        {
            confirm(|page| render::changes(page, &changes, true), "Go ahead?").await?;
        }
        // Opening the engine makes the state folder, for its owner alone.
        super::engine()?;
        changes = act(false)?;
        if let Some(host) = named.filter(|_| !is_refresh && !is_undo) {
            config::set_own(&config.state, "orchestrator.runtime_backend", host.name)?;
        }
    }
    console.show(&json!({"dry_run": dry_run, "changes": changes}), |page| {
        render::changes(page, &changes, dry_run);
        if !dry_run && !is_undo && changes.iter().any(Change::writes) {
            page.line("").line("Restart the agent, then type `ooo interview` and what you want. `ouroboros setup undo` takes this back.");
        }
        if named.is_some_and(|host| host.name == "copilot") {
            page.styled(DIM, "`ouroboros setup models` lists the models of your plan.");
        }
    });
    Ok(outcome(&changes))
}

fn outcome(changes: &[Change]) -> Exit {
    if changes.iter().any(|change| change.outcome == Outcome::Failed) {
        Exit::Failed
    } else {
        Exit::Done
    }
}

async fn confirm(show: impl FnOnce(&mut Page), question: &str) -> Result<()> {
    let mut page = Page::default();
    show(&mut page);
    page.tell();
    if Listener::stdin().is_terminal() && agrees(question.into()).await? {
        return Ok(());
    }
    Err(Error::Paused(Problem::new("nothing was changed", "Add `--yes` to go ahead.")).into())
}

async fn models(console: &Console) -> Result<Exit> {
    let app = App::open(&AgentArgs::default())?;
    let listed =
        app.engine.copilot_models(app.config.text("llm.copilot_url").unwrap_or_default()).await;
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
    let mut removal = Removal::new(&state, keep_data, true).await?;
    if !dry_run {
        if !yes && (!removal.changes.is_empty() || !removal.removed.is_empty()) {
            confirm(|page| removal.render(page, true), "Remove these?").await?;
        }
        removal = Removal::new(&state, keep_data, !state.exists()).await?;
    }
    console.show(&json!({"dry_run": dry_run, "changes": removal.changes, "removed": removal.removed, "kept": removal.kept}), |page| {
        removal.render(page, dry_run);
        page.styled(DIM, "Your Seeds, your projects and the files of Python Ouroboros stay. So does this program: remove it as you installed it.");
    });
    Ok(outcome(&removal.changes))
}

struct Removal {
    changes: Vec<Change>,
    removed: Vec<PathBuf>,
    /// Why the data stays, run by run.
    kept: Vec<String>,
}

impl Removal {
    async fn new(state: &std::path::Path, keep_data: bool, dry_run: bool) -> Result<Self> {
        let changes = Installer::open(state, dry_run)?.remove(None);
        let (mut removed, mut kept) =
            (vec![state.join(config::OWN_FILE), state.join("config.lock")], Vec::new());
        removed.extend(
            (!keep_data).then(|| ouroboros_plugins::PluginStore::of(state).folder().into()),
        );
        if !keep_data && state.join("journal.db").exists() {
            let engine = super::engine()?;
            let unsafe_to_forget = engine
                .cleanup(CleanupOptions { dry_run: true, ..CleanupOptions::default() })
                .await?
                .runs
                .into_iter();
            kept.extend(
                unsafe_to_forget
                    .filter_map(|run| Some(format!("{}: {}", run.session_id, run.kept?))),
            );
            if kept.is_empty() {
                engine.cleanup(CleanupOptions { dry_run, ..CleanupOptions::default() }).await?;
                ouroboros_workspace::removals_done().await;
                removed.extend(engine.own_files());
            }
        }
        removed.retain(|path| path.exists());
        if !dry_run {
            removed.iter().try_for_each(|path| ouroboros_workspace::remove(path))?;
            // Only if nothing of anyone else's is in them.
            let _ = ["logs", "seeds", ""].map(|folder| fs_err::remove_dir(state.join(folder)));
        }
        Ok(Self { changes, removed, kept })
    }

    fn render(&self, page: &mut Page, dry_run: bool) {
        render::changes(page, &self.changes, dry_run);
        for path in &self.removed {
            page.line(format!(
                "{} {}",
                if dry_run { "would remove" } else { "removed" },
                path.display()
            ));
        }
        if !self.kept.is_empty() {
            page.styled(UNSURE, "The journal stays, for work that exists nowhere else:").indented(
                2,
                DIM,
                self.kept.join("\n"),
            );
            page.line(
                "Apply that, or give it up with `ouroboros cleanup --force`. Then uninstall again.",
            );
        }
    }
}
