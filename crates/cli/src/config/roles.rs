//! From names in the configuration to the agents that play each part.

use ouroboros_agents::{Agent, HOSTS, Host, Provider};
use ouroboros_core::document::Problem;
use ouroboros_core::routing::Tier;
use ouroboros_core::text;
use ouroboros_engine::{Role, RoleAgents};

use super::{Config, Setting};

pub(super) const RUNTIME: &str = "orchestrator.runtime_backend";
pub(super) const BACKEND: &str = "llm.backend";
const PROFILE: &str = "orchestrator.runtime_profile";
pub(super) const ACP_AGENTS: &str = "orchestrator.acp_agents";
const STAGES: [&str; 4] = ["interview", "execute", "evaluate", "reflect"];
const SEATS: usize = 3;
const MODEL_KEYS: [(Role, &str); 11] = [
    (Role::Worker, "execution.default_model"),
    (Role::Interviewer, "clarification.default_model"),
    (Role::CheckAuthor, "evaluation.assertion_extraction_model"),
    (Role::Planner, "llm.dependency_analysis_model"),
    (Role::Judge, "evaluation.semantic_model"),
    (Role::Reviewer, "llm.qa_model"),
    (Role::Advocate, "consensus.advocate_model"),
    (Role::DevilsAdvocate, "consensus.devil_model"),
    (Role::Chair, "consensus.judge_model"),
    (Role::Wonder, "resilience.wonder_model"),
    (Role::Reflect, "resilience.reflect_model"),
];

