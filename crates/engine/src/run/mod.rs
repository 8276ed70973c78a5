//! A run: Discover, Define, Design, Deliver, and then its evaluation.

mod attempt;
mod define;
mod deliver;
mod design;
mod discover;
mod dispute;
mod hints;
mod unit;

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use futures::lock::Mutex as AsyncMutex;
use ouroboros_checks::{Lab, Site, Tree, detect};
use ouroboros_core::contract::{Action, Contract};
use ouroboros_core::event::{Base, Candidate, Evaluated, Examination, Options, Payload, Start};
use ouroboros_core::evolution::Heritage;
use ouroboros_core::mechanical::Project;
use ouroboros_core::outcome::Outcome;
use ouroboros_core::plan::Plan;
use ouroboros_core::seed::Seed;
use ouroboros_core::text;
use ouroboros_core::verdict::Verdict;
use ouroboros_journal::Entry;
use ouroboros_workspace::Repository;
use serde::Serialize;

use crate::session::{Session, new_id};
use crate::task::{Done, Sent, Work};
use crate::{Engine, Error, Part, Result};

pub(crate) const KIND: &str = "orch_";

/// What the user asks to have run.
#[derive(Debug, Clone)]
pub struct Order {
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

/// What every phase needs, once the base is known.
pub(crate) struct Run<'a> {
    pub(crate) session: &'a Session<'a>,
    pub(crate) start: Start,
    pub(crate) base: Base,
    pub(crate) base_tree: String,
    pub(crate) project: Project,
    pub(crate) heritage: Option<Heritage>,
    pub(crate) lab: Lab,
    pub(crate) sent: Sent,
    /// Results of checks are shared within a round, and never between two.
    pub(crate) round: String,
    /// The checks in flight, so that two units do not run the same one.
    running: Mutex<std::collections::HashMap<String, std::sync::Arc<AsyncMutex<()>>>>,
}

impl Engine {
    pub fn preview(&self, order: &Order) -> Result<Preview> {
        Ok(Preview {
            dry_run: true,
            folder: self.project_folder(&order.folder)?,
            seed_hash: order.seed.hash(),
            project: self.detect(&order.folder)?,
            plan: design::in_seed_order(&order.seed)?,
            options: order.options.clone(),
        })
    }

    /// Records a new run and returns its id. Nothing is spent until it is [resumed](Self::resume).
    pub fn begin(&self, order: Order) -> Result<String> {
        let id = new_id(KIND, 12);
        self.begin_as(&id, order)?;
        Ok(id)
    }

    /// Whether everyone that a run will need is there.
    pub(crate) fn vet_cast(&self, options: &Options) -> Result<()> {
        self.nest()?;
        self.vet_limits(&options.limits, options.checks_only)?;
        for part in self.parts(options.checks_only)? {
            self.settings.cast.agent(*part)?;
        }
        Ok(())
    }

