//! Configuration: defaults, then `config.yaml`, then our own file, then variables, then flags.
//!
//! Nothing is read from the project: a repository must not choose a program, an address or a key.

mod agent;
mod backend;
mod edit;
mod files;
mod keys;
mod load;
mod roles;
mod servers;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ouroboros_checks::Allowances;
use ouroboros_core::document::{Node, Problem};
use ouroboros_core::event::Options;
use ouroboros_core::limits::Limits;
use ouroboros_core::log::OrLog;
use ouroboros_core::redact::{Redactor, is_secret_name};
use ouroboros_engine::{Pool, Settings, ToolBounds};
use ouroboros_plugins::PluginStore;
use ouroboros_workspace::{Env, Mechanism};
use serde_json::Value;

pub(crate) use self::edit::{init, set, set_own};
use self::files::document;
pub(crate) use self::files::read_text;
pub(crate) use self::keys::{KEYS, SettingKey};
use crate::args::Overrides;
use crate::switching;

/// Python Ouroboros reads this file too.
const SHARED_FILE: &str = "config.yaml";
/// This one is for the keys and values that Python Ouroboros would not understand.
pub(crate) const OWN_FILE: &str = "settings.yaml";
const MAX_BYTES: u64 = 1_000_000;

pub(crate) struct Config {
    pub(crate) state: PathBuf,
    env: Env,
    values: BTreeMap<&'static str, SettingValue>,
    credentials: Option<Node>,
    /// The keys in the files that are not ours.
    unread: Vec<String>,
    /// The flags that it was loaded with, which a new job records.
    flags: Overrides,
}

pub(crate) struct SettingValue {
    pub(crate) value: Value,
    /// A default has none.
    pub(crate) source: Option<SettingSource>,
}

/// Where a setting got its value.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum SettingSource {
    File { path: PathBuf, line: usize },
    Variable(String),
    Flag(&'static str),
}

impl SettingValue {
    fn is_from_file(&self) -> bool {
        matches!(self.source, Some(SettingSource::File { .. }))
    }
}

impl fmt::Display for SettingSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { path, line } => write!(formatter, "{}:{line}", path.display()),
            Self::Variable(name) => formatter.write_str(name),
            Self::Flag(flag) => formatter.write_str(flag),
        }
    }
}

/// The variables of this process, but for any that are not text.
pub(crate) fn environment() -> Env {
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    usual_variables(variables, cfg!(windows))
}

/// Windows writes `Path`, takes a name in any case, and has no `HOME`.
fn usual_variables(variables: impl Iterator<Item = (String, String)>, is_windows: bool) -> Env {
    let mut env = Env::new();
    // Gemini CLI passes on a key that is not set as an empty one, which would hide a saved key.
    for (name, value) in
        variables.filter(|(name, value)| !value.is_empty() || !is_secret_name(name))
    {
        env.insert(if is_windows { name.to_uppercase() } else { name }, value);
    }
    if let Some(profile) = env.get("USERPROFILE").filter(|_| is_windows).cloned() {
        env.entry("HOME".into()).or_insert(profile);
    }
    env
}

pub(crate) fn state_folder(env: &Env) -> Result<PathBuf, Problem> {
    let variable = |name| env.get(name).filter(|value| !value.is_empty());
    if let Some(folder) = variable("OUROBOROS_HOME") {
        return Ok(expand_home(env, folder));
    }
    match variable("HOME").or(variable("USERPROFILE")) {
        Some(home) => Ok(Path::new(home).join(".ouroboros")),
        None => Err(Problem::new(
            "there is no home folder to keep state in",
            "Set HOME or OUROBOROS_HOME.",
        )),
    }
}

/// Every secret that we can know of, even if the configuration is faulty.
pub(crate) fn secrets(env: Env) -> Vec<String> {
    let in_variables = secrets_in(&env);
    // The fault is the command's to report. No key in the state folder is used until it is mended.
    Config::load(env, &Overrides::new()).map_or(in_variables, |config| config.secrets())
}

fn secrets_in(env: &Env) -> Vec<String> {
    // A value like that of `SSH_KEY=/home/ann/id` says where a secret is, and is none itself.
    let secrets =
        env.iter().filter(|(name, value)| is_secret_name(name) && !value.starts_with('/'));
    secrets.map(|(_, value)| value.clone()).collect()
}

/// Replaces a leading `~/` with the home folder.
fn expand_home(env: &Env, path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), env.get("HOME")) {
        (Some(rest), Some(home)) => Path::new(home).join(rest),
        _ => path.into(),
    }
}

/// What stands in the place of a variable of Python Ouroboros that we do not read.
fn instead_of_variable(name: &str) -> Option<&'static str> {
    let name = name.strip_prefix("OUROBOROS_")?;
    let matches = |pattern: &str| match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == pattern,
    };
    let mut rows = switching::UNREAD_VARIABLES.iter();
    rows.find(|(patterns, _)| patterns.split(' ').any(matches)).map(|(_, instead)| *instead)
}

impl Config {
    /// Each key and variable that is set and has no effect, with what stands in its place.
    pub(crate) fn unread(&self) -> Vec<(String, &'static str)> {
        let mut unread = Vec::new();
        for key in &self.unread {
            let instead = switching::instead_of(key).unwrap_or("It has no meaning here.");
            unread.push((key.clone(), instead));
        }
        for name in self.env.keys() {
            unread.extend(instead_of_variable(name).map(|instead| (name.clone(), instead)));
        }
        unread
    }