#[derive(Clone, Copy)]
pub(super) enum Backend<'a> {
    Host(&'static Host),
    /// One of `orchestrator.acp_agents`.
    Acp(&'a str),
    Command,
    Chat,
    /// Our own worker, on an HTTP model.
    Builtin,
    /// With the provider of models whose names have none.
    Api(Option<&'static Provider>),
}

impl Backend<'_> {
    pub(super) fn named(name: &str) -> Result<Self, Problem> {
        let name = name.to_lowercase();
        match name.as_str() {
            "command" => Some(Self::Command),
            "host" | "host_dispatch" => Some(Self::Chat),
"builtin" => Some(Self::Builtin),
            "api" | "litellm" => Some(Self::Api(None)),
            _ => Host::named(&name).map(Self::Host).or_else(|| Some(Self::Api(Some(Provider::named(&name)?)))),
        }
        .ok_or_else(|| {
            let hint = "Use a name from `ouroboros doctor`; `command` for any other agent; `builtin` for an HTTP model; or, for model calls only, `api`.";
            Problem::new(format!("`{name}` is not an agent that this version can drive"), hint)
        })
    }
}

impl Config {
    pub(crate) fn agents(&self) -> RoleAgents {
        let seats = self.seats();
        let agent = |(part, key)| {
            let seat = [Role::Advocate, Role::DevilsAdvocate, Role::Chair]
                .iter()
                .position(|side| *side == part);
            match seat.and_then(|n| seats.get(n)) {
                Some(seat) if self.model(key).is_none() => (part, Ok(seat.clone())),
                _ => (part, self.player(part, key)),
            }
        };
        RoleAgents {
            parts: MODEL_KEYS.map(agent).into(),
            seats,
            tiers: self.tiers(),
            fallback_worker: self.fallback_worker(),
        }
    }

    /// The hosts that are there, the one that is calling us first.
    fn installed(&self) -> impl Iterator<Item = &'static Host> {
        let caller = self.text("orchestrator.caller").and_then(Host::named);
        caller.into_iter().chain(HOSTS).filter(|host| self.program(host).is_ok())
    }

    fn fallback_worker(&self) -> Option<Agent> {
        let Backend::Host(first) =
            self.runtime().ok().filter(|_| self.flag("execution.cross_harness_redispatch"))?
        else {
            return None;
        };
        self.agent(Backend::Host(self.installed().find(|host| host.name != first.name)?), None).ok()
    }

    fn named<'a>(&self, name: &'a str, key: &str) -> Result<Backend<'a>, Problem> {
        let is_added =
            self.setting(ACP_AGENTS).is_some_and(|agents| agents.value.get(name).is_some());
        if is_added {
            Ok(Backend::Acp(name))
        } else {
            Backend::named(name).map_err(|problem| self.blame(key, problem))
        }
    }

    /// The backend that the profile gives a stage. A flag or a variable for `key` outranks it.
    fn staged(&self, stage: &str, key: &str) -> Option<Result<Backend<'_>, Problem>> {
        let profile = &self
            .setting(PROFILE)
            .filter(|_| self.setting(key).is_none_or(Setting::is_from_file))?
            .value;
        if let Some(slip) = profile["stages"]
            .as_object()
            .and_then(|stages| stages.keys().find(|name| !STAGES.contains(&name.as_str())))
        {
            return Some(Err(self.blame(
                PROFILE,
                Problem::new(
                    format!("`{slip}` is not a stage"),
                    format!("Use {}.", STAGES.join(", ")),
                ),
            )));
        }
        Some(
            self.named(profile["stages"][stage].as_str().or(profile["default"].as_str())?, PROFILE),
        )
    }

    /// Whether the agent was found on PATH rather than chosen.
    pub(crate) fn is_detected(&self) -> bool {
        self.text(RUNTIME).is_none() && self.staged("execute", RUNTIME).is_none()
    }

    /// Names that are wrong whatever is installed.
    pub(crate) fn check_names(&self) -> Result<(), Problem> {
        self.servers()?;
        if !self.is_detected() && matches!(self.runtime()?, Backend::Command) {
            self.agent(Backend::Command, None)?;
        }
        STAGES
            .iter()
            .filter_map(|stage| self.staged(stage, BACKEND))
            .try_for_each(|backend| backend.map(drop))?;
        self.text(BACKEND).map_or(Ok(()), |name| self.named(name, BACKEND).map(drop))
    }

    fn runtime(&self) -> Result<Backend<'_>, Problem> {
        let Some(chosen) = self
            .staged("execute", RUNTIME)
            .or_else(|| Some(self.named(self.text(RUNTIME)?, RUNTIME)))
        else {
            let has_api = self
                .text(BACKEND)
                .is_some_and(|name| matches!(Backend::named(name), Ok(Backend::Api(_))));
            return self.installed().next().map(Backend::Host).or(has_api.then_some(Backend::Builtin)).ok_or_else(|| {
                let installs: Vec<_> = HOSTS[..2].iter().map(|host| format!("{} ({})", host.title, host.install)).collect();
                let hint = format!("Install {}, or another from `ouroboros doctor`. `ouroboros demo` needs none.", installs.join(" or "));
                Problem::new("no coding agent was found on PATH", hint)
            });
        };
        match chosen? {
            Backend::Api(_) => {
                Err(self.blame(RUNTIME, cannot_edit(self.text(RUNTIME).unwrap_or("an HTTP model"))))
            }
            backend => Ok(backend),
        }
    }

    /// What answers the model calls of a stage.
    fn backend(&self, stage: &str) -> Result<Backend<'_>, Problem> {
        let backend = match (self.staged(stage, BACKEND), self.text(BACKEND)) {
            (Some(staged), _) => staged?,
            // Python Ouroboros writes this default into every file, and means "the same as the runtime".
            (_, Some("claude_code"))
                if self.setting(BACKEND).is_some_and(Setting::is_from_file) =>
            {
                self.runtime()?
            }
            (_, Some(name)) => self.named(name, BACKEND)?,
            (_, None) => self.runtime()?,
        };
        match backend {
            Backend::Host(host) if host.driver.asking.is_none() => Err(Problem::new(
                format!(
                    "{} cannot answer with its tools off, so it only does the work",
                    host.title
                ),
                "Name another agent in `llm.backend`, or use `--checks-only`.",
            )),
            backend => Ok(backend),
        }
    }

    fn player(&self, part: Role, key: &str) -> Result<Agent, Problem> {
        let backend = match part {
            Role::Worker => self.runtime(),
            Role::Interviewer => self.backend("interview"),
            Role::Wonder | Role::Reflect => self.backend("reflect"),
            _ => self.backend("evaluate"),
        }?;
        let is_api = matches!(backend, Backend::Api(_) | Backend::Builtin);
        let own = self
            .model(key)
            .filter(|_| !self.model_is_flagged() && (is_api || self.flag("models.pin")));
        // A model that was chosen for an HTTP backend means nothing to the worker's host.
        let is_for_api = !is_api
            && part == Role::Worker
            && matches!(self.backend("evaluate"), Ok(Backend::Api(_)));
        let tier = self
            .text("models.default")
            .filter(|_| part == Role::Worker)
            .and_then(|name| self.tier_model(backend, name));
        self.agent(backend, own.or(tier).or(self.model("models.default").filter(|_| !is_for_api)))
    }

    /// The worker on each tier, unless a model is pinned or some tier has none.
    fn tiers(&self) -> Option<[Agent; 3]> {
        let backend = self.runtime().ok()?;
        let is_pinned = match self.player(Role::Worker, "execution.default_model").ok()? {
            Agent::Host { model, .. } | Agent::Acp { model, .. } => model.is_some(),
            Agent::Chat(_) => true,
            Agent::Command(_) => self.text("models.default").is_some_and(|name| name != "auto"),
            // `models.default` is the judges' here, and cannot be left unset.
            Agent::Api(_) => {
                self.model("execution.default_model").is_some() || self.model_is_flagged()
            }
        };
        let agent = |tier: Tier| match (backend, self.tier_model(backend, &text::name(&tier))) {
            (Backend::Command, model) | (_, model @ Some(_)) => self.agent(backend, model).ok(),
            _ => None,
        };
        let [frugal, standard, frontier] = Tier::ALL.map(agent);
        Some([frugal?, standard?, frontier?]).filter(|_| !is_pinned)
    }

    fn tier_model(&self, backend: Backend<'_>, name: &str) -> Option<&str> {
        let tier = Tier::ALL.into_iter().find(|tier| text::name(tier) == name)?;
        self.text(&format!("tiers.{name}")).or(match backend {
            Backend::Host(host) if !host.is_redirected(&self.env) => {
                let listed = self
                    .setting("economics.tiers")
                    .and_then(|tiers| tiers.value[name]["models"].as_array());
                let own = listed
                    .into_iter()
                    .flatten()
                    .find(|model| model["provider"].as_str() == host.vendor);
                host.tiers.map(|tiers| {
                    own.and_then(|own| own["model"].as_str()).unwrap_or(tiers[tier as usize])
                })
            }
            _ => None,
        })
    }

    fn model_is_flagged(&self) -> bool {
        self.setting("models.default").and_then(|setting| setting.source.as_deref())
            == Some("--model")
    }

    fn model(&self, key: &str) -> Option<&str> {
        self.text(key).filter(|name| is_model(name))
    }

    /// Each seat that `consensus.models` names, or why it cannot be filled.
    pub(crate) fn named_seats(&self) -> Vec<Result<Agent, Problem>> {
        let seat = |name: &String| {
            let (first, model) =
                name.split_once(':').map_or((&**name, None), |(host, model)| (host, Some(model)));
            match (self.named(first, "consensus.models"), self.backend("evaluate")?) {
                (Ok(backend @ (Backend::Host(_) | Backend::Acp(_) | Backend::Command)), _) => {
                    self.agent(backend, model)
                }
                (_, Backend::Host(_) | Backend::Command) if name.contains('/') => {
                    self.agent(Backend::Api(None), Some(name))
                }
                (_, backend) => self.agent(backend, Some(name)),
            }
        };
        self.list("consensus.models").iter().filter(|name| is_model(name)).map(seat).collect()
    }

    /// The named seats; or else whichever vendors the user has, in turn. Code goes to a second host
    /// only if the user has chosen none.
    fn seats(&self) -> Vec<Agent> {
        let named = self.named_seats();
        let count = if named.iter().any(Result::is_ok) { named.len() } else { SEATS };
        let mut agents: Vec<_> = named.into_iter().flatten().collect();
        if agents.is_empty() {
            agents.extend(self.player(Role::Judge, "evaluation.semantic_model"));
            let others =
                HOSTS.iter().filter(|_| self.is_detected() && self.text(BACKEND).is_none());
            let others = others
                .map(Backend::Host)
                .chain(self.runtime().ok().filter(|_| !self.is_detected()));
            let others = others.filter(
                |other| !matches!(other, Backend::Host(host) if host.driver.asking.is_none()),
            );
            for other in others.filter_map(|backend| self.agent(backend, None).ok()) {
                if other.vendor().is_some()
                    && agents.iter().all(|agent| agent.vendor() != other.vendor())
                {
                    agents.push(other);
                }
            }
        }
        agents.into_iter().cycle().take(count).collect()
    }
}

fn is_model(name: &str) -> bool {
    !matches!(name, "" | "auto" | "default" | "current" | "frugal" | "standard" | "frontier")
}

pub(super) fn cannot_edit(name: &str) -> Problem {
    Problem::new(
        format!("`{name}` cannot edit files"),
        "Set it as `llm.backend`, with the runtime `builtin`.",
    )
}
