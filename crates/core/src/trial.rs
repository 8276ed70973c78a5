//! One check on each tree that has a say, and what its outcomes mean when they are read together.
//!
//! The `verifier` crate builds the trees and fills a [`Trial`] in. It asks the methods here whether
//! another tree is needed, so that every rule about outcomes is in this crate.

use serde::{Deserialize, Serialize};

use crate::outcome::{Ending, Outcome, Status, Test, Tests};
use crate::text::some_of;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    pub base: Outcome,
    /// On the base's code with the candidate's third-party packages, if the base could not run it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_with_new_packages: Option<Outcome>,
    /// On the base's code with the tests that were allowed to change, if any did.
    #[serde(rename = "rebased")]
    pub base_with_allowed_tests: Option<Outcome>,
    pub candidate: Outcome,
    #[serde(flatten)]
    pub guard: GuardRun,
    /// The candidate's run missed a command that the check does not name itself, and the work has
    /// added or removed a mention of that command.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub work_mentions_missing_command: bool,
    /// The guard run has the work's changes to tests wherever those mean the same. So an old test
    /// may be there under another name.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keeps_tests_that_mean_the_same: bool,
}

/// The check on the candidate with the test material as the base had it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredGuardRun", into = "StoredGuardRun")]
pub enum GuardRun {
    /// No test material that bears on the check was touched, or the check fails as it is.
    NotNeeded,
    Ran(Outcome),
    /// The check has nothing to run without what the worker added. So the additions stay, and
    /// only the rest goes back. If there is no rest, the candidate's own run decides.
    NothingToRun {
        with_additions: Option<Outcome>,
    },
}

#[derive(Serialize, Deserialize)]
struct StoredGuardRun {
    guard: Option<Outcome>,
    #[serde(default)]
    needs_additions: bool,
}

impl From<StoredGuardRun> for GuardRun {
    fn from(StoredGuardRun { guard, needs_additions }: StoredGuardRun) -> Self {
        if needs_additions {
            return Self::NothingToRun { with_additions: guard };
        }
        guard.map_or(Self::NotNeeded, Self::Ran)
    }
}

impl From<GuardRun> for StoredGuardRun {
    fn from(run: GuardRun) -> Self {
        Self { needs_additions: run.needs_additions(), guard: run.outcome().cloned() }
    }
}

impl GuardRun {
    /// The outcome that must pass as well as the candidate's, if there is one.
    pub fn outcome(&self) -> Option<&Outcome> {
        match self {
            Self::NotNeeded => None,
            Self::Ran(outcome) => Some(outcome),
            Self::NothingToRun { with_additions } => with_additions.as_ref(),
        }
    }

    pub fn outcome_mut(&mut self) -> Option<&mut Outcome> {
        match self {
            Self::NotNeeded => None,
            Self::Ran(outcome) => Some(outcome),
            Self::NothingToRun { with_additions } => with_additions.as_mut(),
        }
    }

    pub fn needs_additions(&self) -> bool {
        matches!(self, Self::NothingToRun { .. })
    }
}

/// What a check says of the candidate, before the guard run is heard.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CandidateResult {
    Passed,
    /// The work is at fault, for this reason.
    Failed(String),
    /// An outside tool, the sandbox or the check itself is at fault.
    CouldNotRun,
    /// It timed out, as it did before the work. So it is the limit that seems to be at fault.
    NeverFinishes,
}

impl Trial {
    pub fn new(base: Outcome, candidate: Outcome) -> Self {
        Self {
            base,
            base_with_new_packages: None,
            base_with_allowed_tests: None,
            candidate,
            guard: GuardRun::NotNeeded,
            work_mentions_missing_command: false,
            keeps_tests_that_mean_the_same: false,
        }
    }

    /// Each run that a person is shown, with the name of its tree.
    pub fn by_tree(&self) -> impl Iterator<Item = (&'static str, &Outcome)> {
        let all = [
            ("base", Some(&self.base).filter(|base| base.ending != Some(Ending::NotNeeded))),
            ("base with new packages", self.base_with_new_packages.as_ref()),
            ("candidate", Some(&self.candidate)),
            ("guard run", self.guard.outcome()),
        ];
        all.into_iter().filter_map(|(tree, outcome)| Some((tree, outcome?)))
    }

    /// Whether it passes on the candidate, and in the guard run if there is one.
    pub fn passes_with_the_work(&self) -> bool {
        self.candidate.passed() && self.guard.outcome().is_none_or(Outcome::passed)
    }

