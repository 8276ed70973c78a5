//! Checks everything on the merged work. What a merge broke goes back to the unit that broke it.

use std::collections::BTreeMap;

use ouroboros_core::candidate::Contribution;
use ouroboros_core::event::Merge;
use ouroboros_core::id::CommitId;
use ouroboros_core::mechanical::{ProjectCheckResult, Standing};

use super::delivery::{Delivery, merges_onto_branch};
use super::hints::RetryHint;
use super::unit::UnitRun;
use crate::Result;
use crate::workflow::context::RunContext;

type Units<'a> = BTreeMap<usize, UnitRun<'a>>;

/// Something that should hold on the merged work, and does not.
struct Breakage {
    /// Absent if it is one of the project's own checks.
    criterion: Option<usize>,
    hint: RetryHint,
    is_of_unrun_tests: bool,
    is_of_test_change: bool,
}

/// Repairs one breakage after another, until there is none or its unit has no attempt left.
///
/// Suppose that units 1 to 4 each passed their own gate and were merged in that order, and that
/// criterion 1 fails on the result. It held at merge 1. Bisecting the merges finds that it first
/// fails at merge 3, so unit 3's worker is told, and gets one more attempt on top of all four.
pub(super) async fn integrate(
    run: &RunContext<'_>,
    delivery: &Delivery,
    units: &mut Units<'_>,
) -> Result<()> {
    // On a resume the journal also has the merges of repairs that are yet to be gone through again.
    let mut merges = merges_onto_branch(run)?;
    merges.retain(|merge| units.get(&merge.unit).is_some_and(|unit| unit.has_made(merge)));

    let mut is_told_of_unrun_tests = false;
    // A later generation is not spent on a change to the tests either.
    let mut is_told_of_test_change =
        run.session.number > 1 || units.values().any(|unit| unit.is_told_of_test_change);
    while let Some(tip) = merges.last().map(|merge| merge.commit.clone()) {
        let contributions = all_contributions(delivery, units);
        let search =
            Search { run, delivery, contributions, is_told_of_unrun_tests, is_told_of_test_change };
        let expected = criteria_that_should_hold(run, delivery, units);
        let Some(breakage) = search.first_breakage(&tip, &expected).await? else { break };
        is_told_of_unrun_tests |= breakage.is_of_unrun_tests;
        is_told_of_test_change |= breakage.is_of_test_change;

        // A criterion cannot have been broken before its own work was merged.
        let has_its_work = |merge: &Merge| {
            breakage.criterion.is_some_and(|n| units[&merge.unit].unit.criteria.contains(&n))
        };
        let earliest = merges.iter().position(has_its_work).unwrap_or(0);
        let culprit = search.first_merge_with(&breakage, &merges, earliest).await?.unit;

        let Some(unit) = units.get_mut(&culprit) else { break };
        let Some(merge) = unit.repair(&tip, breakage.hint).await? else { break };
        merges.push(merge);
    }
    Ok(())
}

pub(super) fn all_contributions(delivery: &Delivery, units: &Units<'_>) -> Vec<Contribution> {
    let new = units.values().flat_map(|unit| &unit.contributions);
    delivery.starting_point.contributions.iter().chain(new).cloned().collect()
}

/// Those that did not fail their unit's gate, and then those that an earlier generation met.
fn criteria_that_should_hold(
    run: &RunContext<'_>,
    delivery: &Delivery,
    units: &Units<'_>,
) -> Vec<usize> {
    let mut criteria = Vec::new();
    for unit in units.values().filter(|unit| !unit.is_unmerged) {
        criteria.extend(unit.unit.criteria.iter().filter(|number| !unit.failing.contains(number)));
    }
    for (number, _) in run.seed().criteria() {
        let is_worked_on = units.values().any(|unit| unit.unit.criteria.contains(&number));
        if !is_worked_on && !delivery.starting_point.open.contains(&number) {
            criteria.push(number);
        }
    }
    criteria
}

struct Search<'a> {
    run: &'a RunContext<'a>,
    delivery: &'a Delivery,
    contributions: Vec<Contribution>,
    /// The cause may be none that a worker can mend, so it gets only one attempt at that.
    is_told_of_unrun_tests: bool,
    /// The change may be right, which is for a person to say. So it too gets only one.
    is_told_of_test_change: bool,
}

impl Search<'_> {
    async fn first_breakage(
        &self,
        commit: &CommitId,
        criteria: &[usize],
    ) -> Result<Option<Breakage>> {
        match self.broken_criterion(commit, criteria).await? {
            Some(breakage) => Ok(Some(breakage)),
            None => self.broken_project_check(commit).await,
        }
    }

    /// Bisects the `merges` from `earliest` on. The last is known to have the breakage.
    async fn first_merge_with<'m>(
        &self,
        breakage: &Breakage,
        merges: &'m [Merge],
        earliest: usize,
    ) -> Result<&'m Merge> {
        let (mut low, mut high) = (earliest, merges.len() - 1);
        while low < high {
            let middle = low.midpoint(high);
            let commit = &merges[middle].commit;
            let found = match breakage.criterion {
                Some(number) => self.broken_criterion(commit, &[number]).await?,
                None => self.broken_project_check(commit).await?,
            };
            match found {
                Some(_) => high = middle,
                None => low = middle + 1,
            }
        }
        Ok(&merges[low])
    }

    async fn broken_criterion(
        &self,
        commit: &CommitId,
        criteria: &[usize],
    ) -> Result<Option<Breakage>> {
        let contract = self.delivery.contract();
        let verifier = self.run.verifier(&contract, commit, &self.contributions, &[]).await?;
        Ok(verifier.first_failed(criteria).await?.map(|failed| Breakage {
            criterion: Some(failed.number),
            hint: RetryHint::for_broken_criterion(self.run.seed(), &failed),
            is_of_unrun_tests: false,
            is_of_test_change: false,
        }))
    }

    async fn broken_project_check(&self, commit: &CommitId) -> Result<Option<Breakage>> {
        let contract = self.delivery.contract();
        let mut verifier = self.run.verifier(&contract, commit, &self.contributions, &[]).await?;
        let mut results = verifier.project_checks().await?;
        let has_failed_guard =
            |result: &ProjectCheckResult| result.standing == Standing::TestsChanged;
        if results.iter().any(has_failed_guard)
            && self.run.allow_requested_test_changes(&mut verifier).await?
        {
            results = verifier.project_checks().await?;
        }
        results.retain(|result| !(self.is_told_of_test_change && has_failed_guard(result)));

        let may_be_mended = |result: &&ProjectCheckResult| {
            let is_as_on_base =
                result.trial.as_ref().is_some_and(|trial| trial.base.was_not_prepared());
            result.tests_not_run && !is_as_on_base && !self.is_told_of_unrun_tests
        };
        let failed = results.iter().find(|result| result.needs_work());
        Ok(failed.or_else(|| results.iter().find(may_be_mended)).map(|broken| Breakage {
            criterion: None,
            hint: RetryHint::for_project_check(self.run.seed(), broken),
            is_of_unrun_tests: broken.tests_not_run,
            is_of_test_change: has_failed_guard(broken),
        }))
    }
}
