//! Whether a test that a worker wrote is evidence for a criterion: it must fail on the old code.

use ouroboros_core::candidate::Contribution;
use ouroboros_core::contract::Action;
use ouroboros_core::evidence::ObservedCheck;
use ouroboros_core::id::{CommitId, TreeId};
use ouroboros_core::outcome::Outcome;
use ouroboros_core::trial::Trial;

use crate::change::{SortedChange, SortingRules};
use crate::runner::{CheckRunner, ConfinementTracker};
use crate::store::TreeStore;
use crate::trees;
use crate::work::WorkToVerify;

/// The search for such a test, among those that one check runs.
pub(crate) struct OwnTestSearch<'a, R, S> {
    pub(crate) runner: &'a ConfinementTracker<'a, R>,
    pub(crate) store: &'a S,
    pub(crate) work: &'a WorkToVerify<'a>,
    pub(crate) rules: &'a SortingRules,
    pub(crate) change: &'a SortedChange,
    pub(crate) observed: &'a ObservedCheck,
}

impl<R: CheckRunner, S: TreeStore> OwnTestSearch<'_, R, S> {
    /// The run on the base's code that fails in a test which the criterion's own worker added, and
    /// which passes on the candidate.
    ///
    /// Suppose that criteria 1 and 2 both have the command `pytest`, which was green. Unit 1 adds a
    /// feature with a test, and unit 2 does nothing. The candidate's tests now fail on the base's
    /// code, but that must prove only criterion 1. So each contribution is tried by itself.
    pub(crate) async fn red_run(&self) -> Result<Option<Outcome>, R::Error> {
        let criterion = self.observed.check.id.criterion();
        for contribution in self.work.contributions {
            if contribution.criteria.contains(&criterion)
                && let Some(red) = self.red_run_of(contribution).await?
            {
                return Ok(Some(red));
            }
        }
        if self.chooses_its_own_tests()
            && let Some(with_new_tests) = trees::base_with_new_tests(self.store, self.change)?
        {
            return self.run_if_new_tests_fail(None, &with_new_tests).await;
        }
        Ok(None)
    }

    /// Runs the base's code with the tests from before a contribution, and with those from after.
    async fn red_run_of(&self, contribution: &Contribution) -> Result<Option<Outcome>, R::Error> {
        let base = &self.change.base;
        let without = self.with_tests_of(base, &contribution.from).await?;
        let with = self.with_tests_of(base, &contribution.to).await?;
        let Some(with) = with.filter(|with| Some(with) != without.as_ref()) else {
            return Ok(None);
        };
        if let Some(red) = self.run_if_new_tests_fail(without.as_ref(), &with).await? {
            return Ok(Some(red));
        }
        if without.is_none() || self.runner.run(&with, self.action()).await?.passed() {
            return Ok(None);
        }

        // Earlier units' tests may not even build on the base, which hides what this one's do.
        // They build on the code that this unit started from, so its tests are tried there.
        let unit_base = self.store.tree_of(&contribution.from)?;
        match self.with_tests_of(&unit_base, &contribution.to).await? {
            Some(with) => self.run_if_new_tests_fail(Some(&unit_base), &with).await,
            None => Ok(None),
        }
    }

    /// Whether the check itself says which tests are the criterion's, whichever unit wrote them.
    /// `pytest test_export.py` does, if that file is new and no other criterion has that command.
    fn chooses_its_own_tests(&self) -> bool {
        let action = self.action();
        let names_new_file = action.script().is_some_and(|s| self.change.adds_test_named_in(s));
        let users = self.work.contract.checks().filter(|other| other.action == *action).count();
        self.trial().guard.needs_additions()
            && (action.is_authored() || names_new_file && users == 1)
    }

    /// The code of `code` with the tests of `commit`, if that has any of its own.
    async fn with_tests_of(
        &self,
        code: &TreeId,
        commit: &CommitId,
    ) -> Result<Option<TreeId>, R::Error> {
        let tests = self.store.tree_of(commit)?;
        let change = SortedChange::new(self.store, code.clone(), tests, self.rules).await?;
        Ok(trees::base_with_new_tests(self.store, &change)?)
    }

    async fn run_if_new_tests_fail(
        &self,
        without: Option<&TreeId>,
        with: &TreeId,
    ) -> Result<Option<Outcome>, R::Error> {
        // If no earlier unit changed a test, the run without this one's counts as a bare pass. The
        // base's own outcome would not do: it may fail only because the new test is not there.
        let without = self.runner.run_on_any(without, self.action()).await?.unwrap_or_default();
        let with = self.runner.run(with, self.action()).await?;
        Ok(self.trial().is_shown_by_new_tests(&without, &with).then_some(with))
    }

    fn action(&self) -> &Action {
        &self.observed.check.action
    }

    fn trial(&self) -> &Trial {
        &self.observed.trial
    }
}
