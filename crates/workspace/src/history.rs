//! The repository that we keep, in the state folder, for a project that has none of its own.

use std::fs::{File, TryLockError};
use std::io::ErrorKind;
use std::path::Path;

use crate::git::Git;
use crate::{Result, TempFolder};

/// Whoever uses the history has a shared lock on this file of it.
const IN_USE: &str = "HEAD";

/// The lock on a history, unless it is gone.
pub(crate) fn hold(history: &Path) -> Result<Option<File>> {
    let lock = match fs_err::File::open(history.join(IN_USE)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        opened => opened?.into_file(),
    };
    lock.lock_shared()?;
    // A cleanup may have removed it while we waited.
    Ok(history.join(IN_USE).exists().then_some(lock))
}

/// The lock on a history, which is made if need be.
pub(crate) fn begin(history: &Path) -> Result<File> {
    loop {
        if let Some(lock) = hold(history)? {
            return Ok(lock);
        }
        // It is made aside and moved in, so that neither a kill nor a second run meets half of one.
        let aside = TempFolder::new_in(history.parent().unwrap_or(history))?;
        Git::new(aside.path(), "init --quiet --bare --template= new").run()?;
        if let Err(error) = fs_err::rename(aside.path().join("new"), history)
            && !history.join(IN_USE).exists()
        {
            return Err(error.into());
        }
    }
}

/// Frees what no ref of a history holds: all of it, if it has no ref. One that is in use is left
/// alone.
pub fn free_history(history: &Path) -> Result<()> {
    let Ok(lock) = File::open(history.join(IN_USE)) else { return Ok(()) };
    match lock.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => return Ok(()),
        Err(TryLockError::Error(error)) => return Err(error.into()),
    }
    let git = |words| Git::new(history, words).env("GIT_DIR", history);
    if !git("for-each-ref --count=1").bytes()?.is_empty() {
        return git("gc --quiet --prune=now").run();
    }
    let aside = TempFolder::new_in(history.parent().unwrap_or(history))?;
    Ok(fs_err::rename(history, aside.path().join("old"))?)
}
