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
    /// From the state folder, unless it is absolute.
    pub original_database: PathBuf,
    /// Files in here replace the agents of the same names.
    pub agents_folder: Option<PathBuf>,
    pub servers: Vec<UserMcpServer>,
    /// How many runs may still be started inside one another, this one included.
    pub nesting: usize,
    /// Where to send traces.
    pub collector: Option<String>,
    pub silence: Duration,
    pub attempt_timeout: Duration,
    pub model_timeout: Duration,
    pub check_timeout: Duration,
    /// Whether a consensus is argued out instead of put to a vote.
    pub deliberative: bool,
    /// The options of a run whose request chooses nothing.
    pub run_defaults: Options,
    pub on_rewind: RewindHook,
}

/// Is called with the project's folder, after a lineage has been rewound.
pub type RewindHook = Arc<dyn Fn(&Path) + Send + Sync>;

/// The parts that can be given to different agents.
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

/// Who plays each part. A part that nobody can play is a problem only once it is needed.
#[derive(Debug, Clone, Default)]
pub struct RoleAgents {
    pub parts: BTreeMap<Role, Result<Agent, Problem>>,
    pub seats: Vec<Agent>,
    /// The worker on each tier. Without them, routing is off.
    pub tiers: Option<[Agent; 3]>,
    /// Another host, which gets a failing unit's last attempt.
    pub fallback_worker: Option<Agent>,
}

impl RoleAgents {
    pub fn agent(&self, part: Role) -> Result<&Agent, Problem> {
        let missing = || {
            Problem::new(format!("no agent is set for {part:?}"), "Run `ouroboros status health`.")
        };
        self.parts.get(&part).ok_or_else(missing)?.as_ref().map_err(Clone::clone)
    }
}
