//! The configuration and the engine, as a command opens them.

use anyhow::Result;
use ouroboros_engine::{Engine, Role, Sender};

use crate::args::{AgentArgs, Overrides};
use crate::config::{Config, environment};
use crate::console::{Console, DIM, Page};

pub(super) struct CommandContext {
    pub(super) config: Config,
    pub(super) engine: Engine,
}

impl CommandContext {
    pub(super) fn open(flags: &AgentArgs) -> Result<Self> {
        Self::with_overrides(&flags.overrides())
    }

    /// With the agents that the job `typed` began with, except where `flags` choose others.
    pub(super) fn for_job(typed: &str, flags: &AgentArgs) -> Result<Self> {
        let engine = open_engine()?;
        let id = engine.reader().find_job(typed, &Sender::terminal())?;
        let mut overrides = engine.reader().job_options(&id)?.overrides;
        overrides.extend(flags.overrides());
        Self::with_overrides(&overrides)
    }

    fn with_overrides(overrides: &Overrides) -> Result<Self> {
        let config = Config::load(environment(), overrides)?;
        let engine = Engine::open(config.settings()?, Console::watcher())?;
        Ok(Self { config, engine })
    }

    pub(super) fn uses_pool(&self) -> bool {
        self.config.text("pool.executor") != Some("local")
    }

    /// Says who is about to be paid, since the user may not have chosen.
    pub(super) fn name_agents(&self, roles: &[Role]) {
        let agents = self.config.agents();
        let mut sentences = Vec::new();
        for role in roles {
            if *role == Role::Worker && self.uses_pool() {
                sentences.push(format!("{role:?}: each machine's own."));
            } else if let Ok(agent) = agents.agent(*role) {
                // A role without an agent is reported when it is needed, with the way on.
                sentences.push(format!("{role:?}: {}.", agent.name()));
            }
        }
        if self.config.is_detected() && self.config.text("llm.backend").is_none() {
            sentences.push("Found on PATH; `ouroboros config backend` chooses another.".into());
        }
        Page::default().styled(DIM, sentences.join(" ")).tell();
        // The user is about to walk away, and must not find out only when it is needed.
        for problem in self.config.backups().into_iter().filter_map(Result::err) {
            crate::render::warning(&format!("A backup host is left out: {problem}"));
        }
    }
}

/// The engine, for a command that takes no flags about agents.
pub(super) fn open_engine() -> Result<Engine> {
    Ok(CommandContext::open(&AgentArgs::default())?.engine)
}
