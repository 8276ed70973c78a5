//! The coordinator's side: a task's code goes to the remote, and its result comes back from there.

use std::collections::HashMap;
use std::time::Duration;

use futures::lock::Mutex;
use ouroboros_core::document::Problem;
use ouroboros_core::event::PoolWorkerUsed;
use ouroboros_core::id::{CommitId, TreeId};
use ouroboros_core::outcome::Outcome;
use ouroboros_core::usage::Usage;
use ouroboros_workspace::{Remote, Repository};

use super::{Done, OnActivity, Pool, Returned, TASK_VERSION, Task, Work, pool_ref};
use crate::durable::keys;
use crate::workflow::run::Run;
use crate::{Engine, Error, Result};

/// The commit on the remote for each tree that has been sent.
pub(crate) type Sent = Mutex<HashMap<TreeId, CommitId>>;

impl Engine {
    /// The pool of this configuration, if it has one.
    pub(crate) fn pool(&self) -> Result<Option<&Pool>> {
        Ok(self.settings.pool.as_ref().map(Option::as_ref).map_err(Clone::clone)?)
    }

    /// Whether the remote and the workers answer, each with who did or why not.
    pub async fn pool_health(&self) -> Result<Vec<(&'static str, Result<String, Problem>)>> {
        let Some(Pool { remote, executor }) = self.pool()? else { return Ok(vec![]) };
        let (reached, workers) =
            futures::join!(Remote(remote).reach(&self.settings.state), executor.roll_call());
        Ok(vec![
            (
                "remote",
                reached
                    .map(|()| self.settings.redactor.redact(remote))
                    .map_err(|error| unreachable(&error)),
            ),
            ("workers", workers.map(|names| names.join(", "))),
        ])
    }
}

pub(super) fn unreachable(error: &ouroboros_workspace::Error) -> Problem {
    let error = match error {
        ouroboros_workspace::Error::Remote { cause } => cause.clone(),
        other => other.to_string(),
    };
    Problem::new(
        format!("the pool's git remote cannot be used: {error}"),
        "Check `pool.remote`, and that git can push to it.",
    )
}

impl Run<'_> {
    /// Has `work` done on `tree`, here or in the pool. `key` names it within this generation.
    pub(crate) async fn execute(
        &self,
        key: &str,
        tree: &TreeId,
        work: Work,
        timeout: Duration,
        on_activity: OnActivity<'_>,
    ) -> Result<Done> {
        let (engine, config) = (self.engine(), self.runner.config());
        let Some(Pool { remote, executor }) = engine.pool()? else {
            return engine.perform(&self.runner, tree, work, timeout, on_activity).await;
        };
        let base = self.send(remote, &self.base_tree, None).await?;
        let task = Task {
            version: TASK_VERSION,
            // Two lineages of one name have one id, on any machine. They did not begin at one moment.
            id: format!(
                "{}/{key}@{}",
                self.session.id,
                engine.journal.began(&self.session.run)?.as_nanosecond()
            ),
            run: self.session.run.clone(),
            commit: self.send(remote, tree, Some(&base)).await?,
            base,
            prefix: config.repository.prefix().into(),
            tag: config.tag.clone(),
            timeout,
            work,
        };
        let Returned { worker, confinement, lost, done } =
            executor.execute(&task, on_activity).await.map_err(Error::Paused)?;
        let (staffed, name) =
            (PoolWorkerUsed { worker: worker.clone(), confinement }, Some(worker));
        self.session.step(&keys::pool_worker(&staffed), async { Ok(staffed) }).await?;
        Ok(match done {
            Done::Checked(outcome) => {
                Done::Checked(Outcome { worker: name, screenshot: None, ..outcome })
            }
            Done::Parcel(commit) => {
                Done::Checked(Outcome { worker: name, ..self.unpack(remote, &commit).await? })
            }
            Done::Worked(mut worked) => {
                let commit = worked.files.clone();
                let files =
                    self.with_withheld(&self.receive(remote, &commit).await?, Some(tree))?;
                self.sent.lock().await.insert(files.clone(), commit);
                // What a lost worker spent is not known, but that it was called is.
                let usage = match &mut worked.reply {
                    Ok(reply) => &mut reply.usage,
                    Err(fault) => &mut fault.usage,
                };
                *usage += (0..lost).map(|_| Usage::unknown()).sum();
                Done::Worked(worked.with_files(files))
            }
        })
    }

    /// How many checks to have in flight. On one machine, those of a tree share a checkout.
    pub(crate) fn width(&self) -> usize {
        if matches!(self.engine().pool(), Ok(Some(_))) { self.start.options.jobs.max(1) } else { 1 }
    }

    async fn send(&self, remote: &str, tree: &TreeId, base: Option<&CommitId>) -> Result<CommitId> {
        let (mut sent, repository) = (self.sent.lock().await, self.repository());
        if let Some(commit) = sent.get(tree) {
            return Ok(commit.clone());
        }
        let commit =
            repository.commit(&self.with_withheld(tree, None)?, base, "Files for a task")?;
        let name = pool_ref(&self.session.run, &commit);
        Remote(remote)
            .push(repository, &commit, &name)
            .await
            .map_err(|error| Error::Paused(unreachable(&error)))?;
        sent.insert(tree.clone(), commit.clone());
        Ok(commit)
    }

    async fn receive(&self, remote: &str, commit: &CommitId) -> Result<TreeId> {
        fetch(remote, self.repository(), &self.session.run, commit).await
    }

    /// `tree` with the Seed's files as `like` has them, or else without them.
    fn with_withheld(&self, tree: &TreeId, like: Option<&TreeId>) -> Result<TreeId> {
        let files = like.map(|like| self.repository().files(like)).transpose()?.unwrap_or_default();
        let edits: Vec<_> = self
            .base
            .withheld
            .iter()
            .map(|path| (path.clone(), files.get(path).cloned()))
            .collect();
        Ok(self.repository().edit(tree, &edits)?)
    }

    async fn unpack(&self, remote: &str, commit: &CommitId) -> Result<Outcome> {
        let files = self.repository().files(&self.receive(remote, commit).await?)?;
        let read =
            |name: &str| files.get(name).map(|entry| self.repository().read(entry)).transpose();
        let outcome = serde_json::from_slice(&read("outcome.json")?.unwrap_or_default())
            .map_err(std::io::Error::other)?;
        let screenshot =
            read("screenshot.png")?.map(|image| self.runner.keep_image(&image)).transpose()?;
        Ok(Outcome { screenshot, ..outcome })
    }
}

/// Returns the tree. It is found by the commit's hash, so no remote can put another in its place.
pub(super) async fn fetch(
    remote: &str,
    repository: &Repository,
    run: &str,
    commit: &CommitId,
) -> Result<TreeId> {
    if !ouroboros_core::regex!(r"^\w+ [0-9a-f]{40,64}$").is_match(&format!("{run} {commit}")) {
        return Err(Error::input(
            format!("`{commit}` is not a commit of a run"),
            "Check who can write to the queue.",
        ));
    }
    if let Ok(tree) = repository.tree(commit) {
        return Ok(tree);
    }
    Remote(remote)
        .fetch(repository, &pool_ref(run, commit))
        .await
        .map_err(|error| Error::Paused(unreachable(&error)))?;
    Ok(repository.tree(commit)?)
}
