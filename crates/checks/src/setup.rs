//! The project's `setup`, which prepares a checkout before anything is built in it.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use ouroboros_core::project::Project;
use ouroboros_workspace::End;

use crate::config::CheckoutConfig;
use crate::confinement::RegistryAccess;
use crate::prepared_checkout::PreparedCheckout;
use crate::{Result, outcome, script};

const SHORTEST_TIME_LIMIT: Duration = Duration::from_mins(10);
/// The file, beside a worker's checkout, that lists what `setup` added to it.
const ADDED_FILES: &str = "setup.json";

/// Runs it, if the project has one, and says why it failed if it did.
///
/// What it adds to the checkout counts as lent. What it does to the tree's own files is undone.
pub(crate) async fn run(
    config: &CheckoutConfig,
    project: &Project,
    prepared: &mut PreparedCheckout,
) -> Result<Option<String>> {
    let Some(setup) = &project.setup else { return Ok(None) };
    let record = prepared.checkout.path().with_file_name(ADDED_FILES);
    if prepared.is_reopened
        && let Ok(added) = fs_err::read(&record)
    {
        let added: Vec<String> = serde_json::from_slice(&added).unwrap_or_default();
        prepared.lent.extend(added);
        return Ok(None);
    }

    config.say("Running `setup` in a new checkout");
    let began = Instant::now();
    let (policy, env) = config.with_network(prepared, "", RegistryAccess::WithCredentials);
    let timeout = Duration::from_secs(project.timeout_seconds).max(SHORTEST_TIME_LIMIT);
    let prelude = &prepared.shell_prelude;
    let process = script::process(format!("{prelude}exec 2>&1\n{setup}"), env, timeout);
    let finished = config.sandbox.run(&process, &policy, &mut |_| {}).await?;

    let changes = prepared.checkout.changes_since_checkout().await?;
    let added: BTreeSet<_> = changes.added.clone();
    prepared.checkout.reset(changes, &added).await?;
    let added: Vec<_> = added.iter().map(|path| path.trim_end_matches('/').to_owned()).collect();
    fs_err::write(record, serde_json::json!(added).to_string())?;
    prepared.lent.extend(added);

    if finished.end != End::Exited(0) {
        let cause = format!("`setup` failed: {}", outcome::how_it_failed(config, &finished));
        config.say(&cause);
        return Ok(Some(cause));
    }
    config.say(&format!("`setup` took {:.1} s", began.elapsed().as_secs_f32()));
    Ok(None)
}
