//! From what a criterion's checks did, to what may be said about the criterion.

use serde::{Deserialize, Serialize};

use crate::contract::{Action, Check, Terms};
use crate::outcome::{Outcome, Status, Trial, WHOLE_CHECK};
use crate::seed::cannot_fail;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    Proved,
    Held,
    Judged,
    Accepted,
    Failed,
    Unverified,
}

/// Why a criterion is unverified.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gap {
    NoCheck,
    NeedsJudge,
    CouldNotRun,
    CannotFail,
    NeverRed,
    TestsChanged,
    Flaky,
}

/// One check of a criterion, and everything that was seen of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ObservedCheck {
    pub check: Check,
    #[serde(flatten)]
    pub trial: Trial,
    /// It has nothing to run without tests that a worker added.
    pub needs_additions: bool,
    /// A test that a worker wrote, and that this check runs, fails on the base's code.
    pub own_test_is_red: bool,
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

impl ObservedCheck {
    /// Why this check counts as failed on the candidate.
    pub fn failure(&self) -> Option<String> {
        let Trial { base, candidate, guard, .. } = &self.trial;
        match candidate.status {
            Status::Failed => Some(candidate.cause.clone()),
            Status::CouldNotRun => None,
            Status::Passed if self.failed_guard().is_some() => None,
            Status::Passed => self.trial.shortfall().or_else(|| {
                let deciding = guard.as_ref().unwrap_or(candidate);
                let runs_tests =
                    (base.tests.reported || deciding.tests.reported) && !self.is_black_box();
                (runs_tests && deciding.tests.ran() == 0).then(|| "no test ran".to_owned())
            }),
        }
    }

    pub fn failed_guard(&self) -> Option<&Outcome> {
        self.trial.guard.as_ref().filter(|guard| !guard.passed())
    }

    /// A person may know better than a model's check. The Seed's own is changed in the Seed.
    pub fn can_be_overruled(&self) -> bool {
        self.check.action.is_authored() || self.failure().is_none()
    }

    /// Whether it failed before the work with no help from a worker's tests.
    pub fn was_red(&self) -> bool {
        let red = |outcome: &Outcome| outcome.status == Status::Failed;
        !self.needs_additions && red(&self.trial.base) && red(self.trial.before())
    }

    fn is_black_box(&self) -> bool {
        matches!(&self.check.action, Action::Case(_) | Action::Browser(_))
    }

    fn cannot_fail(&self) -> bool {
        // Failing tests count even where the command hides its exit status.
        let blind = self.trial.candidate.tests.ran() == 0;
        matches!(&self.check.action,
            Action::Command { command, output_contains: None } if blind && cannot_fail(command))
    }

    /// A suite may hold an unrelated flaky test. What shows the change must not be flaky itself.
    fn is_flaky(&self) -> bool {
        let Trial { base, candidate, guard, .. } = &self.trial;
        let red_before = base.tests.failing();
        let is_new =
            |name: &String| base.tests.unnamed_passes == 0 && !base.tests.named.contains_key(name);
        let mut flaky = candidate.flaky.iter().chain(guard.iter().flat_map(|guard| &guard.flaky));
        flaky.any(|name| name == WHOLE_CHECK || red_before.contains(name) || is_new(name))
    }
}

