//! An evaluation, and the verdict that follows from it.

use serde::{Deserialize, Serialize};

use crate::confinement::Confinement;
use crate::consensus::Consensus;
use crate::drift::Drift;
use crate::evidence::{CriterionResult, Evidence, Gap};
use crate::id::CommitId;
use crate::judgement::{self, Damage, Judgement, Quote};
use crate::mechanical::{CheckKind, ProjectCheckResult, Standing};
use crate::objection::{Objection, Remedy};
use crate::text::counted;
use crate::trial::Trial;
use crate::unpinned::UnpinnedSearch;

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

/// A change to test material that nobody declared.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestChange {
    pub path: String,
    pub diff: String,
}

/// A change to test material that nobody declared, and that passes all the same.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AllowedTestChange {
    pub path: String,
    #[serde(flatten)]
    pub ground: Ground,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "ground", rename_all = "snake_case")]
pub enum Ground {
    /// Every old test is still there, with every input and expected value.
    SameMeaning,
    /// The arbiter finds that these words of the Seed ask for it.
    Requested { quote: String },
}

impl AllowedTestChange {
    pub fn is_requested(&self) -> bool {
        matches!(self.ground, Ground::Requested { .. })
    }

    /// It follows the file's name.
    pub fn reason(&self) -> String {
        match &self.ground {
            Ground::SameMeaning => "its old tests keep every input and expected value".into(),
            Ground::Requested { quote } => format!("the arbiter finds it asked for by \"{quote}\""),
        }
    }
}

/// All that the three stages found. The verdict follows from this alone.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Evaluation {
    pub base: CommitId,
    pub candidate: CommitId,
    pub contract_hash: String,
    pub is_code: bool,
    pub strict: bool,
    pub changed_files: Vec<String>,
    /// It is a revision that has left the work as it was, and no judge is there to notice.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_ignored_revision: bool,
    pub criteria: Vec<CriterionResult>,
    pub mechanical: Vec<ProjectCheckResult>,
    /// Listed when the guard run fails.
    pub test_changes: Vec<TestChange>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allowed_test_changes: Vec<AllowedTestChange>,
    /// Tests that the work removed or skipped, although they still pass.
    pub removed_tests: Vec<String>,
    /// Without a Seed: each test that the change adds, and whether it fails on the base's code.
    pub new_tests: Vec<(String, bool)>,
    /// Absent if the search is turned off, or if stage 1 has failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unpinned: Option<UnpinnedSearch>,
    pub semantic: Stage<Judgement>,
    pub drift: Option<Drift>,
    pub consensus: Stage<Consensus>,
    pub confinement: Confinement,
}

impl Evaluation {
    /// The weightiest objection decides, and with none the work is approved.
    pub fn verdict(&self) -> Verdict {
        let objections = self.objections();
        if objections.iter().any(Objection::rejects) {
            Verdict::Rejected
        } else if objections.is_empty() {
            Verdict::Approved
        } else {
            Verdict::Unverified
        }
    }

    /// Everything that stands between the work and its approval.
    pub fn objections(&self) -> Vec<Objection> {
        let mut all = Vec::new();
        for criterion in &self.criteria {
            let objection = self.objection_to_criterion(criterion);
            all.extend(objection.map(|objection| objection.about_criterion(criterion.number)));
        }
        all.extend(
            self.mechanical.iter().filter_map(|check| self.objection_to_project_check(check)),
        );
        all.extend(self.objection_to_unpinned_lines());
        all.extend(self.objections_of_judge());
        all.extend(self.objection_of_consensus());
        if !all.iter().any(Objection::rejects) {
            all.extend(self.objection_to_whole());
        }
        all
    }

    /// Whether a check that stands in the way of an approval has something to show for it.
    pub fn has_failing_check(&self) -> bool {
        let unmet = self.criteria.iter().filter(|criterion| !criterion.is_met());
        let mut of_criteria = unmet.flat_map(|criterion| &criterion.checks).map(|seen| &seen.trial);
        let mut refusing = self.mechanical.iter().filter(|check| check.refuses());
        of_criteria.any(|trial| !trial.passes_with_the_work())
            || refusing.any(|check| check.trial.is_some())
    }

    /// Takes in stage 2.
    pub fn add_judgement(&mut self, judgement: Judgement) {
        for criterion in &mut self.criteria {
            if let Some(weighed) = judgement.weigh(criterion.number, &criterion.assessment) {
                criterion.assessment = weighed;
            }
        }
        self.semantic = Stage::Done(judgement);
    }

    fn objection_to_criterion(&self, criterion: &CriterionResult) -> Option<Objection> {
        let CriterionResult { number, assessment, .. } = criterion;
        let reason = format!("criterion {number}: {}", assessment.reason);
        match assessment.evidence {
            Evidence::Failed => Some(Objection::rejecting(reason)),
            Evidence::Unverified => {
                let gap = assessment.gap.unwrap_or(Gap::NoCheck);
                Some(Objection::withholding(reason, Remedy::for_gap(gap, *number)))
            }
            Evidence::Proved | Evidence::Held | Evidence::Judged | Evidence::Accepted => {
                let is_weak = assessment.evidence == Evidence::Judged || assessment.own_tests;
                let reason =
                    format!("criterion {number} has no proof but a judge's or its worker's");
                (self.strict && is_weak).then(|| Objection::withholding(reason, Remedy::NotStrict))
            }
        }
    }

