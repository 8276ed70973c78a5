//! Temporary folders, and copying and removing folders without holding up the engine.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::sync::mpsc::{Sender, channel};
use std::time::Instant;

use ouroboros_core::log::OrLog;

use crate::background::{self, in_background};
use crate::{Result, platform};

/// By this, `cleanup` knows our folders among everybody's temporary files.
const TEMP_PREFIX: &str = "ouroboros-tmp-";

type QueuedRemoval = Box<dyn FnOnce() + Send>;

/// One thread removes folders in the order asked, because a large one takes many seconds.
static REMOVALS: LazyLock<Sender<QueuedRemoval>> = LazyLock::new(|| {
    let (sender, receiver) = channel::<QueuedRemoval>();
    std::thread::spawn(|| receiver.into_iter().for_each(|removal| removal()));
    sender
});

/// A private folder that is removed in the background once it is dropped.
#[derive(Debug)]
pub struct TempFolder {
    path: PathBuf,
    /// The kernel gives it up however we end, which tells an abandoned folder from one in use.
    lock: Option<File>,
}

impl TempFolder {
    pub fn new() -> io::Result<Self> {
        Self::new_in(&std::env::temp_dir())
    }

    /// The parent is made if it is missing.
    pub fn new_in(parent: &Path) -> io::Result<Self> {
        let create = || {
            let path = Self::kept_in(parent, TEMP_PREFIX)?;
            let lock = platform::lock_folder(&path);
            Ok(Self { path: fs_err::canonicalize(path)?, lock })
        };
        // Until it is locked, a cleanup may take it or its empty parent for a leftover.
        create().or_else(|_: io::Error| create())
    }

    /// A new private folder that only its caller removes.
    pub fn kept_in(parent: &Path, prefix: &str) -> io::Result<PathBuf> {
        platform::private_folder(parent)?;
        let path = tempfile::Builder::new().prefix(prefix).rand_bytes(8).tempdir_in(parent)?.keep();
        platform::set_mode(&path, 0o700)?;
        fs_err::canonicalize(path)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for TempFolder {
    fn drop(&mut self) {
        let (path, lock) = (std::mem::take(&mut self.path), self.lock.take());
        queue_removal(move || {
            // What stays is found by `cleanup`, which reports its faults to the user.
            remove(&path).or_log("a temporary folder stays");
            drop(lock);
        });
    }
}

/// The temporary folders in `parent` that were left by a killed process of this user.
pub fn abandoned_temp_folders(parent: &Path) -> Vec<PathBuf> {
    let entries = parent.read_dir().into_iter().flatten().flatten();
    let ours = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(TEMP_PREFIX));
    ours.map(|entry| entry.path()).filter(|path| platform::is_own_unlocked_folder(path)).collect()
}

fn queue_removal(removal: impl FnOnce() + Send + 'static) {
    REMOVALS.send(Box::new(removal)).or_log("the thread that removes folders is gone");
}

/// Has a file or a folder removed in the background. Its name must not be used again.
pub fn remove_later(path: PathBuf) {
    queue_removal(move || {
        remove(&path).or_log("a file or folder stays");
    });
}

/// Has a folder removed if the removals before it leave it empty.
pub fn remove_later_if_empty(path: PathBuf) {
    queue_removal(move || {
        if let Err(error) = fs_err::remove_dir(path) {
            tracing::debug!(%error, "a folder stays");
        }
    });
}

/// Ends when every removal that was asked for so far has.
pub async fn removals_done() {
    let (sender, receiver) = tokio::sync::oneshot::channel::<()>();
    queue_removal(|| {
        if sender.send(()).is_err() {
            tracing::debug!("the removals are done, and nobody waits for them any longer");
        }
    });
    receiver.await.or_log("the removals could not be awaited");
}

/// Removes a file or a folder, if it is there.
pub fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(about) if about.is_dir() => fs_err::remove_dir_all(path).or_else(|_| {
            // Tests of permissions leave folders that cannot be entered.
            make_accessible(path, &[])?;
            fs_err::remove_dir_all(path)
        }),
        Ok(_) => fs_err::remove_file(path),
        Err(_) => Ok(()),
    }
}

/// Lets the owner read every file and change every folder, outside the folders named in `skipped`.
pub(crate) fn make_accessible(folder: &Path, skipped: &[&str]) -> io::Result<()> {
    let mut pending = vec![folder.to_owned()];
    while let Some(path) = pending.pop() {
        background::fail_if_abandoned()?;
        let Ok(about) = path.symlink_metadata() else { continue };
        let mode = platform::mode(&about);
        let needed = if about.is_dir() { 0o700 } else { 0o400 };
        if mode & needed != needed && !about.is_symlink() {
            // If it is somebody else's, whatever needs it next will name it.
            platform::set_mode(&path, mode | needed).or_log("a file stays out of reach");
        }
        if about.is_dir() {
            let entries = path.read_dir().into_iter().flatten().flatten();
            let wanted = entries.filter(|entry| !skipped.iter().any(|n| entry.file_name() == *n));
            pending.extend(wanted.map(|entry| entry.path()));
        }
    }
    Ok(())
}

/// Copies a file, or the contents of a folder, keeping links and times, which build tools go by.
pub async fn copy(from: &Path, to: &Path) -> Result<()> {
    let mut copy = Command::new("cp");
    if from.is_dir() {
        fs_err::create_dir_all(to)?;
        if fs_err::read_dir(from)?.next().is_none() {
            return Ok(());
        }
        copy.arg("-a").arg(from.join(".")).arg(to);
    } else {
        copy.arg(from).arg(to);
    }

    let began = Instant::now();
    let copied = in_background(move || background::output(&mut copy, b"")).await?;
    let (took, status) = (began.elapsed(), copied.status.code());
    tracing::debug!(from = %from.display(), ?took, status, "cp has ended");
    if copied.status.success() {
        return Ok(());
    }
    Err(io::Error::other(String::from_utf8_lossy(&copied.stderr).trim().to_owned()).into())
}
