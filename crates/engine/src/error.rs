//! Why a workflow has no result. None of these is a verdict on the work.

use ouroboros_core::document::Problem;
use ouroboros_core::event::PauseReason;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Something that the user gave must be corrected.
    #[error(transparent)]
    Input(#[from] Problem),
    /// A limit was reached, or a person is needed.
    #[error("{1}")]
    Paused(PauseReason, Problem),
    /// A service that the user named has failed.
    #[error(transparent)]
    Outside(Problem),
    /// What was asked is in order, but the user's repository cannot take it as things stand.
    #[error(transparent)]
    Refused(Problem),
    #[error("the run was cancelled: {0}")]
    Cancelled(String),
    /// A replay does not come to what was recorded.
    #[error("{0}")]
    Diverged(String),
    #[error(transparent)]
    Agent(#[from] ouroboros_agents::Fault),
    #[error(
        "{model} gave no usable reply as the {role} in {tries} tries: {cause}\n\
         Try again, or choose a stronger model."
    )]
    Unusable { model: String, role: &'static str, tries: usize, cause: String },
    #[error(transparent)]
    Journal(#[from] ouroboros_journal::Error),
    #[error(transparent)]
    Workspace(#[from] ouroboros_workspace::Error),
    #[error("a prompt cannot be filled in: {0:#}")]
    Prompt(#[from] minijinja::Error),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn input(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::Input(Problem::new(cause, hint))
    }

    pub(crate) fn refused(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::Refused(Problem::new(cause, hint))
    }

    /// A pause for which programs are given no reason but the message.
    pub fn paused(problem: Problem) -> Self {
        Self::Paused(PauseReason::Other, problem)
    }

    pub(crate) fn unfinished(id: &str) -> Self {
        Self::input(
            format!("{id} has not come that far"),
            format!("Go on with `ouroboros resume {id}`."),
        )
    }

    /// Whether one session's events are at fault, which must cost no other its place in a list.
    pub fn is_unreadable(&self) -> bool {
        matches!(self, Self::Journal(error) if error.is_unreadable())
    }

    pub fn is_pause(&self) -> bool {
        self.pause_reason().is_some()
    }

    pub(crate) fn pause_reason(&self) -> Option<PauseReason> {
        match self {
            Self::Paused(reason, _) => Some(*reason),
            Self::Agent(fault) if fault.kind.is_pause() => Some(PauseReason::Other),
            _ => None,
        }
    }
}

/// The workspace's error gives the way on, such as for a full disk.
impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Workspace(error.into())
    }
}

impl From<ouroboros_toolchains::Error> for Error {
    fn from(error: ouroboros_toolchains::Error) -> Self {
        ouroboros_checks::Error::from(error).into()
    }
}

impl From<ouroboros_checks::Error> for Error {
    fn from(error: ouroboros_checks::Error) -> Self {
        match error {
            ouroboros_checks::Error::Input(problem) => problem.into(),
            ouroboros_checks::Error::Workspace(error) => error.into(),
            ouroboros_checks::Error::Io(error) => error.into(),
        }
    }
}
