//! The results of the project's own checks on the base, kept for later runs.

use std::time::Duration;

use ouroboros_core::contract::Action;
use ouroboros_core::log::OrLog;
use ouroboros_core::outcome::{Doubt, Ending, Outcome, Status};
use ouroboros_core::text;

use crate::config::CheckoutConfig;
use crate::{CheckOptions, Result};

const FILE: &str = "outcome.json";

pub(crate) async fn recall(
    config: &CheckoutConfig,
    action: &Action,
    options: CheckOptions,
) -> Result<Option<Outcome>> {
    let Some(name) = entry_name(config, action, options.timeout).await? else { return Ok(None) };
    let Some(entry) = config.cached(&name).await else { return Ok(None) };
    let stored = fs_err::read(entry.path().join(FILE)).unwrap_or_default();
    let Ok(outcome) = serde_json::from_slice::<Outcome>(&stored) else {
        config.say_damaged(&entry.path());
        return Ok(None);
    };
    let will_do = outcome.doubt.is_none() || options.defers_second_run;
    Ok(will_do.then_some(Outcome { doubt: Some(Doubt::FromCache), ..outcome }))
}

/// Keeps an outcome, unless it says more about this moment than about the base.
pub(crate) async fn keep(
    config: &CheckoutConfig,
    action: &Action,
    timeout: Duration,
    outcome: &Outcome,
) -> Result<()> {
    // Whether a command is installed is a part of the machine's fingerprint.
    let is_lasting = outcome.ending == Some(Ending::Exited)
        && outcome.status != Status::CouldNotRun
        || outcome.missing_command().is_some();
    if let Some(cache) = config.usable_cache().filter(|_| is_lasting)
        && let Some(name) = entry_name(config, action, timeout).await?
        && let Some(entry) = cache.begin(&name).await
        && fs_err::write(entry.path().join(FILE), serde_json::json!(outcome).to_string())
            .or_log("a result was not kept in the cache")
            .is_some()
    {
        cache.seal(&entry).await;
    }
    Ok(())
}

/// A check that has the network may depend on anything, so its result has no entry.
async fn entry_name(
    config: &CheckoutConfig,
    action: &Action,
    timeout: Duration,
) -> Result<Option<String>> {
    if config.usable_cache().is_none() || config.allowances.network {
        return Ok(None);
    }
    let key = text::fingerprint(&(config.base_fingerprint().await?, action, timeout));
    Ok(Some(format!("result-{}", &key[..24])))
}
