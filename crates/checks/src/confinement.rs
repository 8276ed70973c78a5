//! What is kept from a check: most of the user's variables, and every file of credentials.

use std::path::PathBuf;

use ouroboros_core::confinement::Confinement;
use ouroboros_core::regex;
use ouroboros_toolchains::environment;
use ouroboros_workspace::{Env, Protection, Sandbox, SandboxPolicy};

use crate::config::{Allowances, CheckoutConfig};
use crate::prepared_checkout::PreparedCheckout;

/// Files and folders in the home folder that hold credentials. Each toolchain adds its own.
const CREDENTIALS: &[&str] = &[
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".netrc",
    ".git-credentials",
    ".pgpass",
    ".password-store",
    ".vault-token",
    ".terraform.d",
    ".bash_history",
    ".zsh_history",
    ".mozilla",
    ".cache/huggingface/token",
    ".config/gh",
    ".config/gcloud",
    ".config/git/credentials",
    ".config/op",
    ".config/google-chrome",
    ".config/chromium",
    ".config/github-copilot",
    ".local/share/keyrings",
    ".local/share/opencode",
    "Library/Keychains",
    ".claude",
    ".claude.json",
    ".codex",
    ".gemini",
    ".copilot",
    ".ouroboros",
    "Library/Cookies",
    "Library/Application Support/Google/Chrome",
    "Library/Application Support/Chromium",
    "Library/Application Support/Firefox",
];

/// Settings in the home folder that checks may read, unless they hold a credential too.
const SETTINGS_WITH_CREDENTIALS: [&str; 6] =
    [".bashrc", ".zshrc", ".zshenv", ".profile", ".bash_profile", ".env"];

/// Variables that lead to credentials somewhere else.
const CREDENTIAL_VARIABLES: [&str; 4] =
    ["CODEX_HOME", "CLAUDE_CONFIG_DIR", "SSH_AUTH_SOCK", "GOOGLE_APPLICATION_CREDENTIALS"];

/// What is enforced on a check that runs in `sandbox` with these `allowances`.
pub fn confinement(sandbox: &Sandbox, allowances: &Allowances) -> Confinement {
    let mut confinement =
        Confinement { mechanism: sandbox.mechanism().name().into(), ..Confinement::default() };
    for protection in Protection::ALL {
        let is_waived = protection == Protection::NoNetwork && allowances.network;
        if sandbox.gives(protection) && !is_waived {
            confinement.enforced.push(protection.description().into());
        } else {
            confinement.not_enforced.push(protection.description().into());
        }
    }
    confinement
}

/// Where Temporal's client finds its settings and its key, for a user who has the variables `env`.
pub fn temporal_credentials(env: &Env) -> Vec<PathBuf> {
    let places = [
        ("HOME", ".config/temporalio"),
        ("HOME", "Library/Application Support/temporalio"),
        ("XDG_CONFIG_HOME", "temporalio"),
        ("APPDATA", "temporalio"),
    ];
    let path_in = |variable| env.get(variable).filter(|path| !path.is_empty()).map(PathBuf::from);
    let folders = places.into_iter().filter_map(|(above, name)| Some(path_in(above)?.join(name)));
    let files = ["TEMPORAL_CONFIG_FILE", "TEMPORAL_TLS_CLIENT_KEY_PATH"];
    folders.chain(files.into_iter().filter_map(path_in)).collect()
}

/// How a process that has the network may reach the user's registries.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RegistryAccess {
    /// With the credentials that the user lists, and any that a registry's address holds.
    WithCredentials,
    Anonymous,
}

