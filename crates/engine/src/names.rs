//! How sessions and their refs are named. These names are stored, and users type them.

pub(crate) const RUN_PREFIX: &str = "orch_";
pub(crate) const AUTO_PREFIX: &str = "auto_";
pub(crate) const INTERVIEW_PREFIX: &str = "interview_";
pub(crate) const SHORT_JOB_PREFIX: &str = "job_";

/// Every run's branch is beneath this, so git can have no branch of just this name.
pub(crate) const BRANCHES: &str = "refs/heads/ooo";
/// Beneath this, each run has refs that only keep its commits from being pruned.
pub(crate) const OWN_REFS: &str = "refs/ouroboros";

/// A new id such as `orch_0123456789ab`.
pub(crate) fn new_id(prefix: &str, digits: usize) -> String {
    format!("{prefix}{}", &uuid::Uuid::new_v4().simple().to_string()[..digits])
}

/// The session of one generation. The first is the run's own.
pub(crate) fn generation_id(run: &str, number: usize) -> String {
    if number == 1 { run.into() } else { format!("{run}/{number}") }
}

/// The session that has one small event for each generation of a run.
pub(crate) fn lineage_log_id(run: &str) -> String {
    format!("{run}/lineage")
}

pub(crate) fn branch(run: &str) -> String {
    format!("ooo/{run}")
}

/// Where the commits of a run's tasks are, on a pool's remote and in each repository.
pub(crate) fn pool_refs(run: &str) -> String {
    format!("{OWN_REFS}/{run}/pool/")
}
