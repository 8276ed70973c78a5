//! What a worker is told about a failed attempt: enough to mend it, and nothing that is hidden.

use std::collections::BTreeSet;

use ouroboros_core::contract::Action;
use ouroboros_core::evidence::{CriterionResult, Evidence, Gap, ObservedCheck};
use ouroboros_core::id::CheckId;
use ouroboros_core::mechanical::{ProjectCheckResult, Standing};
use ouroboros_core::outcome::Outcome;
use ouroboros_core::probe::LostProof;
use ouroboros_core::seed::Seed;
use ouroboros_core::text;
use ouroboros_toolchains::calls_test_runner;
use serde::Serialize;

const SHOWN_OUTPUT: usize = 2_000;

#[derive(Debug, Clone, Default, Serialize)]
pub(super) struct RetryHint {
    pub(super) says: String,
    /// Output or code, which is not ours.
    shows: Option<String>,
    pub(super) criterion: Option<usize>,
    /// The authored check that this reveals.
    pub(super) check: Option<CheckId>,
}

impl RetryHint {
    pub(super) fn new(says: String) -> Self {
        Self { says, ..Self::default() }
    }

    /// For a result at a unit's gate, if another attempt could improve it. A check that the hint
    /// reveals is added to `shown`.
    pub(super) fn for_criterion(
        seed: &Seed,
        result: &CriterionResult,
        shown: &mut BTreeSet<CheckId>,
    ) -> Option<Self> {
        let number = result.number;
        let has_test_runner = result.checks.iter().any(|seen| seen.trial.candidate.tests.reported);
        let hint = match (result.assessment.evidence, result.assessment.gap) {
            (Evidence::Failed, _) => Self::for_failure(seed, result, shown)?,
            (_, Some(Gap::TestsChanged)) => Self::for_failed_guard(seed, result)?,
            (_, Some(Gap::LostProof)) => {
                Self::for_lost_proof(number, result.checks.iter().find_map(|seen| seen.lost_proof)?)
            }
            (_, Some(Gap::NeverRed)) if has_test_runner => Self::new(format!(
                "Nothing shows that criterion {number} is met: the tests pass on the old code too. \
                 Do the work, and add a test to the project's suite that fails without it."
            )),
            (_, Some(Gap::Flaky)) => {
                Self::new(format!("Criterion {number} holds on some runs and not on others."))
            }
            _ => return None,
        };
        Some(Self { criterion: Some(number), ..hint })
    }

    /// For a criterion that passed its own gate, and fails on the merged work.
    pub(super) fn for_broken_criterion(seed: &Seed, result: &CriterionResult) -> Self {
        let says = format!(
            "Your change broke criterion {}, which must still hold: {}",
            result.number, result.description
        );
        let failed = result.checks.iter().find(|seen| seen.failure().is_some());
        let shows = failed.and_then(|seen| harmless_output(seed, seen, &seen.trial.candidate));
        Self { shows, ..Self::new(says) }
    }

    pub(super) fn for_project_check(seed: &Seed, result: &ProjectCheckResult) -> Self {
        let failed_run = result.trial.as_ref().map(|trial| match result.standing {
            Standing::TestsChanged => trial.deciding(),
            _ => &trial.candidate,
        });
        let (kind, reason) = (result.kind.name(), &result.reason);
        let says = if result.tests_not_run {
            format!(
                "The work cannot be approved, because {reason}. Declare the test runner and its \
                 packages in the project's manifest, with the usual command that runs the tests. \
                 If the cause is outside the project, change nothing."
            )
        } else {
            format!("The project's {kind} check does not pass: {reason}")
        };
        let shows = failed_run.map(|outcome| output_of(seed, outcome));
        Self { shows, ..Self::new(seed.without_secrets(&says)) }
    }