/// What the checks alone say about a criterion.
pub fn assess(terms: &Terms, observed: &[ObservedCheck]) -> Assessment {
    let first = |is: &dyn Fn(&ObservedCheck) -> bool| observed.iter().find(|seen| is(seen));
    let name =
        |seen: &ObservedCheck| format!("check {}, {},", seen.check.id, seen.check.action.label());

    if let Some((seen, why)) = observed.iter().find_map(|seen| Some((seen, seen.failure()?))) {
        return Assessment::new(Evidence::Failed, format!("{} failed: {why}", name(seen)));
    }
    if let Some(seen) = first(&|seen| seen.trial.candidate.status == Status::CouldNotRun) {
        let reason = format!("{} could not run: {}", name(seen), seen.trial.candidate.cause);
        return Assessment::unverified(Gap::CouldNotRun, reason);
    }
    if let Some(seen) = first(&|seen| seen.failed_guard().is_some()) {
        let reason = format!(
            "{} passes only with the worker's changes to the tests, or to how they run",
            name(seen)
        );
        return Assessment::unverified(Gap::TestsChanged, reason);
    }
    if let Some(seen) = first(&ObservedCheck::is_flaky) {
        let reason = format!("{} failed, then passed on a second run", name(seen));
        return Assessment::unverified(Gap::Flaky, reason);
    }

    // That a file exists says little when there is anything else to go by.
    let is_artifacts = |seen: &ObservedCheck| matches!(seen.check.action, Action::Artifacts { .. });
    let only_artifacts = observed.iter().all(is_artifacts) && terms.judge_only.is_none();
    let telling =
        |seen: &ObservedCheck| !seen.cannot_fail() && (only_artifacts || !is_artifacts(seen));
    if let Some(seen) = first(&|seen| telling(seen) && seen.was_red()) {
        let reason = format!("{} failed before the work and passes now", name(seen));
        return Assessment::new(Evidence::Proved, reason);
    }
    if terms.preserves && first(&|seen| telling(seen) && seen.trial.base.passed()).is_some() {
        return Assessment::new(Evidence::Held, "its checks pass before and after the work");
    }
    if first(&|seen| telling(seen) && seen.own_test_is_red).is_some() {
        let reason = "the worker's own test fails on the old code and passes now";
        return Assessment { own_tests: true, ..Assessment::new(Evidence::Proved, reason) };
    }
    if first(&telling).is_some() {
        Assessment::unverified(Gap::NeverRed, "its checks pass, but none failed on the old code")
    } else if let Some(why) = &terms.judge_only {
        Assessment::unverified(Gap::NeedsJudge, format!("only a judge can decide it: {why}"))
    } else if let Some(seen) = first(&ObservedCheck::cannot_fail) {
        Assessment::unverified(Gap::CannotFail, format!("{} cannot fail", name(seen)))
    } else {
        Assessment::unverified(Gap::NoCheck, "it has no check")
    }
}

impl Evidence {
    pub fn is_met(self) -> bool {
        !matches!(self, Self::Failed | Self::Unverified)
    }
}

#[cfg(test)]
mod tests {
    use super::Evidence::{Failed, Held, Proved, Unverified};
    use super::*;
    use crate::outcome::{sketch, sketch_trial};

    fn observed(command: &str, trial: &str) -> ObservedCheck {
        ObservedCheck {
            check: Check { id: crate::id::CheckId::of(1, 1), action: Action::command(command) },
            trial: sketch_trial(trial),
            needs_additions: false,
            own_test_is_red: false,
        }
    }

    fn assessed(preserves: bool, observed: &[ObservedCheck]) -> (Evidence, Option<Gap>) {
        let terms = Terms {
            number: 1,
            checks: vec![],
            interface: vec![],
            preserves,
            judge_only: None,
            may_change: vec![],
            by_hand: None,
        };
        let assessment = assess(&terms, observed);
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
            ("fail a- | pass a+ | fail a-", Unverified, Some(Gap::TestsChanged)),
            ("fail a- | pass a+ a?", Unverified, Some(Gap::Flaky)),
        ] {
            assert_eq!(assessed(false, &[observed("t", trial)]), (evidence, gap), "{trial}");
        }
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
        let mut seen =
            ObservedCheck { needs_additions: true, ..observed("t", "fail f! | pass a+") };
        assert_eq!(assessed(false, &[seen.clone()]), (Unverified, Some(Gap::NeverRed)));
        seen.own_test_is_red = true;
        assert_eq!(assessed(false, &[seen]), (Proved, None));
    }

    #[test]
    fn weakening_a_test_that_may_change_proves_nothing() {
        let mut seen = observed("t", "fail a- | pass a+");
        seen.trial.rebased = Some(sketch("pass a+"));
        assert_eq!(assessed(false, &[seen]), (Unverified, Some(Gap::NeverRed)));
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
