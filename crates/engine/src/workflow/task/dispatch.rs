//! The coordinator's side: it does a check or an attempt here, or sends it to the pool.

use std::collections::HashMap;
use std::time::Duration;

use futures::lock::Mutex;
use ouroboros_checks::{CheckOptions, LocalCheckRunner};
use ouroboros_core::contract::Action;
use ouroboros_core::document::Problem;
use ouroboros_core::event::{PoolWorkerUsed, Salvage};
use ouroboros_core::id::{CommitId, TreeId};
use ouroboros_core::outcome::Outcome;
use ouroboros_core::usage::Usage;
use ouroboros_journal::StepKey;
use ouroboros_workspace::Repository;

use super::call_worker::{OnActivity, call_worker};
use super::message::{
    Assignment, OUTCOME_FILE, Returned, SCREENSHOT_FILE, TASK_VERSION, Task, TaskResult, Work,
    WorkerResult,
};
use super::pool::{Pool, RunOnRemote};
use crate::durable::keys;
use crate::durable::session::Session;
use crate::{Error, Result};

pub(crate) struct Dispatcher<'a> {
    session: &'a Session<'a>,
    runner: LocalCheckRunner,
    /// The commit on the remote for each tree that is there.
    on_remote: Mutex<HashMap<TreeId, CommitId>>,
}

impl<'a> Dispatcher<'a> {
    pub(crate) fn new(session: &'a Session<'a>, runner: LocalCheckRunner) -> Self {
        Self { session, runner, on_remote: Mutex::default() }
    }

    pub(crate) fn runner(&self) -> &LocalCheckRunner {
        &self.runner
    }

    /// Runs a check for the step `key`.
    pub(crate) async fn check(
        &self,
        key: &StepKey<Outcome>,
        tree: &TreeId,
        action: &Action,
        options: CheckOptions,
    ) -> Result<Outcome> {
        let Some(pool) = self.session.engine.pool()? else {
            return Ok(self.runner.run(tree, action, options).await?);
        };
        let task = self.task(pool, key, tree, Work::Check(action.clone()), options.timeout).await?;
        let Returned { worker, confinement, result, .. } =
            self.execute(pool, &task, &mut |_| {}).await?;
        let outcome = match result {
            // The path of a screenshot would be one of the other machine's.
            TaskResult::Checked(outcome) => Outcome { screenshot: None, ..*outcome },
            TaskResult::CheckedInCommit(commit) => self.fetch_outcome(pool, &commit).await?,
            TaskResult::Worked(_) => return Err(wrong_kind(&worker, &task)),
        };
        Ok(Outcome { worker: Some(worker), confinement: Some(confinement), ..outcome })
    }

    /// Makes the call of a worker that, if it is interrupted, is recorded as the step `key`.
    pub(crate) async fn attempt(
        &self,
        key: &StepKey<Salvage>,
        tree: &TreeId,
        assignment: Assignment,
        timeout: Duration,
        on_activity: OnActivity<'_>,
    ) -> Result<WorkerResult> {
        let engine = self.session.engine;
        let Some(pool) = engine.pool()? else {
            return call_worker(engine, &self.runner, tree, assignment, timeout, on_activity).await;
        };
        let task = self.task(pool, key, tree, Work::Attempt(assignment.into()), timeout).await?;
        let Returned { worker, lost, result, .. } = self.execute(pool, &task, on_activity).await?;
        let TaskResult::Worked(mut result) = result else { return Err(wrong_kind(&worker, &task)) };

        let received = self.remote(pool).fetch(&result.files).await?;
        let files = self.with_seeds_as_in(Some(tree), &received)?;
        self.on_remote.lock().await.insert(files.clone(), result.files.clone());

        // What a lost worker spent is not known, but that it was called is.
        let usage = match &mut result.reply {
            Ok(reply) => &mut reply.usage,
            Err(fault) => &mut fault.usage,
        };
        *usage += (0..lost).map(|_| Usage::unknown()).sum();
        Ok(result.with_files(files))
    }

