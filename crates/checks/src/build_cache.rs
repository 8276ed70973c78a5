//! A copy of the base's build caches, with which every other checkout starts.

use std::path::PathBuf;

use ouroboros_toolchains::environment;
use ouroboros_workspace::{TempFolder, copy};

use crate::Result;
use crate::config::CheckoutConfig;
use crate::prepared_checkout::PreparedCheckout;

/// The build caches of one checkout as they were at one moment. Nothing ever runs in it.
pub(crate) struct BuildCacheSnapshot {
    folder: TempFolder,
}

impl BuildCacheSnapshot {
    pub(crate) async fn take(config: &CheckoutConfig, source: &PreparedCheckout) -> Result<Self> {
        let snapshot = Self { folder: TempFolder::new_in(&config.scratch)? };
        copy(&source.cache, &snapshot.outside_project()).await?;
        for build_folder in environment::build_folders() {
            let built = source.checkout.path_of(&config.repository_path(build_folder.name));
            if built.join(build_folder.marker).exists() {
                copy(&built, &snapshot.inside_project(build_folder.name)).await?;
            }
        }
        Ok(snapshot)
    }

    pub(crate) async fn copy_into(
        &self,
        config: &CheckoutConfig,
        prepared: &PreparedCheckout,
    ) -> Result<()> {
        copy(&self.outside_project(), &prepared.cache).await?;
        if prepared.is_reopened {
            return Ok(());
        }

        for build_folder in environment::build_folders() {
            let built = self.inside_project(build_folder.name);
            let path = config.repository_path(build_folder.name);
            let place = prepared.checkout.path_of(&path);
            if built.exists() && !place.exists() && !prepared.checkout.has_link_on_way_to(&path) {
                copy(&built, &place).await?;
                // Builds go by times, so no source may look older than what the base's gave.
                prepared.checkout.touch().await?;
            }
        }
        Ok(())
    }

    fn outside_project(&self) -> PathBuf {
        self.folder.path().join("cache")
    }

    fn inside_project(&self, build_folder: &str) -> PathBuf {
        self.folder.path().join("project").join(build_folder)
    }
}