    /// Whether the check came to a result on the candidate, so that a guard run can be compared.
    pub fn candidate_ran(&self) -> bool {
        self.candidate.status != Status::CouldNotRun && !self.candidate.timed_out()
    }

    /// Whether the base may have lacked only a package that the work declares. If that is a linter,
    /// what it now finds may all be old.
    pub fn needs_base_with_new_packages(&self) -> bool {
        self.base.status == Status::CouldNotRun
            && (self.candidate.passed() || self.candidate.fails_with_findings())
    }

    /// The run on the base, with the new packages if it could not run without them.
    pub fn old_tests_on_old_code(&self) -> &Outcome {
        self.base_with_new_packages.as_ref().unwrap_or(&self.base)
    }

    /// The same with the changes to the tests that were allowed, if there were any.
    pub fn allowed_tests_on_old_code(&self) -> &Outcome {
        self.base_with_allowed_tests.as_ref().unwrap_or(self.old_tests_on_old_code())
    }

    pub fn old_tests_fail_on_old_code(&self) -> bool {
        match &self.base_with_new_packages {
            // The candidate runs with these same packages, so what is still missing is the
            // project's own, whatever it looked like.
            Some(outcome) => !outcome.passed() && !outcome.timed_out(),
            None => self.base.is_red(),
        }
    }

    /// Whether the old code fails both the old tests and those that were allowed in their place.
    /// Weakening a test that may change is no fault, but it proves nothing.
    pub fn allowed_tests_fail_on_old_code(&self) -> bool {
        self.old_tests_fail_on_old_code()
            && self.base_with_allowed_tests.as_ref().is_none_or(Outcome::is_red)
    }

    pub fn candidate_result(&self) -> CandidateResult {
        match self.candidate.status {
            Status::Passed => CandidateResult::Passed,
            Status::Failed if self.candidate.timed_out() && self.base.timed_out() => {
                CandidateResult::NeverFinishes
            }
            Status::Failed => CandidateResult::Failed(self.candidate.cause.clone()),
            Status::CouldNotRun => match self.command_that_the_work_misses() {
                Some(command) => CandidateResult::Failed(format!(
                    "the work calls `{command}`, and there is no such command"
                )),
                None => CandidateResult::CouldNotRun,
            },
        }
    }

    /// Tells a typo in the work from a tool that is not installed. A shell says the same of both.
    ///
    /// If the worker's `todo.sh` now calls `ad_item`, that is the work's fault, and another attempt
    /// can mend it. If the check calls `jq`, or the base missed `jq` too, no attempt can.
    pub fn command_that_the_work_misses(&self) -> Option<&str> {
        let command = self.candidate.missing_command()?;
        let is_new = self.base.missing_command() != Some(command);
        (self.base.passed() || is_new && self.work_mentions_missing_command).then_some(command)
    }

    /// Whether the check seems to have nothing to run without what the worker added, so that it is
    /// fair to leave those additions in. `guard` is its run without them.
    ///
    /// `pytest tests/test_new.py` has nothing to run until a worker writes that file. No message
    /// for that is alike in every tool, so it is told by what is absent: nothing that the guard run
    /// lost, or found fault with, was there on the base. Two cheats fail that:
    ///
    /// - A worker deletes a function, and supplies it in a new `conftest.py`. The guard run names no
    ///   failing test, since the old ones no longer load. But they ran on the base.
    /// - A lint is red, and a worker ignores its findings in a new `ruff.toml`. The guard run names
    ///   no test at all. But it has findings, as the base had.
    pub fn has_nothing_to_run(&self, guard: &Outcome) -> bool {
        let has_failing_test = guard.tests.named_as(&[Test::Failed]).next().is_some();
        let lacks_something = !guard.passed() || guard.tests.found_none();
        if has_failing_test || guard.timed_out() || !lacks_something {
            return false;
        }

        let before = self.allowed_tests_on_old_code();
        // A script names no tests, so only its passing shows that it had something to run.
        let had_all_it_needs = before.passed() && !before.tests.found_none();
        let still_finds_fault = before.fails_with_findings() && guard.fails_with_findings();
        let has_lost_tests = !self.lost_in(guard).is_empty();
        !(had_all_it_needs || still_finds_fault || has_lost_tests || before.timed_out())
    }

