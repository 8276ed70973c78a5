//! The work as one commit of the user's: on what they have checked out, or on a new branch.

use ouroboros_core::follow_up::Change;
use ouroboros_core::handover::{CommitPurpose, Committed};
use ouroboros_core::id::CommitId;
use ouroboros_core::text;
use ouroboros_workspace::{FilesLock, NewCommit};

use super::Handover;
use super::apply::{ApplyReport, ApplyRun, note_on_unchecked_files};
use super::contents::{CommitContents, ContentChoices};
use super::message::Wording;
use crate::names::BRANCHES;
use crate::{Error, Result};

/// A commit that no branch has yet.
pub(super) struct MadeCommit {
    pub(super) commit: CommitId,
    /// What the user's hooks have done to its files, if anything.
    by_hooks: Option<Change>,
    pub(super) notes: Vec<String>,
}

impl Handover<'_> {
    /// The commit is made first and HEAD moves last, so that whatever refuses finds nothing changed.
    pub(super) async fn commit_on_head(
        &self,
        lock: &FilesLock,
        asked: &ApplyRun,
    ) -> Result<ApplyReport> {
        let repository = &self.repository;
        self.require_commits_possible().await?;
        repository.require_no_operation()?;
        // An unborn HEAD does not resolve, and gets its first commit.
        let contents = self.contents(repository.resolve("HEAD").ok(), asked.contents()).await?;
        let branch = repository.current_branch();
        if contents.is_empty {
            return Ok(self.report_on(&contents, None, branch));
        }

        let message = self.message(&contents, &asked.wording).await?;
        let made = self.make_commit(&contents, &message, branch.as_deref()).await?;
        let update = repository.plan_index_update(contents.parent.as_ref(), &made.commit)?;
        let more = self.change_for(&contents.kept)?.into_iter().chain(made.by_hooks.clone());
        let applied = self.session.apply(repository, lock, more.collect()).await?;

        self.record(&made, &contents, CommitPurpose::Head)?;
        if let Err(error) = repository.advance_head(update).await {
            if !applied.files.is_empty() {
                self.session.undo(repository, lock).await?;
            }
            return Err(error.into());
        }
        let mut report = self.report_on(&contents, Some(made), branch);
        report.notes.extend(applied.notes);
        Ok(report)
    }

    /// The branch starts where the run did, so it has the very files that were checked.
    pub(super) async fn commit_on_branch(
        &self,
        name: &str,
        asked: &ApplyRun,
    ) -> Result<ApplyReport> {
        let repository = &self.repository;
        self.require_commits_possible().await?;
        let parent = repository.committed_part(&self.work.base.commit)?;
        let tip = self.replaceable_tip(name, parent.as_ref())?;
        let contents = self.contents(parent, asked.contents()).await?;
        if contents.is_empty {
            return Ok(self.report_on(&contents, None, None));
        }

        let made = match self.reusable_commit(contents.kept.are_wanted, &asked.wording)? {
            Some(commit) if tip.as_ref() == Some(&commit) => {
                MadeCommit { commit, by_hooks: None, notes: vec![] }
            }
            _ => {
                let message = self.message(&contents, &asked.wording).await?;
                self.make_commit(&contents, &message, Some(name)).await?
            }
        };
        self.record(&made, &contents, CommitPurpose::Branch(name.into()))?;
        repository.move_ref(&format!("{BRANCHES}{name}"), tip.as_ref(), &made.commit)?;
        Ok(self.report_on(&contents, Some(made), Some(name.into())))
    }

    /// Where the branch is now, if it exists and moving it would cost the user nothing.
    fn replaceable_tip(&self, name: &str, parent: Option<&CommitId>) -> Result<Option<CommitId>> {
        self.require_branch_name(name)?;
        let Some(tip) = self.repository.find_ref(&format!("{BRANCHES}{name}"))? else {
            return Ok(None);
        };
        let ours = self.session.engine.reader.related_events::<Committed>(&self.work.run)?;
        let is_made_for_it = |made: &Committed| {
            made.commit == tip.commit && made.made_for == CommitPurpose::Branch(name.into())
        };
        if tip.is_checked_out {
            let hint = "Name another, or commit on it with `--commit`.";
            Err(Error::input(format!("the branch {name} is checked out"), hint))
        } else if Some(&tip.commit) == parent || ours.iter().any(is_made_for_it) {
            Ok(Some(tip.commit))
        } else {
            Err(Error::input(format!("the branch {name} exists already"), "Name another."))
        }
    }

    pub(super) fn require_branch_name(&self, name: &str) -> Result<()> {
        if self.repository.is_branch_name(name) {
            return Ok(());
        }
        Err(Error::input(format!("git takes no branch named `{name}`"), "Name another."))
    }

    /// The commit that was made of this very work before, unless something else is asked of it now.
    pub(super) fn reusable_commit(
        &self,
        keep_checks: bool,
        wording: &Wording,
    ) -> Result<Option<CommitId>> {
        let latest = self.work.history.last::<Committed>().filter(|made| {
            (made.keeps_checks || !keep_checks) && self.repository.tree(&made.commit).is_ok()
        });
        let Some(Committed { commit, .. }) = latest else { return Ok(None) };
        if let Wording::Given(given) = wording
            && !self.repository.message_of(commit)?.starts_with(&format!("{}\n", given.trim()))
        {
            return Ok(None);
        }
        Ok(Some(commit.clone()))
    }

    pub(super) async fn make_commit(
        &self,
        contents: &CommitContents,
        message: &str,
        branch: Option<&str>,
    ) -> Result<MadeCommit> {
        let (repository, tree) = (&self.repository, &contents.tree);
        let new = NewCommit { tree, parent: contents.parent.as_ref(), branch, message };
        let commit = repository.commit_as_user(new).await?;

        let changed = repository.changes(tree, &commit)?;
        if changed.is_empty() {
            return Ok(MadeCommit { commit, by_hooks: None, notes: vec![] });
        }
        let paths: Vec<_> = changed.into_iter().map(|change| change.path).collect();
        let note =
            format!("Your hooks have changed {} since the checks ran.", text::some_of(&paths));
        let from = repository.commit(tree, None, "Before the hooks")?;
        Ok(MadeCommit {
            by_hooks: Some(Change { from, to: commit.clone() }),
            commit,
            notes: vec![note],
        })
    }

    pub(super) fn record(
        &self,
        MadeCommit { commit, .. }: &MadeCommit,
        contents: &CommitContents,
        made_for: CommitPurpose,
    ) -> Result<()> {
        self.refs().hold(&format!("commit-{}", &commit[..12]), commit)?;
        self.session.note(Committed {
            commit: commit.clone(),
            candidate: self.work.candidate.commit.clone(),
            made_for,
            keeps_checks: contents.kept.are_wanted,
        })
    }

    fn report_on(
        &self,
        contents: &CommitContents,
        made: Option<MadeCommit>,
        branch: Option<String>,
    ) -> ApplyReport {
        let mut report = ApplyReport {
            branch,
            was_committed_before: made.is_none(),
            is_checked_tree: contents.is_checked,
            kept_checks: contents.kept.paths(),
            notes: [&contents.notes[..], &contents.kept.notes].concat(),
            ..ApplyReport::of(self.work.run.clone())
        };
        if let Some(MadeCommit { commit, by_hooks, notes }) = made {
            report
                .notes
                .extend((!contents.is_checked).then(|| note_on_unchecked_files(&self.work.run)));
            report.notes.extend(notes);
            report.is_checked_tree &= by_hooks.is_none();
            report.commit = Some(commit);
        }
        report
    }

    /// Fills in what the commit of `report` has turned out to hold.
    pub(super) fn describe_commit(&self, report: &mut ApplyReport) -> Result<()> {
        if let Some(commit) = &report.commit {
            report.files = self.files_of(commit)?;
            report.message = Some(self.repository.message_of(commit)?);
        }
        Ok(())
    }

    /// A first commit has no parent to resolve.
    pub(super) fn parent_of(&self, commit: &CommitId) -> Option<CommitId> {
        self.repository.resolve(&format!("{commit}^")).ok()
    }

    pub(super) fn files_of(&self, commit: &CommitId) -> Result<Vec<String>> {
        let parent = self.parent_of(commit);
        let changes =
            self.repository.changes(&self.repository.tree_or_empty(parent.as_ref())?, commit)?;
        Ok(changes.into_iter().map(|change| change.path).collect())
    }
}

impl ApplyRun {
    fn contents(&self) -> ContentChoices {
        ContentChoices { keep_checks: self.keep_checks, force: self.force }
    }
}
