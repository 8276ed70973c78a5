//! The worker's side: it fetches a task's code, does the task, and pushes what it made.

use std::sync::Arc;

use futures::lock::Mutex;
use ouroboros_checks::LocalCheckRunner;
use ouroboros_core::id::{CommitId, TreeId};
use ouroboros_core::outcome::Outcome;
use ouroboros_workspace::{Remote, Repository, TempFolder, platform};

use super::dispatch::{fetch, unreachable};
use super::{AttemptRecord, Done, OnActivity, Returned, Task, Work, pool_ref};
use crate::{Engine, Error, Result};

const KEPT_RUNS: usize = 4;
/// A larger outcome travels through the remote.
const LARGEST_OUTCOME: usize = 256_000;

/// One machine of a pool. It writes nothing to any journal.
pub struct PoolWorker {
    engine: Engine,
    pub name: String,
    remote: String,
    /// The most recently used last.
    workspaces: Mutex<Vec<(CommitId, Arc<RunWorkspace>)>>,
}

/// One run's repository and checkouts.
struct RunWorkspace {
    runner: LocalCheckRunner,
    /// Two fetches at once could each see the other's objects half written.
    fetching: Mutex<()>,
    _folder: TempFolder,
    /// Empty. It is where the project seems to be.
    _root: TempFolder,
}

impl PoolWorker {
    /// Checks that the remote answers, and that there is an agent.
    pub async fn open(engine: Engine, name: String, remote: String) -> Result<Self> {
        engine.worker(super::Pick::Usual)?;
        engine.require_named_sandbox()?;
        Remote(&remote).reach(&engine.settings.state).await.map_err(|error| unreachable(&error))?;
        Ok(Self { engine, name, remote, workspaces: Mutex::default() })
    }

    pub async fn serve(&self, task: Task, on_activity: OnActivity<'_>) -> Result<Returned> {
        let workspace = self.workspace(&task).await?;
        let (repository, run) = (&workspace.runner.config().repository, &task.run);
        let tree = {
            let _turn = workspace.fetching.lock().await;
            fetch(&self.remote, repository, run, &task.commit).await?
        };
        let push = async |tree: &TreeId| {
            let commit = repository.commit(tree, Some(&task.commit), &task.id)?;
            let pushed =
                Remote(&self.remote).push(repository, &commit, &pool_ref(run, &commit)).await;
            pushed.map(|()| commit).map_err(|error| Error::Paused(unreachable(&error)))
        };
        // The task may be given to any machine next, so nothing of it is kept on this one.
        let folder = TempFolder::new_in(&workspace.runner.config().scratch)?;
        let mut work = task.work;
        if let Work::Attempt(assignment) = &mut work {
            assignment.record = AttemptRecord::of(folder.path(), &task.id);
        }
        let done = match self
            .engine
            .perform(&workspace.runner, &tree, work, task.timeout, on_activity)
            .await?
        {
            Done::Worked(worked) => {
                let commit = push(&worked.files).await?;
                Done::Worked(worked.with_files(commit))
            }
            Done::Checked(outcome) => match parcel(repository, &outcome)? {
                Some(tree) => Done::Parcel(push(&tree).await?),
                None => Done::Checked(outcome),
            },
            Done::Parcel(commit) => Done::Parcel(commit),
        };
        Ok(Returned {
            worker: self.name.clone(),
            confinement: self.engine.confinement(),
            lost: 0,
            done,
        })
    }

    async fn workspace(&self, task: &Task) -> Result<Arc<RunWorkspace>> {
        let mut workspaces = self.workspaces.lock().await;
        let workspace = match workspaces.iter().position(|(base, _)| *base == task.base) {
            Some(at) => workspaces.remove(at).1,
            None => Arc::new(self.prepare(task).await?),
        };
        workspaces.push((task.base.clone(), workspace.clone()));
        if workspaces.len() > KEPT_RUNS {
            workspaces.remove(0);
        }
        Ok(workspace)
    }

    async fn prepare(&self, task: &Task) -> Result<RunWorkspace> {
        let (state, work) = (&self.engine.settings.state, self.engine.work_folder("pool"));
        let (folder, root) = (TempFolder::new_in(&work)?, TempFolder::new()?);
        let repository =
            Repository::open_or_begin(root.path(), Some(&folder.path().join("git")), state)?;
        fetch(&self.remote, &repository, &task.run, &task.base).await?;
        let scratch = folder.path().join("checkouts");
        platform::private_folder(&scratch)?;
        let mut config = self.engine.config(repository.within(&task.prefix), &task.base, scratch);
        config.tag.clone_from(&task.tag);
        // Whoever has these can read other tasks, and their checks.
        config.env.retain(|name, _| !name.starts_with("TEMPORAL_"));
        let settings = config
            .env
            .get("HOME")
            .map(|home| std::path::Path::new(home).join(".config/temporalio"));
        config.hidden.extend(settings.into_iter().chain([self.remote.clone().into()]));
        Ok(RunWorkspace {
            runner: LocalCheckRunner::new(config, folder.path().join("evidence"))?,
            fetching: Mutex::default(),
            _folder: folder,
            _root: root,
        })
    }
}

/// A tree that holds the outcome, unless it can be sent as it is.
fn parcel(repository: &Repository, outcome: &Outcome) -> Result<Option<TreeId>> {
    let json = serde_json::json!(Outcome { screenshot: None, ..outcome.clone() }).to_string();
    if json.len() <= LARGEST_OUTCOME && outcome.screenshot.is_none() {
        return Ok(None);
    }
    let mut edits = vec![("outcome.json".into(), Some(repository.write("100644", json)?))];
    if let Some(path) = &outcome.screenshot {
        edits.push((
            "screenshot.png".into(),
            Some(repository.write("100644", fs_err::read(path)?)?),
        ));
    }
    Ok(Some(repository.edit(&repository.empty_tree()?, &edits)?))
}
