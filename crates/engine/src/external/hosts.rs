//! Questions about the user's hosts that take no model.

use std::path::Path;
use std::time::Duration;

use ouroboros_agents::{Host, copilot};
use ouroboros_workspace::{End, SandboxPolicy};

use crate::Engine;

impl Engine {
    /// What the host's program says its version is, when it is confined as a model call would be.
    pub async fn version_of(&self, host: &Host, program: &Path) -> Result<String, String> {
        let policy =
            SandboxPolicy { hidden: vec![self.settings.state.clone()], ..SandboxPolicy::default() };
        let context =
            self.context(policy, self.settings.env.clone()).map_err(|error| error.to_string())?;
        host.version(program, &context).await.map_err(|trouble| trouble.to_string())
    }

    /// With a token from the environment, or else from `gh`.
    pub async fn copilot_models(&self, address: &str) -> Result<Vec<String>, String> {
        let mut token = ["GH_TOKEN", "GITHUB_TOKEN", "COPILOT_TOKEN"]
            .iter()
            .find_map(|name| self.settings.env.get(*name).cloned());
        if token.is_none() {
            let argv = ["gh", "auth", "token"].map(String::from).into();
            let said =
                self.run_own(argv, String::new(), Path::new("."), Duration::from_secs(5)).await;
            token = said.ok().filter(|said| said.end == End::Exited(0)).map(|said| said.stdout);
        }
        copilot::models(address, token.ok_or("there is no token. Run `gh auth login`")?.trim())
            .await
    }
}
