//! Connecting, by Temporal's own variables and `temporal.toml`.

use std::fmt::Display;
use std::time::Duration;

use ouroboros_core::document::Problem;
use temporalio_client::envconfig::LoadClientConfigProfileOptions;
use temporalio_client::{Client, ClientOptions, Connection};

const CONNECT_LIMIT: Duration = Duration::from_secs(5);

pub(crate) async fn connect(identity: &str) -> Result<Client, Problem> {
    let loaded = ClientOptions::load_from_config(LoadClientConfigProfileOptions::default());
    let (mut connection, client) = loaded.map_err(|error| {
        Problem::new(format!("Temporal's settings cannot be read: {error}"), "Correct them.")
    })?;
    let address = connection.target.clone();
    connection.identity = identity.into();

    tracing::debug!(%address, identity, "connecting to Temporal");
    let connected = tokio::time::timeout(CONNECT_LIMIT, Connection::connect(connection)).await;
    let connected = connected.map_err(|_| unreachable(format!("{address} does not answer")))?;
    Client::new(connected.map_err(|error| unreachable(format!("{address}: {error}")))?, client)
        .map_err(unreachable)
}

pub(crate) fn unreachable(cause: impl Display) -> Problem {
    let cause = ouroboros_core::text::headline(&cause.to_string(), 300);
    Problem::new(
        format!("the Temporal server cannot be used: {cause}"),
        "Check TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE and TEMPORAL_API_KEY, and that it is running.",
    )
}
