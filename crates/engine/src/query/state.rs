//! Where a session stands: whether a process has it, how it stopped, and in which phase.

use std::fmt;
use std::fs::File;

use ouroboros_core::event::{Event, Payload, Stop, StopKind};
use ouroboros_core::id::SessionId;
use ouroboros_journal::History;
use serde::Serialize;

use crate::prompts::Prompt;
use crate::{Reader, Result};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Running,
    Completed,
    Paused,
    Failed,
    Cancelled,
    /// Its process is gone.
    #[default]
    Interrupted,
    /// One of its events is damaged, or is a newer version's. Only lists show this.
    Unreadable,
}

impl State {
    /// The state of a run that no process has.
    pub(crate) fn of(history: &History) -> Self {
        current_stop(history).map_or(Self::Interrupted, |stop| stop.kind.into())
    }
}

impl From<StopKind> for State {
    fn from(kind: StopKind) -> Self {
        match kind {
            StopKind::Completed => Self::Completed,
            StopKind::Paused => Self::Paused,
            StopKind::Failed => Self::Failed,
            StopKind::Cancelled => Self::Cancelled,
        }
    }
}

/// How the last process let go of the run, unless something has been asked of the run since.
pub(super) fn current_stop(history: &History) -> Option<&Stop> {
    let last = history.records.iter().rfind(|record| !record.event.is_handover());
    Stop::of(&last?.event)
}

/// The phases of a run, in their order.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Phase {
    #[default]
    Discover,
    Define,
    Design,
    Deliver,
    Evaluate,
    /// Between two generations.
    Evolve,
}

impl Phase {
    pub const OF_A_GENERATION: [Self; 5] =
        [Self::Discover, Self::Define, Self::Design, Self::Deliver, Self::Evaluate];

    /// What it is for, since its name does not tell a newcomer.
    pub(crate) fn purpose(self) -> &'static str {
        match self {
            Self::Discover => "trying the project as it is",
            Self::Define => "settling the checks",
            Self::Design => "planning the work",
            Self::Deliver => "your agent is at work",
            Self::Evaluate => "judging the work",
            Self::Evolve => "learning from what failed",
        }
    }

    /// No event marks a phase. It follows from the latest that only one phase could have led to.
    pub(super) fn of(history: &History) -> Self {
        let mut latest_first = history.records.iter().rev();
        latest_first.find_map(|record| Self::after(&record.event)).unwrap_or_default()
    }

    fn after(event: &Event) -> Option<Self> {
        Some(match event {
            Event::Inherited(_) => Self::Define,
            Event::ModelReplied(reply) if reply.role == Prompt::CheckAuthor.name() => Self::Define,
            Event::ContractFrozen(_) => Self::Design,
            Event::Planned(_) => Self::Deliver,
            Event::Delivered(_) | Event::EvaluationBegun(_) | Event::Evaluated(_) => Self::Evaluate,
            Event::ModelReplied(reply) if reply.role == Prompt::Wonder.name() => Self::Evolve,
            _ => return None,
        })
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, formatter)
    }
}

impl Reader {
    pub fn state(&self, id: &SessionId) -> Result<State> {
        if self.is_running(id) {
            return Ok(State::Running);
        }
        // Most sessions end in a stop, and then the rest of their events need not be read.
        match self.journal.latest::<Stop>(id)? {
            Some(stop) => Ok(stop.kind.into()),
            None => Ok(State::of(&self.journal.history(id)?)),
        }
    }

    /// Whether any process has the session, this one included.
    pub fn is_running(&self, id: &SessionId) -> bool {
        File::open(self.folders.lock(id)).is_ok_and(|lock| lock.try_lock_shared().is_err())
    }

    /// Whether it has been asked to pause, and is still finishing the calls in flight.
    pub fn is_pausing(&self, id: &SessionId) -> bool {
        self.folders.pause_request(id).exists() && self.is_running(id)
    }
}
