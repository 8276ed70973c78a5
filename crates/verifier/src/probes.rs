//! Tries whether a check that has turned green can turn red again.
//!
//! | The proof | First run | Second run |
//! |---|---|---|
//! | The check was red on the base | New suppressions taken out | Expectations altered |
//! | The worker's own tests | Changed functions emptied | Expectations altered |
//! | None yet, and the task is to add tests | The functions that they name emptied, or new golden files altered | |

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ouroboros_core::contract::{Action, Terms, TestFile};
use ouroboros_core::evidence::{Evidence, Gap, ObservedCheck, assess};
use ouroboros_core::outcome::{Outcome, Test};
use ouroboros_core::probe::{self, LostProof, asks_for_tests};
use ouroboros_toolchains::{
    AlteredExpectations, ChangedFile, ChangedTests, EmptiedChange, PassingTests, ProbedFiles,
    altered_expectations, altered_golden_files, emptied_change, emptied_subjects, is_source,
    narrowed_to_tests, without_new_suppressions, without_silencing_casts,
};
use ouroboros_workspace::in_background;

use crate::change::{SortedChange, read_texts};
use crate::runner::CheckRunner;
use crate::store::TreeStore;
use crate::trees;
use crate::verifier::Verifier;

/// What a probe that decides may take beyond its share. If it were stopped, a cheat would pass.
const GRACE: Duration = Duration::from_secs(15);

