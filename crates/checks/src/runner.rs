//! Runs checks, each on a clean checkout of its tree, and prepares checkouts for workers.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ouroboros_core::contract::Action;
use ouroboros_core::id::TreeId;
use ouroboros_core::log::OrLog;
use ouroboros_core::outcome::{Outcome, Status};
use ouroboros_core::text;
use ouroboros_toolchains::environment;
use ouroboros_workspace::End;
use tokio::sync::Mutex;

use crate::Result;
use crate::build_cache::BuildCacheSnapshot;
use crate::built_checkout::{BuiltCheckout, CheckExecution, install_reporters};
use crate::config::CheckoutConfig;
use crate::packages::PackageStores;
use crate::prepared_checkout::PreparedCheckout;

/// How many trees beside the base stay checked out and built.
const MOST_BUILT_CHECKOUTS: usize = 5;

/// The built checkout of one tree, once a check has needed it. Its lock is held while a check runs.
type CheckoutSlot = Arc<Mutex<Option<BuiltCheckout>>>;

/// Runs the checks of one session on this machine.
///
/// Each tree is checked out and built once. Checks on one tree take turns, and checks on different
/// trees run side by side.
///
/// Workers and other trees start from the base's build caches. But hidden checks run on the base
/// too, and a cache would keep a hidden test, compiled or quoted in a diagnostic. So only a
/// snapshot is ever lent, and it is never taken after a criterion's check has run there.
pub struct LocalCheckRunner {
    config: CheckoutConfig,
    base_tree: TreeId,
    /// The folder in which screenshots and left-out files are kept.
    evidence: PathBuf,
    packages: PackageStores,
    base: CheckoutSlot,
    /// The other trees, with the most recently used last.
    others: Mutex<Vec<(TreeId, CheckoutSlot)>>,
    /// Its lock is held while the base is built or copied, and never while a check runs.
    base_caches: Mutex<BaseCaches>,
}

#[derive(Default)]
struct BaseCaches {
    state: BaseCacheState,
    snapshot: Option<Arc<BuildCacheSnapshot>>,
}

/// How the caches in the base's own checkout relate to their snapshot.
#[derive(Default, Clone, Copy, PartialEq, Eq)]
enum BaseCacheState {
    /// They hold nothing that the snapshot lacks.
    #[default]
    Copied,
    /// The project's own commands have added to them. A copy can take long, so it is put off until
    /// someone needs it, or until it is about to be too late.
    WorthCopying,
    /// A criterion's check has run there, so they must never be copied again.
    Secret,
}

impl LocalCheckRunner {
    pub fn new(config: CheckoutConfig, evidence: PathBuf) -> Result<Self> {
        install_reporters(&config)?;
        Ok(Self {
            base_tree: config.repository.tree(&config.base)?,
            config,
            evidence,
            packages: PackageStores::default(),
            base: CheckoutSlot::default(),
            others: Mutex::default(),
            base_caches: Mutex::default(),
        })
    }

    pub fn config(&self) -> &CheckoutConfig {
        &self.config
    }

    pub(crate) fn evidence(&self) -> &Path {
        &self.evidence
    }

    /// Runs a check, and runs it once more if it fails in a way that could be chance.
    pub async fn run(&self, tree: &TreeId, action: &Action, timeout: Duration) -> Result<Outcome> {
        let is_base = *tree == self.base_tree;
        let slot = if is_base { self.base.clone() } else { self.slot_of(tree).await };
        let mut slot = slot.lock().await;
        let checkout = if is_base {
            self.base_ready_for(action, &mut slot).await?
        } else {
            match &mut *slot {
                Some(checkout) => checkout,
                empty => {
                    let snapshot = self.base_snapshot().await;
                    empty.insert(self.build(tree, snapshot.as_deref()).await?)
                }
            }
        };

        let first = checkout.run(&self.config, action, timeout).await?;
        // A model's checks were written to fail on the base, so there a failure is no surprise.
        let is_expected = is_base && action.is_authored();
        if is_expected || !may_have_failed_by_chance(&first) {
            return self.with_screenshot(first);
        }
        let second = checkout.run(&self.config, action, timeout).await?;
        Ok(self.with_screenshot(first)?.after_rerun(self.with_screenshot(second)?))
    }

