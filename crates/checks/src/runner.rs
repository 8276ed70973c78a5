//! Runs checks, each on a clean checkout of its tree, and prepares checkouts for workers.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ouroboros_core::contract::Action;
use ouroboros_core::id::TreeId;
use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::outcome::{Doubt, Outcome, Status};
use ouroboros_core::project::Project;
use ouroboros_core::text;
use ouroboros_toolchains::environment;
use ouroboros_workspace::End;

use crate::base_checkout::BaseCheckout;
use crate::build_cache::BuildCacheSnapshot;
use crate::built_checkout::{BuiltCheckout, CheckExecution, install_reporters};
use crate::checkout_slots::CheckoutSlots;
use crate::config::CheckoutConfig;
use crate::packages::{FailedInstallation, PackageStores};
use crate::prepared_checkout::PreparedCheckout;
use crate::progress::CheckProgress;
use crate::running_checks::RunningChecks;
use crate::{Result, base_results, setup};

/// More checkouts of one tree would cost more disk and memory than they save time.
const MOST_CHECKOUTS_OF_A_TREE: usize = 4;

/// Runs the checks of one session on this machine.
///
/// Checks in one checkout take turns. A tree that has to be built has one checkout, and any other
/// may have several.
pub struct LocalCheckRunner {
    config: CheckoutConfig,
    base_tree: TreeId,
    /// The folder in which screenshots and left-out files are kept.
    evidence: PathBuf,
    packages: PackageStores,
    base: BaseCheckout,
    /// The checkouts of other trees, and spare ones of the base.
    others: CheckoutSlots,
    running: RunningChecks,
    checks_at_once: usize,
}

/// How one check is run.
#[derive(Debug, Clone, Copy)]
pub struct CheckOptions {
    pub timeout: Duration,
    /// Whether the base's result may be one of an earlier run.
    pub may_use_cache: bool,
    /// Whether a failure that could be chance only gets a [`Doubt`], so that the caller pays for a
    /// second run only if the failure matters.
    pub defers_second_run: bool,
}

impl CheckOptions {
    /// For an outcome that leaves no doubt.
    pub fn conclusive(timeout: Duration) -> Self {
        Self { timeout, may_use_cache: false, defers_second_run: false }
    }
}

impl LocalCheckRunner {
    pub fn new(mut config: CheckoutConfig, evidence: PathBuf) -> Result<Self> {
        install_reporters(&config)?;
        let project = config.project_of(&config.tree(&config.base)?)?;
        let checks_at_once = if is_cheap_to_check_out(&config, &project) {
            let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
            cores.min(MOST_CHECKOUTS_OF_A_TREE)
        } else {
            1
        };
        config.project = Some(project);
        Ok(Self {
            base_tree: config.repository.tree(&config.base)?,
            config,
            evidence,
            packages: PackageStores::default(),
            base: BaseCheckout::default(),
            others: CheckoutSlots::default(),
            running: RunningChecks::default(),
            checks_at_once,
        })
    }

    pub fn config(&self) -> &CheckoutConfig {
        &self.config
    }

    /// How many checks of one tree can run side by side.
    pub fn checks_at_once(&self) -> usize {
        self.checks_at_once
    }

    pub(crate) fn evidence(&self) -> &Path {
        &self.evidence
    }

    /// Runs a check, and runs it once more if it fails in a way that could be chance.
    pub async fn run(
        &self,
        tree: &TreeId,
        action: &Action,
        options: CheckOptions,
    ) -> Result<Outcome> {
        let is_project_check =
            self.config.project.as_ref().is_some_and(|own| own.has_check(action));
        // What the project's own checks leave on the base is reused, so they keep to one checkout.
        let may_use_spare = !is_project_check && self.checks_at_once > 1 && self.base.is_busy();
        if *tree == self.base_tree && !may_use_spare {
            return Box::pin(self.run_on_base(action, is_project_check, options)).await;
        }
        let slot = self.others.choose(tree, self.checks_at_once);
        let mut slot = slot.lock().await;
        let checkout = match &mut *slot {
            Some(checkout) => checkout,
            empty => {
                let snapshot = self.base.snapshot(&self.config).await?;
                empty.insert(Box::pin(self.build(tree, snapshot)).await?)
            }
        };
        self.run_in(checkout, action, options).await
    }

    async fn run_on_base(
        &self,
        action: &Action,
        is_project_check: bool,
        options: CheckOptions,
    ) -> Result<Outcome> {
        let (config, tree) = (&self.config, &self.base_tree);
        if is_project_check
            && options.may_use_cache
            && let Some(outcome) = base_results::recall(config, action, options).await?
        {
            (config.watcher)(CheckProgress::Ended { tree, action, outcome: &outcome, took: None });
            return Ok(outcome);
        }

        let build = async |snapshot| Box::pin(self.build(tree, snapshot)).await;
        let mut base = self.base.reserve(config, is_project_check, build).await?;
        let outcome = self.run_in(base.checkout(), action, options).await?;
        if base.is_clean && base.checkout().is_complete() {
            base_results::keep(config, action, options.timeout, &outcome).await?;
        }
        Ok(outcome)
    }

