//! The user's OpenTelemetry collector.

use std::time::Duration;

use ouroboros_core::id::SessionId;

use crate::{Engine, Result};

const TRACES_PATH: &str = "/v1/traces";
const TIMEOUT: Duration = Duration::from_secs(10);

/// Sends a run's trace, if the user has named a collector. One that is down costs no verdict.
pub(crate) async fn export_trace(engine: &Engine, run: &SessionId) -> Result<()> {
    let Some(collector) = &engine.settings.collector else { return Ok(()) };
    let address = collector.trim_end_matches('/').trim_end_matches(TRACES_PATH);
    let trace = engine.reader.trace(run)?;
    let sent = async {
        let client = reqwest::Client::builder().timeout(TIMEOUT).build()?;
        client.post(format!("{address}{TRACES_PATH}")).json(&trace).send().await?.error_for_status()
    };
    if let Err(error) = sent.await {
        let message = format!("The trace was not exported: {error}");
        engine.say(engine.settings.redactor.redact(&message));
    }
    Ok(())
}
