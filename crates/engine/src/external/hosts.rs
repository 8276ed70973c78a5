//! Questions about the user's hosts that take no model.

use std::path::Path;
use std::time::Duration;

use ouroboros_agents::{Host, copilot};
use ouroboros_core::log::OrLog;
use ouroboros_workspace::End;

use crate::Engine;

const TOKEN_VARIABLES: [&str; 3] = ["GH_TOKEN", "GITHUB_TOKEN", "COPILOT_TOKEN"];

/// Each answer that cannot be had is a clause that says why, since none of them stops a command.
#[derive(Clone, Copy)]
pub struct HostQueries<'a> {
    engine: &'a Engine,
}

impl Engine {
    pub fn hosts(&self) -> HostQueries<'_> {
        HostQueries { engine: self }
    }
}

impl HostQueries<'_> {
    /// What the host's program says its version is, when it is confined as a model call would be.
    pub async fn version_of(self, host: &Host, program: &Path) -> Result<String, String> {
        let context = self.engine.model_context().map_err(|error| error.to_string())?;
        host.version(program, &context).await.map_err(|fault| fault.to_string())
    }

    pub async fn copilot_models(self, address: &str) -> Result<Vec<String>, String> {
        let token = self.github_token().await.ok_or("there is no token. Run `gh auth login`")?;
        copilot::models(address, token.trim()).await
    }

    /// From the environment, or else from `gh`.
    async fn github_token(self) -> Option<String> {
        let env = &self.engine.settings.env;
        if let Some(token) = TOKEN_VARIABLES.iter().find_map(|name| env.get(*name)) {
            return Some(token.clone());
        }
        let argv = ["gh", "auth", "token"].map(String::from).into();
        let timeout = Duration::from_secs(5);
        let finished = self.engine.run_users_program(argv, String::new(), Path::new("."), timeout);
        let finished = finished.await.or_log("`gh` could not be started")?;
        (finished.end == End::Exited(0)).then_some(finished.stdout)
    }
}
