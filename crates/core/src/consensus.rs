//! Stage 3: when several seats are asked, and how their votes are counted.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::drift;

const UNCERTAIN_ABOVE: f64 = 0.3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    ManualRequest,
    SeedModification,
    /// The arbiter has repaired or dropped a check.
    CheckAmendment,
    /// The arbiter has allowed a change to the tests that nobody declared.
    TestChange,
    OntologyEvolution,
    GoalInterpretation,
    SeedDriftAlert,
    Stage2Uncertainty,
    LateralThinkingAdoption,
}

impl Independence {
    pub fn sentence(self) -> &'static str {
        match self {
            Self::Independent => "No voter is of the worker's vendor.",
            Self::Mixed => "Not all voters are of the worker's vendor.",
            Self::SameVendor => "All voters are of the worker's vendor.",
            Self::Unverified => "The voters may be of the worker's vendor.",
        }
    }
}

impl Trigger {
    /// It follows the word "because".
    pub fn reason(self) -> &'static str {
        match self {
            Self::ManualRequest => "you asked for it",
            Self::SeedModification => "the Seed was changed",
            Self::CheckAmendment => "a check was repaired or dropped",
            Self::TestChange => "an old test was changed",
            Self::OntologyEvolution => "the Seed's concepts have changed",
            Self::GoalInterpretation => "the work reads the goal in another way",
            Self::SeedDriftAlert => "the work has moved far from the Seed",
            Self::Stage2Uncertainty => "the judge was unsure",
            Self::LateralThinkingAdoption => "the work takes another approach",
        }
    }
}

#[derive(Debug, Clone, Copy, Default)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts, not a state")]
pub struct Signals {
    pub requested: bool,
    pub seed_modified: bool,
    pub check_amended: bool,
    pub test_change_allowed: bool,
    pub ontology_changed: bool,
    pub goal_reinterpreted: bool,
    pub drift: f64,
    pub uncertainty: f64,
    pub alternative_adopted: bool,
}

impl Signals {
    /// The first reason to ask for a consensus.
    pub fn trigger(&self) -> Option<Trigger> {
        [
            (self.requested, Trigger::ManualRequest),
            (self.seed_modified, Trigger::SeedModification),
            (self.check_amended, Trigger::CheckAmendment),
            (self.test_change_allowed, Trigger::TestChange),
            (self.ontology_changed, Trigger::OntologyEvolution),
            (self.goal_reinterpreted, Trigger::GoalInterpretation),
            (self.drift > drift::ACCEPTABLE, Trigger::SeedDriftAlert),
            (self.uncertainty > UNCERTAIN_ABOVE, Trigger::Stage2Uncertainty),
            (self.alternative_adopted, Trigger::LateralThinkingAdoption),
        ]
        .into_iter()
        .find_map(|(fires, trigger)| fires.then_some(trigger))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Consensus {
    pub trigger: Trigger,
    pub independence: Independence,
    /// In the deliberative mode, what the advocate and the devil's advocate said. They do not vote.
    pub arguments: Vec<Argument>,
    pub votes: Vec<Vote>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Argument {
    pub side: String,
    pub seat: String,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Vote {
    pub seat: String,
    /// Absent when the seat could not vote; `reason` then has the cause.
    pub approves: Option<bool>,
    pub reason: String,
}

impl Consensus {
    pub fn approvals(&self) -> usize {
        self.count(Some(true))
    }

    /// Whether two thirds approve. Undecided when the seats that failed could have tipped it:
    /// their failure is no yes, but it says nothing about the work either.
    ///
    /// For example, of three seats, "yes, yes, failed" passes and "no, no, failed" does not, while
    /// "yes, no, failed" is undecided.
    pub fn passes(&self) -> Option<bool> {
        let enough = |yes: usize| yes > 0 && yes * 3 >= self.votes.len() * 2;
        match (enough(self.approvals()), enough(self.approvals() + self.count(None))) {
            (false, true) => None,
            (passes, _) => Some(passes),
        }
    }

    fn count(&self, approves: Option<bool>) -> usize {
        self.votes.iter().filter(|vote| vote.approves == approves).count()
    }
}

/// How far the seats are from sharing the worker's blind spots.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Independence {
    /// Several vendors, none of them the worker's.
    Independent,
    /// Some seat is of another vendor than the worker or than the other seats.
    Mixed,
    SameVendor,
    /// Some vendor is not known.
    Unverified,
}

impl Independence {
    pub fn of(worker: Option<&str>, seats: &[Option<&str>]) -> Self {
        let vendors: Option<BTreeSet<_>> = seats.iter().copied().collect();
        let (Some(worker), Some(vendors)) = (worker, vendors) else { return Self::Unverified };
        match (vendors.len(), vendors.contains(worker)) {
            (0, _) => Self::Unverified,
            (1, true) => Self::SameVendor,
            (2.., false) => Self::Independent,
            _ => Self::Mixed,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn triggers_match_python_ouroboros() {
        for (input, output) in crate::vectors("consensus_trigger") {
            let signals = Signals {
                requested: input["manual_consensus_request"] == true,
                seed_modified: input["seed_modified"] == true,
                check_amended: false,
                test_change_allowed: false,
                ontology_changed: input["ontology_changed"] == true,
                goal_reinterpreted: input["goal_reinterpreted"] == true,
                drift: input["drift_score"].as_f64().unwrap_or(0.0),
                uncertainty: input["uncertainty_score"].as_f64().unwrap_or(0.0),
                alternative_adopted: input["lateral_thinking_adopted"] == true,
            };
            assert_eq!(serde_json::json!(signals.trigger()), output["trigger"], "{input}");
        }
    }

    #[test]
    fn two_thirds_of_all_seats_must_approve() {
        for (votes, expected) in [
            ("yyn", Some(true)),
            ("yy?", Some(true)),
            ("ynn", Some(false)),
            ("yn", Some(false)),
            ("yyynn", Some(false)),
            ("nn?", Some(false)),
            ("y??", None),
            ("yn?", None),
        ] {
            let vote = |c| Vote {
                seat: String::new(),
                approves: (c != '?').then_some(c == 'y'),
                reason: String::new(),
            };
            let consensus = Consensus {
                trigger: Trigger::ManualRequest,
                independence: Independence::Unverified,
                arguments: vec![],
                votes: votes.chars().map(vote).collect(),
            };
            assert_eq!(consensus.passes(), expected, "{votes}");
        }
    }

    #[test]
    fn independence_is_claimed_only_when_known() {
        let of =
            |seats: [&str; 2]| Independence::of(Some("a"), &seats.map(|s| (s != "?").then_some(s)));
        assert_eq!(of(["b", "c"]), Independence::Independent);
        assert_eq!(of(["a", "b"]), Independence::Mixed);
        assert_eq!(of(["a", "a"]), Independence::SameVendor);
        assert_eq!(of(["b", "?"]), Independence::Unverified);
    }
}
