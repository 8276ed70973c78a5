//! What every workflow has to work with: the settings, the journal, the sandbox and the prompts.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ouroboros_agents::Agent;
use ouroboros_checks::Cache;
use ouroboros_core::confinement::Confinement;
use ouroboros_journal::Journal;
use ouroboros_workspace::{Finished, Mechanism, ProcessSpec, Sandbox, SandboxPolicy, platform};

use crate::durable::recovery::Outages;
use crate::folders::Folders;
use crate::progress::ProgressReporter;
use crate::roles::CodeIndexes;
use crate::{Error, Phase, Progress, Prompts, Reader, Result, Role, Settings, Watcher};

/// Takes the requests of a face. Whatever only looks goes to its [`Reader`] instead.
pub struct Engine {
    pub(crate) settings: Settings,
    pub(crate) folders: Folders,
    pub(crate) journal: Journal,
    pub(crate) reader: Reader,
    pub(crate) prompts: Prompts,
    pub(crate) progress: Arc<ProgressReporter>,
    pub(crate) indexes: CodeIndexes,
    pub(crate) outages: Outages,
    /// Finding out which sandbox works takes processes, so it waits until one is needed.
    sandbox: OnceLock<Sandbox>,
}

impl Engine {
    pub fn open(mut settings: Settings, watcher: Watcher) -> Result<Self> {
        // It holds requests, Seeds and hidden checks.
        let created = platform::private_folder(&settings.state);
        settings.state = created.and_then(|()| settings.state.canonicalize()).map_err(|error| {
            let cause =
                format!("the state folder {} cannot be used: {error}", settings.state.display());
            Error::input(cause, "Set OUROBOROS_HOME to a folder that you can write to.")
        })?;
        let home = settings.env.get("HOME").map(PathBuf::from);
        let folders = Folders { state: settings.state.clone(), home };
        let journal = Journal::open(&folders.journal())?;
        Ok(Self::new(settings, folders, journal, watcher))
    }

    fn new(settings: Settings, folders: Folders, journal: Journal, watcher: Watcher) -> Self {
        let reader = Reader {
            folders: folders.clone(),
            journal: journal.clone(),
            redactor: settings.redactor.clone(),
            watcher: watcher.clone(),
        };
        Self {
            prompts: Prompts::new(settings.agents_folder.clone()),
            progress: ProgressReporter::new(watcher).into(),
            indexes: CodeIndexes::default(),
            outages: Outages::default(),
            sandbox: OnceLock::new(),
            settings,
            folders,
            journal,
            reader,
        }
    }

    /// An engine like this one, whose runs are recorded in another journal.
    pub(crate) fn with_journal(&self, journal: Journal) -> Self {
        let watcher = self.reader.watcher.clone();
        let engine = Self::new(self.settings.clone(), self.folders.clone(), journal, watcher);
        Self { sandbox: self.sandbox.clone(), ..engine }
    }

    pub fn reader(&self) -> &Reader {
        &self.reader
    }

    pub fn prompts(&self) -> &Prompts {
        &self.prompts
    }

    /// What a check that ran now would be kept from.
    pub fn confinement(&self) -> Confinement {
        ouroboros_checks::confinement(self.sandbox(), &self.settings.allowances)
    }

    /// What the user can do to get a sandbox that enforces more.
    pub fn sandbox_advice(&self) -> &'static str {
        if self.settings.mechanisms.len() == 1 && self.require_named_sandbox().is_ok() {
            return "`checks.sandbox` chooses this one. `auto` takes the best that works.";
        }
        self.sandbox().advice().unwrap_or("`checks.network` allows it.")
    }

    pub fn agent_name(&self, role: Role) -> Option<String> {
        self.agent_for(role).map(Agent::name)
    }

    /// The agent that has this role, if the settings give it one.
    pub(crate) fn agent_for(&self, role: Role) -> Option<&Agent> {
        self.settings.agents.agent(role).ok()
    }

    /// Whether this role's agent is the one of the chat that called us.
    pub fn is_chat(&self, role: Role) -> bool {
        self.agent_for(role).is_some_and(Agent::is_chat)
    }

    /// A user who has named a sandbox is never given less.
    pub fn require_named_sandbox(&self) -> Result<()> {
        match self.settings.mechanisms[..] {
            [named] if named != self.sandbox().mechanism() => {
                let name = named.name();
                let install =
                    if named == Mechanism::Bubblewrap { "Install it, or use" } else { "Use" };
                Err(Error::input(
                    format!("`checks.sandbox` is {name}, which is missing here or does not work"),
                    format!(
                        "{install} the best that does: `ouroboros config set checks.sandbox auto`."
                    ),
                ))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn cache(&self) -> Cache {
        Cache { folder: self.folders.cache(), most_bytes: self.settings.cache_bytes }
    }

    pub(crate) fn sandbox(&self) -> &Sandbox {
        let Settings { mechanisms, own_program, .. } = &self.settings;
        self.sandbox.get_or_init(|| Sandbox::probe(mechanisms).with_reaper(own_program))
    }

    /// Runs a program of the user's own, such as `gh`: unconfined, and with their variables.
    pub(crate) async fn run_users_program(
        &self,
        argv: Vec<String>,
        stdin: String,
        folder: &Path,
        timeout: Duration,
    ) -> std::io::Result<Finished> {
        // What it prints is read by us, and these would put colours into it even in a pipe.
        let mut env = self.settings.env.clone();
        env.retain(|name, _| !matches!(name.as_str(), "CLICOLOR_FORCE" | "GH_FORCE_TTY"));
        let process = ProcessSpec { argv, env, stdin, timeout, silence: None };
        let policy =
            SandboxPolicy { cwd: Some(folder.into()), network: true, ..SandboxPolicy::default() };
        Sandbox::probe(&[]).run(&process, &policy, &mut |_| {}).await
    }

    pub(crate) fn heading(&self, heading: impl Display) {
        self.progress.report(Progress::Heading(&heading.to_string()));
    }

    pub(crate) fn announce_phase(&self, phase: Phase) {
        self.heading(format!("{phase}: {}", phase.purpose()));
    }

    pub(crate) fn say_detail(&self, detail: impl AsRef<str>) {
        self.progress.report(Progress::Detail(detail.as_ref()));
    }

    pub(crate) fn say(&self, step: impl AsRef<str>) {
        self.progress.report(Progress::Step(step.as_ref()));
    }
}
