//! One workflow's place in the journal. Starting, resuming and replaying are one path through it.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use ouroboros_core::document::Problem;
use ouroboros_core::event::{Payload, Stop, StopKind};
use ouroboros_core::id::SessionId;
use ouroboros_core::limits::Limits;
use ouroboros_core::log::OrLog;
use ouroboros_core::usage::Usage;
use ouroboros_journal::{History, NewEvent, StepKey};

use super::conclusion::{Conclusion, difference};
use super::keys;
use super::meter::Meter;
use crate::names::generation_id;
use crate::{Engine, Error, Result};

pub(crate) struct Session<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) id: SessionId,
    /// The run that it is a generation of, and which. Any other session is its own first.
    pub(crate) run: SessionId,
    pub(crate) number: usize,
    pub(crate) meter: Arc<Meter>,
    /// No effect may run, and nothing may be written.
    pub(crate) replaying: bool,
    /// Held by the kernel, so that it is given up however the process ends.
    lock: Arc<File>,
}

impl Engine {
    /// Takes the session with this id, which no other process can have until it is dropped.
    pub(crate) fn session(&self, id: &SessionId) -> Result<Session<'_>> {
        self.try_session(id)?.ok_or_else(|| {
            let cause = format!("{id} is running in another process");
            Error::input(cause, "Wait for it to end, or cancel it.")
        })
    }

    /// The same, or nothing if another process has it.
    pub(crate) fn try_session(&self, id: &SessionId) -> Result<Option<Session<'_>>> {
        fs_err::create_dir_all(self.folders.locks())?;
        let Some(lock) = take_lock(&self.folders.lock(id))? else { return Ok(None) };
        let meter = Meter::new(id, Usage::default(), Duration::ZERO, Limits::default());
        Ok(Some(Session {
            engine: self,
            id: id.clone(),
            run: id.clone(),
            number: 1,
            meter: meter.into(),
            replaying: false,
            lock: lock.into(),
        }))
    }
}

