//! Work that a request has recorded, and that no process has taken up yet.

use std::collections::BTreeMap;

use ouroboros_core::id::SessionId;
use ouroboros_core::limits::Limits;

/// A job that a request has recorded, and that waits for [`Jobs::run`](super::Jobs::run) or
/// [`Jobs::detach`](super::Jobs::detach).
#[derive(Debug, Clone)]
#[must_use = "nothing happens until the job is run or detached"]
pub struct PendingJob {
    pub id: SessionId,
    /// Those that are set replace the job's own.
    pub limits: Limits,
    /// Flags that choose other agents than the job began with, by name.
    pub overrides: BTreeMap<String, String>,
    /// A sentence for each part of the request that had no effect. The face must show them.
    pub notes: Vec<String>,
}

impl PendingJob {
    pub(crate) fn new(id: SessionId) -> Self {
        Self { id, limits: Limits::default(), overrides: BTreeMap::new(), notes: Vec::new() }
    }

    /// The command line with which another process of this program takes the job up.
    pub(super) fn resume_arguments(&self) -> Vec<String> {
        let mut arguments = vec!["resume".into(), self.id.to_string(), "--as-job".into()];
        let Limits { seconds, tokens, cost_usd } = self.limits;
        arguments.extend(seconds.map(|most| format!("--max-time={most}")));
        arguments.extend(tokens.map(|most| format!("--max-tokens={most}")));
        arguments.extend(cost_usd.map(|most| format!("--max-cost={most}")));
        for (flag, value) in &self.overrides {
            arguments.push(match (flag.as_str(), value.as_str()) {
                ("--pin-models", "true") => "--pin-models".into(),
                ("--pin-models", _) => "--no-pin-models".into(),
                ("--wait", _) => "--wait".into(),
                _ => format!("{flag}={value}"),
            });
        }
        arguments
    }
}
