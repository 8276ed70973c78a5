//! An evaluation, and the verdict that follows from it.

use serde::{Deserialize, Serialize};

use crate::confinement::Confinement;
use crate::consensus::Consensus;
use crate::drift::Drift;
use crate::evidence::{Assessment, Evidence, Gap, ObservedCheck};
use crate::id::CommitId;
use crate::judgement::{self, Judgement};
use crate::mechanical::{CheckKind, ProjectCheckResult, Standing};
use crate::outcome::Trial;

/// In rising order of weight: one rejection outweighs any number of approvals.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Approved,
    Unverified,
    Rejected,
}

/// A stage that needs a model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Stage<T> {
    Skipped {
        reason: String,
    },
    /// It was due, and cannot be done.
    Impossible {
        reason: String,
    },
    Done(T),
}

impl<T> Stage<T> {
    pub fn skipped(reason: &str) -> Self {
        Self::Skipped { reason: reason.into() }
    }

    /// Leaves only the state, for a comparison in which the wording must not count.
    pub fn clear_reason(&mut self) {
        if let Self::Skipped { reason } | Self::Impossible { reason } = self {
            reason.clear();
        }
    }

    pub fn done(&self) -> Option<&T> {
        if let Self::Done(result) = self { Some(result) } else { None }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CriterionResult {
    pub number: usize,
    pub description: String,
    #[serde(flatten)]
    pub assessment: Assessment,
    pub by_hand: Option<String>,
    pub checks: Vec<ObservedCheck>,
}

/// A change to test material that nobody declared.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestChange {
    pub path: String,
    pub diff: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Evaluation {
    pub base: CommitId,
    pub candidate: CommitId,
    pub contract_hash: String,
    pub is_code: bool,
    pub strict: bool,
    pub changed_files: Vec<String>,
    pub criteria: Vec<CriterionResult>,
    pub mechanical: Vec<ProjectCheckResult>,
    /// Listed when the guard run fails.
    pub test_changes: Vec<TestChange>,
    /// Tests that the work removed or skipped, although they still pass.
    pub removed_tests: Vec<String>,
    /// Without a Seed: each test that the change adds, and whether it fails on the base's code.
    pub new_tests: Vec<(String, bool)>,
    pub semantic: Stage<Judgement>,
    pub drift: Option<Drift>,
    pub consensus: Stage<Consensus>,
    pub confinement: Confinement,
}

/// One thing that stands between the work and its approval.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Objection {
    pub verdict: Verdict,
    pub reason: String,
    /// `ID` stands for the session's id.
    #[serde(rename = "way_on")]
    pub hint: Option<String>,
}

impl Objection {
    fn rejects(reason: String) -> Self {
        Self { verdict: Verdict::Rejected, reason, hint: None }
    }

    fn withholds(reason: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { verdict: Verdict::Unverified, reason: reason.into(), hint: Some(hint.into()) }
    }
}

const REVIEW_TESTS: &str = "If the change to the tests is right, say so with \
    `ouroboros accept ID --test-change PATH`, or list the file under `may_change` in the Seed.";
const EVALUATE_AGAIN: &str = "Remove the cause, then run `ouroboros evaluate ID`.";
const NOT_STRICT: &str = "Remove the cause, or run without `--strict`.";

impl Evaluation {
    pub fn verdict(&self) -> Verdict {
        self.objections().iter().map(|o| o.verdict).max().unwrap_or(Verdict::Approved)
    }

    /// Takes in stage 2.
    pub fn admit(&mut self, judgement: Judgement) {
        for criterion in &mut self.criteria {
            if let Some(weighed) = judgement.weigh(criterion.number, &criterion.assessment) {
                criterion.assessment = weighed;
            }
        }
        self.semantic = Stage::Done(judgement);
    }

    pub fn objections(&self) -> Vec<Objection> {
        let mut all: Vec<_> = self.criteria.iter().filter_map(|c| self.to_criterion(c)).collect();
        all.extend(self.mechanical.iter().filter_map(|finding| self.to_finding(finding)));
        all.extend(self.to_semantic());
        all.extend(self.to_consensus());
        if all.iter().all(|objection| objection.verdict != Verdict::Rejected) {
            all.extend(self.to_whole());
        }
        all
    }

    fn to_criterion(&self, criterion: &CriterionResult) -> Option<Objection> {
        let CriterionResult { number, assessment, .. } = criterion;
        let reason = format!("criterion {number}: {}", assessment.reason);
        let accept = format!("check it yourself and run `ouroboros accept ID {number}`");
        let hint = match (assessment.evidence, assessment.gap) {
            (Evidence::Failed, _) => return Some(Objection::rejects(reason)),
            (_, Some(Gap::TestsChanged)) => REVIEW_TESTS.to_owned(),
            (_, Some(Gap::CouldNotRun | Gap::Flaky)) => EVALUATE_AGAIN.to_owned(),
            (_, Some(Gap::NeverRed)) => format!(
                "Give it a command that fails without the work, mark it `preserves: true`, or {accept}."
            ),
            (Evidence::Unverified, _) => {
                format!("Give it a `verify_command` that can fail, or {accept}.")
            }
            (evidence, _)
                if self.strict && (evidence == Evidence::Judged || assessment.own_tests) =>
            {
                let reason =
                    format!("criterion {number} has no proof but a judge's or its worker's");
                return Some(Objection::withholds(reason, NOT_STRICT));
            }
            _ => return None,
        };
        Some(Objection::withholds(reason, hint))
    }

