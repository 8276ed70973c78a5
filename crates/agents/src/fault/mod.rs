//! Why an agent gave no reply. None of this says anything about the work.

mod classify;
mod reset;

use std::time::Duration;

use ouroboros_core::usage::Usage;
use serde::{Deserialize, Serialize};

pub use self::reset::local_time;
pub(crate) use self::reset::{retry_after_header, until_unix_time};

pub(crate) const DENIED_HINT: &str = "That is the agent's own rule, and not our sandbox. Allow it \
    in the agent's settings, or resume with another `--runtime`.";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum FaultKind {
    #[error("is not logged in, or its key was refused: {0}")]
    Unauthorized(String),
    #[error("has reached a rate or usage limit: {message}")]
    Limited { message: String, retry_after: Option<Duration> },
    #[error("cannot reach its model: {0}")]
    Unreachable(String),
    #[error("is overloaded: {0}")]
    Overloaded(String),
    /// The host's own permissions kept it from these writes or commands.
    #[error("was refused permission for: {0}")]
    Denied(String),
    /// The process ended without a result. It may have done work first.
    #[error("gave no result; {0}")]
    Ended(String),
    /// We ended it, at one of its limits.
    #[error("gave no result; {0}")]
    Stopped(String),
    #[error("failed: {0}")]
    Failed(String),
}

impl FaultKind {
    pub fn message_mut(&mut self) -> &mut String {
        match self {
            Self::Unauthorized(message)
            | Self::Limited { message, .. }
            | Self::Unreachable(message)
            | Self::Overloaded(message)
            | Self::Denied(message)
            | Self::Ended(message)
            | Self::Stopped(message)
            | Self::Failed(message) => message,
        }
    }

    /// The kind alone, for the debug log.
    pub(crate) fn label(&self) -> &'static str {
        match self {
            Self::Unauthorized(_) => "unauthorized",
            Self::Limited { .. } => "limited",
            Self::Unreachable(_) => "unreachable",
            Self::Overloaded(_) => "overloaded",
            Self::Denied(_) => "denied",
            Self::Ended(_) => "ended",
            Self::Stopped(_) => "stopped",
            Self::Failed(_) => "failed",
        }
    }

    /// Whether it takes only time or a person, and says nothing of how the agent is set up.
    pub fn is_pause(&self) -> bool {
        self.passes_with_time() || matches!(self, Self::Unauthorized(_) | Self::Denied(_))
    }

    pub fn passes_with_time(&self) -> bool {
        matches!(self, Self::Limited { .. } | Self::Overloaded(_) | Self::Unreachable(_))
    }

    /// How long it was until the limit resets, when the agent told of it.
    pub fn resets_in(&self) -> Option<Duration> {
        if let Self::Limited { retry_after, .. } = self { *retry_after } else { None }
    }

    /// A time from a field or a header outranks one that was read from words.
    pub(crate) fn resetting_in(mut self, wait: Option<Duration>) -> Self {
        if let Self::Limited { retry_after, .. } = &mut self {
            *retry_after = wait.or(*retry_after);
        }
        self
    }
}

/// A call that gave no reply, with what the user can do about it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{agent} {kind}\n{hint}")]
pub struct Fault {
    pub agent: String,
    #[serde(rename = "trouble")]
    pub kind: FaultKind,
    #[serde(rename = "way_on")]
    pub hint: String,
    /// What was spent before it, as far as that is known.
    pub usage: Box<Usage>,
}

impl Fault {
    /// A worker has come to its end, but its host did not let it do `what`.
    pub fn denied(agent: String, what: &[String], usage: Usage) -> Self {
        let kind = FaultKind::Denied(what.join("; "));
        Self { agent, kind, hint: DENIED_HINT.into(), usage: usage.into() }
    }
}
