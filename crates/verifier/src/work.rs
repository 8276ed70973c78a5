//! What is to be verified, and the terms by which it is.

use ouroboros_core::candidate::Contribution;
use ouroboros_core::contract::Contract;
use ouroboros_core::id::CommitId;
use ouroboros_core::project::Project;
use ouroboros_core::seed::Seed;

/// One commit under test: a unit's work at its gate, the merged work, or the candidate.
#[derive(Debug, Clone, Copy)]
pub struct WorkToVerify<'a> {
    pub seed: &'a Seed,
    pub contract: &'a Contract,
    /// The project's own checks, as they were recorded for the base.
    pub project: &'a Project,
    pub base: &'a CommitId,
    pub commit: &'a CommitId,
    /// Which criteria each part of the change was made for.
    pub contributions: &'a [Contribution],
    /// The paths of test material whose change a person has allowed since the contract was frozen.
    pub accepted_test_changes: &'a [String],
}
