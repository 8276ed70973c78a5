//! Carries out steps so that they can always be taken back.
//!
//! 1. Every file that will be replaced or removed is kept in the store.
//! 2. The steps are recorded as pending.
//! 3. Each step is done, with one rename, removal or new folder.
//! 4. One rename makes the pending record the run's last.
//!
//! Between 2 and 4 a fault is followed by a rollback: at once, or after a kill, by the next call.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use ouroboros_core::id::CommitId;
use ouroboros_core::log::OrLog;
use serde::{Deserialize, Serialize};

use super::on_disk::OnDisk;
use super::steps::WriteStep;
use super::{FilesLock, Interrupted};
use crate::{Error, Repository, Result, TempFolder, name, platform, remove};

const FORMAT_VERSION: u32 = 1;
/// A file is complete under this name, in its own folder, before it gets its real one.
const DRAFT: &str = ".ouroboros-apply.tmp";

/// It is called before each change to the disk.
pub(super) type Checkpoint = Arc<dyn Fn() -> io::Result<()> + Send + Sync>;

/// One apply or undo.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ApplyRecord {
    version: u32,
    pub run: String,
    /// The run's candidate that the files hold afterwards, and the one that they held before.
    pub holds: Option<CommitId>,
    held_before: Option<CommitId>,
    pub is_undo: bool,
    /// It counts the run's transactions, and names the folder of the files that this one kept.
    number: u64,
    pub(super) steps: Vec<WriteStep>,
    /// The files that it writes although the user's sparse checkout had left them off the disk.
    pub(super) sparse: Vec<String>,
}

impl ApplyRecord {
    pub(super) fn new(run: &str, holds: Option<CommitId>, held_before: Option<CommitId>) -> Self {
        Self {
            version: FORMAT_VERSION,
            run: run.into(),
            holds,
            held_before,
            is_undo: false,
            number: 0,
            steps: vec![],
            sparse: vec![],
        }
    }

    pub(super) fn reversed(&self) -> Self {
        Self { is_undo: true, ..Self::new(&self.run, self.held_before.clone(), self.holds.clone()) }
    }
}

/// The records and the kept files. They are in the git folder, so that every Ouroboros that could
/// write this work tree finds them, whichever state folder it has.
#[derive(Clone)]
pub(super) struct ApplyStore(PathBuf);

impl ApplyStore {
    pub(super) fn of(repository: &Repository) -> Self {
        Self(repository.git_dir().join("ouroboros"))
    }

    pub(super) fn folder(&self) -> &Path {
        &self.0
    }

    pub(super) fn run_folder(&self, run: &str) -> PathBuf {
        self.0.join(run)
    }

    fn pending_path(&self) -> PathBuf {
        self.0.join("pending.json")
    }

    fn last_path(&self, run: &str) -> PathBuf {
        self.run_folder(run).join("last.json")
    }

    fn kept_folder(&self, run: &str, number: u64) -> PathBuf {
        self.run_folder(run).join(number.to_string())
    }

    pub(super) fn kept_file(&self, record: &ApplyRecord, step: usize) -> PathBuf {
        self.kept_folder(&record.run, record.number).join(step.to_string())
    }

    /// They are moved aside, to be removed in the background. If that fails, they go with
    /// `cleanup`.
    fn discard_kept_files(&self, run: &str, number: u64) {
        let kept = self.kept_folder(run, number);
        let aside = TempFolder::new_in(&self.run_folder(run));
        let moved = aside.and_then(|aside| fs_err::rename(&kept, aside.path().join("kept")));
        moved.or_else(|_| remove(&kept)).or_log("the files that an apply kept stay");
    }

    pub(super) fn pending(&self) -> io::Result<Option<ApplyRecord>> {
        read_record(&self.pending_path())
    }

    pub(super) fn last(&self, run: &str) -> io::Result<Option<ApplyRecord>> {
        read_record(&self.last_path(run))
    }

    pub(super) fn latest_run(&self) -> Option<String> {
        let mut applied = Vec::new();
        for entry in self.0.read_dir().into_iter().flatten().flatten() {
            // An entry without a last record is not the folder of a run that was applied.
            if let Ok(run) = entry.file_name().into_string()
                && let Ok(time) = self.last_path(&run).metadata().and_then(|last| last.modified())
            {
                applied.push((time, run));
            }
        }
        applied.into_iter().max().map(|(_, run)| run)
    }
}

fn read_record(path: &Path) -> io::Result<Option<ApplyRecord>> {
    let bytes = match fs_err::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        bytes => bytes?,
    };
    let record =
        serde_json::from_slice::<ApplyRecord>(&bytes).or_log("an apply's record is damaged");
    record.filter(|record| record.version == FORMAT_VERSION).map(Some).ok_or_else(|| {
        io::Error::other(format!("{} is damaged, or from a newer Ouroboros", path.display()))
    })
}

