//! The MCP server. A tool records what is asked, and a process of its own does whatever is slow,
//! so the server holds no state and may be killed at any time.

mod arguments;
mod call;
mod catalogue;
mod handler;
mod resources;
mod tools;
mod transport;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ouroboros_core::event::Options;
use ouroboros_engine::Engine;

pub use self::catalogue::{TOOLS, Tool, reference};
pub use self::transport::Http;

/// Opens the engine as the configuration now stands, with these flags, and gives a run's usual options.
pub type Opener = Arc<
    dyn Fn(&BTreeMap<String, String>) -> ouroboros_engine::Result<(Engine, Options)> + Send + Sync,
>;

#[derive(Clone)]
pub struct Server {
    pub open: Opener,
    /// The flags that every job gets.
    pub overrides: BTreeMap<String, String>,
    pub listing: Listing,
    /// How long a call waits for its job before it returns the job's id.
    pub patience: Duration,
    /// If there are any, every path must be inside one.
    pub roots: Vec<PathBuf>,
    /// Held by a call that may begin a session. A host that tires of waiting makes the call again,
    /// and the second must find what the first has begun.
    pub beginning: Arc<tokio::sync::Mutex<()>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    /// The client is an agent that a run of ours has started.
    None,
    Loop,
    All,
}
