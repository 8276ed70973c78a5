//! What the server is started with.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ouroboros_engine::{Engine, Face, Result, Sender};

use crate::call::{ToolCall, UserAnswer};

#[derive(Clone)]
pub struct McpServer {
    pub open_engine: EngineOpener,
    pub listing: ToolListing,
    /// How long a call waits for its job before it returns the job's id.
    pub patience: Duration,
    /// If there are any, every path must be inside one.
    pub roots: Vec<PathBuf>,
    /// Held by a call that may begin a session. A host that tires of waiting makes the call again,
    /// and the second must find what the first has begun.
    pub beginning: Arc<tokio::sync::Mutex<()>>,
}

/// Opens the engine with the configuration as it stands now, so that a change needs no restart.
pub type EngineOpener = Arc<dyn Fn() -> Result<Engine> + Send + Sync>;

/// Which tools `tools/list` gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolListing {
    /// The client is an agent that a run of ours has started, and may call nothing.
    None,
    /// Those that the loop needs. The others can be called all the same.
    Loop,
    All,
}

impl McpServer {
    pub(crate) fn begin_call(&self) -> Result<ToolCall> {
        let sender = Sender {
            face: Face::Mcp,
            current_dir: self.roots.first().cloned().unwrap_or_default(),
            roots: self.roots.clone(),
        };
        let engine = (self.open_engine)()?;
        Ok(ToolCall { engine, sender, user: UserAnswer::Unreachable, notes: Vec::new() })
    }
}
