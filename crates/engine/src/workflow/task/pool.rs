//! A pool: whatever carries tasks to other machines, and the git remote that carries their files.

use std::sync::Arc;

use futures::future::LocalBoxFuture;
use ouroboros_core::document::Problem;
use ouroboros_core::id::{CommitId, SessionId, TreeId};
use ouroboros_core::regex;
use ouroboros_workspace::{Remote, Repository};

use super::call_worker::OnActivity;
use super::message::{Returned, Task};
use crate::names::pool_refs;
use crate::{Engine, Error, Result};

#[derive(Clone)]
pub struct Pool {
    /// The git repository through which code travels.
    pub remote: String,
    pub executor: Arc<dyn Executor>,
}

/// Has tasks done on other machines.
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

impl Engine {
    /// The pool of this configuration, if it has one.
    pub(crate) fn pool(&self) -> Result<Option<&Pool>> {
        match &self.settings.pool {
            Ok(pool) => Ok(pool.as_ref()),
            Err(problem) => Err(problem.clone().into()),
        }
    }

    /// Whether the remote and the workers answer, each with who did or why not.
    pub async fn pool_health(&self) -> Result<Vec<(&'static str, Result<String, Problem>)>> {
        let Some(Pool { remote, executor }) = self.pool()? else { return Ok(vec![]) };
        let (reached, workers) =
            futures::join!(Remote(remote).reach(&self.folders.state), executor.roll_call());
        let address = self.settings.redactor.redact(remote);
        Ok(vec![
            ("remote", reached.map(|()| address).map_err(|error| remote_problem(&error))),
            ("workers", workers.map(|names| names.join(", "))),
        ])
    }
}

/// The commits of one run on the remote. A remote that fails pauses the run.
pub(super) struct RunOnRemote<'a> {
    pub(super) remote: &'a str,
    pub(super) repository: &'a Repository,
    pub(super) run: &'a SessionId,
}

impl RunOnRemote<'_> {
    pub(super) async fn push(&self, commit: &CommitId) -> Result<()> {
        let pushed = Remote(self.remote).push(self.repository, commit, &self.ref_of(commit)).await;
        pushed.map_err(|error| Error::paused(remote_problem(&error)))
    }

    /// The tree is found by the commit's hash, so no remote can put another in its place.
    pub(super) async fn fetch(&self, commit: &CommitId) -> Result<TreeId> {
        // Both come from the queue, and are about to be arguments of git.
        if !regex!(r"^\w+$").is_match(self.run) || !regex!("^[0-9a-f]{40,64}$").is_match(commit) {
            let cause = format!("`{commit}` is not a commit of a run");
            return Err(Error::input(cause, "Check who can write to the queue."));
        }
        if let Ok(known) = self.repository.tree(commit) {
            return Ok(known);
        }
        let fetched = Remote(self.remote).fetch(self.repository, &self.ref_of(commit)).await;
        fetched.map_err(|error| Error::paused(remote_problem(&error)))?;
        Ok(self.repository.tree(commit)?)
    }

    fn ref_of(&self, commit: &CommitId) -> String {
        format!("{}{commit}", pool_refs(self.run))
    }
}

pub(super) fn remote_problem(error: &ouroboros_workspace::Error) -> Problem {
    let cause = match error {
        ouroboros_workspace::Error::Remote { cause } => cause.clone(),
        other => other.to_string(),
    };
    Problem::new(
        format!("the pool's git remote cannot be used: {cause}"),
        "Check `pool.remote`, and that git can push to it.",
    )
}
