//! Gives a checkout the third-party packages that its tree declares: the user's own if they will
//! do, or else new ones.

mod install;
mod lend;

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use ouroboros_core::project::Project;
use ouroboros_core::text;
use ouroboros_toolchains::environment::{self, InstallRequest, PackageInstallation};
use ouroboros_toolchains::{
    ProjectFiles, ProjectFolder, folder_and_ancestors, is_test, parent_folder, project_folders,
};
use ouroboros_workspace::TreeFiles;
use tokio::sync::{Mutex, OnceCell};

pub(crate) use self::install::FailedInstallation;
pub(crate) use self::lend::borrowed_from_user;
use crate::Result;
use crate::cache::KeptFolder;
use crate::config::CheckoutConfig;
use crate::prepared_checkout::{PreparedCheckout, has_content};

/// The file in a cached store that says for which tools and packages of the user's it was made.
const MACHINE_FILE: &str = "machine";

type LazyStore = Arc<OnceCell<Arc<PackageStore>>>;

/// What has been installed in this session, by the declarations that it was installed from.
#[derive(Default)]
pub(crate) struct PackageStores(Mutex<HashMap<String, LazyStore>>);

/// The packages that had to be fetched for one project.
struct PackageStore {
    /// The folder of that project.
    project: String,
    place: KeptFolder,
    /// The folders inside the tree that it has in place of the user's.
    filled_folders: Vec<String>,
    failures: Vec<FailedInstallation>,
}

impl PackageStores {
    /// Gives a checkout of `tree` its packages, and returns the installations that failed.
    pub(crate) async fn provide(
        &self,
        config: &CheckoutConfig,
        tree: &TreeFiles<'_>,
        project: &Project,
        prepared: &mut PreparedCheckout,
    ) -> Result<Vec<FailedInstallation>> {
        let base = config.tree(&config.base)?;
        let declared = config.package_fingerprint(tree)?;
        let declares_as_base = declared == config.package_fingerprint(&base)?;

        let (mut stores, mut failures) = (Vec::new(), Vec::new());
        for folder in folders_that_need_packages(tree, project) {
            let needed_by = |files| {
                let folder = &ProjectFolder::new(files, &folder);
                environment::installations(&InstallRequest { folder, users_files: config })
            };
            let installations = needed_by(tree)?;
            if installations.is_empty() {
                continue;
            }
            let is_as_on_base =
                tree.id == base.id || declares_as_base && installations == needed_by(&base)?;
            let scripts: Vec<_> = installations.iter().map(|one| &one.script).collect();
            let key = text::fingerprint(&(config.repository.root(), &folder, &declared, scripts));

            // Only what is installed from the base may outlast the run.
            let source = if is_as_on_base { &base } else { tree };
            let cache_name = is_as_on_base.then(|| format!("packages-{}", &key[..24]));
            let make = PackageStore::new(config, source, folder, installations, cache_name);
            let store = self.0.lock().await.entry(key).or_default().clone();
            let store = store.get_or_try_init(|| Box::pin(make)).await?.clone();

            let is_of_the_work = !is_as_on_base;
            let failed = store.failures.iter().cloned();
            failures.extend(failed.map(|one| FailedInstallation { is_of_the_work, ..one }));
            stores.push(store);
        }

        lend::lend_packages(config, tree, &stores, prepared).await?;
        lend::set_search_paths(config, tree, &stores, prepared)?;
        Ok(failures)
    }
}

impl PackageStore {
    /// Takes the store from the cache, or else fills a new one. Only one that has a `cache_name`
    /// is looked for there, or kept.
    async fn new(
        config: &CheckoutConfig,
        tree: &TreeFiles<'_>,
        project: String,
        installations: Vec<PackageInstallation>,
        cache_name: Option<String>,
    ) -> Result<Arc<Self>> {
        let filled_folders =
            installations.iter().flat_map(|one| one.filled_folders.clone()).collect();
        let cache = config.usable_cache().zip(cache_name);
        let mut draft = None;
        if let Some((cache, name)) = &cache {
            if let Some(entry) = config.cached(name).await
                && fs_err::read_to_string(entry.path().join(MACHINE_FILE)).ok().as_deref()
                    == Some(config.machine_fingerprint().await?)
            {
                let place = KeptFolder::Cached(entry);
                return Ok(Self { project, place, filled_folders, failures: vec![] }.into());
            }
            draft = cache.begin(name).await;
        }

        let place = KeptFolder::new(draft, &config.scratch)?;
        let mut store = Self { project, place, filled_folders, failures: vec![] };
        store.failures = install::fill(config, tree, &store, installations).await?;

        // An empty store says only that the user lacks nothing today, which is quick to find again.
        if let (Some((cache, _)), KeptFolder::Cached(entry)) = (cache, &store.place)
            && store.failures.is_empty()
            && has_content(&entry.path())
        {
            fs_err::write(entry.path().join(MACHINE_FILE), config.machine_fingerprint().await?)?;
            cache.seal(entry).await;
        }
        Ok(store.into())
    }

    fn path(&self) -> PathBuf {
        self.place.path()
    }

    /// Where it keeps one of its `filled_folders`.
    fn path_of_filled(&self, folder: &str) -> PathBuf {
        self.path().join("project-folders").join(folder)
    }
}

/// The projects that have checks or tests, and those above them. A site beside the product has
/// neither, and its packages would only cost time.
fn folders_that_need_packages(tree: &dyn ProjectFiles, project: &Project) -> BTreeSet<String> {
    let mut folders = project_folders(tree);
    if folders.len() > 1 {
        let of_tests = tree.paths().filter(|path| is_test(path)).map(parent_folder);
        let of_checks = project.checks.iter().map(|check| check.folder.as_str());
        let needed: BTreeSet<_> =
            of_tests.chain(of_checks).flat_map(folder_and_ancestors).collect();
        folders.retain(|folder| folder.is_empty() || needed.contains(folder.as_str()));
    }
    folders
}
