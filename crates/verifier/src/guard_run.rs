//! The guard run: a check once more, with the test material as the base had it.

use std::sync::Arc;

use ouroboros_core::contract::Action;
use ouroboros_core::id::TreeId;
use ouroboros_core::trial::{GuardRun, Trial};
use ouroboros_workspace::in_background;

use crate::change::SortedChange;
use crate::runner::CheckRunner;
use crate::store::TreeStore;
use crate::trees;
use crate::verifier::Verifier;

impl<R: CheckRunner, S: TreeStore> Verifier<'_, R, S> {
    /// Returns the tree that it ran on.
    ///
    /// If it fails, it is made again with the changes to tests that mean the same left in place.
    pub(crate) async fn add_guard_run(
        &self,
        trial: &mut Trial,
        action: &Action,
    ) -> Result<Option<TreeId>, R::Error> {
        let allowed = self.base_with_allowed_tests.as_ref();
        trial.base_with_allowed_tests = self.runner.run_on_any(allowed, action).await?;
        let mut by_meaning = Trial { keeps_tests_that_mean_the_same: true, ..trial.clone() };

        let tree = self.candidate_with_old_tests.clone();
        let tree = self.run_with_old_tests(trial, action, &self.change, tree).await?;
        if !trial.guard_run_is_worse() {
            return Ok(tree);
        }
        let change = self.change_by_meaning().await;
        if !change.files.iter().any(|file| file.means_the_same) {
            return Ok(tree);
        }

        let other_tree = trees::candidate_with_old_tests(self.store, change)?;
        let other_tree =
            self.run_with_old_tests(&mut by_meaning, action, change, other_tree).await?;
        // A test that is still there must also still be run.
        if by_meaning.shortfall().is_some() {
            return Ok(tree);
        }
        *trial = by_meaning;
        Ok(other_tree)
    }

    pub(crate) async fn change_by_meaning(&self) -> &Arc<SortedChange> {
        if let Some(known) = self.change_by_meaning.get() {
            return known;
        }
        let change = self.change.clone();
        let read = in_background(move || change.read_by_meaning()).await;
        self.change_by_meaning.get_or_init(|| read.into())
    }

    async fn run_with_old_tests(
        &self,
        trial: &mut Trial,
        action: &Action,
        change: &SortedChange,
        with_old_tests: Option<TreeId>,
    ) -> Result<Option<TreeId>, R::Error> {
        let Some(with_old_tests) = with_old_tests else { return Ok(None) };
        let outcome = self.runner.run(&with_old_tests, action).await?;

        if trial.has_nothing_to_run(&outcome) {
            let only_new = trial.runs_only_new_tests();
            let tree = trees::candidate_with_added_tests(self.store, change, only_new)?;
            // If the worker added nothing, the outcome that we have is the one that decides.
            if tree.as_ref() != Some(&with_old_tests) {
                let with_additions = self.runner.run_on_any(tree.as_ref(), action).await?;
                trial.guard = GuardRun::NothingToRun { with_additions };
                return Ok(tree);
            }
        }
        if trial.may_lack_only_coverage(&outcome) {
            let tree = trees::candidate_with_more_tests(self.store, change)?;
            trial.guard = GuardRun::Ran(self.runner.run(&tree, action).await?);
            return Ok(Some(tree));
        }
        trial.guard = GuardRun::Ran(outcome);
        Ok(Some(with_old_tests))
    }
}