    /// Whether `guard` may have failed only because its command demands some share of coverage,
    /// which new code cannot have without its new tests. Not every tool says so, so it is told by
    /// the rest: coverage was measured, every old test passes, and nothing else was found.
    pub fn may_lack_only_coverage(&self, guard: &Outcome) -> bool {
        let passes_old_tests = guard.tests.passes() > 0
            && guard.tests.failing().is_empty()
            && self.lost_in(guard).is_empty();
        self.candidate.passed()
            && guard.is_red()
            && guard.coverage.is_some()
            && guard.diagnostics.is_empty()
            && passes_old_tests
    }

    /// Whether only the worker's tests were reported, so that any that was added to an old file
    /// can be told apart from what that file did before.
    pub fn runs_only_new_tests(&self) -> bool {
        self.old_tests_on_old_code().tests.ran() == 0 && self.candidate.tests.ran() > 0
    }

    /// Whether the guard run fails in some way that the candidate's own run does not.
    pub fn guard_run_is_worse(&self) -> bool {
        let (now, Some(guard)) = (&self.candidate, self.guard.outcome()) else { return false };
        let fails_alike = !now.passed()
            && guard.tests.failing_since(&now.tests).is_empty()
            && guard.tests.incomplete() == now.tests.incomplete()
            && guard.diagnostics.keys().all(|finding| now.diagnostics.contains_key(finding));
        !guard.passed() && !fails_alike
    }

    /// The run whose tests are counted: the guard run, or the candidate's if there is none.
    pub fn deciding(&self) -> &Outcome {
        self.guard.outcome().unwrap_or(&self.candidate)
    }

    /// Why the deciding run had too few tests to count as a pass.
    pub fn shortfall(&self) -> Option<String> {
        let lost = self.lost_in(self.deciding());
        (!lost.is_empty())
            .then(|| format!("tests that ran before the work no longer run: {}", some_of(&lost)))
    }

    /// The tests that `run` lacks. It must have those of the base, but for any that was allowed to go.
    fn lost_in(&self, run: &Outcome) -> Vec<String> {
        let owed =
            self.old_tests_on_old_code().tests.shared_with(&self.allowed_tests_on_old_code().tests);
        if self.keeps_tests_that_mean_the_same && run.tests.ran() >= owed.ran() {
            return vec![];
        }
        run.tests.lost_since(&owed)
    }

    /// The tests that pass on the candidate and did not on the base. If any that failed there is
    /// among them, only those, since the others are the worker's.
    pub fn newly_passing(&self) -> Vec<String> {
        let before = &self.old_tests_on_old_code().tests;
        let passing_after = |result| -> Vec<String> {
            let passing = self.deciding().tests.named_as(&[Test::Passed]);
            passing.filter(|name| before.named.get(*name) == result).cloned().collect()
        };
        let mended = passing_after(Some(&Test::Failed));
        if mended.is_empty() && before.unnamed_passes == 0 { passing_after(None) } else { mended }
    }

    /// Tests that the work removed or skipped, although they still pass.
    pub fn removed_tests(&self) -> Vec<String> {
        let removed = |guard: &Outcome| self.candidate.tests.lost_since(&guard.tests);
        self.guard.outcome().map(removed).unwrap_or_default()
    }

    /// Whether a worker's new tests show the change: one of them fails on the old code, and passes
    /// on the candidate. Both runs are on the old code, one `without` those tests and one `with`.
    ///
    /// | Without | With | Candidate | Shown? |
    /// |---|---|---|---|
    /// | `a` passes | `new` fails | `new` passes | Yes |
    /// | `a` fails | `a` fails | `a` passes | No: the failure is not the new tests' |
    /// | `a` passes | the new file does not import | its tests pass | Yes: it needs the new code |
    /// | `a` passes | the new file does not import | its tests are skipped | No |
    pub fn is_shown_by_new_tests(&self, without: &Outcome, with: &Outcome) -> bool {
        if !with.is_red() {
            return false;
        }
        let now = &self.candidate.tests;
        let is_new_failure = |name: &&String| without.tests.named.get(*name) != Some(&Test::Failed);
        let passes_now = |name: &String| match now.named.get(name) {
            Some(test) => *test == Test::Passed,
            None => now.unnamed_passes > 0 || now.passes_elsewhere(name),
        };
        if with.tests.named_as(&[Test::Failed]).filter(is_new_failure).any(passes_now) {
            return true;
        }

        let unloaded: Vec<_> = with.tests.named_as(&[Test::NotLoaded]).collect();
        let is_newly_unloaded = if unloaded.is_empty() {
            // A compiler stops before any file of tests is named.
            with.tests.ran() == 0 && without.passed()
        } else {
            unloaded.iter().any(|file| !without.tests.named.contains_key(*file))
        };
        // What does not load has no names, so it must at least not be skipped on the candidate.
        let skipped = |tests: &Tests| tests.named_as(&[Test::Skipped]).count();
        is_newly_unloaded && skipped(now) <= skipped(&self.old_tests_on_old_code().tests)
    }

