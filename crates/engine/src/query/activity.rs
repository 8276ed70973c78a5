//! What a running job is doing this moment, from the files that its process keeps.

use ouroboros_agents::{Handoff, Mailbox};
use ouroboros_core::id::SessionId;
use ouroboros_core::log::OrLog;

use crate::folders::paths_in;
use crate::progress::ACTIVE_ATTEMPT_EXTENSION;
use crate::{ActiveAttempt, Reader};

impl Reader {
    /// The last line of a job's progress.
    pub fn last_activity(&self, id: &SessionId) -> Option<String> {
        // A job that no process has taken up yet has no such file.
        let lines = fs_err::read(self.folders.activity(id)).ok()?;
        String::from_utf8_lossy(&lines).lines().next_back().map(String::from)
    }

    /// By unit.
    pub fn active_attempts(&self, run: &SessionId) -> Vec<ActiveAttempt> {
        // A process that was killed has left its files behind.
        if !self.is_running(run) {
            return Vec::new();
        }
        let mut attempts: Vec<ActiveAttempt> = paths_in(&self.folders.work(run))
            .filter(|path| path.extension().is_some_and(|kind| kind == ACTIVE_ATTEMPT_EXTENSION))
            // An attempt may end, and its file go, between the listing and the reading.
            .filter_map(|path| serde_json::from_slice(&fs_err::read(path).ok()?).ok())
            .collect();
        attempts.sort_by_key(|attempt| attempt.unit);
        attempts
    }

    /// What a job waits for the chat's agent to do.
    pub fn handoffs(&self, id: &SessionId) -> Vec<Handoff> {
        self.mailbox(id).map(|mailbox| mailbox.waiting()).unwrap_or_default()
    }

    /// The lock file of a running job holds the id of its process, and that names the mailbox.
    pub(crate) fn mailbox(&self, id: &SessionId) -> Option<Mailbox> {
        if !self.is_running(id) {
            return None;
        }
        let lock = fs_err::read_to_string(self.folders.lock(id)).or_log("a lock cannot be read")?;
        // The file is empty for a moment after the lock is taken.
        let process = lock.trim().parse().ok()?;
        Some(Mailbox::of(&self.folders.state, process))
    }
}
