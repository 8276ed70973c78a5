//! The one workflow that touches the user's files, and its undoing.

use std::path::Path;

use ouroboros_core::event::{Applied, Evaluated};
use ouroboros_core::id::{CommitId, SessionId};
use ouroboros_core::text;
use ouroboros_core::verdict::Verdict;
use ouroboros_workspace::Error::{NoHistory, Untracked};
use ouroboros_workspace::{FilesLock, Interrupted, Repository, WorkToApply};
use serde::Serialize;

use crate::durable::keys;
use crate::durable::session::Session;
use crate::query::applied::awaits_apply;
use crate::{Engine, Error, Result};

#[derive(Debug, Serialize)]
pub struct ApplyReport {
    pub session_id: SessionId,
    /// Those that were made, changed or removed.
    pub files: Vec<String>,
    pub undone: bool,
    /// Whether it went on from an earlier apply, and left what the user has made of that as it is.
    pub only_what_is_new: bool,
    /// Whatever else the user should know, in whole sentences.
    pub notes: Vec<String>,
}

impl ApplyReport {
    /// What happened, without the names of the files.
    pub fn headline(&self) -> String {
        let files = text::counted(self.files.len(), "file");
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
    /// Brings a run's candidate into the project's folder. Work that is not approved needs `force`.
    pub async fn apply(&self, id: &str, force: bool) -> Result<ApplyReport> {
        let id = self.reader.run_id(id)?;
        let repository = self.repository_of(&id)?;
        // It is taken before the run's own lock, which does not wait, so that two applies take
        // turns.
        let lock = repository.lock_files().await?;
        let session = self.session(&id)?.kept_generation()?;
        session.candidate()?;
        let verdict = session.history()?.last::<Evaluated>().map(|evaluated| evaluated.verdict);
        if verdict != Some(Verdict::Approved) && !force {
            let cause = match verdict {
                Some(verdict) => format!("{id} is {}", text::name(&verdict)),
                None => format!("{id} has no verdict"),
            };
            let hint = format!(
                "See why with `ouroboros status execution {id}`, \
                 or add `--force` to apply it anyway."
            );
            return Err(Error::input(cause, hint));
        }
        session.apply(&repository, &lock).await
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
        let report = take_back(&lock, id).await?;
        let commit = session.applied_before(&repository)?;
        session.note(Applied {
            files: report.files.clone(),
            undone: true,
            commit,
            ..Applied::default()
        })?;
        Ok(report)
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

impl Session<'_> {
    /// Does what `--apply` asks for. The run has ended by now, so a fault here changes nothing of
    /// it.
    pub(crate) async fn apply_if_asked(&self) -> Result<()> {
        let kept = self.kept_generation()?;
        if awaits_apply(&kept.history()?) {
            let repository = self.engine.repository_of(&self.run)?;
            let report = kept.apply(&repository, &repository.lock_files().await?).await?;
            report.notes.iter().for_each(|note| self.engine.say(note));
        }
        Ok(())
    }

    async fn apply(&self, repository: &Repository, lock: &FilesLock) -> Result<ApplyReport> {
        let interrupted = lock.roll_back_interrupted().await?;
        // It is said at once, because what follows may yet be refused.
        interrupted.iter().flat_map(notes_on).for_each(|note| self.engine.say(note));
        let candidate = self.candidate()?.commit;
        let work = WorkToApply {
            run: self.run.to_string(),
            base: self.require(&keys::BASE)?.commit,
            candidate: candidate.clone(),
            applied_before: self.applied_before(repository)?,
        };
        let written = lock.apply(work).await?;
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
            session_id: self.run.clone(),
            files: written.files,
            undone: false,
            only_what_is_new: written.only_what_is_new,
            notes,
        })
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
    Ok(ApplyReport { session_id: run, files, undone: true, only_what_is_new: false, notes })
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
