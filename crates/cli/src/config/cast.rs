//! From names in the configuration to the agents that play each part.

use std::path::PathBuf;

use ouroboros_agents::{Agent, Api, HOSTS, Host, Mailbox, PROVIDERS, Provider};
use ouroboros_core::document::Problem;
use ouroboros_core::routing::Tier;
use ouroboros_core::text;
use ouroboros_engine::{Cast, Part};

use super::{Config, expand};

const RUNTIME: &str = "orchestrator.runtime_backend";
const BACKEND: &str = "llm.backend";
const SEATS: usize = 3;
const MODEL_KEYS: [(Part, &str); 11] = [
    (Part::Worker, "execution.default_model"),
    (Part::Interviewer, "clarification.default_model"),
    (Part::CheckAuthor, "evaluation.assertion_extraction_model"),
    (Part::Planner, "llm.dependency_analysis_model"),
    (Part::Judge, "evaluation.semantic_model"),
    (Part::Reviewer, "llm.qa_model"),
    (Part::Advocate, "consensus.advocate_model"),
    (Part::DevilsAdvocate, "consensus.devil_model"),
    (Part::Chair, "consensus.judge_model"),
    (Part::Wonder, "resilience.wonder_model"),
    (Part::Reflect, "resilience.reflect_model"),
];

