//! The beginning of a run: what must be in order, the base, and the first entries in the journal.

use std::path::{Path, PathBuf};

use ouroboros_checks::detect;
use ouroboros_core::event::{Base, Options, Start};
use ouroboros_core::id::CommitId;
use ouroboros_core::mechanical::Project;
use ouroboros_core::plan::Plan;
use ouroboros_core::seed::Seed;
use ouroboros_core::text;
use ouroboros_journal::NewEvent;
use ouroboros_workspace::{Repository, Snapshot, TreeFiles, in_background};
use serde::Serialize;

use super::branch::{RunRefs, require_room_for_branches};
use super::{design, discover};
use crate::durable::keys;
use crate::durable::session::Session;
use crate::folder::require_own_files;
use crate::{Engine, Error, Result, Role};

/// What the user asks to have run.
#[derive(Debug, Clone)]
pub struct RunRequest {
    pub seed: Seed,
    pub seed_path: Option<PathBuf>,
    pub folder: PathBuf,
    pub options: Options,
}

/// What a run would do.
#[derive(Debug, Serialize)]
pub struct Preview {
    pub dry_run: bool,
    pub folder: PathBuf,
    pub seed_hash: String,
    pub project: Project,
    pub plan: Plan,
    pub options: Options,
}

impl Engine {
    /// Writes nothing to the project or its repository.
    pub(crate) async fn preview(&self, order: &RunRequest) -> Result<Preview> {
        self.require_named_sandbox()?;
        let folder = self.project_folder(&order.folder)?;
        let (repository, _history) = self.repository_for_looking(&folder)?;
        let snapshot = self.take_base(&repository, order.seed_path.as_deref()).await?;
        let tree = TreeFiles::open(&repository, &snapshot.commit)?;
        Ok(Preview {
            dry_run: true,
            folder,
            seed_hash: order.seed.hash(),
            project: detect(&tree, &tree)?,
            plan: design::in_seed_order(&order.seed)?,
            options: order.options.clone(),
        })
    }

    /// Whether everyone and everything that a run will need is there.
    pub(crate) fn require_agents(&self, options: &Options) -> Result<()> {
        self.nesting_left()?;
        self.require_named_sandbox()?;
        self.require_measurable_limits(&options.limits, options.checks_only)?;
        for part in self.parts(options.checks_only)? {
            self.settings.agents.agent(*part)?;
        }
        Ok(())
    }

    /// Those that are played on this machine. A pool's workers bring their own agents.
    pub(crate) fn parts(&self, checks_only: bool) -> Result<&'static [Role]> {
        let parts = &[Role::Worker, Role::CheckAuthor, Role::Planner, Role::Judge];
        Ok(&parts[usize::from(self.pool()?.is_some())..if checks_only { 1 } else { parts.len() }])
    }

    pub(crate) async fn begin_as(&self, id: &str, order: RunRequest) -> Result<()> {
        self.require_agents(&order.options)?;
        let worker =
            self.parts(true)?.first().and_then(|part| self.settings.agents.agent(*part).ok());
        let worker_vendor = worker.and_then(|worker| worker.vendor()).map(String::from);
        let folder = self.project_folder(&order.folder)?;
        let history = self.history_folder(&folder)?;
        let repository =
            Repository::open_or_begin(&folder, history.as_deref(), &self.settings.state)?;
        let Snapshot { commit, repositories, .. } =
            self.take_base(&repository, order.seed_path.as_deref()).await?;
        let storage = history.is_none().then(|| repository.storage().into());
        let base =
            Base { commit: commit.clone(), withheld: vec![], history, storage, repositories };
        let order = RunRequest { folder, ..order };
        let _session = self.found(id, order, worker_vendor, &repository, base, &commit).await?;
        let refs = RunRefs { repository: &repository, run: id, base: &commit };
        refs.hold("base", &commit)?;
        refs.move_branch(&commit)
    }

    /// The user's files as they are, if a run can start from them.
    async fn take_base(&self, repository: &Repository, seed: Option<&Path>) -> Result<Snapshot> {
        repository.require_recent_git()?;
        require_room_for_branches(repository)?;
        let snapshot = self.snapshot(repository).await?;
        require_own_files(repository, &snapshot, seed)?;
        for (why, paths) in [
            ("repositories of their own", &snapshot.repositories),
            ("files that git cannot read", &snapshot.unreadable),
        ] {
            if !paths.is_empty() {
                self.say(format!("Left out of the base, as {why}: {}", text::some_of(paths)));
            }
        }
        Ok(snapshot)
    }

    /// Never of files that an apply has written only some of.
    pub(crate) async fn snapshot(&self, repository: &Repository) -> Result<Snapshot> {
        if repository.unfinished_apply()?.is_some() {
            // One that is still under way has the lock, and is waited for.
            let _turn = repository.lock_files().await?;
            if let Some(record) = repository.unfinished_apply()? {
                let run = record.run;
                return Err(Error::input(
                    format!("an apply of {run} was killed, and has written only some of its files"),
                    format!(
                        "Finish it with `ouroboros apply {run}`, or take it back with `ouroboros apply --undo`."
                    ),
                ));
            }
        }
        let repository = repository.clone();
        Ok(in_background(move || repository.snapshot()).await?)
    }

    /// Opens the session of a new run. The files that would give its Seed away, in `base` and in the
    /// commit `head`, are added to those that `base` withholds.
    pub(crate) async fn found(
        &self,
        id: &str,
        order: RunRequest,
        worker_vendor: Option<String>,
        repository: &Repository,
        mut base: Base,
        head: &CommitId,
    ) -> Result<Session<'_>> {
        let RunRequest { seed, seed_path, folder, options } = order;
        let start =
            Start { seed_hash: seed.hash(), seed, seed_path, folder, options, worker_vendor };
        let (repository, head) = (repository.clone(), head.to_owned());
        let steps = in_background(move || {
            let other = Some(head).filter(|head| *head != base.commit);
            for commit in [base.commit.clone()].into_iter().chain(other) {
                repository.fetch_missing_files(&commit)?;
                let path = start.seed_path.as_deref();
                base.withheld.extend(discover::seed_files(
                    &repository,
                    &commit,
                    &start.seed,
                    path,
                )?);
            }
            let tree = TreeFiles::open(&repository, &base.commit)?;
            let project = detect(&tree, &tree)?;
            // They go in together: a run with no base could be neither resumed nor shown.
            Result::<_>::Ok([
                NewEvent::step(&keys::START, start),
                NewEvent::step(&keys::BASE, base),
                NewEvent::step(&keys::PROJECT, project),
            ])
        });
        let (steps, session) = (steps.await?, self.session(id)?);
        if session.recall(&keys::START)?.is_some() {
            return Err(Error::input(
                format!("{id} was begun by another process"),
                "Go on with it by that id.",
            ));
        }
        self.journal.append(&session.id, &steps)?;
        Ok(session)
    }
}
