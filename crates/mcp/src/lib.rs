//! The MCP server. A tool records what is asked, and a process of its own does whatever is slow,
//! so the server holds no state and may be killed at any time.
//!
//! A call passes through the modules in this order: `catalogue` finds the tool, `arguments` reads
//! its `parameters`, `tools` sends the engine a request, `answer` starts or follows the job, and
//! `results` says what came of it.

mod answer;
mod arguments;
mod call;
mod catalogue;
mod handler;
mod parameters;
mod reply;
mod resources;
mod results;
mod schema;
mod server;
mod stdio;
mod tools;
mod transport;

pub use self::catalogue::{TOOLS, Tool, reference};
pub use self::server::{EngineOpener, McpServer, ToolListing};
pub use self::transport::HttpAccess;
