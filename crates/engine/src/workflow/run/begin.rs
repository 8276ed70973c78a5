//! The beginning of a run: what must be in order, the base, and the first entries in the journal.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ouroboros_agents::Agent;
use ouroboros_core::event::{Base, Options, Start};
use ouroboros_core::id::{CommitId, SessionId};
use ouroboros_core::limits::Limits;
use ouroboros_core::plan::Plan;
use ouroboros_core::project::Project;
use ouroboros_core::seed::Seed;
use ouroboros_core::{shell, text};
use ouroboros_journal::NewEvent;
use ouroboros_toolchains::{detect, detect_with_overrides};
use ouroboros_workspace::{Repository, Snapshot, TreeFiles, in_background};
use serde::Serialize;

use super::design;
use crate::durable::keys;
use crate::durable::meter::require_measurable_by;
use crate::durable::session::Session;
use crate::workflow::context::{RunRefs, require_room_for_branches};
use crate::workflow::project::require_own_files;
use crate::workflow::seeds::syntax_findings;
use crate::{Engine, Error, Result, Role};

/// What the user asks to have run.
#[derive(Debug, Clone)]
pub struct RunRequest {
    pub seed: Seed,
    pub seed_path: Option<PathBuf>,
    pub folder: PathBuf,
    pub options: Options,
}

/// Where a new run begins.
pub(crate) struct Beginning {
    pub(crate) base: Base,
    /// The base, with any work that exists already.
    pub(crate) head: CommitId,
    /// Whatever else must be recorded together with its start.
    pub(crate) events: Vec<NewEvent>,
}

impl Beginning {
    pub(crate) fn at(base: Base, head: &CommitId) -> Self {
        Self { base, head: head.clone(), events: vec![] }
    }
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
    pub(crate) async fn preview(&self, request: &RunRequest) -> Result<Preview> {
        self.require_named_sandbox()?;
        let folder = self.folders.project(&request.folder)?;
        let (repository, _history) = self.repository_for_looking(&folder)?;
        let snapshot = self.take_base(&repository, request.seed_path.as_deref()).await?;
        let tree = TreeFiles::open(&repository, &snapshot.commit)?;
        Ok(Preview {
            dry_run: true,
            folder,
            seed_hash: request.seed.hash(),
            project: detect(&tree, &tree)?,
            plan: design::in_seed_order(&request.seed)?,
            options: request.options.clone(),
        })
    }

    /// Whether everyone and everything that a run will need is there.
    pub(crate) fn require_agents(&self, options: &Options) -> Result<()> {
        self.nesting_left()?;
        self.require_named_sandbox()?;
        self.require_measurable_limits(&options.limits, options.checks_only)?;
        for role in self.local_roles(options.checks_only)? {
            self.settings.agents.agent(role)?;
        }
        Ok(())
    }

    pub(crate) fn require_measurable_limits(
        &self,
        limits: &Limits,
        checks_only: bool,
    ) -> Result<()> {
        let roles = self.local_roles(checks_only)?.into_iter();
        let seats = self.settings.agents.seats.iter().filter(|_| !checks_only);
        let mut agents = roles.filter_map(|role| self.agent_for(role)).chain(seats);
        agents.try_for_each(|agent| require_measurable_by(agent, limits))
    }

    /// The roles of a run that need an agent on this machine. A pool's machines bring their own
    /// workers.
    fn local_roles(&self, checks_only: bool) -> Result<Vec<Role>> {
        let mut roles = Vec::new();
        if self.pool()?.is_none() {
            roles.push(Role::Worker);
        }
        if !checks_only {
            roles.extend([Role::CheckAuthor, Role::Planner, Role::Judge]);
        }
        Ok(roles)
    }

    /// Records a new run on the user's files as they are. Nothing is spent until it is resumed.
    pub(crate) async fn begin_run(&self, id: &SessionId, request: RunRequest) -> Result<()> {
        self.require_agents(&request.options)?;
        for finding in syntax_findings(&request.seed) {
            // Progress may reach an agent, so it does not quote the command as the finding does.
            let number = finding.criterion.unwrap_or_default();
            self.say(format!(
                "Criterion {number} cannot be verified: its command is not valid bash. \
                 `ouroboros seed check` says why"
            ));
        }
        for (number, criterion) in request.seed.criteria() {
            if criterion.verify_command.as_deref().is_some_and(shell::has_no_break_space) {
                self.say(format!(
                    "Criterion {number}'s command has no-break spaces (U+00A0), \
                     at which bash does not part words"
                ));
            }
        }
        let folder = self.folders.project(&request.folder)?;
        let history = self.folders.history_if_untracked(&folder)?;
        let repository =
            Repository::open_or_begin(&folder, history.as_deref(), &self.folders.state)?;
        let Snapshot { commit, repositories, .. } =
            self.take_base(&repository, request.seed_path.as_deref()).await?;
        let storage = history.is_none().then(|| repository.storage().into());
        let base = Base {
            history,
            storage,
            repositories,
            users_branch: repository.branch_named_by("HEAD"),
            branch_prefix: self.settings.branch_prefix.clone(),
            ..Base::at(commit.clone())
        };

        let beginning = Beginning::at(base, &commit);
        let request = RunRequest { folder, ..request };
        self.begin_on_branch(id, request, &repository, beginning, |_| Ok(())).await
    }

