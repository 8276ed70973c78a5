//! What the runner tells whoever is watching.

use std::sync::Arc;
use std::time::Duration;

use ouroboros_core::contract::Action;
use ouroboros_core::id::TreeId;
use ouroboros_core::outcome::Outcome;

#[derive(Clone, Copy)]
pub enum CheckProgress<'a> {
    Began {
        tree: &'a TreeId,
        action: &'a Action,
    },
    /// A result that was taken from the cache has not begun, and took no time.
    Ended {
        tree: &'a TreeId,
        action: &'a Action,
        outcome: &'a Outcome,
        took: Option<Duration>,
    },
    /// A sentence about anything else, such as an installation.
    Remark(&'a str),
}

pub type CheckWatcher = Arc<dyn Fn(CheckProgress<'_>) + Send + Sync>;