impl FilesLock {
    pub(super) fn transact(&self, record: ApplyRecord, steps: Vec<WriteStep>) -> Result<()> {
        let previous = self.store.last(&record.run)?.map_or(0, |last| last.number);
        let record = ApplyRecord { number: previous + 1, steps, ..record };
        let (run, is_undo, steps) = (&record.run, record.is_undo, record.steps.len());
        tracing::info!(run, is_undo, steps, "the user's files are about to be written");

        let mut begun = 0;
        if let Err(cause) = self.prepare(&record).and_then(|()| self.write(&record, &mut begun)) {
            tracing::warn!(%cause, begun, "the writing has failed, and is taken back");
            self.roll_back(&record, begun)?;
            return Err(Error::NotWritten { cause });
        }
        // Only the last apply can be undone, and an undo cannot.
        let outdated = [Some(previous), record.is_undo.then_some(record.number)];
        for number in outdated.into_iter().flatten() {
            self.store.discard_kept_files(&record.run, number);
        }
        Ok(())
    }

    fn prepare(&self, record: &ApplyRecord) -> io::Result<()> {
        let kept = self.store.kept_folder(&record.run, record.number);
        remove(&kept)?;
        fs_err::create_dir_all(&kept)?;
        let mut unsynced = Vec::new();
        for (number, step) in record.steps.iter().enumerate() {
            if matches!(step.before, OnDisk::File { .. }) {
                (self.checkpoint)()?;
                let copy = self.store.kept_file(record, number);
                link_or_copy(&self.path_of(&step.path), &copy)?;
                unsynced.push(copy);
            }
            unsynced.extend(matches!(step.after, OnDisk::File { .. }).then(|| step.source.clone()));
        }
        let draft = self.store.pending_path().with_extension("draft");
        fs_err::write(&draft, serde_json::to_vec(record)?)?;
        // After a power cut, the record must not be there without the files that it speaks of.
        unsynced.extend([kept, self.store.run_folder(&record.run), draft.clone()]);
        platform::sync(&unsynced)?;
        (self.checkpoint)()?;
        fs_err::rename(draft, self.store.pending_path())?;
        platform::sync(&[self.store.folder().into()])
    }

    /// `begun` counts the steps that were started, so that a rollback knows how far to go.
    fn write(&self, record: &ApplyRecord, begun: &mut usize) -> io::Result<()> {
        for WriteStep { path, before, after, source } in &record.steps {
            (self.checkpoint)()?;
            if !OnDisk::read(self.repository.root(), path)?.has_content_of(before) {
                return Err(io::Error::other(format!("{path} was changed during the writing")));
            }
            *begun += 1;
            self.put(path, after, source, &*self.checkpoint)?;
        }
        (self.checkpoint)()?;
        fs_err::rename(self.store.pending_path(), self.store.last_path(&record.run))
    }

    /// Takes back those of the first `begun` steps that were done, the last first. A file that is
    /// neither as it was nor as its step made it has been edited by the user, and is left alone.
    pub(super) fn roll_back(&self, record: &ApplyRecord, begun: usize) -> Result<Interrupted> {
        let (mut restored, mut edited, mut kept_in) = Default::default();
        if self.store.pending_path().exists() {
            let partly = |cause| Error::PartlyWritten { run: record.run.clone(), cause };
            (restored, edited) = self.restore(record, begun).map_err(partly)?;
            kept_in = self.set_aside(record, &edited).map_err(partly)?;
            self.mark_as_sparse_again(record);
            fs_err::remove_file(self.store.pending_path())?;
        }
        self.store.discard_kept_files(&record.run, record.number);
        let [restored, edited] = [restored, edited].map(Vec::from_iter);
        Ok(Interrupted {
            run: record.run.clone(),
            was_undo: record.is_undo,
            restored,
            edited,
            kept_in,
        })
    }

    /// Git takes its mark from a sparse file that appears on disk, and would call it deleted once
    /// it is gone again. This is the only change that an apply makes to the user's index.
    pub(super) fn mark_as_sparse_again(&self, record: &ApplyRecord) {
        let gone =
            record.sparse.iter().filter(|name| self.path_of(name).symlink_metadata().is_err());
        let gone: Vec<_> = gone.collect();
        if !gone.is_empty() {
            // If git cannot do it now, `git status` shows the files, and no content is at stake.
            let mark = self.repository.git("update-index --skip-worktree -z --stdin").names(gone);
            mark.run().or_log("some files could not be marked as sparse again");
        }
    }