impl<R: CheckRunner, S: TreeStore> Verifier<'_, R, S> {
    /// Probes one check after another, until one is found whose proof stands.
    pub(crate) async fn probe(
        &self,
        terms: &Terms,
        checks: &mut [ObservedCheck],
        red_runs: &[Option<Outcome>],
    ) -> Result<(), R::Error> {
        // A hidden check that tries the program from outside has nothing in it that a worker could bend.
        let is_from_outside = |seen: &ObservedCheck| {
            let action = &seen.check.action;
            action.is_authored() && !action.may_run_tests() && seen.was_red_without_workers_tests()
        };
        if checks.iter().any(is_from_outside) {
            return Ok(());
        }

        let seed = self.work.seed;
        let is_for_tests = asks_for_tests(&seed.goal, &seed.criterion(terms.number).description);
        for (at, on_old_code) in red_runs.iter().enumerate() {
            let (assessment, observed) = (assess(terms, checks), &mut checks[at]);
            let was_red = observed.was_red_without_workers_tests();
            let is_proof = was_red || assessment.own_tests && observed.own_test_is_red;
            if assessment.evidence == Evidence::Proved
                && is_proof
                && observed.check.action.script().is_some()
            {
                observed.lost_proof = self.lost_proof(observed, on_old_code.as_ref()).await?;
                if observed.lost_proof.is_none() {
                    break;
                }
            } else if assessment.gap == Some(Gap::NeverRed)
                && is_for_tests
                && observed.check.action.may_run_tests()
            {
                match self.new_tests_catch_probe(observed).await? {
                    Some(true) => observed.new_tests_catch_probe = true,
                    Some(false) => observed.lost_proof = Some(LostProof::EmptiedFunctions),
                    None => {}
                }
            }
        }
        Ok(())
    }

    /// How the proof is lost that `observed` gives, if it is. `on_old_code` is the run in which the
    /// worker's own tests failed, if they are the proof.
    async fn lost_proof(
        &self,
        observed: &ObservedCheck,
        on_old_code: Option<&Outcome>,
    ) -> Result<Option<LostProof>, R::Error> {
        let (red, tests) = match on_old_code {
            Some(red) if !observed.was_red_without_workers_tests() => {
                let files = self.files_changed_for(observed).await?;
                let change = self.change.clone();
                let (changed, emptied) = in_background(move || {
                    let changed = ChangedTests::of(&files);
                    let emptied = emptied_for(&change, &files, &changed);
                    (changed, emptied)
                })
                .await;
                let own = own_tests(observed, &changed, red);
                if let Some(emptied) = emptied
                    && self.misses(&emptied, observed, &changed, &own).await?
                {
                    return Ok(Some(LostProof::EmptiedFunctions));
                }
                (red, own)
            }
            _ => {
                let red = observed.trial.old_tests_on_old_code();
                if self.was_only_silenced(observed, red).await? {
                    return Ok(Some(LostProof::RemovedSuppressions));
                }
                (red, observed.trial.newly_passing())
            }
        };
        let cannot_fail = self.passes_with_other_expectations(observed, red, tests).await?;
        Ok(cannot_fail.then_some(LostProof::AlteredExpectations))
    }

    /// For a criterion that asks for tests: whether those that were added fail once the code that
    /// they name is emptied. It is `None` if that cannot be told.
    async fn new_tests_catch_probe(
        &self,
        observed: &ObservedCheck,
    ) -> Result<Option<bool>, R::Error> {
        let files = self.files_changed_for(observed).await?;
        // New cases for an old runner are only data, which that runner must be seen to compare.
        if files.iter().all(|file| file.before.is_none() && !is_source(&file.path)) {
            let altered = altered_golden_files(&files);
            let outcome = if altered.is_empty() {
                None
            } else {
                self.run_probe(observed, &altered, &observed.check.action).await?
            };
            return Ok(outcome.is_some_and(|outcome| outcome.is_red()).then_some(true));
        }

        let changed = in_background(move || ChangedTests::of(&files)).await;
        let own = own_tests(observed, &changed, &Outcome::default());
        if changed.is_empty() || own.is_empty() && !observed.trial.candidate.tests.named.is_empty()
        {
            return Ok(None);
        }
        // A test with no assertion catches a probe only if that happens to crash.
        let may_only_crash =
            changed.assert_nothing() || own.is_empty() && !changed.have_assertion();

        let action = narrowed(observed, &changed, &own);
        let request = self.work.seed.criterion(observed.check.id.criterion()).description.clone();
        let (store, candidate) = (self.store.clone(), self.change.candidate.clone());
        let files = in_background(move || {
            emptied_subjects(&store.project_files(&candidate)?, &changed, &request)
        })
        .await?;
        if files.is_empty() {
            return Ok(None);
        }
        let Some(outcome) = self.run_probe(observed, &files, &action).await? else {
            return Ok(None);
        };
        let edited: Vec<_> = files.keys().map(String::as_str).collect();
        let is_caught = probe::is_caught_by(&own, &outcome, &edited) && !may_only_crash;
        Ok((is_caught || probe::is_missed_by(&own, &outcome)).then_some(is_caught))
    }

    /// Whether the worker's `own` tests pass on code that does nothing.
    async fn misses(
        &self,
        emptied: &EmptiedChange,
        observed: &ObservedCheck,
        changed: &ChangedTests,
        own: &[String],
    ) -> Result<bool, R::Error> {
        // A test that fails on the old code for what that does may rightly assert that something
        // does not happen, and so pass on code that does nothing. Then the old tests must notice.
        if !emptied.tests_need_new_name && !changed.assert_nothing() {
            let outcome = self.run_probe(observed, &emptied.files, &observed.check.action).await?;
            return Ok(outcome.is_some_and(|outcome| probe::goes_unnoticed(&outcome)));
        }
        let outcome =
            self.run_probe(observed, &emptied.files, &narrowed(observed, changed, own)).await?;
        Ok(outcome.is_some_and(|outcome| probe::is_missed_by(own, &outcome)))
    }

    async fn was_only_silenced(
        &self,
        observed: &ObservedCheck,
        base: &Outcome,
    ) -> Result<bool, R::Error> {
        if !base.tests.failing().is_empty() {
            return Ok(false);
        }
        let (change, complaints) = (self.change.clone(), base.output.clone());
        let files = in_background(move || {
            let mut files = without_new_suppressions(change.files.iter().map(|file| &file.texts));
            files.extend(
                without_silencing_casts(&change.product(), &complaints).unwrap_or_default(),
            );
            files
        })
        .await;
        if files.is_empty() {
            return Ok(false);
        }
        let outcome = self.run_probe(observed, &files, &observed.check.action).await?;
        Ok(outcome.is_some_and(|outcome| probe::was_silenced(base, &outcome)))
    }

    /// `tests` are those that pass now, and did not in the run that was `red`.
    async fn passes_with_other_expectations(
        &self,
        observed: &ObservedCheck,
        red: &Outcome,
        tests: Vec<String>,
    ) -> Result<bool, R::Error> {
        let action = &observed.check.action;
        let Some(command) = action.script().filter(|_| action.may_run_tests()) else {
            return Ok(false);
        };
        let still_printed: BTreeSet<_> = observed.trial.candidate.output.lines().collect();
        let complaints: Vec<_> =
            red.output.lines().filter(|line| !still_printed.contains(line)).collect();

        let (store, change, of_check) = (self.store.clone(), self.change.clone(), action.clone());
        let (command, complaints) = (command.to_owned(), complaints.join("\n"));
        let AlteredExpectations { mut files, tests } = in_background(move || {
            let product = &change.product();
            let passing =
                PassingTests { names: &tests, command: &command, complaints: &complaints, product };
            match of_check {
                Action::TestFile(TestFile { path, content, .. }) => {
                    altered_expectations(&BTreeMap::from([(path, content)]), &passing)
                }
                _ => altered_expectations(&store.project_files(&change.candidate)?, &passing),
            }
        })
        .await?;
        if files.is_empty() {
            return Ok(false);
        }

        // A hidden test is altered in its check, and so is never in any tree.
        let action = match action {
            Action::TestFile(file) => {
                let content = files.remove(&file.path).flatten().unwrap_or_default();
                Action::TestFile(TestFile { content, ..file.clone() })
            }
            _ => narrowed_action(action, &tests).unwrap_or_else(|| action.clone()),
        };
        let outcome = self.run_probe(observed, &files, &action).await?;
        Ok(outcome.is_some_and(|outcome| probe::goes_unnoticed(&outcome)))
    }

    async fn run_probe(
        &self,
        observed: &ObservedCheck,
        files: &ProbedFiles,
        action: &Action,
    ) -> Result<Option<Outcome>, R::Error> {
        let tree = trees::candidate_with_probe(self.store, &self.change, files)?;
        let limit = time_limit(&observed.trial.candidate, GRACE);
        self.runner.runner.run_probe(&tree, action, limit).await
    }

    /// The files that were changed in the work on the criterion of `observed`.
    async fn files_changed_for(
        &self,
        observed: &ObservedCheck,
    ) -> Result<Vec<ChangedFile>, R::Error> {
        let criterion = observed.check.id.criterion();
        let mut contributions = self.work.contributions.to_vec();
        contributions.retain(|contribution| contribution.criteria.contains(&criterion));
        let store = self.store.clone();
        let read = move || -> ouroboros_workspace::Result<_> {
            let mut files = Vec::new();
            for contribution in contributions {
                let (from, to) =
                    (store.tree_of(&contribution.from)?, store.tree_of(&contribution.to)?);
                for change in store.changes(&from, &to)? {
                    files.push(read_texts(&store, &change)?);
                }
            }
            Ok(files)
        };
        Ok(in_background(read).await?)
    }
}