    /// `own_diff` is what the worker had done to the files that are in conflict.
    pub(super) fn for_conflict(conflicts: &[String], own_diff: &str) -> Self {
        let says = format!(
            "Other work was merged first, and conflicts with yours in: {}. Text files now hold \
             both sides between conflict markers. A file whose name has `~merged` or `~yours` was \
             in the way of a folder or a link. Make both sides work, and leave no such marker or \
             name. Your own change to these files was:",
            conflicts.join(", ")
        );
        Self { shows: Some(text::clip(own_diff, 4 * SHOWN_OUTPUT).into()), ..Self::new(says) }
    }

    fn for_failed_guard(seed: &Seed, result: &CriterionResult) -> Option<Self> {
        let mut checks = result.checks.iter();
        let (seen, guard) = checks.find_map(|seen| Some((seen, seen.failed_guard()?)))?;
        let says = format!(
            "Criterion {} passes only because you changed tests or how they are run. \
             Put those back, and make the code pass them. If the task cannot be done without that \
             change, keep it: a person will read it.",
            result.number
        );
        Some(Self { shows: harmless_output(seed, seen, guard), ..Self::new(says) })
    }

    /// It says what was done to the worker's own files, and nothing of the check.
    fn for_lost_proof(number: usize, lost: LostProof) -> Self {
        let advice = match lost {
            LostProof::EmptiedFunctions => {
                "your tests still pass when the functions that they are for return at once with a \
                 made-up value. Finish the code if it is not done, and have the tests call the real \
                 code and assert its exact results"
            }
            LostProof::AlteredExpectations => {
                "the tests still pass when they are made to expect other results. The code must \
                 work its results out, and neither read them from the tests nor bend how they are \
                 compared"
            }
            LostProof::RemovedSuppressions => {
                "it fails as before once the suppressions that you added are taken out. Remove \
                 them, and correct what they hide"
            }
        };
        Self::new(format!("Nothing shows that criterion {number} is met: {advice}."))
    }

    /// Reveals a failed authored check, but only while another of the criterion's stays hidden.
    /// Otherwise it would pay to fit the code to the checks.
    fn for_failure(
        seed: &Seed,
        result: &CriterionResult,
        shown: &mut BTreeSet<CheckId>,
    ) -> Option<Self> {
        let is_shown = |seen: &ObservedCheck| shown.contains(&seen.check.id);
        let scripted = result.checks.iter().filter(|seen| seen.check.action.script().is_some());
        let can_spare_one = scripted.filter(|seen| !is_shown(seen)).count() > 1;

        let failed: Vec<_> = result.checks.iter().filter(|seen| seen.failure().is_some()).collect();
        let known = failed.iter().find(|seen| is_shown(seen));
        let spared = failed.iter().find(|seen| can_spare_one && seen.check.action.is_authored());
        let Some(seen) = known.or(spared) else {
            return Self::for_hidden_failure(seed, result.number, failed.first()?);
        };

        let (id, why) = (&seen.check.id, seen.failure()?);
        shown.insert(id.clone());
        let says = format!(
            "Criterion {} fails check {id}: {why}. The check, then its output:",
            result.number
        );
        let check = serde_json::json!(seen.check.action);
        let shows = format!("{check}\n\n{}", output_of(seed, &seen.trial.candidate));
        Some(Self { shows: Some(shows), check: Some(id.clone()), ..Self::new(says) })
    }

    fn for_hidden_failure(seed: &Seed, number: usize, seen: &ObservedCheck) -> Option<Self> {
        let candidate = &seen.trial.candidate;
        // The names of failing tests are output too, and the code under test can choose them.
        let could_echo_input = seen.check.action.is_authored()
            || !candidate.tests.failing().is_empty() && !runs_projects_tests(seen);
        // But a command that the worker's own files name is nothing that it could learn from us.
        let is_own_typo =
            seen.trial.work_mentions_missing_command && candidate.missing_command().is_some();
        let why = if could_echo_input && !is_own_typo {
            "it tries inputs that you are not shown".into()
        } else {
            seen.failure()?
        };
        let says = format!("Criterion {number} fails a hidden check: {why}.");
        let shows = harmless_output(seed, seen, candidate);
        Some(Self { shows, ..Self::new(seed.without_secrets(&says)) })
    }
}

