//! The changes to tests that nobody declared: which of them pass, and which someone must read.

use std::sync::Arc;

use ouroboros_core::mechanical::ProjectCheckResult;
use ouroboros_core::text::count_word;
use ouroboros_core::trial::Trial;
use ouroboros_core::verdict::{AllowedTestChange, Ground, TestChange};
use ouroboros_toolchains::{MaterialEdit, MaterialKind, TestMaterial};

use crate::change::{SortedChange, SortedFile};
use crate::runner::CheckRunner;
use crate::store::TreeStore;
use crate::trees;
use crate::verifier::Verifier;

impl<R: CheckRunner, S: TreeStore> Verifier<'_, R, S> {
    /// The changes that the Seed could have asked for, each without any product code in its file.
    pub async fn test_changes_alone(&self) -> Result<Vec<TestChange>, R::Error> {
        let mut files = self.unexplained_changes().await;
        files.retain(|(_, material)| material.kind != MaterialKind::Shadow);
        let with_new_tests = trees::base_with_material_of(self.store, &self.change, &files)?;

        let mut changes = Vec::new();
        for (file, _) in files {
            let diff = self.store.diff(&self.change.base, &with_new_tests, &file.change.path)?;
            changes.push(TestChange { path: file.texts.path.clone(), diff });
        }
        Ok(changes)
    }

    /// From now on these changes are exempt from the guard run, as if they had been declared.
    pub fn allow(&mut self, requested: Vec<AllowedTestChange>) -> Result<(), R::Error> {
        for file in &mut Arc::make_mut(&mut self.change).files {
            file.may_change |= requested.iter().any(|allowed| allowed.path == file.texts.path);
        }
        self.candidate_with_old_tests = trees::candidate_with_old_tests(self.store, &self.change)?;
        self.base_with_allowed_tests = trees::base_with_allowed_tests(self.store, &self.change)?;
        self.change_by_meaning.take();
        self.requested_test_changes.extend(requested);
        Ok(())
    }

    /// Those that the Seed asks for, and those that mean the same if one of `trials` needed that.
    pub(crate) fn allowed_test_changes<'t>(
        &self,
        mut trials: impl Iterator<Item = &'t Trial>,
    ) -> Vec<AllowedTestChange> {
        let read = self
            .change_by_meaning
            .get()
            .filter(|_| trials.any(|trial| trial.keeps_tests_that_mean_the_same));
        let same = read.iter().flat_map(|change| &change.files).filter(|file| file.means_the_same);
        let same = same.map(|file| AllowedTestChange {
            path: file.texts.path.clone(),
            ground: Ground::SameMeaning,
        });
        same.chain(self.requested_test_changes.iter().cloned()).collect()
    }

    /// The diffs that a person must look at, the most likely cause first: the files that a failing
    /// test is named after, then other old ones, then new ones.
    pub(crate) async fn test_changes(
        &self,
        results: &[ProjectCheckResult],
    ) -> Result<Vec<TestChange>, R::Error> {
        let SortedChange { base, candidate, .. } = &*self.change;
        let mut unallowed = self.unexplained_changes().await;
        let guard_runs = results.iter().filter_map(|result| result.trial.as_ref()?.guard.outcome());
        let failing: Vec<_> = guard_runs.flat_map(|outcome| outcome.tests.failing()).collect();
        unallowed.sort_by_key(|(file, material)| {
            let has_failed = failing.iter().any(|name| count_word(name, file.stem()) > 0);
            (material.edit == MaterialEdit::Added, !has_failed)
        });

        let mut changes = Vec::new();
        for (file, _) in unallowed {
            let diff = self.store.diff(base, candidate, &file.change.path)?;
            changes.push(TestChange { path: file.texts.path.clone(), diff });
        }
        Ok(changes)
    }

    /// The changes that may mean something else. If none does and a guard run has failed all the
    /// same, some test no longer runs where it now is, and any change may be the cause.
    async fn unexplained_changes(&self) -> Vec<(&SortedFile, &TestMaterial)> {
        let rest: Vec<_> = self.change_by_meaning().await.unallowed_changes().collect();
        let has_old_file = rest.iter().any(|(_, material)| material.edit != MaterialEdit::Added);
        if has_old_file { rest } else { self.change.unallowed_changes().collect() }
    }
}
