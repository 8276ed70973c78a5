//! How far the work has moved from what the Seed asked for.

use serde::{Deserialize, Serialize};

use crate::ambiguity::round;

pub const ACCEPTABLE: f64 = 0.3;

/// Each part runs from 0 (none) to 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Drift {
    pub goal: f64,
    pub constraint: f64,
    pub ontology: f64,
    pub combined: f64,
    pub acceptable: bool,
}

impl Drift {
    pub fn new(goal: f64, constraint: f64, ontology: f64) -> Self {
        let combined = round(0.5 * goal + 0.3 * constraint + 0.2 * ontology);
        Self {
            goal: round(goal),
            constraint: round(constraint),
            ontology: round(ontology),
            combined,
            acceptable: combined <= ACCEPTABLE,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_match_python_ouroboros() {
        for (_, output) in crate::vectors("drift") {
            let part = |name: &str| output[name].as_f64().unwrap();
            let drift = Drift::new(part("goal"), part("constraint"), part("ontology"));
            assert!((drift.combined - part("combined")).abs() < 1e-4, "{output}");
            assert_eq!(drift.acceptable, output["acceptable"], "{output}");
        }
    }
}