fn take_lock(path: &Path) -> io::Result<Option<File>> {
    let mut file = fs_err::OpenOptions::new().create(true).append(true).open(path)?.into_file();
    // A reader holds the lock for a moment, to see whether anyone else does.
    for _ in 0..10 {
        match file.try_lock() {
            Ok(()) => {
                // The lock file holds our pid, which names the mailbox of a chat's agent.
                file.set_len(0)?;
                file.write_all(std::process::id().to_string().as_bytes())?;
                return Ok(Some(file));
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(20)),
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
    Ok(None)
}

impl Session<'_> {
    /// Another generation of the same run, under the same lock and limits.
    pub(crate) fn generation(&self, number: usize) -> Self {
        let (run, meter, lock) = (self.run.clone(), self.meter.clone(), self.lock.clone());
        Self { id: generation_id(&run, number), run, number, meter, lock, ..*self }
    }

    /// The recorded result of the step `key`; or else runs `effect`, and commits what it returns.
    pub(crate) async fn step<T: Payload>(
        &self,
        key: &StepKey<T>,
        effect: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        if let Some(recorded) = self.recall(key)? {
            return Ok(recorded);
        }
        let began = self.begin(key)?;
        self.commit_since(began, key, effect.await?)
    }

    /// A step that only draws a conclusion from other steps. A replay draws it again, and compares.
    pub(crate) async fn derive<T: Conclusion>(
        &self,
        key: &StepKey<T>,
        conclusion: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let Some(recorded) = self.recall(key)?.filter(|_| self.replaying) else {
            return self.step(key, conclusion).await;
        };
        match difference(&recorded, &conclusion.await?) {
            Some(difference) => Err(Error::Diverged(format!("in `{key}`, {difference}"))),
            None => Ok(recorded),
        }
    }

    /// The time at which an effect begins, if one may.
    pub(crate) fn begin<T>(&self, key: &StepKey<T>) -> Result<Timestamp> {
        if self.replaying {
            let divergence = format!("the step `{key}` is needed, and was never recorded");
            return Err(Error::Diverged(divergence));
        }
        tracing::debug!(session = %self.id, step = %key, "a step begins");
        Ok(Timestamp::now())
    }

    /// The result of the step `key`, if it has finished.
    pub(crate) fn recall<T: Payload>(&self, key: &StepKey<T>) -> Result<Option<T>> {
        let recorded = self.engine.journal.recall(&self.id, key)?;
        if recorded.is_some() {
            tracing::trace!(session = %self.id, step = %key, "a step is recalled");
            self.require_same_input(key)?;
        }
        Ok(recorded)
    }

    /// Says so if the workflow has come to a recorded step by another way than it did at first.
    ///
    /// Suppose that attempt 1 passed its gate and met a conflict, which attempt 2 resolved. If an
    /// upgrade now fails attempt 1 at the gate, the resume asks for attempt 2 as a retry, and would
    /// be handed the resolution. It pauses once instead. Going on is safe, since the verdict is
    /// drawn from the candidate alone, but it is for the user to choose.
    fn require_same_input<T>(&self, key: &StepKey<T>) -> Result<()> {
        if !self.engine.journal.has_other_input(&self.id, key)? {
            return Ok(());
        }
        let cause = format!(
            "the step `{key}` was recorded for another input, so the run has taken another path \
             than it did before"
        );
        let hint = format!(
            "A setting or a version has changed. Begin anew, or go on with what was recorded: \
             `ouroboros resume {}`.",
            self.run
        );
        let pause = keys::other_input_pause(key);
        if self.replaying && self.recall(&pause)?.is_none() {
            return Err(Error::Diverged(cause));
        }
        self.pause_once(&pause, Error::paused(Problem::new(cause, hint)))
    }

    /// Fails with `pause` the first time only: a user who resumes has had their say.
    pub(crate) fn pause_once(&self, key: &StepKey<Stop>, pause: Error) -> Result<()> {
        if self.recall(key)?.is_some() {
            return Ok(());
        }
        self.commit(key, self.stop_for(&pause))?;
        Err(pause)
    }

    /// The result of a step that must have finished by now.
    pub(crate) fn require<T: Payload>(&self, key: &StepKey<T>) -> Result<T> {
        let missing = || ouroboros_journal::Error::Mismatch(key.to_string());
        Ok(self.recall(key)?.ok_or_else(missing)?)
    }

    pub(crate) fn commit<T: Payload>(&self, key: &StepKey<T>, result: T) -> Result<T> {
        self.commit_since(self.begin(key)?, key, result)
    }

    pub(crate) fn commit_since<T: Payload>(
        &self,
        began: Timestamp,
        key: &StepKey<T>,
        result: T,
    ) -> Result<T> {
        self.append(&[NewEvent::step(key, result.clone()).began_at(began)])?;
        let milliseconds = Timestamp::now().duration_since(began).as_millis();
        tracing::debug!(session = %self.id, step = %key, milliseconds, "a step is recorded");
        Ok(result)
    }

    /// Records something that happened, and that no workflow waits for.
    pub(crate) fn note(&self, event: impl Payload) -> Result<()> {
        self.append(&[NewEvent::note(event)])
    }

    /// Records all of the events or none.
    pub(crate) fn append(&self, events: &[NewEvent]) -> Result<()> {
        for event in events {
            self.meter.charge(event.event().usage().unwrap_or_default());
        }
        Ok(self.engine.journal.append(&self.id, events)?)
    }

    pub(crate) fn history(&self) -> Result<History> {
        Ok(self.engine.journal.history(&self.id)?)
    }

    /// Passes a workflow's result on, having recorded why it stopped, if it did.
    pub(crate) fn conclude<T>(&self, result: Result<T>) -> Result<T> {
        if let Err(error) = &result {
            // If the journal is what failed, the first error is the one to report.
            self.note(self.stop_for(error)).or_log("the cause of a stop was not recorded");
        }
        result
    }

    pub(crate) fn stop_for(&self, error: &Error) -> Stop {
        let kind = match error {
            Error::Cancelled(_) => StopKind::Cancelled,
            error if error.is_pause() => StopKind::Paused,
            _ => StopKind::Failed,
        };
        let cause = self.engine.settings.redactor.redact(&error.to_string());
        Stop { cause, kind, pause: error.pause_reason() }
    }
}