    /// Records a new run that workers will build, and gives it its branch. `hold_more` keeps any
    /// other commit that it needs.
    pub(crate) async fn begin_on_branch(
        &self,
        id: &SessionId,
        request: RunRequest,
        repository: &Repository,
        beginning: Beginning,
        hold_more: impl FnOnce(&RunRefs<'_>) -> Result<()>,
    ) -> Result<()> {
        // Which agent a pool's machine has is not known here.
        let local_worker = match self.pool()? {
            Some(_) => None,
            None => Some(self.settings.agents.agent(Role::Worker)?),
        };
        let worker_vendor = local_worker.and_then(Agent::vendor).map(String::from);

        let base = beginning.base.clone();
        require_room_for_branches(repository, &base.branch_prefix)?;
        let _session = self.create_run(id, request, worker_vendor, repository, beginning).await?;
        let refs = RunRefs { repository, run: id, base: &base };
        refs.hold("base", &base.commit)?;
        hold_more(&refs)?;
        refs.move_branch(&base.commit)
    }

    /// The user's files as they are, if a run can start from them.
    async fn take_base(&self, repository: &Repository, seed: Option<&Path>) -> Result<Snapshot> {
        repository.require_recent_git()?;
        require_room_for_branches(repository, &self.settings.branch_prefix)?;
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

    /// Commits the user's files, but never while an apply has written only some of them.
    pub(crate) async fn snapshot(&self, repository: &Repository) -> Result<Snapshot> {
        if repository.unfinished_apply()?.is_some() {
            // One that is still under way has the lock, and is waited for.
            let _turn = repository.lock_files().await?;
            if let Some(record) = repository.unfinished_apply()? {
                let run = record.run;
                return Err(Error::input(
                    format!("an apply of {run} was killed, and has written only some of its files"),
                    format!(
                        "Finish it with `ouroboros apply {run}`, or take it back with \
                         `ouroboros apply --undo`."
                    ),
                ));
            }
        }
        let repository = repository.clone();
        Ok(in_background(move || repository.snapshot()).await?)
    }

    /// Opens the session of a new run, and records what it starts from. The files that would give
    /// its Seed away, in the base and in the head, are added to those that the base withholds.
    pub(crate) async fn create_run(
        &self,
        id: &SessionId,
        request: RunRequest,
        worker_vendor: Option<String>,
        repository: &Repository,
        Beginning { mut base, head, events }: Beginning,
    ) -> Result<Session<'_>> {
        let RunRequest { seed, seed_path, folder, options } = request;
        let seed_hash = seed.hash();
        let start = Start { seed, seed_hash, seed_path, folder, options, worker_vendor };
        let mut commits = vec![base.commit.clone(), head];
        commits.dedup();

        let repository = repository.clone();
        let first_steps = in_background(move || -> Result<_> {
            for commit in &commits {
                repository.fetch_missing_files(commit)?;
                base.withheld.extend(seed_files(&repository, commit, &start)?);
            }
            let files = TreeFiles::open(&repository, &base.commit)?;
            let project = match &base.overrides {
                Some(overrides) => detect_with_overrides(&files, overrides)?,
                None => detect(&files, &files)?,
            };
            Ok([
                NewEvent::step(&keys::START, start),
                NewEvent::step(&keys::BASE, base),
                NewEvent::step(&keys::PROJECT, project),
            ])
        });
        let mut first_steps = Vec::from(first_steps.await?);
        first_steps.extend(events);

        let session = self.session(id)?;
        if session.recall(&keys::START)?.is_some() {
            let cause = format!("{id} was begun by another process");
            return Err(Error::input(cause, "Go on with it by that id."));
        }
        // They go in together, since a run with no base could be neither resumed nor shown.
        session.append(&first_steps)?;
        Ok(session)
    }
}

/// The files of `commit` that would give the Seed away: itself, its copies and its relatives.
fn seed_files(
    repository: &Repository,
    commit: &CommitId,
    start: &Start,
) -> Result<BTreeSet<String>> {
    let files = repository.files(commit)?;
    let own = start.seed_path.as_deref().and_then(|path| path.strip_prefix(repository.root()).ok());
    let is_known_place =
        |path: &&String| path.contains(".ouroboros/seeds/") || own == Some(Path::new(path));
    let mut found: BTreeSet<_> = files.keys().filter(is_known_place).cloned().collect();

    for path in repository.grep(commit, &["acceptance_criteria"])? {
        let Some(entry) = files.get(&path) else { continue };
        if Seed::parse(&repository.read(entry)?).is_ok_and(|other| is_related(&start.seed, &other))
        {
            found.insert(path);
        }
    }
    Ok(found)
}

fn is_related(seed: &Seed, other: &Seed) -> bool {
    let is_shared = |description| seed.criteria().any(|(_, own)| own.description == description);
    seed.goal == other.goal || other.criteria().any(|(_, theirs)| is_shared(&*theirs.description))
}
