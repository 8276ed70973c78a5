//! A run: Discover, Define, Design, Deliver, and then its evaluation.

mod attempt;
mod begin;
mod branch;
mod define;
mod deliver;
mod design;
mod discover;
mod dispute;
mod hints;
mod scratch;
mod unit;

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use futures::lock::Mutex as AsyncMutex;
use ouroboros_checks::{CheckoutConfig, LocalCheckRunner};
use ouroboros_core::contract::{Action, Contract};
use ouroboros_core::event::{Base, Evaluated, EvaluationRequest, Options, Start};
use ouroboros_core::evolution::InheritedWork;
use ouroboros_core::id::{CommitId, TreeId};
use ouroboros_core::mechanical::Project;
use ouroboros_core::outcome::Outcome;
use ouroboros_core::seed::Seed;
use ouroboros_journal::StepKey;
use ouroboros_workspace::Repository;
use ouroboros_workspace::TreeFiles;

pub use self::begin::{Preview, RunRequest};
pub(crate) use self::branch::{BRANCHES, OWN_REFS, RunRefs, branch, require_room_for_branches};
use self::scratch::Scratch;
use crate::durable::keys;
use crate::durable::session::Session;
use crate::workflow::task::{AttemptRecord, Done, Sent, Work};
use crate::{Engine, Error, Result};

pub(crate) const KIND: &str = "orch_";

/// What every phase needs, once the base is known.
pub(crate) struct Run<'a> {
    pub(crate) session: &'a Session<'a>,
    pub(crate) start: Start,
    pub(crate) base: Base,
    pub(crate) base_tree: TreeId,
    pub(crate) project: Project,
    pub(crate) inherited_work: Option<InheritedWork>,
    pub(crate) runner: LocalCheckRunner,
    pub(crate) sent: Sent,
    /// Results of checks are shared within a round, and never between two.
    pub(crate) round: keys::CheckRound,
    /// The checks in flight, so that two units do not run the same one.
    running: Mutex<std::collections::HashMap<String, std::sync::Arc<AsyncMutex<()>>>>,
    /// It is last, so that it is removed after the checkouts in it.
    _scratch: Scratch<'a>,
}

impl Engine {
    /// The whole id of the run that `typed` is the start of.
    pub fn run_id(&self, typed: &str) -> Result<String> {
        self.find(KIND, typed, "status executions")
    }

    /// What a run was started with.
    pub(crate) fn options(&self, id: &str) -> Result<Options> {
        let start = self.journal.recall(&self.run_id(id)?, &keys::START)?;
        Ok(start.map(|start| start.options).unwrap_or_default())
    }

    pub(crate) fn config(
        &self,
        repository: Repository,
        base: &CommitId,
        scratch: PathBuf,
    ) -> CheckoutConfig {
        let settings = &self.settings;
        CheckoutConfig {
            sandbox: self.sandbox().clone(),
            env: settings.env.clone(),
            redactor: settings.redactor.clone(),
            allowances: settings.allowances.clone(),
            own_program: settings.own_program.clone(),
            scratch,
            base: base.clone(),
            tag: None,
            withheld: vec![],
            repositories: vec![],
            hidden: vec![settings.state.clone()],
            repository,
        }
    }

    pub(crate) fn repository(&self, start: &Start, base: &Base) -> Result<Repository> {
        if !start.folder.is_dir() {
            let cause = format!("the project's folder {} is gone", start.folder.display());
            return Err(Error::input(cause, "Move it back, or start a new run where it is now."));
        }
        Ok(Repository::open(&start.folder, base.history.as_deref(), &self.settings.state)?)
    }
}

pub(crate) async fn run_generation(session: &Session<'_>) -> Result<Evaluated> {
    let mut run = Run::open(session)?;
    // A change that `verify` judges comes with its candidate, and has no phases to go through.
    let given = session.recall(&keys::PLAN)?.is_none();
    let candidate = match session.recall(&keys::CANDIDATE)? {
        Some(candidate) if given || !session.replaying => candidate,
        _ => {
            // A later generation has the same base, and nothing to discover.
            if session.number == 1 || session.engine.lineage(&session.run)?.best().is_none() {
                run.discover().await?;
            }
            let is_undefined =
                run.inherited_work.is_none() && session.recall(&keys::CONTRACT)?.is_none();
            if is_undefined && let Some(inherited_work) = run.inherit_from_parent()? {
                run.inherited_work = Some(session.commit(&keys::INHERITED_WORK, inherited_work)?);
            }
            let contract = run.define().await?;
            let plan = run.design().await?;
            session.derive(&keys::CANDIDATE, Box::pin(run.deliver(&plan, contract))).await?
        }
    };
    let first = EvaluationRequest {
        number: 1,
        deliberative: session.engine.settings.deliberative,
        ..<_>::default()
    };
    let first = session.step(&keys::evaluation(1), async { Ok(first) }).await?;
    let request = session.history()?.last().copied().unwrap_or(first);
    run.evaluate(&candidate, request).await
}

