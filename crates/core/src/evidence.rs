//! From what a criterion's checks did, to what may be said about the criterion.

use serde::{Deserialize, Serialize};

use crate::candidate::{Acceptance, Candidate};
use crate::contract::{Action, Check, Contract, Terms};
use crate::outcome::{Ending, Outcome, WHOLE_CHECK};
use crate::probe::LostProof;
use crate::seed::cannot_fail;
use crate::trial::{CandidateResult, Trial};

/// What the checks alone say about a criterion. The first rule that applies decides.
pub fn assess(terms: &Terms, checks: &[ObservedCheck]) -> Assessment {
    why_not_all_passing(checks).unwrap_or_else(|| support_from(terms, checks))
}

/// Why the checks do not all count as passing, if they do not.
fn why_not_all_passing(checks: &[ObservedCheck]) -> Option<Assessment> {
    if let Some((check, why)) = checks.iter().find_map(|check| Some((check, check.failure()?))) {
        return Some(Assessment::new(Evidence::Failed, format!("{} failed: {why}", check.name())));
    }
    if let Some(unfinished) = checks.iter().find_map(ObservedCheck::why_unfinished) {
        return Some(unfinished);
    }
    if let Some(check) = checks.iter().find(|check| check.failed_guard().is_some()) {
        let reason = format!(
            "{} passes only with the worker's changes to the tests, or to how they run",
            check.name()
        );
        return Some(Assessment::unverified(Gap::TestsChanged, reason));
    }
    let flaky = checks.iter().find(|check| check.is_flaky())?;
    let reason = format!("{} failed, then passed on a second run", flaky.name());
    Some(Assessment::unverified(Gap::Flaky, reason))
}

/// What checks that all pass are worth. A pass shows something only if it could have been a
/// failure.
fn support_from(terms: &Terms, checks: &[ObservedCheck]) -> Assessment {
    // That a file exists says little when there is anything else to go by.
    let artifacts_count =
        checks.iter().all(ObservedCheck::is_artifacts) && terms.judge_only.is_none();
    let telling: Vec<_> = checks
        .iter()
        .filter(|check| !check.cannot_fail() && (artifacts_count || !check.is_artifacts()))
        .collect();

    let standing = || telling.iter().filter(|check| check.lost_proof.is_none());
    if let Some(check) = standing().find(|check| check.was_red_without_workers_tests()) {
        let reason = format!("{} failed before the work and passes now", check.name());
        return Assessment::new(Evidence::Proved, reason);
    }
    if terms.preserves && telling.iter().any(|check| check.trial.old_tests_on_old_code().passed()) {
        return Assessment::new(Evidence::Held, "its checks pass before and after the work");
    }
    let by_own_tests =
        |reason| Assessment { own_tests: true, ..Assessment::new(Evidence::Proved, reason) };
    if standing().any(|check| check.is_shown_by_own_test()) {
        return by_own_tests("the worker's own test fails on the old code and passes now");
    }
    if standing().any(|check| check.new_tests_catch_probe) {
        return by_own_tests("its new tests pass, and catch a probe of what they are for");
    }

    if let Some((check, lost)) = telling.iter().find_map(|check| Some((check, check.lost_proof?))) {
        Assessment::unverified(Gap::LostProof, format!("{} {}", check.name(), lost.reason()))
    } else if let Some(check) =
        telling.iter().find(|check| check.trial.old_tests_on_old_code().timed_out())
    {
        let reason = format!("{} passes, but only timed out on the old code", check.name());
        Assessment::unverified(Gap::TimedOut, reason)
    } else if !telling.is_empty() {
        Assessment::unverified(Gap::NeverRed, "its checks pass, but none failed on the old code")
    } else if let Some(why) = &terms.judge_only {
        Assessment::unverified(Gap::NeedsJudge, format!("only a judge can decide it: {why}"))
    } else if let Some(check) = checks.iter().find(|check| check.cannot_fail()) {
        Assessment::unverified(Gap::CannotFail, format!("{} cannot fail", check.name()))
    } else {
        Assessment::unverified(Gap::NoCheck, "it has no check")
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// Its checks pass, and one of them failed on the old code.
    Proved,
    /// It asks only that behaviour stays as it is, and its checks pass before and after.
    Held,
    /// No command can decide it, and the judge finds it met.
    Judged,
    /// A person has checked it.
    Accepted,
    Failed,
    /// Nothing shows it either way. A [`Gap`] says why.
    Unverified,
}

impl Evidence {
    pub fn is_met(self) -> bool {
        !matches!(self, Self::Failed | Self::Unverified)
    }
}

/// Why a criterion is unverified.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gap {
    NoCheck,
    NeedsJudge,
    CouldNotRun,
    /// The check's own script cannot be parsed.
    BadCheck,
    /// The check did not finish on the base, so what it says of the old code is not known.
    TimedOut,
    CannotFail,
    NeverRed,
    /// A check turned green, and a probe has shown that to mean nothing.
    LostProof,
    TestsChanged,
    Flaky,
    /// The judge read the diff in parts, and they add up to neither a yes nor a no.
    JudgeUndecided,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Assessment {
    pub evidence: Evidence,
    pub reason: String,
    pub gap: Option<Gap>,
    /// The proof rests only on tests that a worker wrote.
    pub own_tests: bool,
}

impl Assessment {
    pub fn new(evidence: Evidence, reason: impl Into<String>) -> Self {
        Self { evidence, reason: reason.into(), gap: None, own_tests: false }
    }

    pub fn unverified(gap: Gap, reason: impl Into<String>) -> Self {
        Self { gap: Some(gap), ..Self::new(Evidence::Unverified, reason) }
    }
}

/// One check of a criterion, and everything that was seen of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ObservedCheck {
    pub check: Check,
    #[serde(flatten)]
    pub trial: Trial,
    /// The check fails on the base's code once that is given the candidate's test material. It is
    /// tried only if the check is not red without that.
    pub own_test_is_red: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lost_proof: Option<LostProof>,
    /// The criterion asks for tests, and those that this check runs fail on a probe of their code.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub new_tests_catch_probe: bool,
}

