//! How sessions and their refs are named. These names are stored, and users type them.

use ouroboros_core::event::{Base, USUAL_BRANCH_PREFIX};
use ouroboros_core::id::SessionId;
use ouroboros_core::text;

pub(crate) const RUN_PREFIX: &str = "orch_";
pub(crate) const AUTO_PREFIX: &str = "auto_";
pub(crate) const INTERVIEW_PREFIX: &str = "interview_";
pub(crate) const QA_PREFIX: &str = "qa-";
pub(crate) const SEED_PREFIX: &str = "seed_";
pub(crate) const PRODUCT_PREFIX: &str = "pm_seed_";
pub(crate) const SHORT_JOB_PREFIX: &str = "job_";

pub(crate) const BRANCHES: &str = "refs/heads/";
/// Beneath this, each run has refs that only keep its commits from being pruned.
pub(crate) const OWN_REFS: &str = "refs/ouroboros";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JobKind {
    Run,
    Auto,
    /// One model call or a few, such as an interview's round.
    ShortJob,
}

impl JobKind {
    /// A run's id may be typed without its prefix, so whatever is nothing else is a run's.
    pub fn of(id: &str) -> Self {
        if id.starts_with(AUTO_PREFIX) {
            Self::Auto
        } else if id.starts_with(SHORT_JOB_PREFIX) {
            Self::ShortJob
        } else {
            Self::Run
        }
    }
}

pub(crate) fn new_session_id(prefix: &str) -> SessionId {
    SessionId::new(new_id(prefix, 12))
}

/// The id of a session that `content` stands for, so that two processes cannot begin it twice.
pub(crate) fn session_id_for(prefix: &str, content: &str) -> SessionId {
    SessionId::new(format!("{prefix}{}", &text::digest(content)[..12]))
}

/// A new id such as `seed_0123456789ab`.
pub(crate) fn new_id(prefix: &str, digits: usize) -> String {
    format!("{prefix}{}", &uuid::Uuid::new_v4().simple().to_string()[..digits])
}

/// The session of one generation. The first is the run's own.
pub(crate) fn generation_id(run: &SessionId, number: usize) -> SessionId {
    if number == 1 { run.clone() } else { SessionId::new(format!("{run}/{number}")) }
}

/// The session that has one small event for each generation of a run.
pub(crate) fn lineage_log_id(run: &SessionId) -> SessionId {
    SessionId::new(format!("{run}/lineage"))
}

/// A run's branch. One that has recorded no base has none of its own choosing.
pub(crate) fn branch(run: &str, base: Option<&Base>) -> String {
    format!("{}{run}", base.map_or(USUAL_BRANCH_PREFIX, |base| &base.branch_prefix))
}

/// Where the commits of a run's tasks are, on a pool's remote and in each repository.
pub(crate) fn pool_refs(run: &SessionId) -> String {
    format!("{OWN_REFS}/{run}/pool/")
}