    /// Saves what the `edited` files held before. Whoever finds half an apply may well have run
    /// `git reset --hard`, and then these are the only copies of their uncommitted work.
    fn set_aside(
        &self,
        record: &ApplyRecord,
        edited: &BTreeSet<String>,
    ) -> io::Result<Option<PathBuf>> {
        let was_a_file = |step: &WriteStep| matches!(step.before, OnDisk::File { .. });
        let steps = record.steps.iter().enumerate();
        let steps: Vec<_> =
            steps.filter(|(_, s)| edited.contains(&s.path) && was_a_file(s)).collect();
        if steps.is_empty() {
            return Ok(None);
        }
        let folder = TempFolder::kept_in(&self.store.run_folder(&record.run), "before-")?;
        for (number, step) in steps {
            let copy = folder.join(name::to_path(&step.path));
            fs_err::create_dir_all(copy.parent().unwrap_or(&folder))?;
            link_or_copy(&self.store.kept_file(record, number), &copy)?;
        }
        Ok(Some(folder))
    }

    /// Returns the files that it restored, and those that the user has edited.
    fn restore(
        &self,
        record: &ApplyRecord,
        begun: usize,
    ) -> io::Result<(BTreeSet<String>, BTreeSet<String>)> {
        let root = self.repository.root();
        let (mut restored, mut edited) = (BTreeSet::new(), BTreeSet::new());
        // Whatever stopped the writing must not stop this too.
        let checkpoint = || (self.checkpoint)().or(Ok(()));
        for (number, WriteStep { path, before, after, .. }) in
            record.steps[..begun].iter().enumerate().rev()
        {
            checkpoint()?;
            let has_folder = OnDisk::has_folder_for(root, path)?;
            if has_folder {
                remove(&self.path_of(path).with_file_name(DRAFT))?;
            }
            let now = OnDisk::read(root, path)?;
            // A folder that a killed rollback has made again may not have its mode yet.
            let was_done = now.has_content_of(after) || now.is_folder() && before.is_folder();
            let is_as_before = now == *before;
            if has_folder && was_done && !is_as_before {
                match self.put(path, before, &self.store.kept_file(record, number), &checkpoint) {
                    // The user has put something of their own into a folder that we made.
                    Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => {}
                    put => put?,
                }
                restored.extend((!now.is_folder() && !before.is_folder()).then(|| path.clone()));
            }
            // Of a path's two steps the earlier is seen last, and it alone says how the path was.
            if is_as_before || has_folder && was_done {
                edited.remove(path);
            } else {
                edited.insert(path.clone());
            }
        }
        Ok((restored, edited))
    }

    /// Makes `name` what is `wanted`. At every moment it is either that, or as it was.
    fn put(
        &self,
        name: &str,
        wanted: &OnDisk,
        source: &Path,
        checkpoint: &dyn Fn() -> io::Result<()>,
    ) -> io::Result<()> {
        let path = self.path_of(name);
        let draft = path.with_file_name(DRAFT);
        let is_folder = path.symlink_metadata().is_ok_and(|about| about.is_dir());
        match wanted {
            OnDisk::Absent if is_folder => return fs_err::remove_dir(path),
            OnDisk::Absent | OnDisk::Special => return fs_err::remove_file(path),
            OnDisk::Folder { mode } => {
                if !is_folder {
                    fs_err::create_dir(&path)?;
                    checkpoint()?;
                }
                return mode.map_or(Ok(()), |mode| platform::set_mode(&path, mode));
            }
            OnDisk::Link { target } => platform::symlink(&name::to_path(target), &draft)?,
            OnDisk::File { mode, .. } => {
                link_or_copy(source, &draft)?;
                platform::inherit_from(&path, &draft);
                // A new owner or an ACL alters the mode. Build tools go by times, so a file that
                // comes back must not look old. Some disks keep neither, and only an owner may set
                // them.
                platform::set_mode(&draft, *mode).or_log("a file's mode could not be set");
                let touched =
                    File::open(&draft).and_then(|file| file.set_modified(SystemTime::now()));
                touched.or_log("a file's time could not be set");
            }
        }
        checkpoint()?;
        fs_err::rename(draft, path)
    }

    fn path_of(&self, name: &str) -> PathBuf {
        self.repository.root().join(name::to_path(name))
    }
}

/// A link takes no room, so a full disk cannot keep a file from coming back. Across disks, a copy
/// back needs only the room that the copy forward needed.
fn link_or_copy(from: &Path, to: &Path) -> io::Result<()> {
    // A copy onto a link that was left behind would empty the file that it is a link to.
    remove(to)?;
    fs_err::hard_link(from, to).or_else(|_| fs_err::copy(from, to).map(drop))
}
