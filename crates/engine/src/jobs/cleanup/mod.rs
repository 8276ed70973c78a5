//! Removes what runs have left behind, but never work that exists nowhere else, unless asked.

mod home;
mod run;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ouroboros_workspace::{
    abandoned_temp_folders, free_history, in_background, removals_done, remove, remove_later,
};
use serde::Serialize;

use self::home::Home;
use crate::{Engine, Result};

#[derive(Debug, Clone, Copy, Default)]
pub struct CleanupOptions {
    pub dry_run: bool,
    /// Also remove work that was never applied, and runs that can be resumed.
    pub force: bool,
    /// Also forget runs that are older than this.
    pub older_than: Option<Duration>,
}

#[derive(Debug, Default)]
pub struct Cleaned {
    /// Newest first.
    pub runs: Vec<CleanedRun>,
    /// What was removed that is no one run's: temporary folders, and histories with no run left.
    pub folders: Vec<PathBuf>,
}

#[derive(Debug, Serialize)]
pub struct CleanedRun {
    pub session_id: String,
    pub removed: Vec<&'static str>,
    /// Why its branch stays.
    pub kept: Option<&'static str>,
}

impl Engine {
    pub async fn cleanup(&self, sweep: CleanupOptions) -> Result<Cleaned> {
        let mut homes = BTreeMap::<_, Vec<_>>::new();
        for (age, id) in self.run_ids()?.into_iter().enumerate() {
            homes.entry(self.home_of(&id)).or_default().push((age, id));
        }
        let (mut runs, mut cleaned) = (BTreeMap::new(), Cleaned::default());
        // The histories in which a run is kept, and those from which one has been removed.
        let (mut needed, mut thinned) = (BTreeSet::new(), BTreeSet::new());
        for (home, ids) in &homes {
            let listing = home.list(&self.settings.state)?;
            for (age, id) in ids {
                let swept = self.sweep(id, home, listing.as_ref(), sweep).await?;
                if let Home::History { history, .. } = home {
                    needed.extend(swept.kept.map(|_| history));
                    thinned.extend(swept.removed.contains(&"branch").then_some(history));
                }
                if swept.kept.is_some() || !swept.removed.is_empty() {
                    runs.insert(age, swept);
                }
                // A signal is served between two runs.
                tokio::task::yield_now().await;
            }
        }
        cleaned.runs = runs.into_values().collect();

        let histories = self.settings.state.join("history");
        for history in histories.read_dir().into_iter().flatten().flatten().map(|e| e.path()) {
            let is_needed = needed.contains(&history);
            let is_history = history.extension().is_some_and(|kind| kind == "git");
            if !is_history || is_needed && !thinned.contains(&history) {
                continue;
            }
            if !sweep.dry_run {
                let history = history.clone();
                in_background(move || free_history(&history)).await?;
            }
            let is_removed = if sweep.dry_run { !is_needed } else { !history.exists() };
            cleaned.folders.extend(is_removed.then_some(history));
        }
        for parent in [std::env::temp_dir(), histories, self.work_folder("pool")] {
            for folder in abandoned_temp_folders(&parent) {
                if !sweep.dry_run {
                    remove_now(&folder).await?;
                }
                cleaned.folders.push(folder);
            }
        }
        Ok(cleaned)
    }
}

/// Removes a folder while signals are still served.
async fn remove_now(path: &Path) -> Result<()> {
    remove_later(path.into());
    removals_done().await;
    // If it is still there, this meets the same fault, and reports it.
    Ok(remove(path)?)
}
