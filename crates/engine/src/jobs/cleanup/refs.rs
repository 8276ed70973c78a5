//! The repositories that runs have their refs in.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use ouroboros_core::event::Base;
use ouroboros_core::handover::Committed;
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
    pub(super) fn list(&self, reader: &Reader, runs: &[&SessionId]) -> Result<Option<RefListing>> {
        let state = &reader.folders.state;
        let repository = match self {
            Self::Project(folder) => Repository::open(folder, None, state),
            Self::History { history, folder } => {
                Repository::open(folder.as_ref().unwrap_or(history), Some(history), state)
            }
            Self::Storage(storage) => Repository::open(storage, Some(storage), state),
            Self::Unknown => return Ok(None),
        };
        let repository = repository.or_log("a run's repository cannot be opened");
        repository.map(|repository| RefListing::of(repository, reader, runs)).transpose()
    }
}

/// A repository with the refs of all its runs, which git is asked for once.
pub(super) struct RefListing {
    pub(super) repository: Repository,
    pub(super) by_run: HashMap<String, Vec<Ref>>,
    pub(super) merged_branches: BTreeSet<String>,
    /// The run whose apply or undo was killed.
    pub(super) half_applied: Option<String>,
    /// The runs whose work the user's last commit holds, or that of a run which went on from them.
    pub(super) runs_in_head: BTreeSet<SessionId>,
}

impl RefListing {
    fn of(repository: Repository, reader: &Reader, runs: &[&SessionId]) -> Result<Self> {
        let mut by_run = HashMap::<_, Vec<_>>::new();
        for found in repository.refs(&[BRANCHES, OWN_REFS])? {
            // Each run has its own prefix, so whose a branch is will be seen when that is read.
            let run = regex!(&format!(r"{RUN_PREFIX}\w+")).find(&found.name).map(|id| id.as_str());
            by_run.entry(run.unwrap_or_default().into()).or_default().push(found.clone());
        }
        let merged_branches = repository.merged_refs(BRANCHES).into_iter().collect();
        let half_applied = repository.unfinished_apply()?.map(|record| record.run);
        let runs_in_head = runs_in_head(&repository, reader, runs);
        Ok(Self { repository, by_run, merged_branches, half_applied, runs_in_head })
    }

    /// Whether `found` is a run's branch, with commits on it that the user made and has not merged.
    pub(super) fn has_users_commits(&self, found: &Ref, history: &History) -> bool {
        found.name.starts_with(BRANCHES)
            && !found.is_our_commit
            && !self.merged_branches.contains(&found.name)
            && history.last::<Base>().is_none_or(|base| base.commit != found.commit)
    }
}

/// Those of `runs` whose committed work HEAD holds, and the runs behind them. It does once a pull
/// request has been merged and pulled, under whatever commit.
fn runs_in_head(
    repository: &Repository,
    reader: &Reader,
    runs: &[&SessionId],
) -> BTreeSet<SessionId> {
    // An unborn HEAD holds nothing.
    let Ok(head) = repository.resolve("HEAD") else { return BTreeSet::new() };
    let held_with = |run: &SessionId| {
        // Most runs have no commit, and then their events need not be read.
        let commits = reader.journal.count(run, &["committed"]);
        commits.or_log("a run's events cannot be counted").filter(|count| *count > 0)?;
        let work = reader.finished_work(run).or_log("a run has no work to look for")?;
        work.history.last::<Committed>()?;
        let is_held = repository.holds(&head, &work.change_to(&work.candidate.commit));
        is_held.or_log("a run's commits are gone").filter(|is_held| *is_held)?;
        reader.ancestry(run).or_log("a run that cannot be read follows none")
    };
    runs.iter().filter_map(|run| held_with(run)).flatten().collect()
}
