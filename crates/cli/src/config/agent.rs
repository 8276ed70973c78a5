//! From a backend and a model to an agent that can be called.

use std::path::PathBuf;

use ouroboros_agents::{Agent, Api, Host, Mailbox, PROVIDERS, Provider};
use ouroboros_core::document::Problem;
use ouroboros_core::log::OrLog;
use serde_json::Value;

use super::backend::{ACP_AGENTS, BACKEND, Backend, RUNTIME};
use super::{Config, expand_home};

const COMMAND: &str = "orchestrator.command";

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
            Backend::Command => self.command(),
        }
    }

    fn command(&self) -> Result<Agent, Problem> {
        let hint = "Set it to a list, like \
                    `ouroboros config set orchestrator.command '[my-agent, --yes]'`.";
        let mut argv = self.list(COMMAND);
        let Some(program) = argv.first_mut() else {
            let cause = "the `command` runtime has no `orchestrator.command`";
            return Err(self.blame(RUNTIME, Problem::new(cause, hint)));
        };
        let Some(found) = self.find_program(program) else {
            let cause = format!("the program `{program}` was not found");
            return Err(self.blame(COMMAND, Problem::new(cause, hint)));
        };
        *program = found.display().to_string();
        Ok(Agent::Command(argv))
    }

    /// An agent is written as `{command: […], state: […]}`, or as its command alone.
    fn acp(&self, name: &str, model: Option<&str>) -> Result<Agent, Problem> {
        let row = self.setting(ACP_AGENTS).map_or(&Value::Null, |agents| &agents.value[name]);
        let mut argv = words(row.get("command").unwrap_or(row));
        let Some(found) = argv.first().and_then(|program| self.find_program(program)) else {
            let cause = format!("the program of `{name}` was not found");
            let hint = "Write its `command` as a list, like [my-agent, acp].";
            return Err(self.blame(ACP_AGENTS, Problem::new(cause, hint)));
        };
        argv[0] = found.display().to_string();

        let state = words(&row["state"]).iter().map(|path| expand_home(&self.env, path)).collect();
        Ok(Agent::Acp { name: name.into(), argv, state, model: model.map(String::from) })
    }

    fn find_program(&self, name: &str) -> Option<PathBuf> {
        let folder = std::env::current_dir().or_log("the current folder is not known")?;
        which::which_in(expand_home(&self.env, name), self.env.get("PATH"), folder).ok()
    }

    /// Where a host's program is, if it is installed.
    pub(crate) fn program(&self, host: &Host) -> Result<PathBuf, Problem> {
        let key = host.path_key();
        let name = self.text(&key).unwrap_or(host.program);
        self.find_program(name).ok_or_else(|| {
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
        let Some((provider, model)) = provider_of(model, default, base_url.as_deref()) else {
            let cause = format!("it is not clear who provides the model `{model}`");
            return Err(Problem::new(cause, example));
        };

        let base_url = base_url.or_else(|| self.credential(provider, "base_url"));
        let key = self.env.get(provider.key_variable).filter(|key| !key.is_empty()).cloned();
        let key = key.or_else(|| self.credential(provider, "api_key"));
        // A server of the user's own, such as a proxy, may need no key.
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

    /// A field of Python Ouroboros's `credentials.yaml`, which we read and never write. Its
    /// template's placeholders, such as `YOUR_API_KEY`, count as unset.
    pub(super) fn credential(&self, provider: &Provider, field: &str) -> Option<String> {
        let name = if provider.name == "gemini" { "google" } else { provider.name };
        let value =
            self.credentials.as_ref()?.get("providers")?.get(name)?.get(field)?.text(field).ok()?;
        (!value.starts_with("YOUR_")).then(|| value.into())
    }
}

/// Who provides `model`, and the name by which they know it.
///
/// A prefix decides first, as in `ollama/qwen3`. Then comes the `default`; then OpenAI's protocol,
/// if there is a `base_url`; and last the model's family, as in `claude-…`.
fn provider_of<'a>(
    model: &'a str,
    default: Option<&'static Provider>,
    base_url: Option<&str>,
) -> Option<(&'static Provider, &'a str)> {
    let is_openrouter = |provider: &Provider| provider.name == "openrouter";
    if let Some((prefix, rest)) = model.split_once('/')
        && let Some(named) = Provider::named(prefix)
        // OpenRouter's own names begin with a vendor, so there `openai/gpt-x` stays whole.
        && (is_openrouter(named) || !default.is_some_and(is_openrouter))
    {
        return Some((named, rest));
    }

    let makes_it = |provider: &&Provider| provider.families.iter().any(|f| model.starts_with(f));
    let provider = match (default, base_url) {
        (Some(default), _) => default,
        (None, Some(_)) => Provider::named("openai")?,
        (None, None) => PROVIDERS.iter().find(makes_it)?,
    };
    Some((provider, model))
}

/// The items of a list as text. YAML reads a word like `8080` as a number.
fn words(list: &Value) -> Vec<String> {
    let items = list.as_array().into_iter().flatten();
    items.map(|word| word.as_str().map_or_else(|| word.to_string(), String::from)).collect()
}
