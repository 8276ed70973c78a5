//! Which agent, with which model, plays each role.

use ouroboros_agents::{Agent, HOSTS};
use ouroboros_core::document::Problem;
use ouroboros_core::log::OrLog;
use ouroboros_core::routing::Tier;
use ouroboros_core::text;
use ouroboros_engine::{Role, RoleAgents};

use super::backend::{BACKEND, Backend, ProfileStage};
use super::load::MODEL_FLAG;
use super::{Config, SettingSource};

const DEFAULT_MODEL: &str = "models.default";
const BACKUPS: &str = "orchestrator.backup_hosts";
const WORKER_MODEL: &str = "execution.default_model";
const JUDGE_MODEL: &str = "evaluation.semantic_model";
/// How many seats a consensus has, unless the user names them.
const SEATS: usize = 3;
/// In a deliberation, these roles take the seats in this order.
const SEATED_ROLES: [Role; 3] = [Role::Advocate, Role::DevilsAdvocate, Role::Chair];

/// The setting that names each role's own model.
const MODEL_KEYS: [(Role, &str); 11] = [
    (Role::Worker, WORKER_MODEL),
    (Role::Interviewer, "clarification.default_model"),
    (Role::CheckAuthor, "evaluation.assertion_extraction_model"),
    (Role::Planner, "llm.dependency_analysis_model"),
    (Role::Judge, JUDGE_MODEL),
    (Role::Reviewer, "llm.qa_model"),
    (Role::Advocate, "consensus.advocate_model"),
    (Role::DevilsAdvocate, "consensus.devil_model"),
    (Role::Chair, "consensus.judge_model"),
    (Role::Wonder, "resilience.wonder_model"),
    (Role::Reflect, "resilience.reflect_model"),
];

impl Config {
    pub(crate) fn agents(&self) -> RoleAgents {
        let seats = self.seats();
        let agent_for = |(role, model_key)| {
            let seat = SEATED_ROLES.iter().position(|seated| *seated == role);
            match seat.and_then(|seat| seats.get(seat)) {
                Some(agent) if self.model(model_key).is_none() => (role, Ok(agent.clone())),
                _ => (role, self.role_agent(role, model_key)),
            }
        };
        RoleAgents {
            by_role: MODEL_KEYS.map(agent_for).into(),
            seats,
            tiers: self.tier_workers(),
            fallback_worker: self.fallback_worker(),
            backups: self.backups().into_iter().flatten().collect(),
        }
    }

    fn role_agent(&self, role: Role, model_key: &str) -> Result<Agent, Problem> {
        let backend = match role {
            Role::Worker => self.runtime(),
            Role::Interviewer => self.model_backend(ProfileStage::Interview),
            Role::Wonder | Role::Reflect => self.model_backend(ProfileStage::Reflect),
            Role::CheckAuthor
            | Role::Planner
            | Role::Judge
            | Role::Reviewer
            | Role::Advocate
            | Role::DevilsAdvocate
            | Role::Chair => self.model_backend(ProfileStage::Evaluate),
        }?;
        self.agent(backend, self.role_model(role, model_key, backend))
    }

    /// The model of a role, or nothing if the backend is to choose.
    fn role_model(&self, role: Role, model_key: &str, backend: Backend<'_>) -> Option<&str> {
        let is_http = matches!(backend, Backend::Api(_) | Backend::Builtin);
        let may_have_own = !self.is_model_from_flag() && (is_http || self.flag("models.pin"));
        if may_have_own && let Some(own) = self.model(model_key) {
            return Some(own);
        }

        if role == Role::Worker {
            // For the worker, `models.default` may name a tier.
            let tier = self.text(DEFAULT_MODEL).and_then(tier_named);
            if let Some(model) = tier.and_then(|tier| self.tier_model(backend, tier)) {
                return Some(model);
            }
            // A model that was chosen for HTTP judges means nothing to the worker's host.
            let judges = self.model_backend(ProfileStage::Evaluate);
            if !is_http && matches!(judges, Ok(Backend::Api(_))) {
                return None;
            }
        }
        self.model(DEFAULT_MODEL)
    }

    /// Another installed host, for the last attempt of a unit that keeps failing.
    fn fallback_worker(&self) -> Option<Agent> {
        if !self.flag("execution.cross_harness_redispatch") {
            return None;
        }
        let Ok(Backend::Host(first)) = self.runtime() else { return None };
        let other = self.installed_hosts().find(|host| host.name != first.name)?;
        self.agent(Backend::Host(other), None).or_log("there is no fallback worker")
    }

    /// Each of `orchestrator.backup_hosts`, or why it cannot be used. It is written as `codex` or
    /// as `codex:MODEL`.
    pub(crate) fn backups(&self) -> Vec<Result<Agent, Problem>> {
        let backup = |name: &String| {
            let (agent, model) =
                name.split_once(':').map_or((&**name, None), |(a, m)| (a, Some(m)));
            match self.backend_named(agent, BACKUPS)? {
                Backend::Chat | Backend::Api(_) => {
                    let problem = Problem::new(
                        format!("`{agent}` cannot take over with nobody there"),
                        "Use a name from `ouroboros doctor`, or `builtin:MODEL`.",
                    );
                    Err(self.blame(BACKUPS, problem))
                }
                backend => self.agent(backend, model),
            }
        };
        self.list(BACKUPS).iter().map(backup).collect()
    }