    pub fn has_new_tests(&self) -> bool {
        !self.new_tests(&Outcome::default()).is_empty()
    }

    /// Each passing test that the base does not have, and whether it fails in the run of the
    /// candidate's tests on the base's code.
    pub fn new_tests(&self, on_old_code: &Outcome) -> Vec<(String, bool)> {
        let may_fail = !on_old_code.passed() && !on_old_code.timed_out();
        let fails = |name| may_fail && on_old_code.tests.named.get(name) != Some(&Test::Passed);
        let passing = self.candidate.tests.named_as(&[Test::Passed]);
        let new =
            passing.filter(|name| !self.old_tests_on_old_code().tests.named.contains_key(*name));
        new.map(|name| (name.clone(), fails(name))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sketch;

    #[test]
    fn a_guard_run_is_excused_only_if_it_lost_nothing_that_ran_before() {
        for (base, guard, is_excused) in [
            ("fail", "fail", true),
            ("fail new!", "fail new!", true),
            ("fail a+ new!", "fail a+ new!", true),
            ("pass 0", "pass 0", true),
            ("none", "fail", true),
            ("pass a+", "fail file!", false),
            ("fail a+ b-", "fail file!", false),
            ("pass a+", "pass 0", false),
            ("pass", "fail", false),
            ("fail a-", "fail a-", false),
            ("fail", "slow", false),
            ("slow", "fail", false),
            ("fail", "pass", false),
            ("fail a*", "fail a*", false),
            ("fail", "fail a*", true),
            ("fail new! a*", "fail new! a*", true),
        ] {
            let trial = sketch::trial(&format!("{base} | pass"));
            let found = trial.has_nothing_to_run(&sketch::outcome(guard));
            assert_eq!(found, is_excused, "{base} | {guard}");
        }
    }

    #[test]
    fn a_missing_command_is_the_works_fault_only_if_the_work_brought_it_about() {
        for (trial, is_mentioned, is_works_fault) in [
            ("fail | none:ad_item", true, true),
            ("none:jq | none:ad_item", true, true),
            ("pass | none:add_item", false, true),
            ("fail | none:jq", false, false),
            ("none:jq | none:jq", true, false),
            ("pass | none", true, false),
        ] {
            let found =
                Trial { work_mentions_missing_command: is_mentioned, ..sketch::trial(trial) };
            let has_failed = matches!(found.candidate_result(), CandidateResult::Failed(_));
            assert_eq!(has_failed, is_works_fault, "{trial}");
        }
    }

    #[test]
    fn new_tests_show_the_change_only_by_a_failure_of_their_own() {
        for (without, with, candidate, is_shown) in [
            ("pass a+", "fail a+ new-", "pass a+ new+", true),
            ("fail a-", "fail a- new+", "pass a+ new+", false),
            ("pass a+", "fail a+ file!", "pass a+ new+", true),
            ("pass a+", "fail a+ file!", "pass a+ new~", false),
            ("pass a+", "fail", "pass a+ new+", true),
            ("pass a+", "slow", "pass a+ new+", false),
            ("pass a+", "slow a+ new-", "pass a+ new+", false),
        ] {
            let trial = sketch::trial(&format!("pass a+ | {candidate}"));
            let [without, with] = [without, with].map(sketch::outcome);
            assert_eq!(trial.is_shown_by_new_tests(&without, &with), is_shown, "{with:?}");
        }
    }

    #[test]
    fn a_guard_run_is_stored_as_it_was_released() {
        let outcome = sketch::outcome("pass");
        for (guard, has_outcome, needs_additions) in [
            (GuardRun::NotNeeded, false, false),
            (GuardRun::Ran(outcome.clone()), true, false),
            (GuardRun::NothingToRun { with_additions: None }, false, true),
            (GuardRun::NothingToRun { with_additions: Some(outcome) }, true, true),
        ] {
            let trial = Trial { guard, ..sketch::trial("fail | pass") };
            let stored = serde_json::json!(trial);
            assert_eq!(stored["guard"].is_object(), has_outcome);
            assert_eq!(stored["needs_additions"], needs_additions);
            assert_eq!(serde_json::from_value::<Trial>(stored).unwrap(), trial);
        }
    }
}
