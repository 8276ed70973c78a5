//! How much of a request is still open to guesses.

use serde::{Deserialize, Serialize};

/// Above this no Seed is written, unless the user forces it.
pub const GATE: f64 = 0.2;

/// How clear each side of the request is, from 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Clarity {
    pub goal: f64,
    pub constraints: f64,
    pub success: f64,
    /// Scored only in an existing codebase.
    pub context: Option<f64>,
}

impl Clarity {
    pub fn ambiguity(&self) -> f64 {
        let clear: f64 = self.sides().map(|side| side.clarity * side.weight).sum();
        round(1.0 - clear)
    }

    pub fn passes_gate(&self) -> bool {
        self.ambiguity() <= GATE
    }

    /// Whether the interview can stop: a clear goal must not hide one side that nobody discussed.
    pub fn is_complete(&self) -> bool {
        self.passes_gate() && self.sides().all(|side| side.clarity >= side.floor)
    }

    /// The side that costs the score most.
    pub fn weakest(&self) -> &'static str {
        let loss = |side: &ClaritySide| (1.0 - side.clarity) * side.weight;
        self.sides().max_by(|a, b| loss(a).total_cmp(&loss(b))).map_or("goal", |side| side.name)
    }

    fn sides(&self) -> impl Iterator<Item = ClaritySide> {
        let side = |name, clarity: f64, weight, floor| ClaritySide {
            name,
            clarity: clarity.clamp(0.0, 1.0),
            weight,
            floor,
        };
        // In an existing codebase, the context takes a little weight from each of the others.
        let [goal, constraints, success] =
            if self.context.is_some() { [0.35, 0.25, 0.25] } else { [0.4, 0.3, 0.3] };
        let always = [
            side("goal", self.goal, goal, 0.75),
            side("constraints", self.constraints, constraints, 0.65),
            side("success", self.success, success, 0.7),
        ];
        always.into_iter().chain(self.context.map(|context| side("context", context, 0.15, 0.6)))
    }
}

/// One of the things that a request must be clear about.
struct ClaritySide {
    name: &'static str,
    clarity: f64,
    weight: f64,
    /// The interview is not complete while the clarity is below this.
    floor: f64,
}

/// Rounds to four places, so that a sum which is exactly at a threshold on paper is at it here too.
/// Adding zero turns `-0.0` into `0.0`.
pub(crate) fn round(score: f64) -> f64 {
    (score * 10_000.0).round() / 10_000.0 + 0.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scores_match_python_ouroboros() {
        for (input, output) in crate::vectors("ambiguity") {
            let side = |name: &str| input[name].as_f64().unwrap_or(0.0);
            let clarity = Clarity {
                goal: side("goal"),
                constraints: side("constraint"),
                success: side("success_criteria"),
                context: (input["brownfield"] == true).then(|| side("context")),
            };
            let expected = output["ambiguity"].as_f64().unwrap();
            assert!((clarity.ambiguity() - expected).abs() < 1e-9, "{input}");
            assert_eq!(clarity.passes_gate(), output["ready_for_seed"], "{input}");
            assert_eq!(clarity.is_complete(), output["qualifies_for_completion"], "{input}");
        }
    }
}
