//! One call of a tool, and what the server is to do about it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use ouroboros_core::id::SessionId;
use ouroboros_engine::{Engine, Error, PendingJob, Result, Sender};
use serde_json::Value;

use crate::reply::ToolReply;

pub(crate) struct ToolCall {
    pub(crate) engine: Engine,
    pub(crate) sender: Sender,
    pub(crate) user: UserAnswer,
    /// What to tell the caller about arguments that had no effect.
    pub(crate) notes: Vec<String>,
}

/// What the person at the client has said to this call. The model cannot say it for them.
pub(crate) enum UserAnswer {
    /// The client cannot ask them, or nobody is there.
    Unreachable,
    NotAskedYet,
    Declined,
    Given(Value),
}

/// What is left to do once a tool has sent its request.
pub(crate) enum ToolAction {
    Reply(ToolReply),
    /// Start the job, unless it is running or has ended.
    StartJob(PendingJob),
    /// Wait for a job. Without a `timeout`, wait as long as the server's settings say.
    Follow {
        id: SessionId,
        until: WaitUntil,
        timeout: Option<Duration>,
    },
    /// Ask the user for a value with the JSON schema `field`, and make the same call again.
    AskUser {
        message: String,
        field: Value,
    },
}

/// What ends a wait, besides a handoff and the timeout.
#[derive(Clone, Copy)]
pub(crate) enum WaitUntil {
    JobEnds,
    /// The job ends, or comes further than this.
    CursorPasses(usize),
}

impl From<ToolReply> for ToolAction {
    fn from(reply: ToolReply) -> Self {
        Self::Reply(reply)
    }
}

pub(crate) fn refuse<T>(cause: impl Into<String>, hint: impl Into<String>) -> Result<T> {
    Err(Error::input(cause, hint))
}

impl ToolCall {
    /// The real path of an argument, or of the server's own folder if there is none.
    pub(crate) fn real_path(&self, typed: Option<&Path>) -> Result<PathBuf> {
        self.sender.real_path(typed.unwrap_or(Path::new(".")))
    }

    pub(crate) fn find_job(&self, typed: &str) -> Result<SessionId> {
        self.engine.reader().find_job(typed, &self.sender)
    }

    /// The ids of the runs that this server may touch, newest first.
    pub(crate) fn reachable_runs(&self) -> Result<impl Iterator<Item = SessionId>> {
        let is_reachable =
            |id: &SessionId| self.sender.roots.is_empty() || self.find_job(id).is_ok();
        Ok(self.engine.reader().run_ids()?.into_iter().filter(is_reachable))
    }

    /// The run that `typed` means, or with nothing typed, the latest.
    pub(crate) fn run_or_latest(&self, typed: Option<&str>) -> Result<SessionId> {
        if let Some(typed) = typed {
            return self.engine.reader().find_run(typed, &self.sender);
        }
        match self.reachable_runs()?.next() {
            Some(latest) => Ok(latest),
            None => refuse("there is no run yet", "Start one with `ouroboros_start_execute_seed`."),
        }
    }

    /// Tells the caller that each of these parameters had no effect, if it was given.
    pub(crate) fn note_unused(&mut self, given: &[(&str, bool)], why: &str) {
        for (name, _) in given.iter().filter(|(_, is_given)| *is_given) {
            let note = format!("`{name}` had no effect: {why}");
            // A tool that asks the user is called twice.
            if !self.notes.contains(&note) {
                self.notes.push(note);
            }
        }
    }
}