    async fn run_in(
        &self,
        checkout: &mut BuiltCheckout,
        action: &Action,
        options: CheckOptions,
    ) -> Result<Outcome> {
        let (config, timeout) = (&self.config, options.timeout);
        let is_base = *checkout.tree() == self.base_tree;
        let (mut first, has_shared) =
            self.running.run_beside_others(config, checkout, action, timeout).await?;
        if first.outcome.timed_out() && has_shared {
            if options.defers_second_run {
                return Ok(Outcome { doubt: Some(Doubt::RanBesideOthers), ..first.outcome });
            }
            first = self.running.run_alone(config, checkout, action, timeout).await?;
        }

        // A model's checks were written to fail on the base, so there a failure is no surprise.
        let may_be_chance = may_have_failed_by_chance(&first) && !(is_base && action.is_authored());
        let first = self.with_screenshot(first)?;
        if !may_be_chance {
            return Ok(first);
        }

        // A failure of the base that names no test would excuse any like it, so it must be certain.
        let excuses_much = is_base && first.tests.failing().is_empty();
        if options.defers_second_run && !excuses_much {
            return Ok(Outcome { doubt: Some(Doubt::FailedOnce), ..first });
        }
        let (second, _) = self.running.run_beside_others(config, checkout, action, timeout).await?;
        Ok(first.after_rerun(self.with_screenshot(second)?))
    }

    /// A checkout for an agent that builds and runs, with the user's variables and the network.
    ///
    /// It is made in the folder `place`, unless that has one already, and it stays there. Without a
    /// place it is thrown away, and so are its caches.
    pub async fn prepared(&self, tree: &TreeId, place: Option<&Path>) -> Result<PreparedCheckout> {
        let config = &self.config;
        let snapshot = self.base.snapshot(config).await?;
        let (mut prepared, project, _) = self.with_packages(tree, place, snapshot).await?;
        // Its `setup` gets no more of the user's variables than a check's does.
        Box::pin(setup::run(config, &project, &mut prepared)).await?;

        let of_check = config.check_env();
        prepared.env.retain(|name, value| of_check.get(name) != Some(value));
        let mut env = config.agent_env();
        for variable in environment::build_folders().filter_map(|it| it.relocating_variable) {
            env.remove(variable);
        }
        env.append(&mut prepared.env);
        // An agent may work in any folder, so it gets every project's packages, the root's first.
        prepared.search_paths.values().rev().flatten().for_each(|path| path.add_to(&mut env));
        prepared.env = env;

        prepared.policy.network = true;
        // Checks use the user's download caches, so a worker must have no way to write to those.
        if !config.sandbox.overlays() {
            for cache in
                environment::all().filter_map(|tools| tools.private_download_cache.as_ref())
            {
                let folder = prepared.cache.join(cache.folder);
                prepared.env.insert(cache.variable.into(), folder.display().to_string());
            }
        }
        Ok(prepared)
    }

    /// Saves a screenshot with the session's evidence, and returns the path of the file.
    pub fn keep_image(&self, image: &[u8]) -> Result<String> {
        let path = self.evidence.join(format!("{}.png", &text::digest(image)[..16]));
        fs_err::create_dir_all(&self.evidence)?;
        fs_err::write(&path, image)?;
        Ok(path.display().to_string())
    }

    fn with_screenshot(&self, execution: CheckExecution) -> Result<Outcome> {
        let screenshot = execution.screenshot.map(|image| self.keep_image(&image)).transpose()?;
        Ok(Outcome { screenshot, ..execution.outcome })
    }

    async fn build(
        &self,
        tree: &TreeId,
        snapshot: Option<Arc<BuildCacheSnapshot>>,
    ) -> Result<BuiltCheckout> {
        let (prepared, project, failures) = self.with_packages(tree, None, snapshot).await?;
        BuiltCheckout::build(&self.config, tree, project, prepared, failures).await
    }

