//! The worker's side: it fetches a task's code, does the task, and pushes what it made.

use std::sync::Arc;

use futures::lock::Mutex;
use ouroboros_checks::{CheckOptions, LocalCheckRunner, temporal_credentials};
use ouroboros_core::id::{CommitId, TreeId};
use ouroboros_core::outcome::Outcome;
use ouroboros_workspace::{Remote, Repository, TempFolder, platform};

use super::call_worker::{OnActivity, call_worker};
use super::message::{
    OUTCOME_FILE, Returned, SCREENSHOT_FILE, Task, TaskResult, Work, WorkerChoice,
};
use super::pool::{RunOnRemote, remote_problem};
use crate::durable::attempt_record::AttemptRecord;
use crate::{Engine, Result};

const KEPT_RUNS: usize = 4;
/// A larger outcome travels through the remote.
const LARGEST_OUTCOME: usize = 256_000;

/// One machine of a pool. It writes nothing to any journal.
pub struct PoolWorker {
    engine: Engine,
    pub name: String,
    remote: String,
    /// By the base of their run. The most recently used is last.
    workspaces: Mutex<Vec<(CommitId, Arc<RunWorkspace>)>>,
}

/// One run's repository and checkouts.
struct RunWorkspace {
    runner: LocalCheckRunner,
    /// Two fetches at once could each see the other's objects half written.
    fetching: Mutex<()>,
    _folder: TempFolder,
    /// An empty folder that stands for the project's own, which is on the coordinator.
    _project_folder: TempFolder,
}

impl PoolWorker {
    /// Checks that the remote answers, and that there is an agent.
    pub async fn open(engine: Engine, name: String, remote: String) -> Result<Self> {
        engine.worker(WorkerChoice::Usual)?;
        engine.require_named_sandbox()?;
        let reached = Remote(&remote).reach(&engine.folders.state).await;
        reached.map_err(|error| remote_problem(&error))?;
        Ok(Self { engine, name, remote, workspaces: Mutex::default() })
    }

    pub async fn serve(&self, task: Task, on_activity: OnActivity<'_>) -> Result<Returned> {
        let workspace = self.workspace_for(&task).await?;
        let runner = &workspace.runner;
        let repository = &runner.config().repository;
        let remote = RunOnRemote { remote: &self.remote, repository, run: &task.run };
        let tree = {
            let _turn = workspace.fetching.lock().await;
            remote.fetch(&task.commit).await?
        };
        let push = async |tree: &TreeId| -> Result<CommitId> {
            let commit = repository.commit(tree, Some(&task.commit), &task.id)?;
            remote.push(&commit).await?;
            Ok(commit)
        };

        let result = match task.work {
            Work::Check(action) => {
                let options = CheckOptions::conclusive(task.timeout);
                let outcome = Box::pin(runner.run(&tree, &action, options)).await?;
                match tree_with_outcome(repository, &outcome)? {
                    Some(tree) => TaskResult::CheckedInCommit(push(&tree).await?),
                    None => TaskResult::Checked(outcome.into()),
                }
            }
            Work::Attempt(mut assignment) => {
                // The task may be given to any machine next, so nothing of it is kept on this one.
                let folder = TempFolder::new_in(&runner.config().scratch)?;
                assignment.record = AttemptRecord::of(folder.path(), &task.id);
                let engine = &self.engine;
                let call =
                    call_worker(engine, runner, &tree, *assignment, task.timeout, on_activity);
                let result = Box::pin(call).await?;
                let commit = push(&result.files).await?;
                TaskResult::Worked(result.with_files(commit))
            }
        };
        let confinement = self.engine.confinement();
        Ok(Returned { worker: self.name.clone(), confinement, lost: 0, result })
    }

    async fn workspace_for(&self, task: &Task) -> Result<Arc<RunWorkspace>> {
        let mut workspaces = self.workspaces.lock().await;
        let workspace = match workspaces.iter().position(|(base, _)| *base == task.base) {
            Some(at) => workspaces.remove(at).1,
            None => Arc::new(self.new_workspace(task).await?),
        };
        workspaces.push((task.base.clone(), workspace.clone()));
        if workspaces.len() > KEPT_RUNS {
            workspaces.remove(0);
        }
        Ok(workspace)
    }

    async fn new_workspace(&self, task: &Task) -> Result<RunWorkspace> {
        let folder = TempFolder::new_in(&self.engine.folders.pool_work())?;
        let project_folder = TempFolder::new()?;
        let (history, state) = (folder.path().join("git"), &self.engine.folders.state);
        let repository = Repository::open_or_begin(project_folder.path(), Some(&history), state)?;
        let remote = RunOnRemote { remote: &self.remote, repository: &repository, run: &task.run };
        remote.fetch(&task.base).await?;

        let scratch = folder.path().join("checkouts");
        platform::private_folder(&scratch)?;
        let repository = repository.within(&task.prefix);
        let mut config = self.engine.checkout_config(repository, &task.base, scratch);
        config.tag.clone_from(&task.tag);
        // The project's folder is a new one for each run, so nothing that was kept would be found.
        config.cache = None;

        // Whoever can reach the queue or the remote can read other tasks, and their checks.
        config.hidden.extend(temporal_credentials(&config.env));
        config.env.retain(|name, _| !name.starts_with("TEMPORAL_"));
        config.hidden.push(self.remote.clone().into());

        Ok(RunWorkspace {
            runner: LocalCheckRunner::new(config, folder.path().join("evidence"))?,
            fetching: Mutex::default(),
            _folder: folder,
            _project_folder: project_folder,
        })
    }
}

/// A tree that holds the outcome and its screenshot, unless the outcome can be sent as it is.
fn tree_with_outcome(repository: &Repository, outcome: &Outcome) -> Result<Option<TreeId>> {
    let json = serde_json::json!(Outcome { screenshot: None, ..outcome.clone() }).to_string();
    if json.len() <= LARGEST_OUTCOME && outcome.screenshot.is_none() {
        return Ok(None);
    }
    let mut edits = vec![(OUTCOME_FILE.into(), Some(repository.write("100644", json)?))];
    if let Some(path) = &outcome.screenshot {
        let image = repository.write("100644", fs_err::read(path)?)?;
        edits.push((SCREENSHOT_FILE.into(), Some(image)));
    }
    Ok(Some(repository.edit(&repository.empty_tree()?, &edits)?))
}