impl CheckoutConfig {
    /// The policy and the variables of a process that installs something in `folder` of a checkout.
    /// It has the network, and is otherwise confined as a check is.
    pub(crate) fn with_network(
        &self,
        prepared: &PreparedCheckout,
        folder: &str,
        access: RegistryAccess,
    ) -> (SandboxPolicy, Env) {
        let has_credentials = access == RegistryAccess::WithCredentials;
        let mut credentials = self.credentials();
        credentials.retain(|path| {
            !has_credentials || !self.allowances.registry_credentials.contains(path)
        });
        let mut policy = prepared.policy.clone();
        policy.hidden.extend(credentials);
        policy.throwaway_overlay = self.throwaway_home();
        policy.network = true;

        let mut env = prepared.env_in(folder);
        if !has_credentials {
            let is_private = |name: &String| !environment::is_harmless_variable(name);
            env.retain(|name, _| !(self.allowances.env.contains(name) && is_private(name)));
        }
        for (name, value) in &self.env {
            if environment::is_registry_variable(name) && (has_credentials || !value.contains('@'))
            {
                env.insert(name.clone(), value.clone());
            }
        }
        (policy, env)
    }

    /// Many tools fail unless they can make a folder of their own at home.
    pub(crate) fn throwaway_home(&self) -> Option<PathBuf> {
        self.home().canonicalize().ok().filter(|home| home.parent().is_some())
    }

    /// The variables of a check. Of the user's it has only those that tools need in order to find
    /// themselves, so that no secret comes along by accident.
    pub(crate) fn check_env(&self) -> Env {
        let mut env = self.env.clone();
        env.retain(|name, _| {
            environment::is_harmless_variable(name) || self.allowances.env.contains(name)
        });
        for (name, value) in environment::all().flat_map(|tools| tools.check_variables) {
            env.insert((*name).into(), (*value).into());
        }
        env
    }

    /// The files and folders that hold the user's credentials.
    pub(crate) fn credentials(&self) -> Vec<PathBuf> {
        let home = self.home();
        let of_toolchains = environment::all().flat_map(|tools| tools.credentials);
        let mut paths: Vec<_> =
            CREDENTIALS.iter().chain(of_toolchains).map(|path| home.join(path)).collect();

        let secret = regex!(concat!(
            r"(?i)_auth|authtoken|password|(?:token|secret|api_?key)\w*\s*=",
            r"|://[^\s/]+:[^\s/]+@",
        ));
        let of_toolchains = environment::all().flat_map(|tools| tools.settings_with_credentials);
        for settings in SETTINGS_WITH_CREDENTIALS.iter().chain(of_toolchains) {
            let path = home.join(settings);
            if fs_err::read(&path)
                .is_ok_and(|text| secret.is_match(&String::from_utf8_lossy(&text)))
            {
                paths.push(path);
            }
        }

        let elsewhere = CREDENTIAL_VARIABLES.into_iter().filter_map(|name| self.env.get(name));
        paths.extend(elsewhere.map(PathBuf::from));
        paths.extend(temporal_credentials(&self.env));
        paths
    }
}

#[cfg(test)]
mod tests {
    use ouroboros_workspace::Mechanism;

    use super::*;

    #[test]
    fn temporals_settings_are_found_wherever_its_client_looks() {
        let env = [
            ("HOME", "/home/ann"),
            ("XDG_CONFIG_HOME", "/settings"),
            ("TEMPORAL_CONFIG_FILE", ""),
            ("TEMPORAL_TLS_CLIENT_KEY_PATH", "/keys/pool.key"),
        ];
        let env = env.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let expected = [
            "/home/ann/.config/temporalio",
            "/home/ann/Library/Application Support/temporalio",
            "/settings/temporalio",
            "/keys/pool.key",
        ];
        assert_eq!(temporal_credentials(&env), expected.map(PathBuf::from));
    }

    #[test]
    fn only_the_network_can_be_waived() {
        let sandbox = Sandbox::probe(&Mechanism::ALL);
        let mut expected = confinement(&sandbox, &Allowances::default());
        expected.enforced.retain(|protection| protection != "no network for checks");

        let open = confinement(&sandbox, &Allowances { network: true, ..Allowances::default() });
        assert_eq!(open.enforced, expected.enforced);
        assert!(open.not_enforced.contains(&"no network for checks".to_owned()));
    }
}
