//! A copy of the base's build caches, with which every other checkout starts.

use std::path::PathBuf;

use ouroboros_core::id::TreeId;
use ouroboros_toolchains::environment::{self, BuildFolder, BuildReuse};
use ouroboros_toolchains::{ProjectFolder, extension, is_loaded_by_runner, project_folders};
use ouroboros_workspace::{FileChange, TreeEntry, TreeFiles, copy};

use crate::Result;
use crate::cache::KeptFolder;
use crate::config::CheckoutConfig;
use crate::prepared_checkout::PreparedCheckout;

/// The build caches of one checkout as they were at one moment. Nothing ever runs in it.
pub(crate) struct BuildCacheSnapshot(KeptFolder);

impl BuildCacheSnapshot {
    /// The one that an earlier run took of this base.
    pub(crate) async fn recall(config: &CheckoutConfig) -> Result<Option<Self>> {
        let Some(name) = entry_name(config).await? else { return Ok(None) };
        Ok(config.cached(&name).await.map(KeptFolder::Cached).map(Self))
    }

    pub(crate) async fn take(
        config: &CheckoutConfig,
        base: &PreparedCheckout,
        has_failed_build: bool,
    ) -> Result<Self> {
        let cache = config.usable_cache().zip(entry_name(config).await?);
        let entry = match &cache {
            Some((cache, name)) => cache.begin(name).await,
            None => None,
        };
        let snapshot = Self(KeptFolder::new(entry, &config.scratch)?);

        copy(&base.cache, &snapshot.outside_project()).await?;
        for (path, build_folder) in build_folders(config, &config.tree(&config.base)?) {
            // Another tree's build would then fail too, and lose the programs that it did make.
            let is_unfit = has_failed_build && build_folder.is_run_as_it_is;
            if !is_unfit && let Some(built) = folder_with_build(base, &path, build_folder) {
                copy(&built, &snapshot.inside_project(&path)).await?;
            }
        }
        if let (Some((cache, _)), KeptFolder::Cached(entry)) = (cache, &snapshot.0) {
            cache.seal(entry).await;
        }
        Ok(snapshot)
    }

    /// Fills the caches of `prepared`, which is a checkout of `tree`.
    pub(crate) async fn copy_into(
        &self,
        config: &CheckoutConfig,
        tree: &TreeId,
        prepared: &PreparedCheckout,
    ) -> Result<()> {
        copy(&self.outside_project(), &prepared.cache).await?;
        if prepared.is_reopened {
            return Ok(());
        }

        let mut snapshots = build_folders(config, &config.tree(tree)?);
        snapshots.retain(|(path, _)| self.inside_project(path).exists());
        if snapshots.is_empty() {
            return Ok(());
        }

        let changes = config.repository.changes(&config.base, tree)?;
        let mut has_builds = false;
        for (path, build_folder) in snapshots {
            let (built, place) = (self.inside_project(&path), prepared.checkout.path_of(&path));
            if is_sound_start(config, build_folder, &changes)
                && !place.exists()
                && !prepared.checkout.has_link_on_way_to(&path)
            {
                copy(&built, &place).await?;
                has_builds = true;
            }
        }
        if !has_builds {
            return Ok(());
        }

        // Builds go by times, so no changed source may look older than what the base's gave. They
        // do not always know what else they have read, so after any other change all is built anew.
        let is_tracked_by_builds =
            |change: &FileChange| leaves_a_file(change) && is_loaded_by_runner(&change.path);
        if changes.iter().all(is_tracked_by_builds) {
            let changed = changes.into_iter().map(|change| change.path).collect();
            return Ok(prepared.checkout.touch_only(changed).await?);
        }
        Ok(prepared.checkout.touch().await?)
    }

    fn outside_project(&self) -> PathBuf {
        self.0.path().join("cache")
    }

    fn inside_project(&self, build_folder: &str) -> PathBuf {
        self.0.path().join("project").join(build_folder)
    }
}

/// Whether a tree that differs from the base by `changes` may start from the base's build.
fn is_sound_start(config: &CheckoutConfig, build: &BuildFolder, changes: &[FileChange]) -> bool {
    match build.reuse {
        BuildReuse::Always => true,
        BuildReuse::AtSamePathAfterEditsTo(extensions) => {
            let is_followed = |change: &FileChange| {
                leaves_a_file(change) && extensions.contains(&extension(&change.path))
            };
            config.sandbox.keeps_projects_path() && changes.iter().all(is_followed)
        }
    }
}

fn leaves_a_file(change: &FileChange) -> bool {
    change.after.as_ref().is_some_and(TreeEntry::is_file)
}

/// Where the builds of `tree` may put their output, by paths from the repository's root.
pub(crate) fn build_folders(
    config: &CheckoutConfig,
    tree: &TreeFiles<'_>,
) -> Vec<(String, &'static BuildFolder)> {
    let mut places = Vec::new();
    for path in project_folders(tree) {
        for build_folder in environment::build_folders() {
            let in_project = ProjectFolder::new(tree, &path).path_of(build_folder.name);
            places.push((config.repository_path(&in_project), build_folder));
        }
    }
    places
}

/// Those of the `build_folders` of a checkout that hold programs which its tests would run.
pub(crate) fn folders_with_programs(
    prepared: &PreparedCheckout,
    build_folders: &[(String, &BuildFolder)],
) -> Vec<PathBuf> {
    let run_as_they_are = build_folders.iter().filter(|(_, build)| build.is_run_as_it_is);
    run_as_they_are.filter_map(|(path, build)| folder_with_build(prepared, path, build)).collect()
}

/// The folder at `path`, if it holds a build and no link could lead out of the checkout.
fn folder_with_build(
    prepared: &PreparedCheckout,
    path: &str,
    build: &BuildFolder,
) -> Option<PathBuf> {
    let folder = prepared.checkout.path_of(path);
    let has_build = folder.join(build.marker).exists();
    (has_build && !prepared.checkout.has_link_on_way_to(path)).then_some(folder)
}

/// A project that compiles nothing has nothing worth keeping for a later run.
async fn entry_name(config: &CheckoutConfig) -> Result<Option<String>> {
    let base = config.tree(&config.base)?;
    let is_worth_keeping =
        !environment::caching_checks(&base, &config.project_of(&base)?).is_empty();
    if config.usable_cache().is_none() || !is_worth_keeping {
        return Ok(None);
    }
    Ok(Some(format!("build-{}", &config.base_fingerprint().await?[..24])))
}