    pub(crate) fn setting(&self, name: &str) -> Option<&SettingValue> {
        debug_assert!(SettingKey::named(name).is_some(), "{name}");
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
        self.count_if_set(name).unwrap_or_default()
    }

    fn count_if_set(&self, name: &str) -> Option<usize> {
        self.setting(name)?.value.as_u64()?.try_into().ok()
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
        Redactor::new(self.secrets())
    }

    fn secrets(&self) -> Vec<String> {
        let mut secrets = secrets_in(&self.env);
        for provider in &ouroboros_agents::PROVIDERS {
            secrets.extend(self.credential(provider, "api_key"));
        }
        secrets
    }

    /// The options of a run whose request chooses nothing.
    fn run_defaults(&self) -> Options {
        let evolves = self.flag("execution.auto_evolve");
        let value = |name| self.setting(name).map(|setting| &setting.value);
        Options {
            jobs: self.count("orchestrator.max_parallel_workers"),
            attempts: self.count("execution.ac_retry_attempts") + 1,
            generations: if evolves {
                self.count("execution.auto_evolve_max_generations")
            } else {
                1
            },
            limits: Limits {
                seconds: value("limits.run_seconds").and_then(Value::as_u64),
                tokens: value("limits.tokens").and_then(Value::as_u64),
                cost_usd: value("limits.cost_usd").and_then(Value::as_f64),
            },
            overrides: self.flags.clone(),
            ..Options::default()
        }
    }

    pub(crate) fn remote(&self) -> Result<String, Problem> {
        let missing = || {
            Problem::new("a pool needs a git remote", "Give `--remote URL`, or set `pool.remote`.")
        };
        Ok(expand_home(&self.env, self.text("pool.remote").ok_or_else(missing)?)
            .display()
            .to_string())
    }

    fn pool(&self) -> Result<Option<Pool>, Problem> {
        if self.text("pool.executor") != Some("temporal") {
            return Ok(None);
        }
        let executor = ouroboros_pool::executor(self.text("pool.queue").unwrap_or_default())?;
        Ok(Some(Pool { executor, remote: self.remote()? }))
    }

    fn path(&self, name: &str) -> Option<PathBuf> {
        self.text(name).map(|path| expand_home(&self.env, path))
    }

    /// All that the engine needs. Faulty MCP servers are left out, since only a run needs them, and
    /// that asks for [`Self::servers`] first.
    pub(crate) fn settings(&self) -> std::io::Result<Settings> {
        let sandbox = self.text("checks.sandbox");
        let is_allowed = |one: &Mechanism| sandbox == Some("auto") || sandbox == Some(one.name());
        let credentials = self.list("checks.registry_credentials");
        let credentials = credentials.iter().map(|path| expand_home(&self.env, path));
        let plugins = PluginStore::of(&std::path::absolute(&self.state)?);
        Ok(Settings {
            state: self.state.clone(),
            env: self.env.clone(),
            own_program: std::env::current_exe()?,
            redactor: self.redactor(),
            mechanisms: Mechanism::ALL.into_iter().filter(is_allowed).collect(),
            allowances: Allowances {
                network: self.flag("checks.network"),
                env: self.list("checks.env"),
                files: self.list("checks.files"),
                registry_credentials: credentials.collect(),
                browser: self.text("checks.browser").map(String::from),
            },
            agents: self.agents(),
            pool: self.pool(),
            remote: self.remote().ok(),
            original_database: self.path("persistence.database_path").unwrap_or_default(),
            agents_folder: self.path("llm.agents_dir"),
            servers: self.servers().or_log("the MCP servers are left out").unwrap_or_default(),
            nesting: self.count("limits.nesting"),
            collector: self.text("otel.endpoint").map(String::from),
            silence: self.seconds("limits.silence_seconds"),
            longest_wait: self.flag("limits.wait").then(|| self.seconds("limits.wait_seconds")),
            notify_command: match &self.list("notify.command")[..] {
                [line] => vec!["sh".into(), "-c".into(), line.clone()],
                words => words.into(),
            },
            attempt_timeout: self.seconds("limits.attempt_seconds"),
            model_timeout: self.seconds("llm.timeout_seconds"),
            role_tools: self.flag("llm.tools").then(|| ToolBounds {
                turns: self.count("llm.max_turns"),
                tokens: self.count("llm.max_tokens") as u64,
            }),
            check_timeout: self.seconds("execution.verify_command_timeout_seconds"),
            probe_time: self
                .count_if_set("checks.probe_seconds")
                .map(|seconds| Duration::from_secs(seconds as u64)),
            most_unpinned_lines: self.count_if_set("checks.max_unpinned"),
            cache_bytes: self.count("checks.cache_megabytes") as u64 * 1_000_000,
            deliberative: self.text("consensus.mode") == Some("deliberative"),
            branch_prefix: self.text("git.branch_prefix").unwrap_or_default().into(),
            describe_pull_request: ouroboros_ui::pull_request_body,
            run_defaults: self.run_defaults(),
            on_rewind: Arc::new(move |project| plugins.announce_rewind(project)),
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn windows_gets_the_names_that_unix_has_and_an_empty_key_is_unset() {
        let given = [("Path", "C:/bin"), ("USERPROFILE", "C:/ann"), ("GEMINI_API_KEY", "")];
        for (is_windows, expected) in [(true, "HOME PATH USERPROFILE"), (false, "Path USERPROFILE")]
        {
            let variables = given.into_iter().map(|(name, value)| (name.into(), value.into()));
            let names: Vec<_> = super::usual_variables(variables, is_windows).into_keys().collect();
            assert_eq!(names.join(" "), expected);
        }
    }
}
