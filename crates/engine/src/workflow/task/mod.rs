//! An attempt or a check, as data, and the one function that does either on any machine.

mod dispatch;
mod pool_worker;
mod record;

use std::sync::Arc;
use std::time::Duration;

use futures::future::LocalBoxFuture;
use ouroboros_agents::{Agent, AgentContext, AgentReply, Fault};
use ouroboros_checks::{Collected, LocalCheckRunner};
use ouroboros_core::confinement::Confinement;
use ouroboros_core::contract::Action;
use ouroboros_core::document::Problem;
use ouroboros_core::id::{CommitId, TreeId};
use ouroboros_core::left_out::LeftOut;
use ouroboros_core::limits::Limits;
use ouroboros_core::outcome::Outcome;
use ouroboros_core::routing::Tier;
use ouroboros_core::text;
use ouroboros_core::usage::Usage;
use ouroboros_workspace::platform;
use serde::{Deserialize, Serialize};

pub(crate) use self::dispatch::Sent;
pub use self::pool_worker::PoolWorker;
use self::record::Call;
pub(crate) use self::record::{AttemptRecord, Recovered};
use crate::{Engine, Result, Role};

/// A coordinator and a worker must have the same.
pub const TASK_VERSION: u32 = 1;

pub type OnActivity<'a> = &'a mut (dyn FnMut(&str) + Send);

/// Has tasks done on other machines. Without one, the engine does them itself.
pub trait Executor: Send + Sync {
    /// Says which workers there are, or why there are none.
    fn roll_call(&self) -> LocalBoxFuture<'_, Result<Vec<String>, Problem>>;

    /// Asked again for the same id, it waits for the task that is in flight, or gives its result.
    fn execute<'a>(
        &'a self,
        task: &'a Task,
        on_activity: OnActivity<'a>,
    ) -> LocalBoxFuture<'a, Result<Returned, Problem>>;

    /// Stops the tasks that nobody is waiting for any longer.
    fn abandon(&self) -> LocalBoxFuture<'_, ()>;
}

#[derive(Clone)]
pub struct Pool {
    /// The git repository through which code travels.
    pub remote: String,
    pub executor: Arc<dyn Executor>,
}

