//! What travels between a coordinator and the machines of its pool. It is a stored format.

use std::time::Duration;

use ouroboros_agents::{AgentReply, Fault};
use ouroboros_core::confinement::Confinement;
use ouroboros_core::contract::Action;
use ouroboros_core::id::{CommitId, SessionId, TreeId};
use ouroboros_core::left_out::LeftOut;
use ouroboros_core::limits::Limits;
use ouroboros_core::outcome::Outcome;
use ouroboros_core::routing::Tier;
use serde::{Deserialize, Serialize};

use crate::durable::attempt_record::AttemptRecord;

/// A coordinator and a worker must have the same.
pub const TASK_VERSION: u32 = 1;

/// An attempt or a check, for another machine. It holds no path and no key of the coordinator's.
#[derive(Debug, Serialize, Deserialize)]
pub struct Task {
    pub version: u32,
    pub id: String,
    pub(super) run: SessionId,
    /// The run's base, as a commit on the remote with no history and no Seed.
    pub(super) base: CommitId,
    /// The files to work on, in the same form.
    pub(super) commit: CommitId,
    /// The project's folder in them.
    pub(super) prefix: String,
    pub(super) tag: Option<String>,
    pub(super) timeout: Duration,
    pub(super) work: Work,
}

impl Task {
    /// Its own time, and more for fetching code and installing packages.
    pub fn patience(&self) -> Duration {
        self.timeout + Duration::from_hours(1)
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Work {
    Check(Action),
    Attempt(Box<Assignment>),
}

/// One call of a worker.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Assignment {
    pub(crate) prompt: String,
    #[serde(rename = "pick")]
    pub(crate) worker: WorkerChoice,
    /// The agent's variables, without their `OUROBOROS_`.
    #[serde(rename = "facts")]
    pub(crate) variables: Vec<(String, String)>,
    pub(crate) tokens: Option<u64>,
    /// The run's, which the agent must be able to measure.
    pub(crate) limits: Limits,
    /// Where the machine that makes the call keeps track of it.
    #[serde(skip)]
    pub(crate) record: AttemptRecord,
    /// Which call of the attempt this is on that machine.
    #[serde(skip)]
    pub(crate) call_number: usize,
}

/// Which of a machine's agents is to work.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum WorkerChoice {
    Usual,
    Tier(Tier),
    #[serde(rename = "understudy")]
    Fallback,
}

/// What a machine sends back.
#[derive(Debug, Serialize, Deserialize)]
pub struct Returned {
    pub(super) worker: String,
    pub(super) confinement: Confinement,
    /// How many workers were lost in the middle of it.
    pub lost: u32,
    #[serde(rename = "done")]
    pub(super) result: TaskResult,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum TaskResult {
    Checked(Box<Outcome>),
    Worked(WorkerResult<CommitId>),
    /// A commit on the remote holds the outcome, which is too large to be sent or has a screenshot.
    #[serde(rename = "parcel")]
    CheckedInCommit(CommitId),
}

/// The files of a [`TaskResult::CheckedInCommit`].
pub(super) const OUTCOME_FILE: &str = "outcome.json";
pub(super) const SCREENSHOT_FILE: &str = "screenshot.png";

/// What came of one call of a worker.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct WorkerResult<Files = TreeId> {
    /// The files as the agent left them. On the way back from a pool, they are a commit.
    #[serde(rename = "tree")]
    pub(crate) files: Files,
    #[serde(default)]
    pub(crate) left_out: Vec<LeftOut>,
    pub(crate) agent: String,
    pub(crate) reply: Result<AgentReply, Fault>,
}

impl<Files> WorkerResult<Files> {
    pub(super) fn with_files<Other>(self, files: Other) -> WorkerResult<Other> {
        WorkerResult { files, left_out: self.left_out, agent: self.agent, reply: self.reply }
    }
}
