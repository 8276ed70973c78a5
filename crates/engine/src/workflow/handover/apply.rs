//! The one workflow that touches the user's files, and its undoing.

use std::path::Path;

use futures::FutureExt;
use ouroboros_core::event::{Applied, Evaluated};
use ouroboros_core::follow_up::Change;
use ouroboros_core::handover::{CommitPurpose, Committed};
use ouroboros_core::id::{CommitId, SessionId};
use ouroboros_core::text;
use ouroboros_core::verdict::Verdict;
use ouroboros_workspace::Error::{Conflict, NoHistory, Untracked};
use ouroboros_workspace::{FilesLock, Interrupted, Repository, WorkToApply};
use serde::Serialize;

use super::Handover;
use super::message::Wording;
use crate::durable::keys;
use crate::durable::session::Session;
use crate::query::applied::awaits_apply;
use crate::{Engine, Error, Result, Sender};

/// Hand a run's work to the user.
#[derive(Debug, Clone, Default)]
pub struct ApplyRun {
    pub id: String,
    pub destination: Destination,
    /// Even if it is not approved, or fails without the user's uncommitted changes.
    pub force: bool,
    /// Add the authored test files too.
    pub keep_checks: bool,
    pub wording: Wording,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Destination {
    /// The user's files, with nothing committed.
    #[default]
    Files,
    /// The user's files, and a commit on what they have checked out.
    Commit,
    /// A commit on a new branch of this name, and not the user's files.
    Branch(String),
}

impl Destination {
    pub fn chosen_by(branch: Option<String>, commit: bool) -> Self {
        match (branch, commit) {
            (Some(name), _) => Self::Branch(name),
            (None, true) => Self::Commit,
            (None, false) => Self::Files,
        }
    }
}

#[derive(Debug, Default, Serialize)]
#[expect(clippy::struct_excessive_bools, reason = "they are fields of the JSON")]
pub struct ApplyReport {
    pub session_id: SessionId,
    /// Those that were made, changed or removed.
    pub files: Vec<String>,
    pub undone: bool,
    /// Whether it went on from an earlier apply, and left what the user has made of that as it is.
    pub only_what_is_new: bool,
    /// Whether the result has the very files that the checks passed on.
    pub is_checked_tree: bool,
    pub kept_checks: Vec<String>,
    pub commit: Option<CommitId>,
    /// The branch and the message of that commit.
    pub branch: Option<String>,
    pub message: Option<String>,
    /// Whether a commit was asked for, and there was nothing left to commit.
    pub was_committed_before: bool,
    /// Whatever else the user should know, in whole sentences.
    pub notes: Vec<String>,
}

impl ApplyReport {
    pub(super) fn of(session_id: SessionId) -> Self {
        Self { session_id, ..Self::default() }
    }

    /// What happened, without the names of the files.
    pub fn headline(&self) -> String {
        let files = text::counted(self.files.len(), "file");
        if let Some(commit) = &self.commit {
            let branch = self.branch.as_deref().unwrap_or("a detached HEAD");
            return format!("Committed {files} as {} on {branch}", &commit[..12]);
        } else if self.was_committed_before {
            return "This work is committed already".into();
        }
        match (self.undone, self.files.is_empty()) {
            (false, false) => format!("Changed {files}, and committed nothing"),
            (false, true) if self.only_what_is_new => "Nothing is new since the last apply".into(),
            (false, true) => "Your files already hold this work".into(),
            (true, false) => format!("Put back {files}"),
            (true, true) => format!("Nothing of {} is left to undo", self.session_id),
        }
    }
}

impl Engine {
    pub async fn apply(&self, asked: &ApplyRun, sender: &Sender) -> Result<ApplyReport> {
        let id = self.reader.find_run(&asked.id, sender)?;
        let repository = self.repository_of(&id)?;
        // It is taken before the run's own lock, which does not wait, so that two applies take
        // turns.
        let lock = repository.lock_files().await?;
        let session = self.session(&id)?.kept_generation()?;
        session.candidate()?;
        let verdict = session.history()?.last::<Evaluated>().map(|evaluated| evaluated.verdict);
        if verdict != Some(Verdict::Approved) && !asked.force {
            let cause = match verdict {
                Some(verdict) => format!("{id} is {}", text::name(&verdict)),
                None => format!("{id} has no verdict"),
            };
            let hint = format!(
                "See why with `ouroboros status {id}`, \
                 or add `--force` to apply it anyway."
            );
            return Err(Error::input(cause, hint));
        }

        // Work that has no verdict can only be applied as it is.
        let mut report = if asked.destination == Destination::Files && !asked.keep_checks {
            session.apply_to_files(&repository, &lock, vec![]).await?
        } else {
            let handover = Handover { session, repository, work: self.reader.finished_work(&id)? };
            handover.apply(&lock, asked).boxed().await?
        };
        report.notes.extend(self.reader.note_on_later_work(&id)?.map(|note| note + "."));
        Ok(report)
    }

