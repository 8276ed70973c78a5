//! The agent in the user's own chat. It cannot be started, so a prompt waits in a folder until the
//! agent fetches it through the MCP server, and its reply comes back the same way.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ouroboros_core::usage::Usage;
use serde::{Deserialize, Serialize};

use crate::{FaultKind, Reply};

const POLL: Duration = Duration::from_millis(50);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Handoff {
    pub key: String,
    pub role: String,
    /// Where the files are, if it is work and not a question.
    pub directory: Option<PathBuf>,
    pub prompt: String,
}

/// The handoffs of one process.
#[derive(Debug, Clone)]
pub struct Mailbox(PathBuf);

impl Mailbox {
    pub fn of(state: &Path, process: u32) -> Self {
        Self(state.join("handoffs").join(process.to_string()))
    }

    pub fn waiting(&self) -> Vec<Handoff> {
        let folders = self.0.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let unanswered = folders.filter(|folder| !folder.join("reply").exists());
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
    ) -> Result<Reply, FaultKind> {
        let post = || {
            fs_err::create_dir_all(&self.0)?;
            let folder =
                tempfile::Builder::new().prefix(&format!("{role}-")).tempdir_in(&self.0)?;
            let key = folder.path().file_name().unwrap_or_default().display().to_string();
            let request =
                serde_json::to_vec(&Handoff { key, role: role.into(), directory, prompt })?;
            fs_err::write(folder.path().join("request"), request).map(|()| folder)
        };
        let folder = post().map_err(|error: io::Error| FaultKind::Failed(error.to_string()))?;
        let reply = tokio::time::timeout(patience, async {
            loop {
                match fs_err::read(folder.path().join("reply")) {
                    Ok(reply) => {
                        break serde_json::from_slice::<Option<String>>(&reply).ok().flatten();
                    }
                    Err(_) => tokio::time::sleep(POLL).await,
                }
            }
        });
        // A chat that has gone quiet says nothing about the work, so this pauses the job.
        let text = reply
            .await
            .ok()
            .flatten()
            .ok_or_else(|| FaultKind::Unreachable("no reply came from the chat".into()))?;
        Ok(Reply { text, usage: Usage::unknown() })
    }
}
