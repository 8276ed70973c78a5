//! The only code that writes the user's files: all of them or none, however it is stopped.
//!
//! `trees` merges the work with the user's files, `plan` decides what each file is to hold, `steps`
//! orders that and finds what is in the way, and `transaction` carries it out. An undo is one more
//! transaction, back to what the last one kept.

mod on_disk;
mod plan;
mod steps;
mod transaction;
mod trees;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ouroboros_core::follow_up::Change;
use ouroboros_core::id::CommitId;

use self::on_disk::OnDisk;
use self::plan::ApplyPlan;
use self::steps::FileTarget;
pub use self::transaction::ApplyRecord;
use self::transaction::{ApplyStore, Checkpoint};
use crate::{
    Error, Repository, Result, TempFolder, abandoned_temp_folders, background, in_background,
    platform, remove,
};

/// Whoever has this may write the user's files. The kernel gives it up however its holder ends.
#[derive(Clone)]
pub struct FilesLock {
    repository: Repository,
    store: ApplyStore,
    checkpoint: Checkpoint,
    _lock: Arc<File>,
}

/// The commits of a run.
pub struct WorkToApply {
    pub run: String,
    pub base: CommitId,
    pub candidate: CommitId,
    /// The candidate that an earlier apply brought into the files.
    pub applied_before: Option<CommitId>,
    /// What comes with the work and is no part of it, such as the test files that are kept.
    pub additions: Vec<Change>,
}

#[derive(Debug, Default)]
pub struct AppliedFiles {
    /// Those that were made, changed or removed.
    pub files: Vec<String>,
    /// Changes that only the user's index could hold: to a submodule, or the removal of a file that
    /// their sparse checkout does not have.
    pub not_carried: Vec<String>,
    /// The files that were removed, and that no commit of the user's holds.
    pub removed_uncommitted: Vec<String>,
    /// Whether it went on from an earlier apply, and left what the user has made of that as it is.
    pub only_what_is_new: bool,
    /// The files in which the result differs from the candidate, but for the additions.
    pub unlike_candidate: Vec<String>,
}

/// An apply or an undo that was killed, and has now been taken back.
#[derive(Debug)]
pub struct Interrupted {
    pub run: String,
    pub was_undo: bool,
    pub restored: Vec<String>,
    /// The files that the user has edited since, which stay as they are.
    pub edited: Vec<String>,
    /// The folder that has what the edited files held before the apply, if any existed then.
    pub kept_in: Option<PathBuf>,
}

impl Repository {
    /// Waits until nobody else is writing the user's files.
    pub async fn lock_files(&self) -> Result<FilesLock> {
        let store = ApplyStore::of(self);
        platform::private_folder(store.folder())?;
        let lock = fs_err::File::create(store.folder().join("lock"))?.into_file();
        loop {
            match lock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::WouldBlock) => {
                    tokio::time::sleep(Duration::from_millis(20)).await;
                }
                Err(TryLockError::Error(error)) => return Err(error.into()),
            }
        }
        let checkpoint = Arc::new(background::fail_if_abandoned);
        Ok(FilesLock { repository: self.clone(), store, checkpoint, _lock: lock.into() })
    }

    /// The apply or undo that is under way, or was killed.
    pub fn unfinished_apply(&self) -> Result<Option<ApplyRecord>> {
        Ok(ApplyStore::of(self).pending()?)
    }

    /// The last apply or undo of a run that came to its end.
    pub fn last_apply(&self, run: &str) -> Result<Option<ApplyRecord>> {
        Ok(ApplyStore::of(self).last(run)?)
    }

    /// The run whose apply or undo was the latest in these files.
    pub fn last_applied_run(&self) -> Result<Option<String>> {
        let store = ApplyStore::of(self);
        Ok(store.pending()?.map(|record| record.run).or_else(|| store.latest_run()))
    }

    /// Whether every file is again as it was before this apply, as after `git checkout` and `git
    /// clean`.
    pub fn is_taken_back(&self, applied: &ApplyRecord) -> bool {
        let mut files =
            applied.steps.iter().filter(|s| !s.before.is_folder() && !s.after.is_folder());
        files.all(|step| OnDisk::read(self.root(), &step.path).is_ok_and(|now| now == step.before))
    }

    /// Holds what a run's last apply replaced.
    pub fn undo_folder(&self, run: &str) -> PathBuf {
        ApplyStore::of(self).run_folder(run)
    }
}

