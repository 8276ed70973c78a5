//! The verdict of a one-shot quality check.

use serde::{Deserialize, Serialize};

/// The lowest score that passes, unless the user sets another.
pub const PASS: f64 = 0.8;
/// What an artifact is taken for, unless the user says.
pub const DEFAULT_KIND: &str = "code";
const FAIL_BELOW: f64 = 0.4;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quality {
    Pass,
    Revise,
    Fail,
}

impl Quality {
    pub fn of(score: f64, pass: f64) -> Self {
        if score >= pass {
            Self::Pass
        } else if score >= FAIL_BELOW {
            Self::Revise
        } else {
            Self::Fail
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub verdict: Quality,
    pub score: f64,
    pub pass_threshold: f64,
    pub reasoning: String,
    pub differences: Vec<String>,
    pub suggestions: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Submission {
    pub artifact: String,
    pub kind: String,
    pub bar: String,
    pub reference: Option<String>,
    pub seed: Option<String>,
    pub pass_threshold: f64,
    /// Groups the rounds of one revision.
    pub session: Option<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_score_alone_gives_the_verdict() {
        use Quality::{Fail, Pass, Revise};
        let verdicts = [0.8, 0.79, 0.4, 0.39].map(|score| Quality::of(score, PASS));
        assert_eq!(verdicts, [Pass, Revise, Revise, Fail]);
    }
}
