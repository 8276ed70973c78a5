//! From a backend and a model to an agent that can be called.

use std::path::PathBuf;

use ouroboros_agents::{Agent, Api, Host, Mailbox, PROVIDERS, Provider};
use ouroboros_core::document::Problem;
use serde_json::Value;

use super::roles::{ACP_AGENTS, BACKEND, Backend, RUNTIME};
use super::{Config, expand};

impl Config {
    pub(super) fn agent(
        &self,
        backend: Backend<'_>,
        model: Option<&str>,
    ) -> Result<Agent, Problem> {
        match backend {
            Backend::Host(host) => Ok(Agent::Host {
                host,
                program: self.program(host)?,
                model: model.map(String::from),
            }),
            Backend::Acp(name) => self.acp(name, model),
            Backend::Chat => Ok(Agent::Chat(Mailbox::of(&self.state, std::process::id()))),
            Backend::Api(provider) => self.api(provider, model).map(Agent::Api),
            Backend::Builtin => match self.text(BACKEND).map(Backend::named) {
                Some(Ok(api @ Backend::Api(_))) => self.agent(api, model),
                _ => self.agent(Backend::Api(None), model),
            },
            Backend::Command => {
                let mut argv = self.list("orchestrator.command");
                let hint = "Set it to a list, like `ouroboros config set orchestrator.command '[my-agent, --yes]'`.";
                let blame = |key, cause: String| self.blame(key, Problem::new(cause, hint));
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

    fn acp(&self, name: &str, model: Option<&str>) -> Result<Agent, Problem> {
        let row = self.setting(ACP_AGENTS).map(|agents| &agents.value[name]);
        let words = |list: Option<&Value>| -> Vec<String> {
            let items = list.and_then(Value::as_array).into_iter().flatten();
            items.map(|word| word.as_str().map_or_else(|| word.to_string(), String::from)).collect()
        };
        let mut argv = words(row.map(|row| row.get("command").unwrap_or(row)));
        let found = argv.first().and_then(|program| self.which(program)).ok_or_else(|| {
            self.blame(
                ACP_AGENTS,
                Problem::new(
                    format!("the program of `{name}` was not found"),
                    "Write its `command` as a list, like [my-agent, acp].",
                ),
            )
        })?;
        argv[0] = found.display().to_string();
        let state = words(row.and_then(|row| row.get("state")))
            .iter()
            .map(|path| expand(&self.env, path))
            .collect();
        Ok(Agent::Acp { name: name.into(), argv, state, model: model.map(String::from) })
    }

    fn which(&self, program: &str) -> Option<PathBuf> {
        which::which_in(
            expand(&self.env, program),
            self.env.get("PATH"),
            std::env::current_dir().ok()?,
        )
        .ok()
    }

    pub(crate) fn program(&self, host: &Host) -> Result<PathBuf, Problem> {
        let key = host.path_key();
        let name = self.text(&key).unwrap_or(host.program);
        self.which(name).ok_or_else(|| {
            let hint = format!("Install it with {}, or name its program in `{key}`.", host.install);
            self.blame(
                &key,
                Problem::new(format!("{} was not found as `{name}`", host.title), hint),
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
}
