//! Which backend does the work, and which answers the model calls of each stage.

use ouroboros_agents::{HOSTS, Host, Provider};
use ouroboros_core::document::Problem;

use super::{Config, SettingValue};

pub(super) const RUNTIME: &str = "orchestrator.runtime_backend";
pub(super) const BACKEND: &str = "llm.backend";
pub(super) const ACP_AGENTS: &str = "orchestrator.acp_agents";
const PROFILE: &str = "orchestrator.runtime_profile";

/// What a name in the configuration stands for. With a model, it becomes an agent.
#[derive(Clone, Copy)]
pub(super) enum Backend<'a> {
    Host(&'static Host),
    /// One of `orchestrator.acp_agents`.
    Acp(&'a str),
    Command,
    Chat,
    /// Our own worker, on an HTTP model.
    Builtin,
    /// An HTTP model. The provider is for models whose names do not say theirs.
    Api(Option<&'static Provider>),
}

/// A part of the loop to which `orchestrator.runtime_profile` can give a backend of its own.
#[derive(Clone, Copy)]
pub(super) enum ProfileStage {
    Interview,
    Execute,
    Evaluate,
    Reflect,
}

impl ProfileStage {
    const ALL: [Self; 4] = [Self::Interview, Self::Execute, Self::Evaluate, Self::Reflect];

    fn name(self) -> &'static str {
        match self {
            Self::Interview => "interview",
            Self::Execute => "execute",
            Self::Evaluate => "evaluate",
            Self::Reflect => "reflect",
        }
    }
}

impl Backend<'_> {
    /// This knows nothing of the ACP agents that the user has added.
    pub(super) fn named(name: &str) -> Result<Self, Problem> {
        let name = name.to_lowercase();
        match name.as_str() {
            "command" => Ok(Self::Command),
            "host" | "host_dispatch" => Ok(Self::Chat),
            "builtin" => Ok(Self::Builtin),
            "api" | "litellm" => Ok(Self::Api(None)),
            _ if let Some(host) = Host::named(&name) => Ok(Self::Host(host)),
            _ if let Some(provider) = Provider::named(&name) => Ok(Self::Api(Some(provider))),
            _ => Err(Problem::new(
                format!("`{name}` is not an agent that this version can drive"),
                "Use a name from `ouroboros doctor`; `command` for any other agent; `builtin` for \
                 an HTTP model; or, for model calls only, `api`.",
            )),
        }
    }
}

impl Config {
    /// What does the work.
    pub(super) fn runtime(&self) -> Result<Backend<'_>, Problem> {
        let backend = match (self.in_profile(ProfileStage::Execute, RUNTIME)?, self.text(RUNTIME)) {
            (Some(backend), _) => backend,
            (None, Some(name)) => self.backend_named(name, RUNTIME)?,
            (None, None) => return self.detect_runtime(),
        };
        if let Backend::Api(_) = backend {
            let name = self.text(RUNTIME).unwrap_or("an HTTP model");
            return Err(self.blame(RUNTIME, cannot_edit(name)));
        }
        Ok(backend)
    }

    /// What answers the model calls of a stage.
    pub(super) fn model_backend(&self, stage: ProfileStage) -> Result<Backend<'_>, Problem> {
        let is_from_file = self.setting(BACKEND).is_some_and(SettingValue::is_from_file);
        let backend = match (self.in_profile(stage, BACKEND)?, self.text(BACKEND)) {
            (Some(backend), _) => backend,
            // Python Ouroboros writes this into every file, and means "the same as the runtime".
            (None, Some("claude_code")) if is_from_file => self.runtime()?,
            (None, Some(name)) => self.backend_named(name, BACKEND)?,
            (None, None) => self.runtime()?,
        };
        if let Backend::Host(Host { title, driver, .. }) = backend
            && driver.asking.is_none()
        {
            return Err(Problem::new(
                format!("{title} cannot answer with its tools off, so it only does the work"),
                "Name another agent in `llm.backend`, or use `--checks-only`.",
            ));
        }
        Ok(backend)
    }

    /// Whether the user has chosen no runtime, so that one is looked for on PATH.
    pub(crate) fn is_detected(&self) -> bool {
        self.text(RUNTIME).is_none()
            && matches!(self.in_profile(ProfileStage::Execute, RUNTIME), Ok(None))
    }

    /// Finds the names that are wrong whatever is installed.
    pub(crate) fn check_names(&self) -> Result<(), Problem> {
        self.servers()?;
        if !self.is_detected() && matches!(self.runtime()?, Backend::Command) {
            self.agent(Backend::Command, None)?;
        }
        for stage in ProfileStage::ALL {
            self.in_profile(stage, BACKEND)?;
        }
        if let Some(name) = self.text(BACKEND) {
            self.backend_named(name, BACKEND)?;
        }
        Ok(())
    }

    /// The hosts that are on this machine. The one that is calling us comes first.
    pub(super) fn installed_hosts(&self) -> impl Iterator<Item = &'static Host> {
        let caller = self.text("orchestrator.caller").and_then(Host::named);
        caller.into_iter().chain(HOSTS).filter(|host| self.program(host).is_ok())
    }

    /// `key` is the setting that `name` is from, and is blamed if the name is wrong.
    pub(super) fn backend_named<'a>(
        &self,
        name: &'a str,
        key: &str,
    ) -> Result<Backend<'a>, Problem> {
        if self.setting(ACP_AGENTS).is_some_and(|agents| agents.value.get(name).is_some()) {
            return Ok(Backend::Acp(name));
        }
        Backend::named(name).map_err(|problem| self.blame(key, problem))
    }

    fn detect_runtime(&self) -> Result<Backend<'_>, Problem> {
        if let Some(host) = self.installed_hosts().next() {
            return Ok(Backend::Host(host));
        }
        if let Some(Ok(Backend::Api(_))) = self.text(BACKEND).map(Backend::named) {
            return Ok(Backend::Builtin);
        }
        let offer = |host: &Host| format!("{} ({})", host.title, host.install);
        let hint = format!(
            "Install {} or {}, or another from `ouroboros doctor`. `ouroboros demo` needs none.",
            offer(&HOSTS[0]),
            offer(&HOSTS[1]),
        );
        Err(Problem::new("no coding agent was found on PATH", hint))
    }

    /// The backend that the profile gives a stage. The profile outranks the setting `key` in a
    /// file, but not as a flag or a variable.
    fn in_profile(&self, stage: ProfileStage, key: &str) -> Result<Option<Backend<'_>>, Problem> {
        let is_outranked = self.setting(key).is_some_and(|setting| !setting.is_from_file());
        let Some(profile) = self.setting(PROFILE).filter(|_| !is_outranked) else {
            return Ok(None);
        };
        let stages = &profile.value["stages"];

        let known = ProfileStage::ALL.map(ProfileStage::name);
        let mut listed = stages.as_object().into_iter().flatten().map(|(name, _)| name.as_str());
        if let Some(unknown) = listed.find(|name| !known.contains(name)) {
            let cause = format!("`{unknown}` is not a stage");
            let hint = format!("Use {}.", known.join(", "));
            return Err(self.blame(PROFILE, Problem::new(cause, hint)));
        }

        let name = stages[stage.name()].as_str().or(profile.value["default"].as_str());
        name.map(|name| self.backend_named(name, PROFILE)).transpose()
    }
}

pub(super) fn cannot_edit(name: &str) -> Problem {
    Problem::new(
        format!("`{name}` cannot edit files"),
        "Set it as `llm.backend`, with the runtime `builtin`.",
    )
}