    /// A checkout for an agent that builds and runs, with the user's variables and the network.
    ///
    /// It is made in the folder `place`, unless that has one already, and it stays there. Without a
    /// place it is thrown away, and so are its caches.
    pub async fn prepared(&self, tree: &TreeId, place: Option<&Path>) -> Result<PreparedCheckout> {
        let config = &self.config;
        let mut env = config.agent_env();
        for build_folder in environment::build_folders() {
            env.remove(build_folder.relocating_variable);
        }

        let mut prepared = PreparedCheckout::new(config, tree, env, place).await?;
        self.packages.provide(config, &config.tree(tree)?, &mut prepared).await?;
        if let Some(snapshot) = self.base_snapshot().await {
            snapshot.copy_into(config, &prepared).await?;
        }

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

    async fn slot_of(&self, tree: &TreeId) -> CheckoutSlot {
        let mut others = self.others.lock().await;
        let slot = match others.iter().position(|(known, _)| known == tree) {
            Some(index) => others.remove(index).1,
            None => CheckoutSlot::default(),
        };
        others.push((tree.clone(), slot.clone()));
        if others.len() > MOST_BUILT_CHECKOUTS {
            others.remove(0);
        }
        slot
    }

    async fn build(
        &self,
        tree: &TreeId,
        snapshot: Option<&BuildCacheSnapshot>,
    ) -> Result<BuiltCheckout> {
        let config = &self.config;
        let files = config.tree(tree)?;
        let mut prepared = PreparedCheckout::new(config, tree, config.check_env(), None).await?;
        let unavailable = self.packages.provide(config, &files, &mut prepared).await?;
        if let Some(snapshot) = snapshot {
            snapshot.copy_into(config, &prepared).await?;
        }
        BuiltCheckout::build(config, &files, prepared, unavailable).await
    }

    /// The base's checkout, built, and with its caches saved if `action` would spoil them.
    ///
    /// This rests on no order of checks. After a resume, an authored check may be the first thing
    /// that runs on the base, and then the snapshot holds only what the build made.
    async fn base_ready_for<'slot>(
        &self,
        action: &Action,
        slot: &'slot mut Option<BuiltCheckout>,
    ) -> Result<&'slot mut BuiltCheckout> {
        let mut caches = self.base_caches.lock().await;
        let base = match slot {
            Some(base) => base,
            empty => {
                let base = empty.insert(self.build(&self.base_tree, None).await?);
                caches.state = BaseCacheState::WorthCopying;
                base
            }
        };

        if !base.is_project_check(action) {
            caches.update_snapshot(&self.config, base).await;
            caches.state = BaseCacheState::Secret;
        } else if caches.state != BaseCacheState::Secret {
            caches.state = BaseCacheState::WorthCopying;
        }
        Ok(base)
    }

    /// The best snapshot that can be had without waiting for a check on the base.
    async fn base_snapshot(&self) -> Option<Arc<BuildCacheSnapshot>> {
        let mut caches = self.base_caches.lock().await;
        if let Ok(slot) = self.base.try_lock()
            && let Some(base) = &*slot
        {
            caches.update_snapshot(&self.config, base).await;
        }
        caches.snapshot.clone()
    }
}

impl BaseCaches {
    async fn update_snapshot(&mut self, config: &CheckoutConfig, base: &BuiltCheckout) {
        if self.state != BaseCacheState::WorthCopying {
            return;
        }
        // Without a snapshot, builds are only slower.
        let taken = BuildCacheSnapshot::take(config, base.prepared()).await;
        if let Some(snapshot) = taken.or_log("the base's build caches could not be copied") {
            self.snapshot = Some(Arc::new(snapshot));
        }
        self.state = BaseCacheState::Copied;
    }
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
        };
        LocalCheckRunner::new(config, state.join("evidence")).unwrap()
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

        tokio::select! {
            outcome = runner.run(&runner.base_tree, &check, Duration::from_mins(1)) => {
                panic!("the worker had to wait for the check: {outcome:?}");
            }
            prepared = worker => {
                assert!(prepared.checkout.path_of("target/CACHEDIR.TAG").exists());
                assert!(!prepared.checkout.path_of("target/hidden").exists());
            }
        }
    }
}
