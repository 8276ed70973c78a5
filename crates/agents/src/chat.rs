//! The agent in the user's own chat. It cannot be started, so a prompt waits in a folder until the
//! agent fetches it through the MCP server, and its reply comes back the same way.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ouroboros_core::log::OrLog;
use ouroboros_core::usage::Usage;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::{AgentReply, FaultKind};

const POLL: Duration = Duration::from_millis(50);

/// A prompt that waits for the chat's agent.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Handoff {
    pub key: String,
    pub role: String,
    /// Where the files are, if it is work and not a question.
    pub directory: Option<PathBuf>,
    pub prompt: String,
}

/// The handoffs of one process. Each is a folder with a `request` file, and later a `reply`.
#[derive(Debug, Clone)]
pub struct Mailbox(PathBuf);

impl Mailbox {
    pub fn of(state: &Path, process: u32) -> Self {
        Self(state.join("handoffs").join(process.to_string()))
    }

    pub fn waiting(&self) -> Vec<Handoff> {
        let folders = self.0.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let unanswered = folders.filter(|folder| !folder.join("reply").exists());
        // A request that is still being written does not parse, and is found by the next call.
        let read = |folder: PathBuf| {
            serde_json::from_slice(&fs_err::read(folder.join("request")).ok()?).ok()
        };
        unanswered.filter_map(read).collect()
    }

    /// With no text, the agent declines. Returns whether anything was waiting under `key`.
    pub fn reply(&self, key: &str, text: Option<&str>) -> io::Result<bool> {
        if self.waiting().iter().all(|handoff| handoff.key != key) {
            return Ok(false);
        }
        let draft = self.0.join(key).join("draft");
        fs_err::write(&draft, serde_json::to_vec(&text)?)?;
        fs_err::rename(&draft, draft.with_file_name("reply"))?;
        Ok(true)
    }

    pub(crate) async fn hand_off(
        &self,
        role: &str,
        prompt: String,
        directory: Option<PathBuf>,
        patience: Duration,
    ) -> Result<AgentReply, FaultKind> {
        let folder = self.post(role, prompt, directory);
        let folder = folder.map_err(|error| FaultKind::Failed(error.to_string()))?;

        match tokio::time::timeout(patience, wait_for_reply(folder.path())).await {
            Ok(Some(text)) => Ok(AgentReply::new(text, Usage::unknown())),
            // A chat that declines or has gone quiet says nothing about the work, so the job
            // pauses.
            Ok(None) | Err(_) => Err(FaultKind::Unreachable("no reply came from the chat".into())),
        }
    }

    /// The handoff is withdrawn when the folder that this returns is dropped.
    fn post(&self, role: &str, prompt: String, directory: Option<PathBuf>) -> io::Result<TempDir> {
        fs_err::create_dir_all(&self.0)?;
        let folder = tempfile::Builder::new().prefix(&format!("{role}-")).tempdir_in(&self.0)?;
        let key = folder.path().file_name().unwrap_or_default().display().to_string();
        let request = Handoff { key, role: role.into(), directory, prompt };
        fs_err::write(folder.path().join("request"), serde_json::to_vec(&request)?)?;
        Ok(folder)
    }
}

/// The text of the reply, or nothing if the agent has declined.
async fn wait_for_reply(folder: &Path) -> Option<String> {
    loop {
        if let Ok(reply) = fs_err::read(folder.join("reply")) {
            return serde_json::from_slice(&reply).or_log("the chat's reply cannot be read")?;
        }
        tokio::time::sleep(POLL).await;
    }
}
