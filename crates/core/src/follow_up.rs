//! A run that goes on from the work of an earlier one.

use serde::{Deserialize, Serialize};

use crate::id::{CommitId, SessionId};

/// Which work a run goes on from, and how that work came onto the run's own base.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FollowUp {
    pub kind: FollowUpKind,
    pub run: SessionId,
    /// The generation that the earlier run kept at the time.
    pub generation: usize,
    pub was_approved: bool,
    /// The files that the new run starts from. They hold the earlier work, unless it conflicts.
    pub start: CommitId,
    /// The work that a worker has yet to merge into `start`.
    pub conflicting: Option<Change>,
    /// Whether the base itself holds the earlier work, so that its checks pass there already.
    pub is_in_base: bool,
    /// The version of the work that the user's files hold, if the base does not.
    pub in_users_files: Option<CommitId>,
}

impl FollowUp {
    /// Whether this very Seed has been through all three stages, so that it is new to no voter.
    pub fn keeps_approved_seed(&self) -> bool {
        self.kind == FollowUpKind::Rebase && self.was_approved
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FollowUpKind {
    /// Its Seed is a child that the user made with `seed amend`.
    Amendment,
    /// Its Seed follows from what the user has said of the work.
    Revision,
    /// It has the same Seed, and another base.
    Rebase,
}

/// What differs between two commits.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub from: CommitId,
    pub to: CommitId,
}
