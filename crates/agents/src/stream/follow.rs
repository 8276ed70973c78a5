//! Follows a host's process to the end of its turn, which may come before the end of the process.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ouroboros_core::usage::Usage;
use ouroboros_workspace::{End, Output, ProcessSpec, SandboxPolicy};
use tokio::sync::Notify;

use super::{Dialect, Turn};
use crate::program::{fault_of_host, not_started};
use crate::{ActivitySink, AgentContext, AgentReply, FaultKind};

/// The status with which Gemini CLI exits when it has no login.
const GEMINI_LOGGED_OUT: End = End::Exited(41);

impl Dialect {
    /// `spent` is kept up to date, so that it is known even if the call fails.
    pub(crate) async fn run(
        self,
        job: &ProcessSpec,
        policy: &SandboxPolicy,
        context: &AgentContext<'_>,
        spent: &mut Usage,
        on_activity: ActivitySink<'_>,
    ) -> Result<AgentReply, FaultKind> {
        let watch = TurnWatch::default();
        let mut on_line = |output: Output, line: &str| {
            let mut turn = watch.turn();
            watch.has_changed.notify_one();
            if output == Output::Stderr {
                return self.read_log(line, &mut turn);
            }
            let Ok(event) = serde_json::from_str(line) else { return };
            self.read(&event, &mut turn);
            (context.on_event)(&event);
            if turn.usage() != *spent {
                *spent = turn.usage();
                (context.on_usage)(*spent);
            }
            if let Some(activity) = turn.activity.take() {
                on_activity(&activity);
            }
        };

        // Dropping the call ends the host's processes.
        let finished = tokio::select! {
            biased;
            finished = context.sandbox.run_watching(job, policy, &mut on_line) => finished,
            result = watch.result_without_exit() => return result,
        };
        let finished = finished.map_err(not_started)?;

        // A host's last event outranks its exit status: some exit with 0 after an API error.
        let mut turn = self.turn_of(&finished);
        if turn.end.is_none() {
            let retrying = watch.turn().retrying.take().filter(FaultKind::is_pause);
            turn.end = Some(Err(match (retrying, fault_of_host(&finished), self) {
                (Some(cause), ..) => cause,
                (_, FaultKind::Ended(how), Self::Gemini) if finished.end == GEMINI_LOGGED_OUT => {
                    FaultKind::Unauthorized(how)
                }
                (None, fault, _) => fault,
            }));
        }
        turn.result().unwrap_or_else(|| Err(fault_of_host(&finished)))
    }
}

/// The turn so far, between the reader of its events and whoever waits for its end.
#[derive(Default)]
struct TurnWatch {
    turn: Mutex<Turn>,
    has_changed: Notify,
}

impl TurnWatch {
    /// Returns once there is no reason to wait for the process any longer.
    async fn result_without_exit(&self) -> Result<AgentReply, FaultKind> {
        loop {
            let patience = self.turn().patience;
            let Some(patience) = patience else {
                self.has_changed.notified().await;
                continue;
            };
            // A host that has ended its turn may go on printing, which must not keep it alive.
            if self.stays_at(patience).await {
                let mut turn = std::mem::take(&mut *self.turn());
                if let Some(result) = turn.retrying.take().map(Err).or_else(|| turn.result()) {
                    return result;
                }
            }
        }
    }

    /// Whether `patience` runs out before the turn has another.
    async fn stays_at(&self, patience: Duration) -> bool {
        let changed = async {
            while self.turn().patience == Some(patience) {
                self.has_changed.notified().await;
            }
        };
        tokio::time::timeout(patience, changed).await.is_err()
    }

    fn turn(&self) -> MutexGuard<'_, Turn> {
        self.turn.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