impl ObservedCheck {
    pub fn new(check: Check, trial: Trial) -> Self {
        Self {
            check,
            trial,
            own_test_is_red: false,
            lost_proof: None,
            new_tests_catch_probe: false,
        }
    }

    /// Why this check counts as failed on the candidate.
    pub fn failure(&self) -> Option<String> {
        match self.trial.candidate_result() {
            CandidateResult::Failed(cause) => Some(cause),
            CandidateResult::CouldNotRun | CandidateResult::NeverFinishes => None,
            // The change to the tests may be right, which is for a person to say.
            CandidateResult::Passed if self.failed_guard().is_some() => None,
            CandidateResult::Passed => {
                self.trial.shortfall().or_else(|| self.ran_no_test().then(|| "no test ran".into()))
            }
        }
    }

    pub fn failed_guard(&self) -> Option<&Outcome> {
        self.trial.guard.outcome().filter(|guard| !guard.passed())
    }

    /// A person may know better than a model's check. The Seed's own is changed in the Seed.
    pub fn can_be_overruled(&self) -> bool {
        self.check.action.is_authored() || self.failure().is_none()
    }

    /// Whether it failed before the work, with no help from tests that a worker wrote.
    ///
    /// `pytest test_new.py` fails on the base only because the worker's file is not there, which
    /// shows nothing. So a check that needs the worker's additions does not count as red.
    ///
    /// The exception is a test that the check author wrote before the work. In a project with no
    /// tests yet, it needs the `package.json` that the worker adds, and is still not the worker's.
    /// It counts once it is seen to fail on the base's code with that file too.
    pub fn was_red_without_workers_tests(&self) -> bool {
        let stands_alone = !self.trial.guard.needs_additions() || self.is_authored_and_red();
        stands_alone && self.trial.allowed_tests_fail_on_old_code()
    }

    fn is_shown_by_own_test(&self) -> bool {
        self.own_test_is_red && !self.is_authored_and_red()
    }

    fn is_authored_and_red(&self) -> bool {
        self.check.action.is_authored()
            && self.own_test_is_red
            && self.trial.old_tests_fail_on_old_code()
    }

    /// The assessment of a check that neither passed nor failed on the candidate.
    fn why_unfinished(&self) -> Option<Assessment> {
        let Outcome { cause, ending, .. } = &self.trial.candidate;
        let (gap, what) = match self.trial.candidate_result() {
            CandidateResult::Passed | CandidateResult::Failed(_) => return None,
            CandidateResult::NeverFinishes => (Gap::TimedOut, "finished neither before nor after"),
            CandidateResult::CouldNotRun if *ending == Some(Ending::BadCheck) => {
                (Gap::BadCheck, "could not run")
            }
            CandidateResult::CouldNotRun => (Gap::CouldNotRun, "could not run"),
        };
        Some(Assessment::unverified(gap, format!("{} {what}: {cause}", self.name())))
    }

    /// Whether it is a test runner's, and the runner found nothing to do.
    fn ran_no_test(&self) -> bool {
        let deciding = &self.trial.deciding().tests;
        let has_runner = self.trial.old_tests_on_old_code().tests.reported || deciding.reported;
        self.check.action.may_run_tests() && has_runner && deciding.ran() == 0
    }

    fn cannot_fail(&self) -> bool {
        let Action::Command { command, output_contains: None } = &self.check.action else {
            return false;
        };
        // Failing tests count even where the command hides its exit status.
        self.trial.candidate.tests.ran() == 0 && cannot_fail(command)
    }