    fn objection_to_project_check(&self, check: &ProjectCheckResult) -> Option<Objection> {
        let reason = format!("{}: {}", check.kind.name(), check.reason);
        let remedy = match check.standing {
            Standing::Failed => return Some(Objection::rejecting(reason)),
            Standing::TestsChanged => Remedy::ReviewTestChange,
            Standing::Unverified if check.timed_out_on_base() => Remedy::RaiseProjectTimeLimit,
            Standing::Unverified if check.tests_not_run => Remedy::GetTestsRun,
            Standing::Unverified => Remedy::EvaluateAgain,
            Standing::PreExisting if self.strict => Remedy::NotStrict,
            Standing::PreExisting | Standing::Passed | Standing::Skipped => return None,
        };
        Some(Objection::withholding(reason, remedy))
    }

    fn objection_to_unpinned_lines(&self) -> Option<Objection> {
        let UnpinnedSearch { lines, limit, .. } = self.unpinned.as_ref()?;
        let limit = limit.filter(|limit| lines.len() > *limit)?;
        let reason = format!(
            "no check would miss {}, and the limit is {limit}",
            counted(lines.len(), "changed line")
        );
        Some(Objection::withholding(reason, Remedy::PinLines))
    }

    /// What the judge says of one criterion is in that criterion's evidence already.
    fn objections_of_judge(&self) -> Vec<Objection> {
        let judgement = match &self.semantic {
            Stage::Skipped { .. } => return vec![],
            Stage::Impossible { reason } => {
                return vec![Objection::withholding(reason, Remedy::SplitTheWork)];
            }
            Stage::Done(judgement) => judgement,
        };
        let mut reasons = Vec::new();
        for breach in &judgement.broken_constraints {
            reasons.push(format!("constraint {} is broken: {}", breach.number, breach.reason));
        }
        if judgement.score < judgement::PASS {
            let score = judgement.score;
            reasons.push(format!("the judge's score is {score}, below {}", judgement::PASS));
        }
        let damage =
            judgement.damage.iter().map(|Damage { quotes, reason }| match quotes.first() {
                Some(Quote { path, .. }) => {
                    Objection::rejecting(format!("the judge finds damage in {path}: {reason}"))
                }
                None => Objection::withholding(
                    format!("the judge suspects damage, and quotes no line for it: {reason}"),
                    Remedy::AskJudgeAgain,
                ),
            });
        reasons.into_iter().map(Objection::rejecting).chain(damage).collect()
    }

    fn objection_of_consensus(&self) -> Option<Objection> {
        let consensus = self.consensus.done()?;
        let count = format!("{} of {} seats approve", consensus.approvals(), consensus.votes.len());
        match consensus.passes() {
            Some(true) => None,
            Some(false) => Some(Objection::rejecting(format!("only {count}"))),
            None => {
                let reason = format!("{count}, and too many could not vote");
                Some(Objection::withholding(reason, Remedy::VoteAgain))
            }
        }
    }

    /// Why work against which nothing speaks may still have too little that speaks for it.
    fn objection_to_whole(&self) -> Option<Objection> {
        let is_judged = |result: &CriterionResult| result.assessment.evidence == Evidence::Judged;
        let (reason, remedy) = if self.is_code && self.changed_files.is_empty() {
            ("nothing was changed", Remedy::SeeWhetherDone)
        } else if self.has_ignored_revision {
            ("the revision has changed nothing", Remedy::ReviseAgain)
        } else if self.is_code && !self.criteria.is_empty() && self.criteria.iter().all(is_judged) {
            ("every criterion rests on a judge alone", Remedy::CheckOneCriterion)
        } else if self.criteria.is_empty() && !self.has_passing_test() && !self.has_unrun_tests() {
            ("there is neither a Seed nor a passing test to go by", Remedy::GiveSeedOrTests)
        } else if self.strict && !self.confinement.not_enforced.is_empty() {
            ("the sandbox was missing or partial", Remedy::NotStrict)
        } else {
            return None;
        };
        Some(Objection::withholding(reason, remedy))
    }

    /// That is an objection already, and one that names the cause.
    fn has_unrun_tests(&self) -> bool {
        self.mechanical.iter().any(|check| check.tests_not_run)
    }

    fn has_passing_test(&self) -> bool {
        let passes = |trial: &Trial| trial.candidate.passed() || trial.candidate.tests.passes() > 0;
        let suites = self.mechanical.iter().filter(|check| check.kind == CheckKind::Test);
        suites.filter_map(|check| check.trial.as_ref()).any(passes)
    }
}

#[cfg(test)]
mod tests {
    use super::Evidence::{Accepted, Failed, Held, Judged, Proved};
    use super::Verdict::{Approved, Rejected, Unverified};
    use super::*;
    use crate::evidence::Assessment;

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
            has_ignored_revision: false,
            criteria: evidence.iter().map(criterion).collect(),
            mechanical: vec![ProjectCheckResult::not_configured(CheckKind::Test)],
            test_changes: vec![],
            allowed_test_changes: vec![],
            unpinned: None,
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
