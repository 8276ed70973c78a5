//! Removes what runs have left behind, but never work that exists nowhere else, unless asked.

mod refs;
mod run;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ouroboros_core::id::SessionId;
use ouroboros_workspace::{
    abandoned_temp_folders, free_history, in_background, removals_done, remove, remove_later,
};
use serde::{Serialize, Serializer};

use self::refs::RefsPlace;
use crate::folders::paths_in;
use crate::{Jobs, Result};

#[derive(Debug, Clone, Copy, Default)]
pub struct CleanupOptions {
    pub dry_run: bool,
    /// Also remove work that was never applied, runs that can be resumed, and the whole cache.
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
    /// How many entries of the cache were removed, and how large it is now.
    pub uncached: usize,
    pub cache_bytes: u64,
}

#[derive(Debug, Serialize)]
pub struct CleanedRun {
    pub session_id: SessionId,
    pub removed: Vec<Removed>,
    /// Why its branch stays.
    pub kept: Option<&'static str>,
}

/// One kind of thing that a run leaves behind.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Removed {
    Checkouts,
    RemoteRefs,
    Branch,
    UndoFiles,
    /// Its events, and so the run itself.
    History,
}

impl fmt::Display for Removed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Checkouts => "checkouts",
            Self::RemoteRefs => "refs on the remote",
            Self::Branch => "branch",
            Self::UndoFiles => "files for --undo",
            Self::History => "history",
        })
    }
}

impl Serialize for Removed {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// What the cleaning of their runs has meant for the histories that we keep of folders without git.
#[derive(Default)]
struct HistoryUse {
    has_kept_run: BTreeSet<PathBuf>,
    has_lost_branch: BTreeSet<PathBuf>,
}

impl Jobs<'_> {
    pub async fn cleanup(self, options: CleanupOptions) -> Result<Cleaned> {
        let (runs, histories) = self.clean_runs(options).await?;
        let mut folders = self.free_histories(&histories, options.dry_run).await?;

        let own = &self.engine.folders;
        for parent in [std::env::temp_dir(), own.histories(), own.pool_work()] {
            for folder in abandoned_temp_folders(&parent) {
                if !options.dry_run {
                    remove_now(&folder).await?;
                }
                folders.push(folder);
            }
        }

        let mut cache = self.engine.cache();
        if options.force {
            cache.most_bytes = 0;
        }
        let (uncached, cache_bytes) = in_background(move || {
            cache.trim(options.dry_run).map(|removed| (removed.len(), cache.bytes()))
        })
        .await?;
        Ok(Cleaned { runs, folders, uncached, cache_bytes })
    }

    /// Goes repository by repository, so that git lists the refs of each only once.
    async fn clean_runs(self, options: CleanupOptions) -> Result<(Vec<CleanedRun>, HistoryUse)> {
        let mut places = BTreeMap::<_, Vec<_>>::new();
        for (age, id) in self.engine.reader.run_ids()?.into_iter().enumerate() {
            places.entry(RefsPlace::of(&self.engine.reader, &id)).or_default().push((age, id));
        }

        let mut runs_by_age = BTreeMap::new();
        let mut histories = HistoryUse::default();
        for (place, ids) in &places {
            let runs: Vec<_> = ids.iter().map(|(_, id)| id).collect();
            let listing = place.list(&self.engine.reader, &runs)?;
            for (age, id) in ids {
                let run = self.clean_run(id, place, listing.as_ref(), options).await?;
                if let RefsPlace::History { history, .. } = place {
                    if run.kept.is_some() {
                        histories.has_kept_run.insert(history.clone());
                    }
                    if run.removed.contains(&Removed::Branch) {
                        histories.has_lost_branch.insert(history.clone());
                    }
                }
                if run.kept.is_some() || !run.removed.is_empty() {
                    runs_by_age.insert(age, run);
                }
                // A signal is served between two runs.
                tokio::task::yield_now().await;
            }
        }
        Ok((runs_by_age.into_values().collect(), histories))
    }

    /// Prunes each history that has something to give back, and returns those that are gone.
    async fn free_histories(self, used: &HistoryUse, dry_run: bool) -> Result<Vec<PathBuf>> {
        let mut removed = Vec::new();
        for history in paths_in(&self.engine.folders.histories()) {
            let is_needed = used.has_kept_run.contains(&history);
            let is_history = history.extension().is_some_and(|kind| kind == "git");
            if !is_history || (is_needed && !used.has_lost_branch.contains(&history)) {
                continue;
            }
            if !dry_run {
                let history = history.clone();
                in_background(move || free_history(&history)).await?;
            }
            let is_removed = if dry_run { !is_needed } else { !history.exists() };
            removed.extend(is_removed.then_some(history));
        }
        Ok(removed)
    }
}

/// Removes a folder while signals are still served.
async fn remove_now(path: &Path) -> Result<()> {
    remove_later(path.into());
    removals_done().await;
    // If it is still there, this meets the same fault, and reports it.
    Ok(remove(path)?)
}
