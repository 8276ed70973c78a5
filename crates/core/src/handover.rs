//! What has been made of a run's work for other people: commits, and a pull request.

use serde::{Deserialize, Serialize};

use crate::id::CommitId;

/// The role of the one model call that comes after a run has ended.
pub const COMMIT_WRITER: &str = "commit-writer";

/// A commit of the work, in the user's name. It is recorded before any branch has it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Committed {
    pub commit: CommitId,
    /// The version of the work that it holds.
    pub candidate: CommitId,
    pub made_for: CommitPurpose,
    /// Whether the user asked for the authored test files too.
    pub keeps_checks: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommitPurpose {
    /// It goes on top of whatever the user has checked out.
    Head,
    Branch(String),
    PullRequest,
}

/// A pull request as we last left it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullRequest {
    /// As `owner/name`.
    pub repository: String,
    pub number: u64,
    pub url: String,
    /// The user's git remote that has its branch.
    pub remote: String,
    pub branch: String,
    pub base: String,
    pub commit: CommitId,
    pub title: String,
    /// Whether it is a draft only because its work is not approved.
    pub awaits_approval: bool,
}
