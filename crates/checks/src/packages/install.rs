//! Fetches and builds packages, confined but with the network.

use std::time::{Duration, Instant};

use ouroboros_core::text;
use ouroboros_toolchains::environment::{PackageInstallation, STORE_VARIABLE};
use ouroboros_toolchains::{configures_runner, folder_and_ancestors};
use ouroboros_workspace::{End, TreeFiles};

use super::{PackageStore, borrowed_from_user};
use crate::config::CheckoutConfig;
use crate::confinement::RegistryAccess;
use crate::prepared_checkout::{PreparedCheckout, has_content};
use crate::{Result, outcome, script};

const TIME_LIMIT: Duration = Duration::from_mins(10);
/// Most installations only find that nothing is lacking. One that takes this long is announced.
const QUIET_TIME: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(crate) struct FailedInstallation {
    /// The folder of the project that it was for.
    pub(crate) project: String,
    pub(crate) cause: String,
    pub(crate) packages: Vec<String>,
    /// Whether the tree declares other packages than the base does.
    pub(crate) is_of_the_work: bool,
}

impl FailedInstallation {
    /// Whether a command that runs in `folder` may miss its packages.
    pub(crate) fn bears_on(&self, folder: &str) -> bool {
        folder_and_ancestors(folder).any(|above| above == self.project)
    }
}

/// Runs the `installations` of one project of `tree`, and returns those that failed.
pub(super) async fn fill(
    config: &CheckoutConfig,
    tree: &TreeFiles<'_>,
    store: &PackageStore,
    installations: Vec<PackageInstallation>,
) -> Result<Vec<FailedInstallation>> {
    let prepared = checkout_for_installing(config, tree, store).await?;
    let of_project = if store.project.is_empty() { "the project" } else { &store.project };
    let began = Instant::now();

    let mut failures = Vec::new();
    let install_all = async {
        for installation in installations {
            let Some(how) = install(config, &prepared, &store.project, &installation).await? else {
                keep_filled_folders(config, &prepared, store, &installation)?;
                continue;
            };
            let cause = format!("the packages of {of_project} could not be installed: {how}");
            config.say(&text::capitalised(&cause));
            let (project, packages) = (store.project.clone(), installation.packages);
            failures.push(FailedInstallation { project, cause, packages, is_of_the_work: false });
        }
        Result::Ok(())
    };
    let announce = async {
        tokio::time::sleep(QUIET_TIME).await;
        config.say(&format!("Installing the packages of {of_project}"));
        std::future::pending::<()>().await;
    };
    tokio::select! {
        installed = install_all => installed?,
        () = announce => {}
    }

    if failures.is_empty() && has_content(&store.path()) {
        let seconds = began.elapsed().as_secs_f32();
        config.say(&format!("Installed the packages of {of_project} in {seconds:.1} s"));
    }
    Ok(failures)
}

/// Runs both scripts of an installation, and says how it failed if it did.
async fn install(
    config: &CheckoutConfig,
    prepared: &PreparedCheckout,
    folder: &str,
    installation: &PackageInstallation,
) -> Result<Option<String>> {
    let fetch = (&installation.script, RegistryAccess::WithCredentials);
    let build = installation.build_script.iter().map(|build| (build, RegistryAccess::Anonymous));
    for (script, access) in [fetch].into_iter().chain(build) {
        let (mut policy, env) = config.with_network(prepared, folder, access);
        policy.cwd = Some(prepared.project_folder().join(folder).components().collect());
        let prelude = &prepared.shell_prelude;
        let process = script::process(format!("{prelude}exec 2>&1\n{script}"), env, TIME_LIMIT);
        let finished = config.sandbox.run(&process, &policy, &mut |_| {}).await?;
        if finished.end != End::Exited(0) {
            return Ok(Some(outcome::how_it_failed(config, &finished)));
        }
    }
    Ok(None)
}

fn keep_filled_folders(
    config: &CheckoutConfig,
    prepared: &PreparedCheckout,
    store: &PackageStore,
    installation: &PackageInstallation,
) -> Result<()> {
    for folder in &installation.filled_folders {
        let path = config.repository_path(folder);
        let (installed, kept) = (prepared.checkout.path_of(&path), store.path_of_filled(folder));
        if installed.is_dir() && !prepared.checkout.has_link_on_way_to(&path) && !kept.exists() {
            fs_err::create_dir_all(kept.parent().unwrap_or(&kept))?;
            fs_err::rename(installed, kept)?;
        }
    }
    Ok(())
}

/// A checkout that may write to `store`.
async fn checkout_for_installing(
    config: &CheckoutConfig,
    tree: &TreeFiles<'_>,
    store: &PackageStore,
) -> Result<PreparedCheckout> {
    // A worker's settings for the package manager could run its code here, with the network.
    let mut old_settings = Vec::new();
    for change in config.repository.changes(&config.base, &tree.id)? {
        if configures_runner(&change.path) {
            old_settings.push((change.path, change.before));
        }
    }
    let safe_tree = config.repository.edit(&tree.id, &old_settings)?;
    let mut prepared = PreparedCheckout::new(config, &safe_tree, config.check_env(), None).await?;

    // What an installation fills must start empty, since it is moved to the store afterwards.
    for path in borrowed_from_user(config, tree)? {
        if !store.filled_folders.iter().any(|filled| config.repository_path(filled) == path) {
            prepared.lend(config, tree, &config.users_file(&path), &path).await?;
        }
    }
    prepared.env.insert(STORE_VARIABLE.into(), store.path().display().to_string());
    prepared.policy.writable.push(store.path());
    Ok(prepared)
}
