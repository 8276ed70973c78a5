//! The repositories that runs have their refs in.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use ouroboros_core::event::Base;
use ouroboros_core::id::SessionId;
use ouroboros_core::log::OrLog;
use ouroboros_core::regex;
use ouroboros_journal::History;
use ouroboros_workspace::{Ref, Repository};

use crate::durable::keys;
use crate::names::{BRANCHES, OWN_REFS, RUN_PREFIX};
use crate::{Reader, Result};

/// Where runs have their refs.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum RefsPlace {
    /// The repository of the project in this folder.
    Project(PathBuf),
    /// A history that we keep. With the project's folder, if that is still there.
    History { history: PathBuf, folder: Option<PathBuf> },
    /// The git folder of a project whose own folder is gone, as a linked worktree may be.
    Storage(PathBuf),
    /// The event that says so cannot be read.
    Unknown,
}

impl RefsPlace {
    pub(super) fn of(reader: &Reader, run: &SessionId) -> Self {
        // An event that cannot be read is reported when the run itself is cleaned.
        let folder = reader.start_of(run).ok().map(|start| start.folder);
        let base = reader.journal.recall(run, &keys::BASE).ok().flatten();
        match (folder, base) {
            (folder, Some(Base { history: Some(history), .. })) => {
                Self::History { history, folder: folder.filter(|folder| folder.is_dir()) }
            }
            (Some(folder), Some(Base { storage: Some(storage), .. })) if !folder.exists() => {
                Self::Storage(storage)
            }
            (Some(folder), _) => Self::Project(folder),
            (None, _) => Self::Unknown,
        }
    }

    /// Nothing, if the repository is gone.
    pub(super) fn list(&self, state: &Path) -> Result<Option<RefListing>> {
        let repository = match self {
            Self::Project(folder) => Repository::open(folder, None, state),
            Self::History { history, folder } => {
                Repository::open(folder.as_ref().unwrap_or(history), Some(history), state)
            }
            Self::Storage(storage) => Repository::open(storage, Some(storage), state),
            Self::Unknown => return Ok(None),
        };
        repository.or_log("a run's repository cannot be opened").map(RefListing::of).transpose()
    }
}

/// A repository with the refs of all its runs, which git is asked for once.
pub(super) struct RefListing {
    pub(super) repository: Repository,
    pub(super) by_run: HashMap<String, Vec<Ref>>,
    pub(super) merged_branches: BTreeSet<String>,
    /// The run whose apply or undo was killed.
    pub(super) half_applied: Option<String>,
}

impl RefListing {
    fn of(repository: Repository) -> Result<Self> {
        let mut by_run = HashMap::<_, Vec<_>>::new();
        for found in repository.refs(&[BRANCHES, OWN_REFS])? {
            // Each run has its own prefix, so whose a branch is will be seen when that is read.
            let run = regex!(&format!(r"{RUN_PREFIX}\w+")).find(&found.name).map(|id| id.as_str());
            by_run.entry(run.unwrap_or_default().into()).or_default().push(found.clone());
        }
        let merged_branches = repository.merged_refs(BRANCHES).into_iter().collect();
        let half_applied = repository.unfinished_apply()?.map(|record| record.run);
        Ok(Self { repository, by_run, merged_branches, half_applied })
    }

    /// Whether `found` is a run's branch, with commits on it that the user made and has not merged.
    pub(super) fn has_users_commits(&self, found: &Ref, history: &History) -> bool {
        found.name.starts_with(BRANCHES)
            && !found.is_our_commit
            && !self.merged_branches.contains(&found.name)
            && history.last::<Base>().is_none_or(|base| base.commit != found.commit)
    }
}
