//! Configuration: defaults, then `config.yaml`, then our own file, then variables, then flags.
//!
//! Nothing is read from the project: a repository must not choose a program, an address or a key.

mod agent;
mod edit;
mod files;
mod keys;
mod roles;
mod servers;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ouroboros_checks::Allowances;
use ouroboros_core::document::{Node, Problem};
use ouroboros_core::event::Options;
use ouroboros_core::limits::Limits;
use ouroboros_core::redact::{Redactor, is_secret_name};
use ouroboros_core::text;
use ouroboros_engine::{Pool, Settings};
use ouroboros_workspace::{Env, Mechanism};
use serde_json::Value;

pub(crate) use self::edit::{init, set, set_own};
use self::files::{document, saved_variables};
pub(crate) use self::files::{read_bounded, read_text};
pub(crate) use self::keys::{KEYS, Key};
use crate::args::Overrides;
use crate::switching;

/// Shared with Python Ouroboros.
const SHARED_FILE: &str = "config.yaml";
/// For keys and values that it would not understand.
pub(crate) const OWN_FILE: &str = "settings.yaml";
const MAX_BYTES: u64 = 1_000_000;

pub(crate) struct Config {
    pub(crate) state: PathBuf,
    env: Env,
    values: BTreeMap<&'static str, Setting>,
    credentials: Option<Node>,
    /// The keys in the files that are not ours.
    unread: Vec<String>,
}

pub(crate) struct Setting {
    pub(crate) value: Value,
    /// A file with its line, a variable or a flag. Nothing for a default.
    pub(crate) source: Option<String>,
}

impl Setting {
    fn is_from_file(&self) -> bool {
        self.source.as_ref().is_some_and(|source| source.contains(".yaml:"))
    }
}

