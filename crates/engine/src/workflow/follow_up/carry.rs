//! Which base a follow-up gets, and how the earlier work comes onto it.

use ouroboros_core::follow_up::{Change, FollowUp, FollowUpKind};
use ouroboros_core::id::CommitId;
use ouroboros_core::verdict::Verdict;
use ouroboros_workspace::Repository;

use crate::query::finished::FinishedWork;
use crate::workflow::context::RunRefs;
use crate::{Error, Reader, Result};

/// An earlier run's work, and where it has been taken since.
pub(crate) struct EarlierWork<'a> {
    repository: &'a Repository,
    work: &'a FinishedWork,
    /// The version that was last applied to the user's files.
    applied: Option<CommitId>,
    /// The versions that we have committed for the user, newest first.
    committed: Vec<CommitId>,
    /// The version that it took over from a run before it, if it did.
    began_as: Option<CommitId>,
}

/// The beginning of a follow-up.
pub(crate) struct Carried {
    pub(crate) base: CommitId,
    pub(crate) follow_up: FollowUp,
}

impl Carried {
    /// The earlier run may be cleaned up while this one still needs its commits.
    pub(crate) fn hold(&self, refs: &RunRefs<'_>) -> Result<()> {
        let FollowUp { start, conflicting, .. } = &self.follow_up;
        if let Some(Change { from, to }) = conflicting {
            refs.hold("conflicting-from", from)?;
            refs.hold("conflicting-to", to)?;
        }
        refs.hold("inherited", start)
    }
}

impl<'a> EarlierWork<'a> {
    pub(crate) fn new(
        reader: &Reader,
        repository: &'a Repository,
        work: &'a FinishedWork,
    ) -> Result<Self> {
        let applied = reader.applied_commit(&reader.journal.family(&work.run)?)?;
        let committed = reader.commits_of(work)?.into_iter().map(|made| made.candidate).collect();
        let began_as = reader.follow_up(&work.run)?.map(|follow_up| follow_up.start);
        let began_as = began_as.filter(|start| *start != work.base.commit);
        Ok(Self { repository, work, applied, committed, began_as })
    }

    /// A revision keeps the earlier base, so that it is about the work alone. Once the user's
    /// `files` hold that work, it goes on from those, with whatever they have made of it.
    pub(crate) fn for_revision(&self, files: &CommitId) -> Result<Carried> {
        let (kind, candidate) = (FollowUpKind::Revision, &self.work.candidate.commit);
        if self.version_in(files)?.as_ref() == Some(candidate) {
            return self.onto(kind, files);
        }
        let follow_up =
            FollowUp { in_users_files: self.applied.clone(), ..self.follow_up(kind, candidate) };
        Ok(Carried { base: self.work.base.commit.clone(), follow_up })
    }

    /// Moves the work onto `target`.
    ///
    /// If that holds the work already, the base is `target` without it, wherever the work is still
    /// to be committed or is all that there is to judge. So one commit can take the whole of it.
    pub(crate) fn onto(&self, kind: FollowUpKind, target: &CommitId) -> Result<Carried> {
        let repository = self.repository;
        let Some(held) = self.version_in(target)? else { return self.onto_base(kind, target) };
        let change = self.work.change_to(&held);
        let head = repository.committed_part(target)?;
        let is_all_to_judge = kind == FollowUpKind::Rebase && held == self.work.candidate.commit;

        let mut without = None;
        if !self.is_pruned() {
            let holds_it = |head| repository.holds_most_of(head, &change);
            let is_committed = head.as_ref().map_or(Ok(false), holds_it)?;
            if is_all_to_judge || !is_committed {
                without = repository.without(target, &change)?;
            }
        }
        match without {
            Some(without) => {
                let base = repository.snapshot_of(&without, head.as_ref())?;
                let files =
                    repository.commit(&repository.tree(target)?, Some(&base), &self.message())?;
                let follow_up = self.merged(kind, &files, &held)?;
                Ok(Carried {
                    base,
                    follow_up: FollowUp { in_users_files: Some(files), ..follow_up },
                })
            }
            None if is_all_to_judge => Err(Error::input(
                format!("the work of {} is there already, and has been built on", self.work.run),
                "Nothing is left to move. `ouroboros verify --base REF` judges your files as they are.",
            )),
            None => self.onto_base(kind, target),
        }
    }

    /// Moves the work onto a `base` that is settled.
    pub(crate) fn onto_base(&self, kind: FollowUpKind, base: &CommitId) -> Result<Carried> {
        let held = self.version_in(base)?;
        let follow_up = self.merged(kind, base, held.as_ref().unwrap_or(&self.work.base.commit))?;
        let follow_up = FollowUp { is_in_base: held.is_some(), ..follow_up };
        Ok(Carried { base: base.clone(), follow_up })
    }

    /// The newest version of the work that `target` holds.
    fn version_in(&self, target: &CommitId) -> Result<Option<CommitId>> {
        let (repository, work) = (self.repository, self.work);
        let candidate = &work.candidate.commit;
        if self.is_pruned() {
            let hint = "`ouroboros cleanup` has removed it. Run its Seed again.";
            let gone = || Error::input(format!("the work of {} is gone", work.run), hint);
            return self
                .applied
                .clone()
                .filter(|applied| applied == candidate)
                .ok_or_else(gone)
                .map(Some);
        } else if work.evaluation.changed_files.is_empty() {
            return Ok(None);
        }

        let exists = |version: &&CommitId| repository.tree(*version).is_ok();
        let handed_over = self.applied.iter().chain(&self.committed);
        for version in
            [candidate].into_iter().chain(handed_over).chain(&self.began_as).filter(exists)
        {
            if repository.holds(target, &work.change_to(version))? {
                return Ok(Some(version.clone()));
            }
        }
        // Lines that are merely alike count only where the work is known to have been handed over.
        // Taking it for too old a version costs a merge, and for too new a one would lose work.
        for version in self.applied.iter().chain(self.committed.iter().rev()).filter(exists) {
            if repository.holds_most_of(target, &work.change_to(version))? {
                return Ok(Some(version.clone()));
            }
        }
        Ok(None)
    }

    /// Whether git has dropped the commits of a run that was cleaned up.
    fn is_pruned(&self) -> bool {
        self.repository.tree(&self.work.candidate.commit).is_err()
    }

    /// Adds to `onto` what the work has gained `since` an earlier commit.
    fn merged(&self, kind: FollowUpKind, onto: &CommitId, since: &CommitId) -> Result<FollowUp> {
        let (repository, candidate) = (self.repository, &self.work.candidate.commit);
        if since == candidate {
            return Ok(self.follow_up(kind, onto));
        }
        let merged = repository.merge(since, onto, candidate)?;
        if merged.conflicts.is_empty() {
            let start = repository.commit(&merged.tree, Some(onto), &self.message())?;
            return Ok(self.follow_up(kind, &start));
        }
        let conflicting = Some(Change { from: since.clone(), to: candidate.clone() });
        Ok(FollowUp { conflicting, ..self.follow_up(kind, onto) })
    }

    fn follow_up(&self, kind: FollowUpKind, start: &CommitId) -> FollowUp {
        FollowUp {
            kind,
            run: self.work.run.clone(),
            generation: self.work.generation,
            was_approved: self.work.verdict == Verdict::Approved,
            start: start.clone(),
            conflicting: None,
            is_in_base: false,
            in_users_files: None,
        }
    }

    fn message(&self) -> String {
        format!("Take over the work of {}", self.work.run)
    }
}
