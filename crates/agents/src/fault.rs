//! Why an agent gave no reply. None of this says anything about the work.

use std::time::Duration;

use ouroboros_core::usage::Usage;
use ouroboros_core::{regex, text};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum FaultKind {
    #[error("is not logged in, or its key was refused: {0}")]
    Unauthorized(String),
    #[error("has reached a rate or usage limit: {message}")]
    Limited { message: String, retry_after: Option<Duration> },
    #[error("cannot reach its model: {0}")]
    Unreachable(String),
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
            Self::Ended(_) => "ended",
            Self::Stopped(_) => "stopped",
            Self::Failed(_) => "failed",
        }
    }

    /// Sorts a failure by the API's status if there is one, and otherwise by how the host words it.
    pub(crate) fn classify(status: Option<u64>, message: &str) -> Self {
        let quoted_status = regex!(r"(?i)(?:\b(?:status|error|code|HTTP)\W{1,3}|^|\()([45]\d\d)\b");
        let logged_out =
            regex!(r"(?i)not logged in|/login|api key not valid|invalid api key|sign in again");
        let limited = regex!(r"(?i)usage limit|rate limit|hit your limit|quota|credit balance");
        let offline = regex!(concat!(
            r"(?i)unable to connect|connection (?:refused|error)",
            r"|stream disconnected|error sending request",
        ));

        let status = status.or_else(|| quoted_status.captures(message)?[1].parse().ok());
        let message = text::headline(message, 400);
        if matches!(status, Some(401 | 403)) || logged_out.is_match(&message) {
            Self::Unauthorized(message)
        } else if matches!(status, Some(402 | 429)) || limited.is_match(&message) {
            Self::Limited { message, retry_after: None }
        } else if matches!(status, Some(408 | 500..)) || offline.is_match(&message) {
            Self::Unreachable(message)
        } else {
            Self::Failed(message)
        }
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
    /// Whether waiting or logging in is all that it takes.
    pub fn is_pause(&self) -> bool {
        matches!(
            self.kind,
            FaultKind::Unauthorized(_) | FaultKind::Limited { .. } | FaultKind::Unreachable(_)
        )
    }
}
