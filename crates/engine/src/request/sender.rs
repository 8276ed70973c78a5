//! Who sends a request, and which files and jobs they may reach.

use std::path::{Path, PathBuf};

use ouroboros_core::id::SessionId;

use crate::{Engine, Error, Result};

/// Who sends a request, and from where.
#[derive(Debug, Clone)]
pub struct Sender {
    pub face: Face,
    /// Relative paths start here. When it is empty, they start at the process's own folder.
    pub current_dir: PathBuf,
    /// If there are any, every file and project must be inside one of these real paths.
    pub roots: Vec<PathBuf>,
}

/// The way by which a request comes in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Face {
    /// The command line or the terminal UI.
    Terminal,
    /// The MCP server. A host that tires of waiting makes the same call again, so a request for
    /// work that is already under way follows that work, where a person would get an error.
    Mcp,
}

impl Face {
    /// What this face calls a part of a request, ready to be put in a message.
    pub(crate) fn spell(self, flag: &str, parameter: &str) -> String {
        match self {
            Self::Terminal => format!("`{flag}`"),
            Self::Mcp => format!("`{parameter}`"),
        }
    }
}

impl Sender {
    /// The user at their own terminal, who may reach whatever the process can.
    pub fn terminal() -> Self {
        Self { face: Face::Terminal, current_dir: PathBuf::new(), roots: Vec::new() }
    }

    /// Whether this real path is one that the sender may reach.
    pub fn may_reach(&self, path: &Path) -> bool {
        self.roots.is_empty() || self.roots.iter().any(|root| path.starts_with(root))
    }

    /// The real path of `typed`, which must exist and be within reach.
    ///
    /// A sender with roots gets one message for a missing path and for one outside them, so that
    /// it cannot learn what exists out there.
    pub fn real_path(&self, typed: &Path) -> Result<PathBuf> {
        let path = self.current_dir.join(typed);
        match path.canonicalize() {
            Ok(real) if self.may_reach(&real) => Ok(real),
            Err(_) if self.roots.is_empty() => {
                Err(Error::input(format!("{} does not exist", path.display()), "Check the path."))
            }
            Ok(_) | Err(_) => Err(Error::input(
                format!("{} is nothing inside the server's workspace", path.display()),
                "Name a path inside `--workspace-root`.",
            )),
        }
    }

    /// Refuses a path outside the sender's roots. Without roots, the path need not even exist.
    pub fn require_reach(&self, path: &Path) -> Result<()> {
        if !self.roots.is_empty() {
            self.real_path(path)?;
        }
        Ok(())
    }
}

impl Engine {
    /// Whether the request may be a repetition of the one that the job is working on.
    pub(crate) fn joins_running_job(&self, id: &SessionId, sender: &Sender) -> bool {
        sender.face == Face::Mcp && self.reader.is_running(id)
    }
}