    /// Puts back what the run's last apply replaced, or has written of an apply that was killed.
    pub async fn undo_apply(&self, id: &str) -> Result<ApplyReport> {
        let id = self.reader.run_id(id)?;
        let repository = self.repository_of(&id)?;
        let lock = repository.lock_files().await?;
        let session = self.session(&id)?.kept_generation()?;
        let is_recorded = repository.last_apply(&id)?.is_some()
            || repository.unfinished_apply()?.is_some_and(|record| record.run == *id);
        if !is_recorded && session.applied_before(&repository)?.is_some() {
            return Err(Error::input(
                format!("nothing is kept of what the apply of {id} replaced"),
                "It changed no file, `cleanup` has run since, or an earlier Ouroboros made it. \
                 Take the work out with git.",
            ));
        }
        let is_on_head = |made: &&Committed| {
            made.made_for == CommitPurpose::Head
                && repository
                    .resolve("HEAD")
                    .is_ok_and(|head| repository.descends_from(&head, &made.commit))
        };
        if let Some(made) = session.history()?.all::<Committed>().find(is_on_head) {
            let commit = &made.commit[..12];
            let hint = format!("Take it back with `git revert {commit}`, or with `git reset`.");
            return Err(Error::input(format!("the work of {id} is committed, as {commit}"), hint));
        }
        session.undo(&repository, &lock).await
    }

    /// The same for whichever run was last applied to the project in `folder`.
    pub async fn undo_last_apply(&self, folder: &Path) -> Result<ApplyReport> {
        let folder = self.folders.project(folder)?;
        // The folder may have been given a repository since a run that kept its history with us.
        let mut last = None;
        for history in [None, Some(self.folders.history(&folder))] {
            let repository =
                match Repository::open(&folder, history.as_deref(), &self.folders.state) {
                    Err(Untracked(_) | NoHistory(_)) => continue,
                    opened => opened?,
                };
            last = last
                .or(repository.last_applied_run()?.map(|run| (repository, SessionId::new(run))));
        }
        let Some((repository, run)) = last else {
            let cause = format!("no apply to {} is on record", folder.display());
            return Err(Error::input(
                cause,
                "Give the run's id. After `cleanup`, none can be undone.",
            ));
        };
        if self.repository_of(&run).is_ok_and(|own| own.root() == repository.root()) {
            return self.undo_apply(&run).await;
        }
        // The project has been moved or copied since, or the run is in another state folder.
        take_back(&repository.lock_files().await?, run).await
    }

    fn repository_of(&self, run: &SessionId) -> Result<Repository> {
        let base = self.journal.recall(run, &keys::BASE)?.ok_or_else(|| Error::unfinished(run))?;
        self.reader.repository(&self.reader.start_of(run)?, &base)
    }
}

impl Handover<'_> {
    async fn apply(&self, lock: &FilesLock, asked: &ApplyRun) -> Result<ApplyReport> {
        let mut report = match &asked.destination {
            Destination::Commit => self.commit_on_head(lock, asked).await?,
            Destination::Branch(name) => self.commit_on_branch(name, asked).await?,
            Destination::Files => {
                let kept = self.kept_checks(asked.keep_checks).await?;
                let additions = self.change_for(&kept)?.into_iter().collect();
                let mut report =
                    self.session.apply_to_files(&self.repository, lock, additions).await?;
                report.kept_checks = kept.paths();
                report.notes.extend(kept.notes);
                report
            }
        };
        self.describe_commit(&mut report)?;
        Ok(report)
    }
}