    /// The worker on each tier, unless a model is pinned or some tier has none.
    fn tier_workers(&self) -> Option<[Agent; 3]> {
        // A fault here is the worker's own, and is reported when the worker is needed.
        let (Ok(backend), Ok(worker)) =
            (self.runtime(), self.role_agent(Role::Worker, WORKER_MODEL))
        else {
            return None;
        };
        let is_pinned = match worker {
            Agent::Host { model, .. } | Agent::Acp { model, .. } => model.is_some(),
            Agent::Chat(_) => true,
            Agent::Command(_) => self.text(DEFAULT_MODEL).is_some_and(|name| name != "auto"),
            // Over HTTP the judges need `models.default`, so that alone pins nothing.
            Agent::Api(_) => self.model(WORKER_MODEL).is_some() || self.is_model_from_flag(),
        };
        if is_pinned {
            return None;
        }

        let worker_on = |tier| {
            let model = self.tier_model(backend, tier);
            // A command takes no model, and so can be on every tier without one.
            if model.is_none() && !matches!(backend, Backend::Command) {
                return None;
            }
            self.agent(backend, model).or_log("a tier has no worker, so tiers are not used")
        };
        let [frugal, standard, frontier] = Tier::ALL.map(worker_on);
        Some([frugal?, standard?, frontier?])
    }

    /// A tier's model is from `tiers`, or else from `economics.tiers`, or else from the host's row.
    fn tier_model(&self, backend: Backend<'_>, tier: Tier) -> Option<&str> {
        let name = text::name(&tier);
        if let Some(model) = self.text(&format!("tiers.{name}")) {
            return Some(model);
        }
        let Backend::Host(host) = backend else { return None };
        let hosts_own = host.tiers.filter(|_| !host.is_redirected(&self.env))?[tier as usize];

        let listed = self.setting("economics.tiers").map(|tiers| &tiers.value[&name]["models"]);
        let mut listed = listed.and_then(|models| models.as_array()).into_iter().flatten();
        let of_vendor = listed.find(|model| model["provider"].as_str() == host.vendor);
        Some(of_vendor.and_then(|model| model["model"].as_str()).unwrap_or(hosts_own))
    }

    fn is_model_from_flag(&self) -> bool {
        let source = self.setting(DEFAULT_MODEL).and_then(|setting| setting.source.as_ref());
        source == Some(&SettingSource::Flag(MODEL_FLAG))
    }

    fn model(&self, key: &str) -> Option<&str> {
        self.text(key).filter(|name| is_model(name))
    }

    /// Each seat that `consensus.models` names, or why it cannot be filled.
    pub(crate) fn named_seats(&self) -> Vec<Result<Agent, Problem>> {
        let names = self.list("consensus.models");
        names.iter().filter(|name| is_model(name)).map(|name| self.named_seat(name)).collect()
    }

    /// A seat is written as `codex`, `codex:MODEL`, `provider/MODEL`, or a model of the judges' own
    /// backend.
    fn named_seat(&self, name: &str) -> Result<Agent, Problem> {
        let (agent, model) = match name.split_once(':') {
            Some((agent, model)) => (agent, Some(model)),
            None => (name, None),
        };
        let judges = self.model_backend(ProfileStage::Evaluate)?;
        match (self.backend_named(agent, "consensus.models"), judges) {
            (Ok(backend @ (Backend::Host(_) | Backend::Acp(_) | Backend::Command)), _) => {
                self.agent(backend, model)
            }
            (_, Backend::Host(_) | Backend::Command) if name.contains('/') => {
                self.agent(Backend::Api(None), Some(name))
            }
            _ => self.agent(judges, Some(name)),
        }
    }

    /// The agents that can be had take the seats in turn, so one may hold several.
    fn seats(&self) -> Vec<Agent> {
        let named = self.named_seats();
        let count = named.len();
        let filled: Vec<_> = named.into_iter().flatten().collect();
        if filled.is_empty() {
            self.one_agent_per_vendor().into_iter().cycle().take(SEATS).collect()
        } else {
            filled.into_iter().cycle().take(count).collect()
        }
    }

    /// The judge, and then an agent of each further vendor that may see the code.
    fn one_agent_per_vendor(&self) -> Vec<Agent> {
        // Code goes to a host that the user has not named only if they have named none at all.
        let others = match (self.is_detected(), self.text(BACKEND)) {
            (true, None) => {
                let usable = HOSTS.iter().filter(|host| host.may_be_logged_in(&self.env));
                usable.map(Backend::Host).collect()
            }
            (true, Some(_)) => vec![],
            (false, _) => Vec::from_iter(self.runtime()),
        };

        let mut agents = Vec::from_iter(self.role_agent(Role::Judge, JUDGE_MODEL));
        for backend in others {
            if matches!(backend, Backend::Host(host) if host.driver.asking.is_none()) {
                continue;
            }
            // A host that is not installed takes no seat.
            let Ok(other) = self.agent(backend, None) else { continue };
            if other.vendor().is_some() && agents.iter().all(|one| one.vendor() != other.vendor()) {
                agents.push(other);
            }
        }
        agents
    }
}

fn tier_named(name: &str) -> Option<Tier> {
    Tier::ALL.into_iter().find(|tier| text::name(tier) == name)
}

/// The other words leave the choice to the backend or to the tiers.
fn is_model(name: &str) -> bool {
    !matches!(name, "" | "auto" | "default" | "current") && tier_named(name).is_none()
}
