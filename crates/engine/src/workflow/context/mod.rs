//! What every phase of one generation works with: its base, its repository, a way to run checks.
//!
//! `run` and `evaluate` both build on this, and it knows neither.

mod branch;
mod check_progress;
mod checks;
mod scratch;
mod test_changes;

use std::path::{Path, PathBuf};

use ouroboros_checks::{CheckoutConfig, LocalCheckRunner};
use ouroboros_core::candidate::Contribution;
use ouroboros_core::contract::Contract;
use ouroboros_core::event::{Attempt, Base, Options, Start};
use ouroboros_core::evolution::InheritedWork;
use ouroboros_core::id::{CommitId, TreeId, TreeOrCommit};
use ouroboros_core::project::Project;
use ouroboros_core::seed::Seed;
use ouroboros_journal::StepKey;
use ouroboros_verifier::{GitTrees, Verifier, WorkToVerify};
use ouroboros_workspace::{Repository, TreeFiles};

pub(crate) use self::branch::{RunRefs, require_room_for_branches};
pub(crate) use self::check_progress::CheckNames;
use self::checks::ChecksInFlight;
use self::scratch::Scratch;
use crate::durable::attempt_record::AttemptRecord;
use crate::durable::keys::{self, CheckRound};
use crate::durable::session::Session;
use crate::roles::Place;
use crate::workflow::task::Dispatcher;
use crate::{Engine, Result};

pub(crate) struct RunContext<'a> {
    pub(crate) session: &'a Session<'a>,
    pub(crate) start: Start,
    pub(crate) base: Base,
    pub(crate) base_tree: TreeId,
    pub(crate) project: Project,
    /// Absent for the first generation of a Seed that has no parent.
    pub(crate) inherited_work: Option<InheritedWork>,
    pub(crate) dispatcher: Dispatcher<'a>,
    pub(crate) check_round: CheckRound,
    pub(crate) check_names: CheckNames,
    checks_in_flight: ChecksInFlight,
    trees: GitTrees,
    /// It is last, so that it is removed after the checkouts in it.
    _scratch: Scratch<'a>,
}

pub(crate) type RunVerifier<'a> = Verifier<'a, RunContext<'a>, GitTrees>;

impl<'a> RunContext<'a> {
    pub(crate) fn open(session: &'a Session<'a>) -> Result<Self> {
        let engine = session.engine;
        let start = session.start()?;
        let base = session.require(&keys::BASE)?;
        let repository = engine.reader.repository(&start, &base)?;
        RunRefs { repository: &repository, run: &session.run, base: &base }.remove_stale_locks()?;

        let (base_tree, project) =
            (repository.tree(&base.commit)?, session.require(&keys::PROJECT)?);
        let check_names = CheckNames::default();
        check_names.add_project(&project);
        check_names.add_tree(&base_tree, "before the work");

        let scratch = Scratch::open(session)?;
        let config = CheckoutConfig {
            project: Some(project.clone()),
            watcher: check_names.watcher(engine),
            ..checkout_config(engine, &start, &base, &repository, scratch.path())
        };
        let runner = LocalCheckRunner::new(config, engine.folders.evidence(&session.run))?;

        let check_round = match session.generation(1).recall(&keys::ENVIRONMENT_PAUSE)? {
            Some(_) => CheckRound::AfterEnvironmentPause,
            None => CheckRound::First,
        };
        Ok(Self {
            base_tree,
            project,
            check_names,
            inherited_work: session.recall(&keys::INHERITED_WORK)?,
            dispatcher: Dispatcher::new(session, runner),
            check_round,
            checks_in_flight: ChecksInFlight::default(),
            trees: GitTrees { repository, withheld: base.withheld.clone() },
            _scratch: scratch,
            session,
            start,
            base,
        })
    }

    pub(crate) fn engine(&self) -> &'a Engine {
        self.session.engine
    }

    pub(crate) fn seed(&self) -> &Seed {
        &self.start.seed
    }

    pub(crate) fn options(&self) -> &Options {
        &self.start.options
    }

    /// What it starts from, which for most runs is the base and the Seed alone.
    pub(crate) fn starting_point(&self) -> InheritedWork {
        let nothing = || InheritedWork::new(self.seed(), &self.base.commit);
        self.inherited_work.clone().unwrap_or_else(nothing)
    }

    pub(crate) fn repository(&self) -> &Repository {
        &self.trees.repository
    }

    pub(crate) fn refs(&self) -> RunRefs<'_> {
        RunRefs { repository: self.repository(), run: &self.session.run, base: &self.base }
    }

    /// The files of a tree as a checkout has them, which is without the Seed.
    pub(crate) fn files(&self, tree: &impl TreeOrCommit) -> Result<TreeFiles<'_>> {
        Ok(TreeFiles::open(self.repository(), tree)?.without(&self.base.withheld))
    }

    pub(crate) fn base_files(&self) -> Result<TreeFiles<'_>> {
        self.files(&self.base.commit)
    }

    /// Where a role stands that is asked about `tree`.
    pub(crate) fn place(&self, tree: &impl TreeOrCommit) -> Result<Place<'_>> {
        Ok(Place::in_run(self.dispatcher.runner(), self.repository().tree(tree)?))
    }

    /// The contract with every ruling so far.
    pub(crate) fn contract(&self) -> Result<Contract> {
        Ok(self.session.history()?.contract().unwrap_or_else(|| Contract::of_seed(self.seed())))
    }

    /// A verifier of `commit`, whose checks are steps of this generation.
    pub(crate) async fn verifier<'v>(
        &'v self,
        contract: &'v Contract,
        commit: &'v CommitId,
        contributions: &'v [Contribution],
        accepted_test_changes: &'v [String],
    ) -> Result<RunVerifier<'v>> {
        let work = WorkToVerify {
            seed: self.seed(),
            contract,
            project: &self.project,
            base: &self.base.commit,
            commit,
            contributions,
            accepted_test_changes,
        };
        Verifier::new(self, &self.trees, work).await
    }

    /// What is on disk of the attempt that is the step `key` of this generation.
    pub(crate) fn attempt_record(&self, key: &StepKey<Attempt>) -> AttemptRecord {
        let Session { run, number, .. } = self.session;
        // All generations share one work folder, so a later one's steps begin with its number.
        let step = if *number == 1 { key.to_string() } else { format!("{number}/{key}") };
        AttemptRecord::of(&self.engine().folders.work(run), &step)
    }
}

/// How the checkouts of the run that has this `start` and `base` are made.
pub(crate) fn checkout_config(
    engine: &Engine,
    start: &Start,
    base: &Base,
    repository: &Repository,
    scratch: &Path,
) -> CheckoutConfig {
    let mut config = CheckoutConfig {
        tag: repository.nearest_tag(&base.commit),
        withheld: base.withheld.clone(),
        repositories: base.repositories.clone(),
        ..engine.checkout_config(repository.clone(), &base.commit, scratch.into())
    };
    config.hidden.splice(..0, places_of_seed(start));
    config
}

/// The Seed's file, and the history of any repository that it lies in.
fn places_of_seed(start: &Start) -> impl Iterator<Item = PathBuf> {
    let above = start.seed_path.iter().flat_map(|path| path.ancestors().skip(1));
    above.map(|folder| folder.join(".git")).chain(start.seed_path.clone())
}
