//! Everything that the engine needs from the configuration, already resolved.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ouroboros_agents::Agent;
use ouroboros_agents::mcp::UserMcpServer;
use ouroboros_checks::Allowances;
use ouroboros_core::document::Problem;
use ouroboros_core::event::Options;
use ouroboros_core::redact::Redactor;
use ouroboros_workspace::{Env, Mechanism};

#[derive(Clone)]
pub struct Settings {
    pub state: PathBuf,
    /// The user's variables, which agents inherit.
    pub env: Env,
    pub own_program: PathBuf,
    pub redactor: Redactor,
    /// The sandboxes to try, in order.
    pub mechanisms: Vec<Mechanism>,
    pub allowances: Allowances,
    pub agents: RoleAgents,
    /// The pool's, even when this configuration runs nothing there.
    pub remote: Option<String>,
    /// Other machines for attempts and checks. A fault is a problem only once they are needed.
    pub pool: Result<Option<crate::Pool>, Problem>,
    /// The database of Python Ouroboros: from the state folder, unless it is absolute.
    pub original_database: PathBuf,
    /// Files in here replace the agents of the same names.
    pub agents_folder: Option<PathBuf>,
    /// The MCP servers whose tools workers get.
    pub servers: Vec<UserMcpServer>,
    /// How many runs may still be started inside one another, this one included.
    pub nesting: usize,
    /// Where to send traces.
    pub collector: Option<String>,
    /// A worker that prints nothing for this long is stopped.
    pub silence: Duration,
    /// How long one call may wait in all for a limit to reset. Without it, the job pauses.
    pub longest_wait: Option<Duration>,
    /// A program that is told when a job ends or needs the user. It may be empty.
    pub notify_command: Vec<String>,
    pub attempt_timeout: Duration,
    pub model_timeout: Duration,
    /// Without bounds, roles have no tools.
    pub role_tools: Option<ToolBounds>,
    pub check_timeout: Duration,
    /// How long the search for unpinned lines may take. Without it, that goes by stage 1.
    pub probe_time: Option<Duration>,
    /// More unpinned lines than this withhold approval.
    pub most_unpinned_lines: Option<usize>,
    /// How much is kept of bases' results, builds and packages. With 0, nothing is.
    pub cache_bytes: u64,
    /// Whether a consensus is argued out instead of put to a vote.
    pub deliberative: bool,
    /// What stands before a new run's id in the name of its branch.
    pub branch_prefix: String,
    /// Writes the body of a run's pull request. The templates are a face's.
    pub describe_pull_request: fn(&crate::Reader, &str) -> crate::Result<String>,
    /// The options of a run whose request chooses nothing.
    pub run_defaults: Options,
    pub on_rewind: RewindHook,
}

/// How far a role may go with its tools for one answer.
#[derive(Debug, Clone, Copy)]
pub struct ToolBounds {
    pub turns: usize,
    pub tokens: u64,
}

/// Is called with the project's folder, after a lineage has been rewound.
pub type RewindHook = Arc<dyn Fn(&Path) + Send + Sync>;

/// A task in the loop that can be given to an agent of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Worker,
    Interviewer,
    CheckAuthor,
    Planner,
    Judge,
    Reviewer,
    Advocate,
    DevilsAdvocate,
    Chair,
    Wonder,
    Reflect,
}

/// The agent of each role. A role that has none is a problem only once it is needed.
#[derive(Debug, Clone, Default)]
pub struct RoleAgents {
    pub by_role: BTreeMap<Role, Result<Agent, Problem>>,
    /// The voters of a consensus.
    pub seats: Vec<Agent>,
    /// The worker on each tier. Without them, routing is off.
    pub tiers: Option<[Agent; 3]>,
    /// Another host, which gets a failing unit's last attempt.
    pub fallback_worker: Option<Agent>,
    /// The hosts that take over, in this order, from an agent that is at a limit or out of reach.
    pub backups: Vec<Agent>,
}

impl RoleAgents {
    pub fn agent(&self, role: Role) -> Result<&Agent, Problem> {
        let missing = || {
            Problem::new(format!("no agent is set for {role:?}"), "Run `ouroboros status health`.")
        };
        self.by_role.get(&role).ok_or_else(missing)?.as_ref().map_err(Clone::clone)
    }
}