    /// Pushes what the task needs. Its id follows from `key`, so a resume finds it in flight.
    async fn task<T>(
        &self,
        pool: &Pool,
        key: &StepKey<T>,
        tree: &TreeId,
        work: Work,
        timeout: Duration,
    ) -> Result<Task> {
        let (session, config) = (self.session, self.runner.config());
        let base = self.send(pool, &self.repository().tree(&config.base)?, None).await?;
        // Two lineages of one name have one id, on any machine. They did not begin at one moment.
        let began = session.engine.journal.began(&session.run)?.as_nanosecond();
        Ok(Task {
            version: TASK_VERSION,
            id: format!("{}/{key}@{began}", session.id),
            run: session.run.clone(),
            commit: self.send(pool, tree, Some(&base)).await?,
            base,
            prefix: self.repository().prefix().into(),
            tag: config.tag.clone(),
            timeout,
            work,
        })
    }

    /// Waits for the task, and records which machine did it.
    async fn execute(
        &self,
        pool: &Pool,
        task: &Task,
        on_activity: OnActivity<'_>,
    ) -> Result<Returned> {
        let returned = pool.executor.execute(task, on_activity).await.map_err(Error::paused)?;
        let Returned { worker, confinement, .. } = &returned;
        let used = PoolWorkerUsed { worker: worker.clone(), confinement: confinement.clone() };
        self.session.step(&keys::pool_worker(&used), async { Ok(used) }).await?;
        Ok(returned)
    }

    /// The commit on the remote that has `tree` without the Seed. It is pushed if need be.
    async fn send(&self, pool: &Pool, tree: &TreeId, base: Option<&CommitId>) -> Result<CommitId> {
        let mut on_remote = self.on_remote.lock().await;
        if let Some(commit) = on_remote.get(tree) {
            return Ok(commit.clone());
        }
        let without_seeds = self.with_seeds_as_in(None, tree)?;
        let commit = self.repository().commit(&without_seeds, base, "Files for a task")?;
        self.remote(pool).push(&commit).await?;
        on_remote.insert(tree.clone(), commit.clone());
        Ok(commit)
    }

    /// `tree` with the withheld files as `source` has them, or with no source, without them.
    fn with_seeds_as_in(&self, source: Option<&TreeId>, tree: &TreeId) -> Result<TreeId> {
        let repository = self.repository();
        let files = source.map(|source| repository.files(source)).transpose()?.unwrap_or_default();
        let withheld = self.runner.config().withheld.iter();
        let edits: Vec<_> = withheld.map(|path| (path.clone(), files.get(path).cloned())).collect();
        Ok(repository.edit(tree, &edits)?)
    }

    async fn fetch_outcome(&self, pool: &Pool, commit: &CommitId) -> Result<Outcome> {
        let repository = self.repository();
        let files = repository.files(&self.remote(pool).fetch(commit).await?)?;
        let read = |name: &str| files.get(name).map(|entry| repository.read(entry)).transpose();

        let json = read(OUTCOME_FILE)?.unwrap_or_default();
        let outcome: Outcome = serde_json::from_slice(&json).map_err(std::io::Error::other)?;
        let image = read(SCREENSHOT_FILE)?;
        let screenshot = image.map(|image| self.runner.keep_image(&image)).transpose()?;
        Ok(Outcome { screenshot, ..outcome })
    }

    fn remote<'r>(&'r self, pool: &'r Pool) -> RunOnRemote<'r> {
        RunOnRemote { remote: &pool.remote, repository: self.repository(), run: &self.session.run }
    }

    fn repository(&self) -> &Repository {
        &self.runner.config().repository
    }
}

fn wrong_kind(worker: &str, task: &Task) -> Error {
    let cause = format!("{worker} answered the task {} with another kind of result", task.id);
    Error::Outside(Problem::new(cause, "Check who can write to the queue."))
}
