//! What a sandbox enforced while checks ran.

use serde::{Deserialize, Serialize};

/// What the sandbox enforced.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Confinement {
    pub mechanism: String,
    pub enforced: Vec<String>,
    pub not_enforced: Vec<String>,
}