/// The output of a hidden check, if it comes from the project's own tests or compiler, which the
/// worker can run anyway. Any other output could echo the check's input or its expected value.
fn harmless_output(seed: &Seed, seen: &ObservedCheck, outcome: &Outcome) -> Option<String> {
    let has_findings = !outcome.tests.failing().is_empty() || !outcome.diagnostics.is_empty();
    (runs_projects_tests(seen) && has_findings).then(|| output_of(seed, outcome))
}

/// It is decided by the command and the base alone, since a worker's code can print like any
/// runner.
fn runs_projects_tests(seen: &ObservedCheck) -> bool {
    let Action::Command { command, .. } = &seen.check.action else { return false };
    // Quotes and redirections are how a command carries input of its own.
    let has_own_input = command.contains(['\n', '<', '>', '"', '\'']);
    !has_own_input
        && (seen.trial.old_tests_on_old_code().tests.reported || calls_test_runner(command))
}

fn output_of(seed: &Seed, outcome: &Outcome) -> String {
    text::clip(&seed.without_secrets(outcome.output.trim()), SHOWN_OUTPUT).into()
}

#[cfg(test)]
mod tests {
    use ouroboros_core::contract::{Case, Terms};
    use ouroboros_core::evidence::assess;
    use ouroboros_core::seed::Criterion;
    use ouroboros_core::sketch;

    use super::*;

    fn case(command: &str) -> Action {
        Action::Case(
            serde_json::from_value::<Case>(serde_json::json!({"command": command})).unwrap(),
        )
    }

    /// All that a worker reads when each of `actions` has gone as `trial` says, and printed `OUT`.
    fn told(actions: &[Action], trial: &str, shown: &mut BTreeSet<CheckId>) -> String {
        let mut terms = Terms::of_criterion(1, &Criterion::new("c"));
        for action in actions {
            terms.add(action.clone());
        }
        let mut trial = sketch::trial(trial);
        trial.candidate.output = "OUT".into();
        trial.work_mentions_missing_command = trial.candidate.missing_command() == Some("typo");
        let observe = |check| ObservedCheck::new(check, trial.clone());
        let checks: Vec<_> = terms.checks.iter().cloned().map(observe).collect();
        let result = CriterionResult {
            number: 1,
            description: String::new(),
            assessment: assess(&terms, &checks),
            by_hand: None,
            checks,
        };
        let hint = RetryHint::for_criterion(&Seed::default(), &result, shown);
        hint.map(|hint| hint.says + &hint.shows.unwrap_or_default()).unwrap_or_default()
    }

    #[test]
    fn only_output_of_the_projects_own_tests_is_shown() {
        for (action, trial, is_shown) in [
            (Action::command("pytest"), "fail | fail a-", true),
            (Action::command("./run"), "fail a- | fail a-", true),
            (Action::command("./run"), "fail | fail a-", false),
            (Action::command("pytest -k 'secret'"), "fail a- | fail a-", false),
            (case("pytest"), "fail a- | fail a-", false),
        ] {
            let told = told(&[action], trial, &mut BTreeSet::new());
            assert_eq!(told.contains("OUT"), is_shown, "{trial}: {told}");
        }
    }

    #[test]
    fn the_last_hidden_check_is_never_revealed() {
        let (checks, mut shown) = ([case("first"), case("second")], BTreeSet::new());
        for _attempt in 1..=3 {
            let told = told(&checks, "fail | fail", &mut shown);
            assert!(told.contains("first") && !told.contains("second"), "{told}");
        }
        assert!(!told(&checks[..1], "fail | fail", &mut BTreeSet::new()).contains("first"));
    }

    #[test]
    fn a_worker_hears_of_its_typo_and_not_of_what_it_cannot_mend() {
        for action in [Action::command("./run"), case("./run")] {
            let told = |trial| told(std::slice::from_ref(&action), trial, &mut BTreeSet::new());
            assert!(told("fail | none:typo").contains("`typo`"));
            for beyond_the_worker in ["fail | none:jq", "bad | bad", "slow | slow", "slow | pass"] {
                assert_eq!(told(beyond_the_worker), "");
            }
        }
    }
}