    /// A checkout with a check's variables, its packages and the base's build caches.
    async fn with_packages(
        &self,
        tree: &TreeId,
        place: Option<&Path>,
        snapshot: Option<Arc<BuildCacheSnapshot>>,
    ) -> Result<(PreparedCheckout, Project, Vec<FailedInstallation>)> {
        let config = &self.config;
        let files = config.tree(tree)?;
        let project = config.project_of(&files)?;
        let mut prepared = PreparedCheckout::new(config, tree, config.check_env(), place).await?;
        prepared.has_setup = project.setup.is_some();

        let provide = self.packages.provide(config, &files, &project, &mut prepared);
        let failures = Box::pin(provide).await?;
        if let Some(snapshot) = snapshot {
            snapshot.copy_into(config, tree, &prepared).await?;
        }
        prepared.lend_downloads(config)?;
        Ok((prepared, project, failures))
    }
}

/// Whether another checkout of a tree is worth making so that two of its checks can run at once.
/// Without overlays its packages would have to be copied.
fn is_cheap_to_check_out(config: &CheckoutConfig, project: &Project) -> bool {
    let has_build = project.checks.iter().any(|check| check.kind == CheckKind::Build);
    config.gives_own_ports() && config.sandbox.overlays() && !has_build && project.setup.is_none()
}

/// A check that was stopped would only be stopped again, and a compiler does not change its mind.
fn may_have_failed_by_chance(CheckExecution { outcome, end, .. }: &CheckExecution) -> bool {
    let did_not_compile = !outcome.diagnostics.is_empty() && outcome.tests.ran() == 0;
    outcome.status == Status::Failed && matches!(end, End::Exited(_)) && !did_not_compile
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use ouroboros_core::redact::Redactor;
    use ouroboros_toolchains::OVERRIDES;
    use ouroboros_workspace::{Env, Repository, Sandbox};

    use super::*;
    use crate::config::Allowances;

    /// A runner with no sandbox, for a project in `folder` whose build fills `target`.
    fn runner_in(folder: &Path) -> LocalCheckRunner {
        let (project, state) = (folder.join("project"), folder.join("state"));
        let build = "build = 'mkdir -p target; touch target/CACHEDIR.TAG'";
        fs_err::create_dir_all(project.join(".ouroboros")).unwrap();
        fs_err::write(project.join(OVERRIDES), build).unwrap();

        let history = state.join("history");
        let repository = Repository::open_or_begin(&project, Some(&history), &state).unwrap();
        let config = CheckoutConfig {
            base: repository.snapshot().unwrap().commit,
            repository,
            sandbox: Sandbox::probe(&[]),
            env: Env::from([("PATH".into(), std::env::var("PATH").unwrap())]),
            redactor: Redactor::default(),
            allowances: Allowances::default(),
            own_program: PathBuf::new(),
            scratch: state.join("scratch"),
            tag: None,
            withheld: Vec::new(),
            repositories: Vec::new(),
            hidden: Vec::new(),
            project: None,
            cache: None,
            watcher: Arc::new(|_| {}),
            found: Arc::default(),
        };
        LocalCheckRunner::new(config, state.join("evidence")).unwrap()
    }

    #[tokio::test]
    async fn a_check_that_another_has_slowed_past_its_limit_runs_again_alone() {
        let temporary = tempfile::tempdir().unwrap();
        let folder = temporary.path().canonicalize().unwrap();
        let runner = runner_in(&folder);
        let other_tree = runner.config.repository.empty_tree().unwrap();

        let busy = folder.join("busy");
        let hog = Action::command(format!("touch {0}; sleep 4; rm {0}", busy.display()));
        let slowed = Action::command(format!("test ! -e {} || sleep 600", busy.display()));
        let once_busy = async {
            while !busy.exists() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            runner.run(&other_tree, &slowed, CheckOptions::conclusive(Duration::from_secs(2))).await
        };
        let options = CheckOptions::conclusive(Duration::from_mins(1));
        let (_, outcome) = tokio::join!(runner.run(&runner.base_tree, &hog, options), once_busy);
        assert_eq!(outcome.unwrap().status, Status::Passed);
    }

    #[tokio::test]
    async fn a_worker_gets_the_bases_build_while_a_check_is_still_running_there() {
        let temporary = tempfile::tempdir().unwrap();
        let folder = temporary.path().canonicalize().unwrap();
        let runner = runner_in(&folder);

        let started = folder.join("started");
        let check =
            Action::command(format!("touch target/hidden {}; sleep 600", started.display()));
        let worker = async {
            while !started.exists() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            let place = folder.join("worker");
            fs_err::create_dir(&place).unwrap();
            runner.prepared(&runner.base_tree, Some(&place)).await.unwrap()
        };

        let options = CheckOptions::conclusive(Duration::from_mins(1));
        tokio::select! {
            outcome = runner.run(&runner.base_tree, &check, options) => {
                panic!("the worker had to wait for the check: {outcome:?}");
            }
            prepared = worker => {
                assert!(prepared.checkout.path_of("target/CACHEDIR.TAG").exists());
                assert!(!prepared.checkout.path_of("target/hidden").exists());
            }
        }
    }
}
