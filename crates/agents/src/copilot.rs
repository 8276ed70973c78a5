//! Which models the user's Copilot plan has.

use std::time::Duration;

use serde_json::Value;

/// With no list to go by, Copilot still takes this, and chooses for itself.
pub const FALLBACK: &str = "auto";

/// The ids of the chat models, or why they could not be listed.
pub async fn models(address: &str, token: &str) -> Result<Vec<String>, String> {
    let request = reqwest::Client::new()
        .get(format!("{}/models", address.trim_end_matches('/')))
        .bearer_auth(token)
        .header("Copilot-Integration-Id", "copilot-cli")
        .header("Editor-Version", concat!("ouroboros/", env!("CARGO_PKG_VERSION")))
        .timeout(Duration::from_secs(5));
    let listed = async { request.send().await?.error_for_status()?.json::<Value>().await };
    let listed = listed.await.map_err(|error| error.to_string())?;

    let mut ids: Vec<String> = Vec::new();
    for model in crate::json::items(&listed["data"]) {
        if let Some(id) = model["id"].as_str()
            && model["capabilities"]["type"] != "embeddings"
            && !ids.iter().any(|known| known == id)
        {
            ids.push(id.into());
        }
    }
    if ids.is_empty() { Err("the list is empty".into()) } else { Ok(ids) }
}
