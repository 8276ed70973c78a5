//! Which version of a host is installed, and whether that is older than the one we know.

use std::path::Path;
use std::time::Duration;

use ouroboros_core::{regex, text};
use ouroboros_workspace::{End, ProcessSpec, TempFolder};

use crate::program::{fault_of_host, not_started};
use crate::{AgentContext, FaultKind, Host};

impl Host {
    /// The first line of what its program prints for `--version`, in the sandbox.
    pub async fn version(
        &self,
        program: &Path,
        context: &AgentContext<'_>,
    ) -> Result<String, FaultKind> {
        let argv = vec![program.display().to_string(), "--version".into()];
        let mut policy = context.policy_for(&argv);
        let mut env = context.env.clone();
        let folder = TempFolder::new().map_err(not_started)?;
        self.driver.add_variables(&mut env, folder.path());
        policy.writable.push(folder.path().into());
        (policy.checkout, policy.cwd, policy.lent) = (None, None, Vec::new());
        self.driver.files.grant_access(&mut policy, &env).map_err(not_started)?;

        let timeout = Duration::from_mins(1);
        let job = ProcessSpec { argv, env, stdin: String::new(), timeout, silence: None };
        let finished =
            context.sandbox.run(&job, &policy, &mut |_| {}).await.map_err(not_started)?;
        match finished.stdout.lines().next() {
            Some(line) if finished.end == End::Exited(0) => Ok(text::headline(line, 60)),
            _ => Err(fault_of_host(&finished)),
        }
    }

    /// What to tell a user who has `version`, if that is older than the one we were run against.
    pub fn advice_if_old(&self, version: &str) -> Option<String> {
        let (title, tried, install) = (self.title, self.tried?, self.install);
        let (installed, numbers) = numbers_in(version)?;
        (numbers < numbers_in(tried)?.1).then(|| {
            format!(
                "{title} {installed} is older than {tried}, which Ouroboros was run against. \
                 Update it with {install}."
            )
        })
    }
}

fn numbers_in(version: &str) -> Option<(&str, Vec<u64>)> {
    let found = regex!(r"\d+(?:\.\d+)+").find(version)?.as_str();
    Some((found, found.split('.').filter_map(|number| number.parse().ok()).collect()))
}
