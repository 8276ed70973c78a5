//! Gives a checkout its third-party packages: the user's own if they will do, or else new ones.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ouroboros_core::text;
use ouroboros_toolchains::environment::{
    self, InstallRequest, PackageFolderPlace, PackageInstallation, STORE_VARIABLE,
};
use ouroboros_toolchains::{configures_runner, declares_packages, file_name};
use ouroboros_workspace::{End, Mount, ProcessSpec, TreeFiles};
use tokio::sync::Mutex;

use crate::Result;
use crate::config::CheckoutConfig;
use crate::prepared_checkout::{PreparedCheckout, has_content, prepend, tracks};

const INSTALL_TIME_LIMIT: Duration = Duration::from_mins(10);
/// Where a store keeps the folders that an installation filled inside the project.
const PROJECT_FOLDERS: &str = "project-folders";

/// What has been installed in this session, by the manifests that it was installed from.
#[derive(Default)]
pub(crate) struct PackageStores(Mutex<HashMap<String, PackageStore>>);

/// The packages that had to be fetched for one set of manifests.
struct PackageStore {
    /// It does not exist if nothing had to be fetched.
    folder: PathBuf,
    unavailable: Vec<String>,
}

impl PackageStores {
    /// Gives a checkout of `tree` its packages, and returns those that could not be had.
    pub(crate) async fn provide(
        &self,
        config: &CheckoutConfig,
        tree: &TreeFiles<'_>,
        prepared: &mut PreparedCheckout,
    ) -> Result<Vec<String>> {
        let manifests = tree.files("").filter(|(path, _)| declares_packages(path));
        let manifests: Vec<_> = manifests.map(|(path, entry)| (path, &entry.object)).collect();
        let key = text::fingerprint(&manifests)[..16].to_owned();

        let mut stores = self.0.lock().await;
        if !stores.contains_key(&key) {
            let folder = config.scratch.join(format!("packages-{key}"));
            let unavailable = install(config, tree, &folder).await?;
            stores.insert(key.clone(), PackageStore { folder, unavailable });
        }

        let store = &stores[&key];
        lend_packages(config, tree, &store.folder, prepared).await?;
        set_search_paths(config, tree, &store.folder, prepared)?;
        Ok(store.unavailable.clone())
    }
}

/// Where both the store and the user have a folder, the store's comes first and is the one lent.
async fn lend_packages(
    config: &CheckoutConfig,
    tree: &TreeFiles<'_>,
    store: &Path,
    prepared: &mut PreparedCheckout,
) -> Result<()> {
    for path in installed_folders(tree) {
        let installed = store.join(PROJECT_FOLDERS).join(&path);
        if installed.is_dir() {
            prepared.lend(config, tree, &installed, &path).await?;
        }
    }
    for path in borrowed_from_user(config, tree) {
        prepared.lend(config, tree, &config.users_file(&path), &path).await?;
    }
    Ok(())
}

/// Sets the variables by which tools find the packages, their programs and the project's own code.
fn set_search_paths(
    config: &CheckoutConfig,
    tree: &TreeFiles<'_>,
    store: &Path,
    prepared: &mut PreparedCheckout,
) -> Result<()> {
    for tools in environment::all() {
        for packages in tools.stores.iter().filter(|one| store.join(one.folder).exists()) {
            let path = store.join(packages.folder);
            prepared.env.insert(packages.variable.into(), path.display().to_string());
            prepared.policy.lent.push(Mount { source: path.clone(), target: path });
        }
        if let Some(programs) = tools.store_programs.map(|programs| store.join(programs))
            && programs.exists()
        {
            prepend(&mut prepared.env, "PATH", &programs);
        }
    }

    let project = prepared.project_folder();
    for folder in environment::package_folders() {
        if let Some(programs) = folder.programs
            && prepared.lent.contains(&config.repository_path(folder.name))
        {
            prepend(&mut prepared.env, "PATH", &project.join(folder.name).join(programs));
        }
    }
    for import_path in environment::import_paths(&config.tree(&config.base)?, tree) {
        prepend(&mut prepared.env, import_path.variable, &project.join(import_path.folder));
    }
    Ok(())
}