impl FilesLock {
    /// Has `checkpoint` called before each change to the disk. An error from it stops the writing.
    #[must_use]
    pub fn with_checkpoint(
        self,
        checkpoint: impl Fn() -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self { checkpoint: Arc::new(checkpoint), ..self }
    }

    /// Takes back what a killed apply or undo wrote. It must come before either is begun again.
    pub async fn roll_back_interrupted(&self) -> Result<Option<Interrupted>> {
        let this = self.clone();
        in_background(move || {
            this.store
                .pending()?
                .map(|record| this.roll_back(&record, record.steps.len()))
                .transpose()
        })
        .await
    }

    /// Brings the work into the files.
    pub async fn apply(&self, work: WorkToApply) -> Result<AppliedFiles> {
        let this = self.clone();
        in_background(move || {
            // The git of a killed apply may still be writing, so each has a staging folder of its
            // own.
            let parent = this.store.run_folder(&work.run);
            abandoned_temp_folders(&parent).iter().try_for_each(|folder| remove(folder))?;
            this.apply_from(TempFolder::new_in(&parent)?.path(), work)
        })
        .await
    }

    fn apply_from(&self, staging: &Path, work: WorkToApply) -> Result<AppliedFiles> {
        let ApplyPlan { targets, sparse, written } = plan::plan(&self.repository, staging, &work)?;
        let project = self.repository.prefix();
        let may_remove = |folder: &str| !project.starts_with(&format!("{folder}/"));
        let steps = steps::order(self.repository.root(), targets, &BTreeMap::new(), may_remove)?;
        // With nothing to write, the last apply that did write must stay the one to undo.
        if !steps.is_empty() {
            let mut record = ApplyRecord::new(&work.run, Some(work.candidate), work.applied_before);
            record.sparse = sparse;
            self.transact(record, steps)?;
        }
        Ok(written)
    }

    /// Puts back what the last apply of `run` replaced, and returns those files.
    pub async fn undo(&self, run: &str) -> Result<Vec<String>> {
        let (this, run) = (self.clone(), run.to_owned());
        in_background(move || match this.store.last(&run)? {
            Some(applied) if !applied.is_undo => this.reverse(&applied),
            _ => Ok(vec![]),
        })
        .await
    }

    fn reverse(&self, applied: &ApplyRecord) -> Result<Vec<String>> {
        let root = self.repository.root();
        let trusts_modes = self.repository.config()?.trusts_modes();

        let mut targets = Vec::new();
        let mut edited = Vec::new();
        let mut made_folders = BTreeSet::new();
        let mut removed_folders = BTreeMap::new();
        for (number, step) in applied.steps.iter().enumerate() {
            if step.after.is_folder() {
                made_folders.insert(step.path.as_str());
                continue;
            } else if step.before.is_folder() {
                removed_folders.insert(step.path.clone(), step.before.clone());
                continue;
            }
            let found = OnDisk::read(root, &step.path)?;
            // Whether a folder in a file's place can be removed is for the steps to find.
            let now = if found.is_folder() { OnDisk::Absent } else { found };
            let is = |state: &OnDisk| now == *state || !trusts_modes && now.has_content_of(state);
            if now == step.before {
                continue;
            }
            if !is(&step.after) && !is(&step.before) {
                edited.push(step.path.clone());
            }
            let (path, source) = (step.path.clone(), self.store.kept_file(applied, number));
            targets.push(FileTarget { path, before: now, after: step.before.clone(), source });
        }
        if !edited.is_empty() {
            return Err(Error::EditedSinceApply(edited));
        }
        let mut files: Vec<_> = targets.iter().map(|target| target.path.clone()).collect();
        files.sort();
        let may_remove = |folder: &str| made_folders.contains(folder);
        let steps = steps::order(root, targets, &removed_folders, may_remove)?;
        self.transact(applied.reversed(), steps)?;
        self.mark_as_sparse_again(applied);
        Ok(files)
    }
}
