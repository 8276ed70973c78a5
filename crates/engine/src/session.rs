//! One workflow's place in the journal. Starting and resuming are the same path through it.

use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::time::Duration;

use ouroboros_core::event::{Payload, Stop};
use ouroboros_journal::History;

use crate::{Engine, Error, Result};

pub(crate) struct Session<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) id: String,
    /// Held by the kernel, so that it is given up however the process ends.
    _lock: File,
}

/// A new id such as `orch_0123456789ab`.
pub(crate) fn new_id(prefix: &str, digits: usize) -> String {
    format!("{prefix}{}", &uuid::Uuid::new_v4().simple().to_string()[..digits])
}

impl Engine {
    pub(crate) fn session(&self, id: &str) -> Result<Session<'_>> {
        fs_err::create_dir_all(self.settings.state.join("locks"))?;
        let lock = fs_err::File::create(self.lock_path(id))?.into_file();
        // `status` holds the lock for a moment, to see whether anyone else does.
        for _ in 0..10 {
            match lock.try_lock() {
                Ok(()) => return Ok(Session { engine: self, id: id.into(), _lock: lock }),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(20)),
                Err(TryLockError::Error(error)) => return Err(error.into()),
            }
        }
        Err(Error::input(
            format!("{id} is running in another process"),
            "Wait for it to end, or stop it there.",
        ))
    }

    pub(crate) fn is_running(&self, id: &str) -> bool {
        File::open(self.lock_path(id)).is_ok_and(|lock| lock.try_lock_shared().is_err())
    }

    fn lock_path(&self, id: &str) -> PathBuf {
        self.settings.state.join("locks").join(id)
    }

    /// The history of the one session of a `kind` whose id starts with `typed`.
    pub(crate) fn find(&self, kind: &str, typed: &str, listing: &str) -> Result<History> {
        let typed = typed.trim().trim_start_matches("ooo/");
        let mut found =
            self.journal.sessions(&format!("{kind}{}", typed.trim_start_matches(kind)))?;
        if found.iter().any(|id| id == typed) {
            found = vec![typed.into()];
        }
        let way_on = format!("`ouroboros {listing}` lists the ids.");
        match found.as_slice() {
            [id] if !typed.is_empty() => Ok(self.journal.history(id)?),
            [] => Err(Error::input(format!("nothing has the id `{typed}`"), way_on)),
            _ => Err(Error::input(format!("`{typed}` is not enough of an id"), way_on)),
        }
    }
}

impl Session<'_> {
    /// The recorded result of the step `key`; or else runs `effect`, and commits what it returns.
    pub(crate) async fn step<T: Payload>(
        &self,
        key: &str,
        effect: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        match self.recall(key)? {
            Some(recorded) => Ok(recorded),
            None => self.commit(key, effect.await?),
        }
    }

    pub(crate) fn recall<T: Payload>(&self, key: &str) -> Result<Option<T>> {
        Ok(self.engine.journal.recall(&self.id, key)?)
    }

    pub(crate) fn require<T: Payload>(&self, key: &str) -> Result<T> {
        Ok(self.recall(key)?.ok_or_else(|| ouroboros_journal::Error::Mismatch(key.into()))?)
    }

    pub(crate) fn commit<T: Payload>(&self, key: &str, result: T) -> Result<T> {
        self.engine.journal.append(&self.id, &[(Some(key), result.clone().into_event())])?;
        Ok(result)
    }

    /// Records something that happened, and that no workflow waits for.
    pub(crate) fn note(&self, event: impl Payload) -> Result<()> {
        Ok(self.engine.journal.append(&self.id, &[(None, event.into_event())])?)
    }

    pub(crate) fn history(&self) -> Result<History> {
        Ok(self.engine.journal.history(&self.id)?)
    }

    /// Passes a workflow's result on, having recorded why it stopped, if it did.
    pub(crate) fn conclude<T>(&self, result: Result<T>) -> Result<T> {
        if let Err(error) = &result {
            let cause = self.engine.settings.redactor.redact(&error.to_string());
            // If the journal is what failed, the first error is the one to report.
            let _ = self.note(Stop { cause, paused: error.is_pause() });
        }
        result
    }
}