    /// Whether something that failed at first and then passed is what shows the change.
    ///
    /// A suite may hold an old test `network` that passed on the base and fails now and then. That
    /// says nothing of the work. But if `parse` was red on the base, or is new, and it too passes
    /// only on a second run, then the proof itself is chance.
    fn is_flaky(&self) -> bool {
        let old = &self.trial.old_tests_on_old_code().tests;
        let red_before = old.failing();
        // Where the base's passes have no names, a test that is not named may be an old one.
        let is_new = |name: &String| old.unnamed_passes == 0 && !old.named.contains_key(name);
        let runs = [Some(&self.trial.candidate), self.trial.guard.outcome()];
        let mut flaky = runs.into_iter().flatten().flat_map(|run| &run.flaky);
        flaky.any(|name| name == WHOLE_CHECK || red_before.contains(name) || is_new(name))
    }

    fn is_artifacts(&self) -> bool {
        matches!(self.check.action, Action::Artifacts { .. })
    }

    /// How a reason begins. It gives nothing of the check away.
    fn name(&self) -> &'static str {
        self.check.action.label()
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

impl CriterionResult {
    pub fn is_met(&self) -> bool {
        self.assessment.evidence.is_met()
    }

    /// Whether another generation could change it. A missing check or tool is for a person to mend,
    /// and so is what a worker was told of once and has left as it is.
    pub fn needs_work(&self) -> bool {
        self.assessment.evidence == Evidence::Failed
            || matches!(self.assessment.gap, Some(Gap::NeverRed | Gap::Flaky))
    }

    pub fn has_failed_guard(&self) -> bool {
        self.assessment.gap == Some(Gap::TestsChanged)
    }

    /// Whether its checks came to no result, so that they say nothing of the work or the worker.
    pub fn is_untested(&self) -> bool {
        matches!(self.assessment.gap, Some(Gap::CouldNotRun | Gap::BadCheck | Gap::TimedOut))
    }

    /// Adds what the checks cannot know: that a person has vouched for it, or that its work is
    /// missing from the candidate.
    pub fn reconsider(
        &mut self,
        contract: &Contract,
        candidate: &Candidate,
        accepted: &Acceptance,
    ) {
        let is_accepted = accepted.criteria.contains(&self.number)
            && self.checks.iter().all(ObservedCheck::can_be_overruled);
        let undone = candidate.undone.iter().find(|(number, _)| *number == self.number);

        if is_accepted {
            self.assessment = Assessment::new(Evidence::Accepted, "a person checked it");
        } else if self.passes_by_accepted_test_change(contract, accepted) {
            let reason = "it passes with a change to the tests that a person accepted";
            self.assessment = Assessment::new(Evidence::Accepted, reason);
        } else if let Some((_, why)) = undone
            && self.assessment.evidence != Evidence::Proved
        {
            self.assessment = Assessment::new(Evidence::Failed, why);
        }
    }

    /// Whether a check was red, and turned green through a change to a test that a person accepted.
    ///
    /// Accepted changes and those under `may_change` go into one tree. So if the contract allows
    /// any, it may be one of those that made the check pass, and nobody has vouched for that.
    fn passes_by_accepted_test_change(&self, contract: &Contract, accepted: &Acceptance) -> bool {
        let is_persons_change = !accepted.test_changes.is_empty()
            && contract.criteria.iter().all(|terms| terms.may_change.is_empty());
        let turned_green = |ObservedCheck { trial, .. }: &ObservedCheck| {
            trial.old_tests_fail_on_old_code() && trial.base_with_allowed_tests.is_some()
        };
        is_persons_change
            && self.assessment.gap == Some(Gap::NeverRed)
            && self.checks.iter().any(turned_green)
    }
}

#[cfg(test)]
mod tests {
    use super::Evidence::{Failed, Held, Proved, Unverified};
    use super::*;
    use crate::contract::TestFile;
    use crate::id::CheckId;
    use crate::seed::Criterion;
    use crate::sketch;
    use crate::trial::GuardRun;

    fn observed(command: &str, trial: &str) -> ObservedCheck {
        let check = Check { id: CheckId::of(1, 1), action: Action::command(command) };
        ObservedCheck::new(check, sketch::trial(trial))
    }

    fn assessed(preserves: bool, checks: &[ObservedCheck]) -> (Evidence, Option<Gap>) {
        let terms = Terms { preserves, ..Terms::of_criterion(1, &Criterion::new("c")) };
        let assessment = assess(&terms, checks);
        (assessment.evidence, assessment.gap)
    }