/// The Seed's file, and the history of any repository that it lies in.
fn seed_places(start: &Start) -> impl Iterator<Item = PathBuf> {
    let above = start.seed_path.iter().flat_map(|path| path.ancestors().skip(1));
    above.map(|folder| folder.join(".git")).chain(start.seed_path.clone())
}

impl<'a> Run<'a> {
    pub(crate) fn open(session: &'a Session<'a>) -> Result<Self> {
        let engine = session.engine;
        let (start, base): (Start, Base) =
            (session.require(&keys::START)?, session.require(&keys::BASE)?);
        let repository = engine.repository(&start, &base)?;
        RunRefs { repository: &repository, run: &session.run, base: &base.commit }
            .remove_stale_locks()?;
        let scratch = Scratch::open(session)?;
        let mut config = engine.config(repository, &base.commit, scratch.path().into());
        (config.tag, config.withheld) =
            (config.repository.nearest_tag(&base.commit), base.withheld.clone());
        config.repositories.clone_from(&base.repositories);
        config.hidden.splice(..0, seed_places(&start));
        let doubted = session.generation(1).recall(&keys::ENVIRONMENT_PAUSE)?.is_some();
        Ok(Self {
            base_tree: config.repository.tree(&base.commit)?,
            project: session.require(&keys::PROJECT)?,
            inherited_work: session.recall(&keys::INHERITED_WORK)?,
            runner: LocalCheckRunner::new(config, engine.evidence_folder(&session.run))?,
            round: if doubted {
                keys::CheckRound::AfterEnvironmentPause
            } else {
                keys::CheckRound::First
            },
            running: Mutex::default(),
            sent: Sent::default(),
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

    /// What it starts from, which for most runs is the base and the Seed alone.
    pub(crate) fn inherited(&self) -> InheritedWork {
        self.inherited_work
            .clone()
            .unwrap_or_else(|| InheritedWork::new(self.seed(), &self.base.commit))
    }

    pub(crate) fn repository(&self) -> &Repository {
        &self.runner.config().repository
    }

    pub(crate) fn refs(&self) -> RunRefs<'_> {
        RunRefs { repository: self.repository(), run: &self.session.run, base: &self.base.commit }
    }

    /// The record of the attempt that is the step `key` of this generation.
    pub(crate) fn attempt_record(
        &self,
        key: &StepKey<ouroboros_core::event::Attempt>,
    ) -> AttemptRecord {
        let Session { run, number, .. } = self.session;
        let step = if *number == 1 { key.to_string() } else { format!("{number}/{key}") };
        AttemptRecord::of(&self.engine().work_folder(run), &step)
    }

    pub(crate) fn base_files(&self) -> Result<TreeFiles<'_>> {
        Ok(self.runner.config().tree(&self.base_tree)?)
    }

    /// The contract with every ruling so far.
    pub(crate) fn contract(&self) -> Result<Contract> {
        Ok(self.session.history()?.contract().unwrap_or_else(|| Contract::of_seed(self.seed())))
    }

    /// Runs a check on a tree, once in a round.
    pub(crate) async fn check(&self, tree: &TreeId, action: &Action) -> Result<Outcome> {
        let key = keys::check(self.round, tree, action);
        // The base is the same in every generation.
        if self.session.number > 1
            && *tree == self.base_tree
            && !matches!(self.round, keys::CheckRound::LaterEvaluation(_))
            && let Some(outcome) = self.session.generation(1).recall(&key)?
        {
            return Ok(outcome);
        }
        let turn = self
            .running
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(key.to_string())
            .or_default()
            .clone();
        let _turn = turn.lock().await;
        let is_projects =
            self.project.checks.iter().any(|check| Some(&*check.command) == action.script());
        let own = self.engine().settings.check_timeout;
        let timeout =
            if is_projects { Duration::from_secs(self.project.timeout_seconds) } else { own };
        let run = async {
            self.session.meter.afford_time()?;
            match Box::pin(self.execute(
                key.as_str(),
                tree,
                Work::Check(action.clone()),
                timeout,
                &mut |_| {},
            ))
            .await?
            {
                Done::Checked(outcome) => Ok(outcome),
                _ => Err(ouroboros_journal::Error::Mismatch(key.to_string()).into()),
            }
        };
        self.session.step(&key, run).await
    }
}
