//! The work that is to be judged, and a person's own word on it.

use serde::{Deserialize, Serialize};

use crate::id::{CheckId, CommitId};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Candidate {
    pub commit: CommitId,
    pub branch: String,
    pub contributions: Vec<Contribution>,
    /// Criteria whose work is not in the commit, each with the reason.
    pub undone: Vec<(usize, String)>,
    /// Authored checks that a worker has been shown.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub revealed: Vec<CheckId>,
}

/// The commits between which some criteria were worked on. A test that was added between them
/// can be evidence for those criteria, and for no others.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contribution {
    pub criteria: Vec<usize>,
    pub from: CommitId,
    pub to: CommitId,
}

/// What a person has checked and found right.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Acceptance {
    pub criteria: Vec<usize>,
    /// The paths of test material whose change is right.
    pub test_changes: Vec<String>,
    pub note: Option<String>,
}