    #[test]
    fn evidence_follows_from_base_candidate_and_guard_run() {
        for (trial, evidence, gap) in [
            ("fail | pass", Proved, None),
            ("fail a- b+ | pass a+ b+", Proved, None),
            ("fail f! | pass a+", Proved, None),
            ("fail a- 1 | pass 2", Proved, None),
            ("fail a- | pass a+ b+ | pass a+", Proved, None),
            ("fail a- b+ | pass a+ b+ b?", Proved, None),
            ("fail | fail", Failed, None),
            ("fail a- b+ | pass b+", Failed, None),
            ("fail a- b+ | pass a~ b+", Failed, None),
            ("fail a- 1 | pass 1", Failed, None),
            ("fail f! | pass", Failed, None),
            ("fail a- | pass a+ | pass", Failed, None),
            ("pass | pass", Unverified, Some(Gap::NeverRed)),
            ("none | pass", Unverified, Some(Gap::NeverRed)),
            ("none | none", Unverified, Some(Gap::CouldNotRun)),
            ("bad | bad", Unverified, Some(Gap::BadCheck)),
            ("fail a- | pass a+ | fail a-", Unverified, Some(Gap::TestsChanged)),
            ("fail a- | pass a+ a?", Unverified, Some(Gap::Flaky)),
        ] {
            assert_eq!(assessed(false, &[observed("t", trial)]), (evidence, gap), "{trial}");
        }
    }

    #[test]
    fn a_time_out_is_neither_red_on_the_base_nor_a_pass_on_the_candidate() {
        for (trial, evidence, gap) in [
            ("slow | pass", Unverified, Some(Gap::TimedOut)),
            ("slow a- | pass a+", Unverified, Some(Gap::TimedOut)),
            ("slow | slow", Unverified, Some(Gap::TimedOut)),
            ("slow | fail", Failed, None),
            ("fail | slow", Failed, None),
            ("pass | slow", Failed, None),
            ("fail | pass | slow", Unverified, Some(Gap::TestsChanged)),
        ] {
            for preserves in [false, true] {
                let found = assessed(preserves, &[observed("t", trial)]);
                assert_eq!(found, (evidence, gap), "{trial}");
            }
        }
        let with_proof = [observed("t", "slow | pass"), observed("u", "fail | pass")];
        assert_eq!(assessed(false, &with_proof), (Proved, None));
    }

    #[test]
    fn only_a_check_that_can_fail_holds() {
        assert_eq!(assessed(true, &[observed("t", "pass | pass")]), (Held, None));
        let blind = observed("t || true", "pass | pass");
        assert_eq!(assessed(true, &[blind]), (Unverified, Some(Gap::CannotFail)));
        assert_eq!(assessed(true, &[]), (Unverified, Some(Gap::NoCheck)));
    }

    #[test]
    fn a_workers_test_counts_only_if_it_is_red_on_the_base() {
        let terms = Terms::of_criterion(1, &Criterion::new("c"));
        let mut check = observed("t", "fail f! | pass a+");
        check.trial.guard = GuardRun::NothingToRun { with_additions: None };
        assert_eq!(assessed(false, &[check.clone()]), (Unverified, Some(Gap::NeverRed)));

        check.own_test_is_red = true;
        let by_worker = assess(&terms, &[check.clone()]);
        assert_eq!((by_worker.evidence, by_worker.own_tests), (Proved, true));

        let (path, content, command) = Default::default();
        check.check.action = Action::TestFile(TestFile { path, content, command, start: None });
        let by_author = assess(&terms, &[check]);
        assert_eq!((by_author.evidence, by_author.own_tests), (Proved, false));
    }

    #[test]
    fn a_proof_that_a_probe_has_taken_away_leaves_the_others_standing() {
        let lost = ObservedCheck {
            lost_proof: Some(LostProof::AlteredExpectations),
            ..observed("t", "fail | pass")
        };
        assert_eq!(
            assessed(false, std::slice::from_ref(&lost)),
            (Unverified, Some(Gap::LostProof))
        );
        assert_eq!(assessed(false, &[lost, observed("u", "fail | pass")]), (Proved, None));
    }

    #[test]
    fn weakening_a_test_that_may_change_proves_nothing() {
        let mut check = observed("t", "fail a- | pass a+");
        check.trial.base_with_allowed_tests = Some(sketch::outcome("pass a+"));
        assert_eq!(assessed(false, &[check]), (Unverified, Some(Gap::NeverRed)));
    }

    #[test]
    fn a_new_file_does_not_stand_in_for_a_green_command() {
        let mut artifacts = observed("", "fail | pass");
        artifacts.check.action = Action::Artifacts { paths: vec!["a".into()] };
        assert_eq!(assessed(false, &[artifacts.clone()]), (Proved, None));
        let both = [artifacts, observed("t", "pass | pass")];
        assert_eq!(assessed(false, &both), (Unverified, Some(Gap::NeverRed)));
    }
}
