//! What only the project's repository can say of a run: its files, and whether its branch is there.

use std::collections::{BTreeMap, BTreeSet};

use ouroboros_core::candidate::Candidate;
use ouroboros_core::event::{Base, Start};
use ouroboros_core::id::CommitId;
use ouroboros_core::log::OrLog;
use ouroboros_journal::History;
use ouroboros_workspace::{FileChange, Repository};
use serde::Serialize;

use crate::{Reader, Report, Result, State};

#[derive(Debug, Serialize)]
pub struct ChangedFile {
    pub path: String,
    pub fate: FileFate,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FileFate {
    New,
    Changed,
    Deleted,
}

impl Reader {
    /// For each path that a worker has changed, the criteria that it was working on.
    pub fn criteria_by_file(&self, id: &str) -> Result<BTreeMap<String, BTreeSet<usize>>> {
        let kept = self.kept_history(id)?;
        let (Some(start), Some(base), Some(candidate)) =
            (kept.last::<Start>(), kept.last::<Base>(), kept.last::<Candidate>())
        else {
            return Ok(BTreeMap::new());
        };
        let repository = self.repository(start, base)?;
        let mut criteria = BTreeMap::<_, BTreeSet<_>>::new();
        for contribution in &candidate.contributions {
            for change in repository.changes(&contribution.from, &contribution.to)? {
                criteria.entry(change.path).or_default().extend(&contribution.criteria);
            }
        }
        Ok(criteria)
    }

    /// Whether the repository lacks the run's own branch. That was removed, or was never made.
    pub fn is_branch_missing(&self, report: &Report) -> Result<bool> {
        if report.state == State::Running || !report.has_own_branch {
            return Ok(false);
        }
        let repository = self.repository_if_readable(&self.kept_history(&report.session_id)?);
        Ok(repository.is_some_and(|repository| repository.resolve(&report.branch).is_err()))
    }

    /// A run is shown even when its project has been moved or deleted.
    pub(super) fn repository_if_readable(&self, history: &History) -> Option<Repository> {
        let opened = self.repository(history.last()?, history.last()?);
        opened.or_log("a run is shown without what its repository knows")
    }
}

pub(super) fn changes_between(
    repository: &Repository,
    from: &CommitId,
    to: &CommitId,
) -> Result<Vec<ChangedFile>> {
    let file = |FileChange { path, before, after }| {
        let fate = match (before, after) {
            (None, _) => FileFate::New,
            (_, None) => FileFate::Deleted,
            (Some(_), Some(_)) => FileFate::Changed,
        };
        ChangedFile { path, fate }
    };
    Ok(repository.changes(from, to)?.into_iter().map(file).collect())
}