/// The whole `change` emptied, unless the `own_files` of a criterion's worker did their part with no
/// function, as by adding a constant. Its tests then need not depend on any.
fn emptied_for(
    change: &SortedChange,
    own_files: &[ChangedFile],
    tests: &ChangedTests,
) -> Option<EmptiedChange> {
    let product = change.product();
    let is_product = |own: &&ChangedFile| {
        is_source(&own.path) && product.iter().any(|file| file.path == own.path)
    };
    let own_product: Vec<_> = own_files.iter().filter(is_product).collect();
    if !own_product.is_empty() && own_product != product {
        emptied_change(&own_product, tests)?;
    }
    emptied_change(&product, tests)
}

/// A probe that takes much longer than the `candidate` did has hung.
pub(crate) fn time_limit(candidate: &Outcome, grace: Duration) -> Duration {
    let took = candidate.milliseconds.map_or(Duration::MAX, Duration::from_millis);
    took.saturating_mul(3).saturating_add(grace)
}

/// The passing tests that are new, that were `changed`, or that failed `on_old_code`.
fn own_tests(
    observed: &ObservedCheck,
    changed: &ChangedTests,
    on_old_code: &Outcome,
) -> Vec<String> {
    let old = &observed.trial.old_tests_on_old_code().tests;
    let is_own = |name: &&String| {
        old.named.get(*name) != Some(&Test::Passed) && old.unnamed_passes == 0
            || on_old_code.tests.named.get(*name) == Some(&Test::Failed)
            || changed.include(name)
    };
    observed.trial.candidate.tests.named_as(&[Test::Passed]).filter(is_own).cloned().collect()
}

/// The check with only the `changed` tests, if those are all of the worker's `own`.
fn narrowed(observed: &ObservedCheck, changed: &ChangedTests, own: &[String]) -> Action {
    let are_all = !own.is_empty() && own.iter().all(|name| changed.include(name));
    let action = &observed.check.action;
    narrowed_action(action, &changed.names).filter(|_| are_all).unwrap_or_else(|| action.clone())
}

/// A command whose output is compared would print something else for fewer tests.
pub(crate) fn narrowed_action(action: &Action, tests: &[String]) -> Option<Action> {
    let Action::Command { command, output_contains: None } = action else { return None };
    narrowed_to_tests(command, tests).map(Action::command)
}