impl Session<'_> {
    /// Does what `--apply` asks for. The run has ended by now, so a fault here changes nothing of
    /// it.
    pub(crate) async fn apply_if_asked(&self) -> Result<()> {
        let kept = self.kept_generation()?;
        if awaits_apply(&kept.history()?) {
            let repository = self.engine.repository_of(&self.run)?;
            let report =
                kept.apply_to_files(&repository, &repository.lock_files().await?, vec![]).await?;
            report.notes.iter().for_each(|note| self.engine.say(note));
        }
        Ok(())
    }

    async fn apply_to_files(
        &self,
        repository: &Repository,
        lock: &FilesLock,
        additions: Vec<Change>,
    ) -> Result<ApplyReport> {
        let mut report = self.apply(repository, lock, additions).await?;
        report.notes.extend((!report.is_checked_tree).then(|| note_on_unchecked_files(&self.run)));
        Ok(report)
    }

    pub(super) async fn apply(
        &self,
        repository: &Repository,
        lock: &FilesLock,
        additions: Vec<Change>,
    ) -> Result<ApplyReport> {
        let interrupted = lock.roll_back_interrupted().await?;
        // It is said at once, because what follows may yet be refused.
        interrupted.iter().flat_map(notes_on).for_each(|note| self.engine.say(note));
        let (base, candidate) = (self.require(&keys::BASE)?, self.candidate()?.commit);
        let work = WorkToApply {
            run: self.run.to_string(),
            base: base.commit,
            candidate: candidate.clone(),
            applied_before: self.applied_before(repository)?,
            additions,
        };
        let written = lock.apply(work).await.map_err(|error| match error {
            Conflict(files) => conflict(&self.run, &files),
            other => other.into(),
        })?;
        let mut notes = Vec::new();
        if !written.removed_uncommitted.is_empty() {
            notes.push(format!(
                "It removed what no commit of yours holds: {}. `--undo` brings that back.",
                text::some_of(&written.removed_uncommitted)
            ));
        }
        let (files, removed_uncommitted) = (written.files.clone(), written.removed_uncommitted);
        self.note(Applied { files, undone: false, commit: Some(candidate), removed_uncommitted })?;
        if written.only_what_is_new {
            notes.push("What you have made of its earlier apply stays as it is.".into());
        }
        if !written.not_carried.is_empty() {
            notes.push(format!(
                "Not carried, as a submodule or as a removal outside your sparse checkout: {}.",
                text::some_of(&written.not_carried)
            ));
        }
        Ok(ApplyReport {
            files: written.files,
            only_what_is_new: written.only_what_is_new,
            // No checkout had the Seed's file, so a change to that changes nothing that was checked.
            is_checked_tree: written
                .unlike_candidate
                .iter()
                .all(|path| base.withheld.contains(path)),
            notes,
            ..ApplyReport::of(self.run.clone())
        })
    }

    pub(super) async fn undo(
        &self,
        repository: &Repository,
        lock: &FilesLock,
    ) -> Result<ApplyReport> {
        let report = take_back(lock, self.run.clone()).await?;
        let (files, commit) = (report.files.clone(), self.applied_before(repository)?);
        self.note(Applied { files, undone: true, commit, ..Applied::default() })?;
        Ok(report)
    }

    /// The transaction's own record outranks the journal, which a kill may have kept from hearing
    /// of it.
    fn applied_before(&self, repository: &Repository) -> Result<Option<CommitId>> {
        match repository.last_apply(&self.run)? {
            Some(record) => Ok(record.holds),
            None => self.engine.reader.applied_commit(&self.engine.journal.family(&self.run)?),
        }
    }
}

/// An apply of `run` that was killed counts as its last, so the one before that stays.
async fn take_back(lock: &FilesLock, run: SessionId) -> Result<ApplyReport> {
    let interrupted = lock.roll_back_interrupted().await?;
    let notes = interrupted.iter().flat_map(notes_on).collect();
    let files = match interrupted {
        Some(killed) if killed.run == *run && !killed.was_undo => killed.restored,
        _ => lock.undo(&run).await?,
    };
    Ok(ApplyReport { files, undone: true, notes, ..ApplyReport::of(run) })
}

pub(super) fn conflict(run: &SessionId, files: &[String]) -> Error {
    Error::refused(
        format!("these files have changed in a way that conflicts: {}", text::some_of(files)),
        format!(
            "Nothing was written. `ouroboros rebase {run}` has a worker merge the two, and judges \
             the result."
        ),
    )
}

pub(super) fn note_on_unchecked_files(run: &SessionId) -> String {
    format!(
        "This is not the tree that was checked, since your files have changed. \
         `ouroboros rebase {run}` judges the work with them, even once it is committed."
    )
}

fn notes_on(Interrupted { run, was_undo, edited, kept_in, .. }: &Interrupted) -> Vec<String> {
    let what = if *was_undo { "undo" } else { "apply" };
    let mut notes = vec![format!("An {what} of {run} had been killed, and was taken back.")];
    if !edited.is_empty() {
        notes
            .push(format!("You have edited these since, so they stay: {}.", text::some_of(edited)));
    }
    notes.extend(
        kept_in.iter().map(|folder| format!("What they held before is in {}", folder.display())),
    );
    notes
}
