//! A coding agent as data: how it is called, where it keeps its files, and how Ouroboros is
//! installed into it. Each host is one row of [`HOSTS`].

mod catalogue;
mod driver;
mod files;
mod installation;

use std::path::PathBuf;

use ouroboros_core::regex;
use ouroboros_workspace::Env;

pub use self::catalogue::HOSTS;
pub(crate) use self::driver::ModelChoice;
pub use self::driver::{Driver, HostTransport, Invocation};
pub(crate) use self::files::HostFiles;
pub use self::files::{configures_host, resolve_place};
pub use self::installation::{
    ExtraFile, Installation, Registration, ServerCommand, SettingsFormat,
};

/// A coding agent that Ouroboros can drive, and can be installed into.
///
/// It has no default, so that the compiler names any field that a new row lacks.
#[derive(Debug)]
pub struct Host {
    /// Its name in the configuration.
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    /// The name of its program on `PATH`.
    pub program: &'static str,
    /// Its name in messages.
    pub title: &'static str,
    /// Whose models it runs, unless that is the user's choice.
    pub vendor: Option<&'static str>,
    /// How to get it. This completes the sentence "Install it with …".
    pub install: &'static str,
    /// The hint that is shown when its credentials are refused.
    pub(crate) log_in: &'static str,
    /// The version that has been run against a mock model. A row without one was written from the
    /// host's documentation.
    pub tried: Option<&'static str>,
    /// Its models for the frugal, standard and frontier tiers, where it has names that last.
    pub tiers: Option<[&'static str; 3]>,
    pub reports: ReportedUsage,
    pub driver: Driver,
    pub installation: Installation,
}

/// How much a host says about what a call has spent. Each level includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ReportedUsage {
    Nothing,
    Tokens,
    Cost,
}

impl Host {
    /// Finds a host by its name or an alias. `Codex-CLI` and `codex_cli` both mean `codex`.
    pub fn named(name: &str) -> Option<&'static Self> {
        let name = name.trim().to_lowercase().replace('-', "_");
        HOSTS.iter().find(|host| {
            host.aliases.contains(&&*name) || host.name == name.trim_end_matches("_cli")
        })
    }

    /// The setting that names its program.
    pub fn path_key(&self) -> String {
        // Python Ouroboros has no host's name in the key of its first host.
        if self.name == "claude" {
            "orchestrator.cli_path".into()
        } else {
            format!("orchestrator.{}_cli_path", self.name)
        }
    }

    /// The folder that holds its configuration.
    pub fn folder(&self, env: &Env) -> Option<PathBuf> {
        self.driver.files.folder(env)
    }

    /// Whether it is worth asking, although the user has not named it.
    pub fn may_be_logged_in(&self, env: &Env) -> bool {
        let variables = self.driver.login_variables;
        variables.is_empty() || variables.iter().any(|name| env.contains_key(*name))
    }

    /// Whether the user has pointed the host at another provider, which would not know the names
    /// in [`Self::tiers`].
    pub fn is_redirected(&self, env: &Env) -> bool {
        let Some((folder, file)) = self.folder(env).zip(self.driver.files.settings.first()) else {
            return false;
        };
        let chooses_provider = regex!(r"(?m)^\s*(?:model_provider|profile)\s*=");
        fs_err::read_to_string(folder.join(file)).is_ok_and(|text| chooses_provider.is_match(&text))
    }
}
