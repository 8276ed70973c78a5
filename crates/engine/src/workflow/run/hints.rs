//! What a worker is told about a failed attempt: enough to mend it, and nothing that is hidden.

use ouroboros_core::contract::Action;
use ouroboros_core::event::Merge;
use ouroboros_core::evidence::{Evidence, Gap, ObservedCheck};
use ouroboros_core::id::{CheckId, CommitId};
use ouroboros_core::mechanical::{ProjectCheckResult, Standing};
use ouroboros_core::outcome::Outcome;
use ouroboros_core::seed::Seed;
use ouroboros_core::verdict::CriterionResult;
use ouroboros_core::{regex, text};
use ouroboros_workspace::Repository;
use serde::Serialize;

use super::unit::UnitRun;
use crate::Result;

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

    /// For a criterion that passed its own gate, and fails on the merged work.
    pub(super) fn broke(seed: &Seed, result: &CriterionResult) -> Self {
        let says = format!(
            "Your change broke criterion {}, which must still hold: {}",
            result.number, result.description
        );
        let failed = result.checks.iter().find(|seen| seen.failure().is_some());
        Self {
            shows: failed.and_then(|seen| test_output(seed, seen, &seen.trial.candidate)),
            ..Self::new(says)
        }
    }

    pub(super) fn of_finding(seed: &Seed, finding: &ProjectCheckResult) -> Self {
        let run = finding.trial.as_ref().map(|trial| match &trial.guard {
            Some(guard) if finding.standing == Standing::TestsChanged => guard,
            _ => &trial.candidate,
        });
        let says = format!(
            "The project's {} check does not pass: {}",
            finding.kind.name(),
            finding.reason
        );
        Self { shows: run.map(|run| shown(seed, run)), ..Self::new(seed.without_secrets(&says)) }
    }

    pub(super) fn of_conflict(
        repository: &Repository,
        unit_base: &CommitId,
        work: &CommitId,
        merge: &Merge,
    ) -> Result<Self> {
        let diffs = merge.conflicts.iter().map(|path| repository.diff(unit_base, work, path));
        let diffs = diffs.collect::<Result<Vec<_>, _>>()?.join("\n");
        let says = format!(
            "Other work was merged first, and conflicts with yours in: {}. Text files now hold both sides between \
             conflict markers. A file whose name has `~merged` or `~yours` was in the way of a folder or a link. \
             Make both sides work, and leave no such marker or name. Your own change to these files was:",
            merge.conflicts.join(", ")
        );
        Ok(Self { shows: Some(text::clip(&diffs, 4 * SHOWN_OUTPUT).into()), ..Self::new(says) })
    }
}

impl UnitRun<'_> {
    /// A hint for each result that another attempt could improve.
    pub(super) fn hints(&mut self, results: &[CriterionResult]) -> Vec<RetryHint> {
        results
            .iter()
            .filter_map(|result| {
                Some(RetryHint { criterion: Some(result.number), ..self.hint(result)? })
            })
            .collect()
    }

    fn hint(&mut self, result: &CriterionResult) -> Option<RetryHint> {
        let seed = self.delivery.run.seed();
        let number = result.number;
        match (result.assessment.evidence, result.assessment.gap) {
            (Evidence::Failed, _) => self.failure(result),
            (_, Some(Gap::TestsChanged)) => {
                let guard = |seen| Some((seen, ObservedCheck::failed_guard(seen)?));
                let (seen, guard) = result.checks.iter().find_map(guard)?;
                let says = format!(
                    "Criterion {number} passes only because you changed tests or how they are run. \
                     Put those back, and make the code pass them."
                );
                Some(RetryHint { shows: test_output(seed, seen, guard), ..RetryHint::new(says) })
            }
            (_, Some(Gap::NeverRed))
                if result.checks.iter().any(|seen| seen.trial.candidate.tests.reported) =>
            {
                Some(RetryHint::new(format!(
                    "Nothing shows that criterion {number} is met: the tests pass on the old code too. \
                     Do the work, and add a test to the project's suite that fails without it."
                )))
            }
            (_, Some(Gap::Flaky)) => Some(RetryHint::new(format!(
                "Criterion {number} holds on some runs and not on others."
            ))),
            _ => None,
        }
    }

    fn failure(&mut self, result: &CriterionResult) -> Option<RetryHint> {
        let seed = self.delivery.run.seed();
        let number = result.number;
        let hidden = |seen: &&ObservedCheck| {
            seen.check.action.script().is_some() && !self.shown.contains(&seen.check.id)
        };
        // One check must stay hidden, or fitting the code to the checks would pay.
        let can_spare = result.checks.iter().filter(hidden).count() > 1;
        let failed = || result.checks.iter().filter(|seen| seen.failure().is_some());
        let known = failed().find(|seen| self.shown.contains(&seen.check.id));
        if let Some(seen) =
            known.or_else(|| failed().find(|seen| can_spare && seen.check.action.is_authored()))
        {
            let id = &seen.check.id;
            self.shown.insert(id.clone());
            let check = serde_json::json!(seen.check.action);
            return Some(RetryHint {
                shows: Some(format!("{check}\n\n{}", shown(seed, &seen.trial.candidate))),
                check: Some(id.clone()),
                ..RetryHint::new(format!(
                    "Criterion {number} fails check {id}: {}. The check, then its output:",
                    seen.failure()?
                ))
            });
        }
        let seen = failed().next()?;
        // The names of failing tests are output too.
        let names_tests = !seen.trial.candidate.tests.failing().is_empty();
        let why = if seen.check.action.is_authored() || names_tests && !runs_own_tests(seen) {
            "it tries inputs that you are not shown".into()
        } else {
            seen.failure()?
        };
        let says =
            seed.without_secrets(&format!("Criterion {number} fails a hidden check: {why}."));
        Some(RetryHint {
            shows: test_output(seed, seen, &seen.trial.candidate),
            ..RetryHint::new(says)
        })
    }
}

/// The output of a hidden check, if it comes from the project's own tests or compiler, which the
/// worker can run anyway. Any other output could echo the check's input or its expected value.
fn test_output(seed: &Seed, seen: &ObservedCheck, run: &Outcome) -> Option<String> {
    let has_findings = !run.tests.failing().is_empty() || !run.diagnostics.is_empty();
    (runs_own_tests(seen) && has_findings).then(|| shown(seed, run))
}

/// Decided by the command and the base alone: a worker's code can print like any runner.
fn runs_own_tests(seen: &ObservedCheck) -> bool {
    let Action::Command { command, .. } = &seen.check.action else { return false };
    let runner = regex!(
        r"\b(?:pytest|unittest|jest|vitest|(?:cargo|go|npm|pnpm|yarn|make|node) (?:--)?test)\b"
    );
    !command.contains(['\n', '<', '>', '"', '\''])
        && (seen.trial.base.tests.reported || runner.is_match(command))
}

fn shown(seed: &Seed, run: &Outcome) -> String {
    text::clip(&seed.without_secrets(run.output.trim()), SHOWN_OUTPUT).into()
}