pub(crate) fn environment() -> Env {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

pub(crate) fn state_folder(env: &Env) -> Result<PathBuf, Problem> {
    let set = |name| env.get(name).filter(|value| !value.is_empty());
    let folder = set("OUROBOROS_HOME").map(|path| expand(env, path));
    let folder =
        folder.or_else(|| Some(Path::new(set("HOME").or(set("USERPROFILE"))?).join(".ouroboros")));
    folder.ok_or_else(|| {
        Problem::new("there is no home folder to keep state in", "Set HOME or OUROBOROS_HOME.")
    })
}

fn expand(env: &Env, path: &str) -> PathBuf {
    path.strip_prefix("~/")
        .zip(env.get("HOME"))
        .map_or(path.into(), |(rest, home)| Path::new(home).join(rest))
}

impl Config {
    pub(crate) fn load(mut env: Env, flags: &Overrides) -> Result<Self, Problem> {
        let state = state_folder(&env)?;
        for (name, value) in saved_variables(&state.join(".env"))? {
            env.entry(name).or_insert(value);
        }
        let credentials = document(&state.join("credentials.yaml"))?;
        let mut config = Self { state, env, values: BTreeMap::new(), credentials, unread: vec![] };
        for key in KEYS.iter().filter(|key| !key.default.is_empty()) {
            config
                .values
                .insert(key.name, Setting { value: key.parse(key.default)?, source: None });
        }
        for path in [SHARED_FILE, OWN_FILE].map(|file| config.state.join(file)) {
            if let Some(root) = document(&path)? {
                config.take(&root, &path).map_err(|problem| problem.in_file(path.display()))?;
            }
        }
        for key in KEYS {
            let mut names = key.variables.iter().map(|name| format!("OUROBOROS_{name}"));
            let set = names.find_map(|name| {
                Some((config.env.get(&name).filter(|v| !v.is_empty())?.clone(), name))
            });
            if let Some((typed, name)) = set {
                config.overrule(key, &typed, &name)?;
            }
        }
        for (name, flag) in [
            ("orchestrator.runtime_backend", "--runtime"),
            ("llm.backend", "--llm-backend"),
            ("models.default", "--model"),
            ("models.pin", "--pin-models"),
            ("pool.executor", "--executor"),
            ("pool.remote", "--remote"),
            ("pool.queue", "--queue"),
            ("mcp.config", "--mcp-config"),
        ] {
            if let Some((key, typed)) = Key::named(name).zip(flags.get(flag)) {
                config.overrule(key, typed, flag)?;
            }
        }
        Ok(config)
    }

    fn overrule(&mut self, key: &'static Key, typed: &str, source: &str) -> Result<(), Problem> {
        let value = key.parse(typed).map_err(|problem| problem.in_file(source))?;
        self.values.insert(key.name, Setting { value, source: Some(source.into()) });
        Ok(())
    }

    /// Foreign keys are Python Ouroboros's and are passed over, unless one is a slip for ours.
    fn take(&mut self, root: &Node, path: &Path) -> Result<(), Problem> {
        let parts = || KEYS.iter().filter_map(|key| key.name.split_once('.'));
        let slip = |line, typed: &str, meant: &str| {
            Err(Problem::at(
                line,
                format!("`{typed}` is not a setting"),
                format!("Did you mean {meant}?"),
            ))
        };
        for section in root.entries("the configuration")? {
            let leaves = || parts().filter(|(name, _)| *name == section.key).map(|(_, leaf)| leaf);
            if leaves().next().is_none() {
                if let Some(meant) = text::nearest(&section.key, parts().map(|(name, _)| name)) {
                    return slip(section.line, &section.key, &format!("`{meant}`"));
                }
                let misplaced = |(name, leaf): &(&str, &str)| {
                    section.key == *leaf || section.key == format!("{name}.{leaf}")
                };
                if let Some((name, leaf)) = parts().find(misplaced) {
                    return slip(
                        section.line,
                        &section.key,
                        &format!("`{leaf}`, indented under `{name}:`"),
                    );
                }
                self.unread.push(section.key.clone());
                continue;
            }
            for entry in section.node.entries(&format!("`{}`", section.key))? {
                if let Some(key) = Key::named(&format!("{}.{}", section.key, entry.key)) {
                    if !entry.node.is_null() {
                        let source = Some(format!("{}:{}", path.display(), entry.line));
                        self.values
                            .insert(key.name, Setting { value: key.read(&entry.node)?, source });
                    }
                } else if let Some(meant) = text::nearest(&entry.key, leaves())
                    .filter(|_| !entry.key.ends_with("_cli_path"))
                {
                    return slip(entry.line, &entry.key, &format!("`{meant}`"));
                } else if !entry.node.is_null() {
                    self.unread.push(format!("{}.{}", section.key, entry.key));
                }
            }
        }
        Ok(())
    }

    /// Each key and variable that is set and has no effect, with what stands in its place.
    pub(crate) fn unread(&self) -> Vec<(String, &'static str)> {
        let keys = self.unread.iter().map(|key| {
            (key.clone(), switching::instead_of(key).unwrap_or("It has no meaning here."))
        });
        let variable = |name: &String| {
            let own = name.strip_prefix("OUROBOROS_")?;
            let covers = |known: &str| {
                known.strip_suffix('*').map_or(own == known, |start| own.starts_with(start))
            };
            let (_, instead) = switching::UNREAD_VARIABLES
                .iter()
                .find(|(names, _)| names.split(' ').any(covers))?;
            Some((name.clone(), *instead))
        };
        keys.chain(self.env.keys().filter_map(variable)).collect()
    }

    pub(crate) fn setting(&self, name: &str) -> Option<&Setting> {
        debug_assert!(Key::named(name).is_some(), "{name}");
        self.values.get(name)
    }

    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.setting(name)?.value.as_str().filter(|text| !text.is_empty())
    }

    fn list(&self, name: &str) -> Vec<String> {
        let items = self.setting(name).and_then(|setting| setting.value.as_array());
        items.into_iter().flatten().filter_map(Value::as_str).map(String::from).collect()
    }

    pub(crate) fn flag(&self, name: &str) -> bool {
        self.setting(name).is_some_and(|setting| setting.value == true)
    }

    pub(crate) fn count(&self, name: &str) -> usize {
        self.setting(name)
            .and_then(|setting| setting.value.as_u64()?.try_into().ok())
            .unwrap_or_default()
    }

    pub(crate) fn seconds(&self, name: &str) -> Duration {
        Duration::from_secs(self.count(name) as u64)
    }

    /// Says where the setting that is at fault was made.
    fn blame(&self, name: &str, problem: Problem) -> Problem {
        match self.setting(name).and_then(|setting| setting.source.as_ref()) {
            Some(source) => problem.in_file(source),
            None => problem,
        }
    }

    pub(crate) fn redactor(&self) -> Redactor {
        let is_secret = |name: &str, value: &str| is_secret_name(name) && !value.starts_with('/');
        let variables = self
            .env
            .iter()
            .filter(|(name, value)| is_secret(name, value))
            .map(|(_, value)| value.clone());
        let stored = ouroboros_agents::PROVIDERS
            .iter()
            .filter_map(|provider| self.credential(provider, "api_key"));
        Redactor::new(variables.chain(stored))
    }

    /// The options of a run that is given no flags.
    pub(crate) fn options(&self, no_auto_evolve: bool) -> Options {
        let repairs = self.flag("execution.auto_evolve") && !no_auto_evolve;
        let value = |name| self.setting(name).map(|setting| &setting.value);
        Options {
            jobs: self.count("orchestrator.max_parallel_workers"),
            attempts: self.count("execution.ac_retry_attempts") + 1,
            generations: if repairs {
                self.count("execution.auto_evolve_max_generations")
            } else {
                1
            },
            limits: Limits {
                seconds: value("limits.run_seconds").and_then(Value::as_u64),
                tokens: value("limits.tokens").and_then(Value::as_u64),
                cost_usd: value("limits.cost_usd").and_then(Value::as_f64),
            },
            ..Options::default()
        }
    }

    pub(crate) fn remote(&self) -> Result<String, Problem> {
        let missing = || {
            Problem::new("a pool needs a git remote", "Give `--remote URL`, or set `pool.remote`.")
        };
        Ok(expand(&self.env, self.text("pool.remote").ok_or_else(missing)?).display().to_string())
    }

    fn pool(&self) -> Result<Option<Pool>, Problem> {
        let pool = || {
            Ok(Pool {
                executor: ouroboros_pool::executor(self.text("pool.queue").unwrap_or_default())?,
                remote: self.remote()?,
            })
        };
        (self.text("pool.executor") == Some("temporal")).then(pool).transpose()
    }

    /// Faulty MCP servers are left out: only a run needs them, and it asks for [`Self::servers`] first.
    pub(crate) fn settings(&self) -> std::io::Result<Settings> {
        let wanted = self.text("checks.sandbox");
        let path = |path: &String| expand(&self.env, path);
        Ok(Settings {
            state: self.state.clone(),
            env: self.env.clone(),
            own_program: std::env::current_exe()?,
            redactor: self.redactor(),
            mechanisms: Mechanism::ALL
                .into_iter()
                .filter(|m| wanted == Some("auto") || wanted == Some(m.name()))
                .collect(),
            allowances: Allowances {
                network: self.flag("checks.network"),
                env: self.list("checks.env"),
                files: self.list("checks.files"),
                registry_credentials: self
                    .list("checks.registry_credentials")
                    .iter()
                    .map(path)
                    .collect(),
                browser: self.text("checks.browser").map(String::from),
            },
            agents: self.agents(),
            pool: self.pool(),
            remote: self.remote().ok(),
            original_database: self
                .text("persistence.database_path")
                .map(|path| expand(&self.env, path))
                .unwrap_or_default(),
            agents_folder: self.text("llm.agents_dir").map(|folder| expand(&self.env, folder)),
            servers: self.servers().unwrap_or_default(),
            nesting: self.count("limits.nesting"),
            collector: self.text("otel.endpoint").map(String::from),
            silence: self.seconds("limits.silence_seconds"),
            attempt_timeout: self.seconds("limits.attempt_seconds"),
            model_timeout: self.seconds("llm.timeout_seconds"),
            check_timeout: self.seconds("execution.verify_command_timeout_seconds"),
            deliberative: self.text("consensus.mode") == Some("deliberative"),
        })
    }
}