#[derive(Clone, Copy)]
pub(super) enum Backend {
    Host(&'static Host),
    Command,
    Chat,
    /// Our own worker, on an HTTP model.
    Builtin,
    /// With the provider of models whose names have none.
    Api(Option<&'static Provider>),
}

impl Backend {
    pub(super) fn named(name: &str) -> Result<Self, Problem> {
        let name = name.to_lowercase();
        match name.as_str() {
            "command" => Some(Self::Command),
            "host" | "host_dispatch" => Some(Self::Chat),
"builtin" => Some(Self::Builtin),
            "api" | "litellm" => Some(Self::Api(None)),
            // This name means the Gemini CLI, not the API.
            "gemini" => None,
            _ => Host::named(&name).map(Self::Host).or_else(|| Some(Self::Api(Some(Provider::named(&name)?)))),
        }
        .ok_or_else(|| {
            let way_on = "Use claude or codex; `command` for any other agent; `builtin` for an HTTP model; or, for model calls only, `api`.";
            Problem::new(format!("`{name}` is not an agent that this version can drive"), way_on)
        })
    }
}

impl Config {
    pub(crate) fn cast(&self) -> Cast {
        let seats = self.seats();
        let agent = |(part, key)| {
            let seat = [Part::Advocate, Part::DevilsAdvocate, Part::Chair]
                .iter()
                .position(|side| *side == part);
            match seat.and_then(|n| seats.get(n)) {
                Some(seat) if self.model(key).is_none() => (part, Ok(seat.clone())),
                _ => (part, self.player(part, key)),
            }
        };
        Cast { parts: MODEL_KEYS.map(agent).into(), seats, tiers: self.tiers() }
    }

    /// Whether the agent was found on PATH rather than chosen.
    pub(crate) fn is_detected(&self) -> bool {
        self.text(RUNTIME).is_none()
    }

    /// Names that are wrong whatever is installed.
    pub(crate) fn check_names(&self) -> Result<(), Problem> {
        self.servers()?;
        if !self.is_detected() && matches!(self.runtime()?, Backend::Command) {
            self.agent(Backend::Command, None)?;
        }
        self.text(BACKEND).map_or(Ok(()), |name| {
            Backend::named(name).map(drop).map_err(|p| self.blame(BACKEND, p))
        })
    }

    fn runtime(&self) -> Result<Backend, Problem> {
        let Some(name) = self.text(RUNTIME) else {
            let installed = HOSTS.iter().find(|host| self.program(host).is_ok());
            let has_api = self
                .text(BACKEND)
                .is_some_and(|name| matches!(Backend::named(name), Ok(Backend::Api(_))));
            return installed
                .map(Backend::Host)
                .or(has_api.then_some(Backend::Builtin))
                .ok_or_else(|| {
                    let installs: Vec<_> = HOSTS
                        .iter()
                        .map(|host| format!("{} (`{}`)", host.title, host.install))
                        .collect();
                    let way_on = format!(
                        "Install {}. `ouroboros demo` needs neither.",
                        installs.join(" or ")
                    );
                    Problem::new("no coding agent was found on PATH", way_on)
                });
        };
        match Backend::named(name) {
            Ok(Backend::Api(_)) => Err(Problem::new(
                format!("`{name}` cannot edit files"),
                "Set it as `llm.backend`, with the runtime `builtin`.",
            )),
            backend => backend,
        }
        .map_err(|problem| self.blame(RUNTIME, problem))
    }

    fn backend(&self) -> Result<Backend, Problem> {
        let in_file = self
            .setting(BACKEND)
            .and_then(|s| s.source.as_ref())
            .is_some_and(|source| source.contains(".yaml:"));
        match self.text(BACKEND) {
            // Python Ouroboros writes this default into every file, and means "the same as the runtime".
            Some("claude_code") if in_file => self.runtime(),
            Some(name) => Backend::named(name).map_err(|problem| self.blame(BACKEND, problem)),
            None => self.runtime(),
        }
    }

    fn player(&self, part: Part, key: &str) -> Result<Agent, Problem> {
        let backend = if part == Part::Worker { self.runtime()? } else { self.backend()? };
        let is_api = matches!(backend, Backend::Api(_) | Backend::Builtin);
        let own = self
            .model(key)
            .filter(|_| !self.model_is_flagged() && (is_api || self.flag("models.pin")));
        // A model that was chosen for an HTTP backend means nothing to the worker's host.
        let is_for_api =
            !is_api && part == Part::Worker && matches!(self.backend(), Ok(Backend::Api(_)));
        let tier = self
            .text("models.default")
            .filter(|_| part == Part::Worker)
            .and_then(|name| self.tier_model(backend, name));
        self.agent(backend, own.or(tier).or(self.model("models.default").filter(|_| !is_for_api)))
    }

    /// The worker on each tier, unless a model is pinned or some tier has none.
    fn tiers(&self) -> Option<[Agent; 3]> {
        let backend = self.runtime().ok()?;
        let is_pinned = match self.player(Part::Worker, "execution.default_model").ok()? {
            Agent::Host { model, .. } => model.is_some(),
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

    fn tier_model(&self, backend: Backend, name: &str) -> Option<&str> {
        let tier = Tier::ALL.into_iter().find(|tier| text::name(tier) == name)?;
        self.text(&format!("tiers.{name}")).or(match backend {
            Backend::Host(host) if !host.is_redirected(&self.env) => {
                Some(host.tiers[tier as usize])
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

    fn agent(&self, backend: Backend, model: Option<&str>) -> Result<Agent, Problem> {
        match backend {
            Backend::Host(host) => Ok(Agent::Host {
                host,
                program: self.program(host)?,
                model: model.map(String::from),
            }),
            Backend::Chat => Ok(Agent::Chat(Mailbox::of(&self.state, std::process::id()))),
            Backend::Api(provider) => self.api(provider, model).map(Agent::Api),
            Backend::Builtin => match self.text(BACKEND).map(Backend::named) {
                Some(Ok(api @ Backend::Api(_))) => self.agent(api, model),
                _ => self.agent(Backend::Api(None), model),
            },
            Backend::Command => {
                let mut argv = self.list("orchestrator.command");
                let way_on = "Set it to a list, like `ouroboros config set orchestrator.command '[my-agent, --yes]'`.";
                let blame = |key, cause: String| self.blame(key, Problem::new(cause, way_on));
                let program = argv.first_mut().ok_or_else(|| {
                    blame(RUNTIME, "the `command` runtime has no `orchestrator.command`".into())
                })?;
                let found = self.which(program).ok_or_else(|| {
                    blame("orchestrator.command", format!("the program `{program}` was not found"))
                })?;
                *program = found.display().to_string();
                Ok(Agent::Command(argv))
            }
        }
    }

    fn which(&self, program: &str) -> Option<PathBuf> {
        which::which_in(
            expand(&self.env, program),
            self.env.get("PATH"),
            std::env::current_dir().ok()?,
        )
        .ok()
    }

    fn program(&self, host: &Host) -> Result<PathBuf, Problem> {
        let name = self.text(host.path_key).unwrap_or(host.name);
        self.which(name).ok_or_else(|| {
            let way_on = format!(
                "Install it with `{}`, or name its program in `{}`.",
                host.install, host.path_key
            );
            self.blame(
                host.path_key,
                Problem::new(format!("{} was not found as `{name}`", host.title), way_on),
            )
        })
    }

    fn api(&self, default: Option<&'static Provider>, model: Option<&str>) -> Result<Api, Problem> {
        let example = "Name one like `ouroboros config set models.default ollama/qwen3`.";
        let model = model.ok_or_else(|| {
            self.blame(BACKEND, Problem::new("the HTTP backend has no model", example))
        })?;
        let base_url = self.text("llm.base_url").map(String::from);
        let prefixed =
            model.split_once('/').and_then(|(prefix, rest)| Some((Provider::named(prefix)?, rest)));
        // OpenRouter's own names begin with a vendor.
        let prefixed = prefixed.filter(|(named, _)| {
            named.name == "openrouter" || default.is_none_or(|p| p.name != "openrouter")
        });
        let by_family =
            || PROVIDERS.iter().find(|p| p.families.iter().any(|family| model.starts_with(family)));
        let unprefixed = default
            .or_else(|| if base_url.is_some() { Provider::named("openai") } else { by_family() });
        let (provider, model) =
            prefixed.or(unprefixed.map(|provider| (provider, model))).ok_or_else(|| {
                Problem::new(format!("it is not clear who provides the model `{model}`"), example)
            })?;

        let base_url = base_url.or_else(|| self.credential(provider, "base_url"));
        let key = self.env.get(provider.key_variable).filter(|key| !key.is_empty()).cloned();
        let key = key.or_else(|| self.credential(provider, "api_key"));
        let is_elsewhere =
            base_url.as_ref().is_some_and(|url| url.trim_end_matches('/') != provider.base_url);
        if key.is_none() && provider.needs_key && !is_elsewhere {
            return Err(Problem::new(
                format!("there is no key for {}", provider.name),
                format!("Set {}.", provider.key_variable),
            ));
        }
        Ok(Api { provider, model: model.into(), base_url, key: key.map(|key| key.trim().into()) })
    }

    /// From Python Ouroboros's `credentials.yaml`, which we read and never write.
    pub(super) fn credential(&self, provider: &Provider, field: &str) -> Option<String> {
        let name = if provider.name == "gemini" { "google" } else { provider.name };
        let value =
            self.credentials.as_ref()?.get("providers")?.get(name)?.get(field)?.text(field).ok()?;
        (!value.starts_with("YOUR_")).then(|| value.into())
    }

    /// Each seat that `consensus.models` names, or why it cannot be filled.
    pub(crate) fn named_seats(&self) -> Vec<Result<Agent, Problem>> {
        let seat = |name: &String| {
            let (first, model) =
                name.split_once(':').map_or((&**name, None), |(host, model)| (host, Some(model)));
            match (Backend::named(first), self.backend()?) {
                (Ok(backend @ (Backend::Host(_) | Backend::Command)), _) => {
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
            agents.extend(self.player(Part::Judge, "evaluation.semantic_model"));
            let others =
                HOSTS.iter().filter(|_| self.is_detected() && self.text(BACKEND).is_none());
            let others = others
                .map(Backend::Host)
                .chain(self.runtime().ok().filter(|_| !self.is_detected()));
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