    fn to_finding(&self, finding: &ProjectCheckResult) -> Option<Objection> {
        let reason = format!("{}: {}", finding.kind.name(), finding.reason);
        match finding.standing {
            Standing::Failed => Some(Objection::rejects(reason)),
            Standing::TestsChanged => Some(Objection::withholds(reason, REVIEW_TESTS)),
            Standing::Unverified => Some(Objection::withholds(reason, EVALUATE_AGAIN)),
            Standing::PreExisting if self.strict => Some(Objection::withholds(reason, NOT_STRICT)),
            Standing::PreExisting | Standing::Passed | Standing::Skipped => None,
        }
    }

    fn to_semantic(&self) -> Vec<Objection> {
        let judgement = match &self.semantic {
            Stage::Skipped { .. } => return vec![],
            Stage::Impossible { reason } => {
                return vec![Objection::withholds(reason, "Split the work into smaller Seeds.")];
            }
            Stage::Done(judgement) => judgement,
        };
        let broken = judgement.broken_constraints.iter();
        let broken = broken.map(|b| format!("constraint {} is broken: {}", b.number, b.reason));
        let low = (judgement.score < judgement::PASS).then(|| {
            format!("the judge's score is {}, below {}", judgement.score, judgement::PASS)
        });
        broken.chain(low).map(Objection::rejects).collect()
    }

    fn to_consensus(&self) -> Option<Objection> {
        let consensus = self.consensus.done()?;
        let count = format!("{} of {} seats approve", consensus.approvals(), consensus.votes.len());
        match consensus.passes() {
            Some(true) => None,
            Some(false) => Some(Objection::rejects(format!("only {count}"))),
            None => Some(Objection::withholds(
                format!("{count}, and too many could not vote"),
                "Remove the cause, then run `ouroboros evaluate ID --consensus`.",
            )),
        }
    }

    fn to_whole(&self) -> Option<Objection> {
        let judged = |c: &CriterionResult| c.assessment.evidence == Evidence::Judged;
        let tested = |finding: &ProjectCheckResult| {
            let passes =
                |trial: &Trial| trial.candidate.passed() || trial.candidate.tests.passes() > 0;
            finding.kind == CheckKind::Test && finding.trial.as_ref().is_some_and(passes)
        };
        if self.is_code && self.changed_files.is_empty() {
            Some(Objection::withholds(
                "nothing was changed",
                "See whether the work was already done.",
            ))
        } else if self.is_code && !self.criteria.is_empty() && self.criteria.iter().all(judged) {
            Some(Objection::withholds(
                "every criterion rests on a judge alone",
                "Give one a `verify_command`, or check one yourself and run `ouroboros accept ID N`.",
            ))
        } else if self.criteria.is_empty() && !self.mechanical.iter().any(tested) {
            Some(Objection::withholds(
                "there is neither a Seed nor a passing test to go by",
                "Pass `--seed FILE`, or name the test command in .ouroboros/mechanical.toml.",
            ))
        } else if self.strict && !self.confinement.not_enforced.is_empty() {
            Some(Objection::withholds("the sandbox was missing or partial", NOT_STRICT))
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Evidence::{Accepted, Failed, Held, Judged, Proved};
    use super::Verdict::{Approved, Rejected, Unverified};
    use super::*;

    fn evaluation(evidence: &[Evidence]) -> Evaluation {
        let criterion = |evidence: &Evidence| CriterionResult {
            number: 1,
            description: String::new(),
            assessment: Assessment::new(*evidence, ""),
            by_hand: None,
            checks: vec![],
        };
        Evaluation {
            base: CommitId::default(),
            candidate: CommitId::default(),
            contract_hash: String::new(),
            is_code: true,
            strict: false,
            changed_files: vec!["a".into()],
            criteria: evidence.iter().map(criterion).collect(),
            mechanical: vec![ProjectCheckResult::not_configured(CheckKind::Test)],
            test_changes: vec![],
            removed_tests: vec![],
            new_tests: vec![],
            semantic: Stage::skipped(""),
            drift: None,
            consensus: Stage::skipped(""),
            confinement: Confinement::default(),
        }
    }

    #[test]
    fn the_weakest_evidence_decides() {
        for (evidence, expected) in [
            (&[Proved, Held, Judged, Accepted][..], Approved),
            (&[Held], Approved),
            (&[Judged, Judged], Unverified),
            (&[Proved, Evidence::Unverified], Unverified),
            (&[Evidence::Unverified, Failed], Rejected),
        ] {
            assert_eq!(evaluation(evidence).verdict(), expected, "{evidence:?}");
        }
    }

    #[test]
    fn only_code_needs_a_change_and_a_check() {
        let unchanged = Evaluation { changed_files: vec![], ..evaluation(&[Held]) };
        assert_eq!(unchanged.verdict(), Unverified);
        assert_eq!(Evaluation { is_code: false, ..evaluation(&[Judged]) }.verdict(), Approved);
    }

    #[test]
    fn strict_refuses_the_weaker_grounds() {
        let weaken: [fn(&mut Evaluation); 4] = [
            |e| e.criteria[0].assessment.evidence = Judged,
            |e| e.criteria[0].assessment.own_tests = true,
            |e| e.mechanical[0].standing = Standing::PreExisting,
            |e| e.confinement.not_enforced.push("files".into()),
        ];
        for weaken in weaken {
            let mut evaluation = evaluation(&[Proved, Proved]);
            weaken(&mut evaluation);
            assert_eq!(evaluation.verdict(), Approved);
            assert_eq!(Evaluation { strict: true, ..evaluation }.verdict(), Unverified);
        }
    }
}
