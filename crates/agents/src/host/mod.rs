//! A coding agent as data: how it is called, what it prints, and where it keeps its state.

mod catalogue;

use std::path::{Path, PathBuf};

use ouroboros_core::regex;
use ouroboros_workspace::{Env, Policy};

pub(crate) use self::catalogue::ANY_ACP;
pub use self::catalogue::HOSTS;
use crate::mcp::Server;
use crate::stream::Dialect;

type WithServers = fn(&[&Server], &mut Env) -> Vec<String>;

#[derive(Debug)]
pub struct Host {
    /// Its name in the configuration.
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub program: &'static str,
    pub title: &'static str,
    /// Whose models it runs, unless that is the user's choice.
    pub vendor: Option<&'static str>,
    pub install: &'static str,
    /// The version that has been run against a mock model. The others are built from their documentation.
    pub tried: Option<&'static str>,
    /// Its models for the frugal, standard and frontier tiers, where it has names that last.
    pub tiers: Option<[&'static str; 3]>,
    pub reports: Reports,
    pub working: Call,
    /// With its tools off. One that has no way to that makes no model calls.
    pub asking: Option<Call>,
    pub(crate) log_in: &'static str,
    pub(crate) model: ModelBy,
    /// The arguments that give it MCP servers for one call. Over ACP they are part of the session.
    pub(crate) with_servers: Option<WithServers>,
    /// Its own sandbox does not nest in ours, and is needed without it.
    pub(crate) self_confined: &'static [&'static str],
    pub(crate) confined_by_us: &'static [&'static str],
    /// Defaults for variables that the user has not set.
    pub(crate) env: &'static [(&'static str, &'static str)],
    /// Its folder: the first of these whose variable is set.
    folder: &'static [&'static str],
    /// What else it writes to.
    state: &'static [&'static str],
    /// Earlier conversations, which may hold a Seed or hidden checks. Those that end in `/` are folders.
    transcripts: &'static [&'static str],
    /// What would run a worker's commands later, outside the sandbox.
    settings: &'static [&'static str],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reports {
    Nothing,
    Tokens,
    Cost,
}

/// In arguments, `{files}` is a folder of this call's own, `{instructions}` a role's, and `{prompt}` the
/// prompt. Without those, the prompt goes to standard input, with the instructions before it.
#[derive(Debug, Clone, Copy)]
pub struct Call {
    pub transport: Transport,
    pub(crate) arguments: &'static [&'static str],
    pub(crate) env: &'static [(&'static str, &'static str)],
    pub(crate) files: &'static [(&'static str, &'static str)],
}

#[derive(Debug, Clone, Copy)]
pub enum Transport {
    Stream(Dialect),
    Acp,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum ModelBy {
    Flag,
    /// The same, but it writes `4.6` where others write `4-6`.
    DottedFlag,
    /// A layer of configuration, as dsh takes it.
    Patch,
    /// Only its own settings choose.
    Itself,
}

impl Host {
    pub fn named(name: &str) -> Option<&'static Self> {
        let name = name.trim().to_lowercase().replace('-', "_");
        HOSTS.iter().find(|host| {
            host.aliases.contains(&&*name) || host.name == name.trim_end_matches("_cli")
        })
    }

    /// The configuration key that names its program.
    pub fn path_key(&self) -> String {
        if self.name == "claude" {
            "orchestrator.cli_path".into()
        } else {
            format!("orchestrator.{}_cli_path", self.name)
        }
    }

    /// Where its configuration is.
    pub fn folder(&self, env: &Env) -> Option<PathBuf> {
        self.folder.iter().find_map(|place| resolve(place, env))
    }

    /// Whether the user has pointed the host at another provider, which would not know its tiers' names.
    pub fn is_redirected(&self, env: &Env) -> bool {
        let settings = self.folder(env).zip(self.settings.first());
        let settings =
            settings.and_then(|(folder, file)| fs_err::read_to_string(folder.join(file)).ok());
        settings
            .is_some_and(|text| regex!(r"(?m)^\s*(?:model_provider|profile)\s*=").is_match(&text))
    }

    /// Lets the host keep its own state, such as a refreshed token.
    pub(crate) fn admit(&self, policy: &mut Policy, env: &mut Env) -> std::io::Result<()> {
        for (name, value) in self.env {
            let value = resolve(value, env)
                .map_or_else(|| (*value).into(), |path| path.display().to_string());
            env.entry((*name).into()).or_insert(value);
        }
        // A rule holds only for a path that exists.
        for (path, is_folder) in
            self.places(self.state, env).chain(self.places(self.transcripts, env))
        {
            if is_folder {
                fs_err::create_dir_all(path)?;
            }
        }
        self.folder(env).map(fs_err::create_dir_all).transpose()?;
        policy.readable.extend(self.places(self.settings, env).map(|(path, _)| path));
        policy
            .writable
            .extend(self.places(self.state, env).map(|(path, _)| path).chain(self.folder(env)));
        Ok(())
    }

    /// Those of every host: one may have written the checks that another works against.
    pub(crate) fn all_transcripts(env: &Env) -> impl Iterator<Item = PathBuf> {
        HOSTS.iter().flat_map(|host| host.places(host.transcripts, env)).map(|(path, _)| path)
    }

    /// Each with whether it is a folder. One that does not begin with a variable is in the host's folder.
    fn places(
        &self,
        places: &'static [&'static str],
        env: &Env,
    ) -> impl Iterator<Item = (PathBuf, bool)> {
        places.iter().filter_map(move |place| {
            let path = if place.starts_with('$') {
                resolve(place, env)?
            } else {
                self.folder(env)?.join(place)
            };
            Some((path, place.ends_with('/')))
        })
    }
}

/// The path that `$VARIABLE/rest` stands for, if the variable is set or is one of XDG's.
pub fn resolve(place: &str, env: &Env) -> Option<PathBuf> {
    let (name, rest) = place.strip_prefix('$')?.split_once('/').unwrap_or((&place[1..], ""));
    let usual = [
        ("XDG_CONFIG_HOME", ".config"),
        ("XDG_DATA_HOME", ".local/share"),
        ("XDG_STATE_HOME", ".local/state"),
        ("XDG_CACHE_HOME", ".cache"),
    ];
    let usual = || {
        Some(Path::new(env.get("HOME")?).join(usual.iter().find(|(known, _)| *known == name)?.1))
    };
    let start =
        env.get(name).filter(|value| !value.is_empty()).map(PathBuf::from).or_else(usual)?;
    Some(start.join(rest).components().collect())
}