/// Fetches into `store` what `tree` needs and the user lacks. Returns what could not be had.
async fn install(
    config: &CheckoutConfig,
    tree: &TreeFiles<'_>,
    store: &Path,
) -> Result<Vec<String>> {
    let installations = environment::installations(&InstallRequest {
        folder: &ouroboros_toolchains::ProjectFolder::new(tree, ""),
        users_files: config,
    })?;
    if installations.is_empty() {
        return Ok(Vec::new());
    }

    let prepared = checkout_for_installing(config, tree, store).await?;
    let mut unavailable = Vec::new();
    for PackageInstallation { script, packages, .. } in installations {
        let process = ProcessSpec {
            argv: vec!["bash".into(), "-c".into(), script],
            env: prepared.env.clone(),
            stdin: String::new(),
            timeout: INSTALL_TIME_LIMIT,
            silence: None,
        };
        let finished = config.sandbox.run(&process, &prepared.policy, &mut |_| {}).await?;
        if finished.end != End::Exited(0) {
            let stderr = config.redactor.redact(&finished.stderr);
            tracing::warn!(end = %finished.end, %stderr, "packages could not be installed");
            unavailable.extend(packages);
        }
    }

    for path in installed_folders(tree) {
        let installed = prepared.checkout.path_of(&path);
        let kept = store.join(PROJECT_FOLDERS).join(&path);
        if installed.symlink_metadata().is_ok_and(|about| about.is_dir()) && !kept.exists() {
            fs_err::create_dir_all(kept.parent().unwrap_or(store))?;
            fs_err::rename(installed, kept)?;
        }
    }
    Ok(unavailable)
}

/// A checkout that may reach the registries and write to `store`.
async fn checkout_for_installing(
    config: &CheckoutConfig,
    tree: &TreeFiles<'_>,
    store: &Path,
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
    let filled = installed_folders(tree);
    for path in borrowed_from_user(config, tree).iter().filter(|path| !filled.contains(path)) {
        prepared.lend(config, tree, &config.users_file(path), path).await?;
    }

    fs_err::create_dir_all(store)?;
    prepared.env.insert(STORE_VARIABLE.into(), store.display().to_string());
    prepared.policy.writable.push(store.into());

    let variables = config.env.clone().into_iter();
    prepared.env.extend(variables.filter(|(name, _)| environment::is_registry_variable(name)));
    prepared.policy.network = true;
    let mut credentials = config.credentials();
    credentials.retain(|path| !config.allowances.registry_credentials.contains(path));
    prepared.policy.hidden.extend(credentials);
    Ok(prepared)
}

/// What the user's folder has and git does not: installed packages, listed files and submodules.
fn borrowed_from_user(config: &CheckoutConfig, tree: &TreeFiles<'_>) -> Vec<String> {
    let mut paths: Vec<_> = environment::package_folders()
        .filter(|folder| folder.place == PackageFolderPlace::ProjectFolder)
        .map(|folder| config.repository_path(folder.name))
        .collect();
    paths.extend(config.allowances.files.iter().map(|path| config.repository_path(path)));
    paths.extend(installed_folders(tree));
    paths.retain(|path| !tracks(tree, path) && config.users_file(path).exists());

    // A submodule that was never initialised has nothing to lend.
    let submodules = tree.submodules().into_iter();
    paths.extend(submodules.filter(|path| has_content(&config.users_file(path))));
    paths
}

/// The folders that an installation fills beside the manifests, from the repository's root.
fn installed_folders(tree: &TreeFiles<'_>) -> Vec<String> {
    let mut paths = Vec::new();
    for folder in environment::package_folders() {
        let PackageFolderPlace::BesideEach(manifest) = folder.place else { continue };
        for (path, _) in tree.files("").filter(|(path, _)| file_name(path) == manifest) {
            paths.push(format!("{}{}", path.trim_end_matches(manifest), folder.name));
        }
    }
    paths
}
