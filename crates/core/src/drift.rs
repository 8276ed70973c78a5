//! How far the work has moved from what the Seed asked for.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::ambiguity::round;
use crate::evolution::share;

/// The most combined drift that is acceptable.
pub const ACCEPTABLE: f64 = 0.3;

/// How much each part counts in the combined drift.
pub const GOAL_WEIGHT: f64 = 0.5;
pub const CONSTRAINT_WEIGHT: f64 = 0.3;
pub const ONTOLOGY_WEIGHT: f64 = 0.2;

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
        let combined =
            round(GOAL_WEIGHT * goal + CONSTRAINT_WEIGHT * constraint + ONTOLOGY_WEIGHT * ontology);
        Self {
            goal: round(goal),
            constraint: round(constraint),
            ontology: round(ontology),
            combined,
            acceptable: combined <= ACCEPTABLE,
        }
    }
}

/// The share of a Seed's constraints that are broken. Breaking more than it lists counts as all.
pub fn constraint_drift(broken: usize, constraints: usize) -> f64 {
    share(broken, constraints.max(broken))
}

/// The share of concepts that were lost or gained, among all that either side has.
///
/// From `title` and `done` to `title` and `due`, one is lost and one is gained of three, so the
/// drift is 2/3. A Seed without an ontology has nothing to drift from.
pub fn ontology_drift<T: Ord>(original: &BTreeSet<T>, present: &BTreeSet<T>) -> f64 {
    if original.is_empty() {
        return 0.0;
    }
    share(original.symmetric_difference(present).count(), original.union(present).count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_is_a_share_of_what_the_seed_has() {
        for (broken, constraints, expected) in [(0, 0, 0.0), (1, 4, 0.25), (3, 2, 1.0), (1, 0, 1.0)]
        {
            let drift = constraint_drift(broken, constraints);
            assert!((drift - expected).abs() < 1e-9, "{broken} of {constraints}");
        }

        let concepts = |letters: &str| letters.chars().collect::<BTreeSet<_>>();
        for (original, present, expected) in
            [("ab", "ab", 0.0), ("ab", "ac", 2.0 / 3.0), ("ab", "", 1.0), ("", "a", 0.0)]
        {
            let drift = ontology_drift(&concepts(original), &concepts(present));
            assert!((drift - expected).abs() < 1e-9, "{original} to {present}");
        }
    }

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