    /// Those that are played on this machine. A pool's workers bring their own agents.
    pub(crate) fn parts(&self, checks_only: bool) -> Result<&'static [Part]> {
        let parts = &[Part::Worker, Part::CheckAuthor, Part::Planner, Part::Judge];
        Ok(&parts[usize::from(self.pool()?.is_some())..if checks_only { 1 } else { parts.len() }])
    }

    pub(crate) fn begin_as(&self, id: &str, order: Order) -> Result<()> {
        self.vet_cast(&order.options)?;
        let worker =
            self.parts(true)?.first().and_then(|part| self.settings.cast.agent(*part).ok());
        let worker_vendor = worker.and_then(|worker| worker.vendor()).map(String::from);
        let folder = self.project_folder(&order.folder)?;
        let history = self.history_folder(&folder)?;
        let repository = Repository::open(&folder, history.as_deref(), &self.settings.state)?;
        let commit = repository.snapshot()?;
        let (_, base) = self.found(
            id,
            Order { folder, ..order },
            worker_vendor,
            &repository,
            [commit.clone(), commit],
            history,
        )?;
        Ok(repository.set_ref(&format!("refs/heads/{}", branch(id)), &base.commit)?)
    }

    /// Opens the session of a run whose base is `commit`. A Seed in `head` is withheld too.
    pub(crate) fn found(
        &self,
        id: &str,
        order: Order,
        worker_vendor: Option<String>,
        repository: &Repository,
        [commit, head]: [String; 2],
        history: Option<PathBuf>,
    ) -> Result<(Session<'_>, Base)> {
        let Order { seed, seed_path, folder, options } = order;
        let tree = Tree::open(repository, &commit)?;
        let project = detect(&tree, &tree)?;
        let mut withheld = discover::seed_files(repository, &commit, &seed, seed_path.as_deref())?;
        if head != commit {
            withheld.extend(discover::seed_files(repository, &head, &seed, seed_path.as_deref())?);
        }
        let session = self.session(id)?;
        if session.recall::<Start>("start")?.is_some() {
            return Err(Error::input(
                format!("{id} was begun by another process"),
                "Go on with it by that id.",
            ));
        }
        let start =
            Start { seed_hash: seed.hash(), seed, seed_path, folder, options, worker_vendor };
        let base = Base { commit, withheld, history };
        // A run with no base could be neither resumed nor shown.
        let steps = [
            ("start", start.into_event()),
            ("base", base.clone().into_event()),
            ("project", project.into_event()),
        ];
        self.journal.append(&session.id, &steps.map(|(key, event)| Entry::now(key, event)))?;
        Ok((session, base))
    }

    /// The whole id of the run that `typed` is the start of.
    pub fn run_id(&self, typed: &str) -> Result<String> {
        self.find(KIND, typed, "status executions")
    }

    /// What a run was started with.
    pub fn options(&self, id: &str) -> Result<Options> {
        let start = self.journal.recall::<Start>(&self.run_id(id)?, "start")?;
        Ok(start.map(|start| start.options).unwrap_or_default())
    }

    pub(crate) fn site(&self, repository: Repository, base: &str, scratch: PathBuf) -> Site {
        let settings = &self.settings;
        Site {
            sandbox: self.sandbox().clone(),
            env: settings.env.clone(),
            redactor: settings.redactor.clone(),
            allowances: settings.allowances.clone(),
            own_program: settings.own_program.clone(),
            scratch,
            base: base.into(),
            tag: None,
            withheld: vec![],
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

pub(crate) async fn drive(session: &Session<'_>) -> Result<Evaluated> {
    let mut run = Run::open(session)?;
    // A change that `verify` judges comes with its candidate, and has no phases to go through.
    let given = session.recall::<Plan>("plan")?.is_none();
    let candidate = match session.recall::<Candidate>("candidate")? {
        Some(candidate) if given || !session.replaying => candidate,
        _ => {
            // A later generation has the same base, and nothing to discover.
            if session.number == 1 || session.engine.lineage(&session.run)?.best().is_none() {
                run.discover().await?;
            }
            let is_undefined =
                run.heritage.is_none() && session.recall::<Contract>("contract")?.is_none();
            if is_undefined && let Some(heritage) = run.inherit_from_parent()? {
                run.heritage = Some(session.commit("heritage", heritage)?);
            }
            let contract = run.define().await?;
            let plan = run.design().await?;
            session.derive("candidate", Box::pin(run.deliver(&plan, contract))).await?
        }
    };
    let first = Examination {
        number: 1,
        deliberative: session.engine.settings.deliberative,
        ..<_>::default()
    };
    let first = session.step("evaluation/1", async { Ok(first) }).await?;
    let examination = session.history()?.last().copied().unwrap_or(first);
    let evaluated = run.evaluate(&candidate, examination).await?;
    if run.start.options.apply && !session.replaying && evaluated.verdict == Verdict::Approved {
        session.step("apply", async { session.apply() }).await?;
    }
    Ok(evaluated)
}

/// The Seed's file, and the history of any repository that it lies in.
fn seed_places(start: &Start) -> impl Iterator<Item = PathBuf> {
    let above = start.seed_path.iter().flat_map(|path| path.ancestors().skip(1));
    above.map(|folder| folder.join(".git")).chain(start.seed_path.clone())
}

pub(crate) fn branch(id: &str) -> String {
    format!("ooo/{id}")
}

impl<'a> Run<'a> {
    pub(crate) fn open(session: &'a Session<'a>) -> Result<Self> {
        let engine = session.engine;
        let (start, base): (Start, Base) = (session.require("start")?, session.require("base")?);
        let repository = engine.repository(&start, &base)?;
        // A chat's agent must be able to edit its checkout, and should not be led into the state folder.
        let apart = || {
            Ok::<_, Error>(
                tempfile::Builder::new().prefix("ouroboros-").tempdir()?.keep().canonicalize()?,
            )
        };
        let scratch =
            if engine.is_chat(Part::Worker) { apart()? } else { engine.work_folder(&session.run) };
        // Left by a process that was killed. Nobody else writes these refs while we hold the run.
        let _ = ouroboros_workspace::remove(&scratch);
        let refs = repository.storage().join("refs");
        let ours = refs
            .join("ouroboros")
            .join(&session.run)
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|file| file.path());
        for path in ours.chain([refs.join(format!("heads/{}.lock", branch(&session.run)))]) {
            if path.extension().is_some_and(|extension| extension == "lock") {
                ouroboros_workspace::remove(&path)?;
            }
        }
        ouroboros_workspace::platform::private_folder(&scratch)?;
        let mut site = engine.site(repository, &base.commit, scratch);
        (site.tag, site.withheld) =
            (site.repository.nearest_tag(&base.commit), base.withheld.clone());
        site.hidden.splice(..0, seed_places(&start));
        let doubted =
            session.generation(1).recall::<ouroboros_core::event::Stop>(discover::DOUBT)?.is_some();
        Ok(Self {
            base_tree: site.repository.tree(&base.commit)?,
            project: session.require("project")?,
            heritage: session.recall("heritage")?,
            lab: Lab::new(site, engine.evidence_folder(&session.run))?,
            round: if doubted { "1b" } else { "1" }.into(),
            running: Mutex::default(),
            sent: Sent::default(),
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
    pub(crate) fn inherited(&self) -> Heritage {
        self.heritage.clone().unwrap_or_else(|| Heritage::new(self.seed(), &self.base.commit))
    }

    pub(crate) fn repository(&self) -> &Repository {
        &self.lab.site().repository
    }

    pub(crate) fn base_files(&self) -> Result<Tree<'_>> {
        Ok(self.lab.site().tree(&self.base_tree)?)
    }

    /// The contract with every ruling so far.
    pub(crate) fn contract(&self) -> Result<Contract> {
        Ok(self.session.history()?.contract().unwrap_or_else(|| Contract::of_seed(self.seed())))
    }

    /// Runs a check on a tree, once in a round.
    pub(crate) async fn check(&self, tree: &str, action: &Action) -> Result<Outcome> {
        let key =
            format!("check/{}/{}/{}", self.round, &tree[..16], &text::fingerprint(action)[..16]);
        // The base is the same in every generation.
        if self.session.number > 1
            && tree == self.base_tree
            && matches!(&*self.round, "1" | "1b")
            && let Some(outcome) = self.session.generation(1).recall(&key)?
        {
            return Ok(outcome);
        }
        let turn = self
            .running
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(key.clone())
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
                &key,
                tree,
                Work::Check(action.clone()),
                timeout,
                &mut |_| {},
            ))
            .await?
            {
                Done::Checked(outcome) => Ok(outcome),
                _ => Err(ouroboros_journal::Error::Mismatch(key.clone()).into()),
            }
        };
        self.session.step(&key, run).await
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        let _ = ouroboros_workspace::remove(&self.lab.site().scratch);
    }
}