/// It holds no path and no key of the coordinator's.
#[derive(Debug, Serialize, Deserialize)]
pub struct Task {
    pub version: u32,
    pub id: String,
    run: String,
    /// Commits on the remote, with no history and no Seed.
    base: CommitId,
    commit: CommitId,
    /// The project's folder in them.
    prefix: String,
    tag: Option<String>,
    timeout: Duration,
    work: Work,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Work {
    Check(Action),
    Attempt(Box<Assignment>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Assignment {
    pub(crate) prompt: String,
    pub(crate) pick: Pick,
    /// The agent's variables, without their `OUROBOROS_`.
    pub(crate) facts: Vec<(String, String)>,
    pub(crate) tokens: Option<u64>,
    /// The run's, which the agent must be able to measure.
    pub(crate) limits: Limits,
    /// Where the machine that does it keeps track of it, and which call of the attempt this is there.
    #[serde(skip)]
    pub(crate) record: AttemptRecord,
    #[serde(skip)]
    pub(crate) call_number: usize,
}

/// Which of a machine's agents is to work.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Pick {
    Usual,
    Tier(Tier),
    #[serde(rename = "understudy")]
    Fallback,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Worked<Files = TreeId> {
    /// The files as the agent left them. On the way back from a pool, a commit of them.
    #[serde(rename = "tree")]
    pub(crate) files: Files,
    #[serde(default)]
    pub(crate) left_out: Vec<LeftOut>,
    pub(crate) agent: String,
    pub(crate) reply: Result<AgentReply, Fault>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Done<Files = TreeId> {
    Checked(Outcome),
    Worked(Worked<Files>),
    /// A commit that holds an outcome which is too large to be sent, or has a screenshot.
    Parcel(CommitId),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Returned {
    worker: String,
    confinement: Confinement,
    /// How many workers were lost in the middle of it.
    pub lost: u32,
    done: Done<CommitId>,
}

impl<Files> Worked<Files> {
    fn with_files<Other>(self, files: Other) -> Worked<Other> {
        Worked { files, left_out: self.left_out, agent: self.agent, reply: self.reply }
    }
}

impl Task {
    /// Its own time, and more for fetching code and installing packages.
    pub fn patience(&self) -> Duration {
        self.timeout + Duration::from_hours(1)
    }
}

impl Engine {
    /// An attempt's checkout stays until its record is discarded.
    pub(crate) async fn perform(
        &self,
        runner: &LocalCheckRunner,
        tree: &TreeId,
        work: Work,
        timeout: Duration,
        on_activity: OnActivity<'_>,
    ) -> Result<Done> {
        Ok(match work {
            Work::Check(action) => {
                Done::Checked(Box::pin(runner.run(tree, &action, timeout)).await?)
            }
            Work::Attempt(assignment) => {
                let attempt = self.attempt(runner, tree, *assignment, timeout, on_activity);
                Done::Worked(Box::pin(attempt).await?)
            }
        })
    }

    async fn attempt(
        &self,
        runner: &LocalCheckRunner,
        tree: &TreeId,
        Assignment { prompt, pick, facts, tokens, limits, mut record, call_number }: Assignment,
        timeout: Duration,
        on_activity: OnActivity<'_>,
    ) -> Result<Worked> {
        let (agent, redactor) = (self.worker(pick)?, &self.settings.redactor);
        crate::workflow::resume::require_measurable_by(agent, &limits)?;
        let place = record.place_for(call_number, agent.is_chat())?;
        let prepared = runner.prepared(tree, &place).await?;
        let save = |usage, reply| {
            let (agent, lent) = (agent.name(), prepared.lent.clone());
            record.save_call(Call { number: call_number, agent, lent, usage, reply })
        };
        save(Usage::unknown(), None)?;

        // A count that cannot be saved is no reason to stop the worker.
        let on_usage = |usage| drop(save(usage, None));
        let mut context = AgentContext {
            timeout,
            silence: Some(self.settings.silence),
            tokens,
            servers: &self.settings.servers,
            on_usage: &on_usage,
            ..self.context(prepared.policy.clone(), prepared.env.clone())?
        };
        context
            .env
            .extend(facts.into_iter().map(|(name, value)| (format!("OUROBOROS_{name}"), value)));
        let mut tell =
            |activity: &str| on_activity(&text::headline(&redactor.redact(activity), 160));
        let reply = Box::pin(agent.work(prompt, context, &mut tell)).await;
        let reply = reply.map(|reply| AgentReply {
            text: redactor.redact(&text::clip(&reply.text, 4_000)),
            ..reply
        });

        // A worker that could not write has not finished, whatever it says.
        let is_disk_full = platform::is_disk_full(&place);
        match &reply {
            Ok(reply) => save(reply.usage, (!is_disk_full).then(|| reply.text.clone()))?,
            Err(fault) => save(*fault.usage, None)?,
        }
        if is_disk_full {
            let cause = format!("No space is left on the disk of {}", place.display());
            return Err(std::io::Error::new(std::io::ErrorKind::StorageFull, cause).into());
        }
        let Collected { tree, left_out } =
            runner.collect(&prepared.checkout, tree, &prepared.lent).await?;
        Ok(Worked { files: tree, left_out, agent: agent.name(), reply })
    }

    pub(crate) fn worker(&self, pick: Pick) -> Result<&Agent> {
        let agents = &self.settings.agents;
        match (pick, &agents.tiers, &agents.fallback_worker) {
            (Pick::Tier(tier), Some(tiers), _) => Ok(&tiers[tier as usize]),
            (Pick::Fallback, _, Some(fallback_worker)) => Ok(fallback_worker),
            _ => Ok(agents.agent(Role::Worker)?),
        }
    }
}

/// Where the commit of a run's task is, on the remote and in each repository.
fn pool_ref(run: &str, commit: &CommitId) -> String {
    format!("{}{commit}", pool_refs(run))
}

pub(crate) fn pool_refs(run: &str) -> String {
    format!("refs/ouroboros/{run}/pool/")
}
