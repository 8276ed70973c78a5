//! Runs each check of one commit on every tree that has a say in what its result means.

use std::sync::{Arc, OnceLock};

use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt};
use ouroboros_core::candidate::{Acceptance, Candidate};
use ouroboros_core::confinement::Confinement;
use ouroboros_core::contract::{Action, Check};
use ouroboros_core::evidence::{CriterionResult, Evidence, ObservedCheck, assess};
use ouroboros_core::id::TreeId;
use ouroboros_core::mechanical::{CheckKind, ProjectCheckResult, Standing};
use ouroboros_core::outcome::Outcome;
use ouroboros_core::text::count_word;
use ouroboros_core::trial::Trial;
use ouroboros_core::verdict::{AllowedTestChange, Evaluation, Stage};

use crate::change::{SortedChange, SortingRules};
use crate::own_tests::OwnTestSearch;
use crate::runner::{CheckRunner, ConfinementTracker};
use crate::store::TreeStore;
use crate::trees;
use crate::work::WorkToVerify;

/// What progress calls the old code with the worker's tests, on which those should fail.
pub const WITH_ONLY_NEW_TESTS: &str = "with only the new tests";

pub struct Verifier<'a, R, S> {
    pub(crate) runner: ConfinementTracker<'a, R>,
    pub(crate) store: &'a S,
    pub(crate) work: WorkToVerify<'a>,
    rules: SortingRules,
    pub(crate) change: Arc<SortedChange>,
    pub(crate) change_by_meaning: OnceLock<Arc<SortedChange>>,
    pub(crate) requested_test_changes: Vec<AllowedTestChange>,
    // Nearly every check needs these two, so they are built once.
    pub(crate) candidate_with_old_tests: Option<TreeId>,
    pub(crate) base_with_allowed_tests: Option<TreeId>,
}

impl<'a, R: CheckRunner, S: TreeStore> Verifier<'a, R, S> {
    /// Reads the change. No check is run yet.
    pub async fn new(
        runner: &'a R,
        store: &'a S,
        work: WorkToVerify<'a>,
    ) -> Result<Self, R::Error> {
        let rules = SortingRules::of(&work);
        let (base, candidate) = (store.tree_of(work.base)?, store.tree_of(work.commit)?);
        let change = SortedChange::new(store, base, candidate, &rules).await?;
        Ok(Self {
            runner: ConfinementTracker::new(runner),
            candidate_with_old_tests: trees::candidate_with_old_tests(store, &change)?,
            base_with_allowed_tests: trees::base_with_allowed_tests(store, &change)?,
            store,
            work,
            rules,
            change: change.into(),
            change_by_meaning: OnceLock::new(),
            requested_test_changes: vec![],
        })
    }

    /// The trees that checks may run on, each with the words that tell it from the others.
    pub fn named_trees(&self) -> Result<Vec<(TreeId, &'static str)>, R::Error> {
        let trees = [
            (Some(self.change.candidate.clone()), "with the work"),
            (self.candidate_with_old_tests.clone(), "with the work and the old tests"),
            (self.candidate_with_old_packages()?, "with the work and the old packages"),
            (trees::base_with_new_tests(self.store, &self.change)?, WITH_ONLY_NEW_TESTS),
        ];
        Ok(trees.into_iter().filter_map(|(tree, name)| Some((tree?, name))).collect())
    }

    pub(crate) fn candidate_with_old_packages(&self) -> Result<Option<TreeId>, R::Error> {
        let with_old_tests = self.candidate_with_old_tests.as_ref();
        Ok(trees::candidate_with_old_packages(self.store, &self.change, with_old_tests)?)
    }

    /// The whole of stage 1, as an evaluation to which the later stages can be added.
    ///
    /// It states the weakest confinement of the outcomes that it rests on, which may have been
    /// recorded under other settings than today's. `assumed` stands in where they do not say.
    pub async fn stage_one(
        &self,
        candidate: &Candidate,
        accepted: &Acceptance,
        assumed: &Confinement,
    ) -> Result<Evaluation, R::Error> {
        let WorkToVerify { seed, contract, .. } = self.work;
        let mechanical = self.project_checks().await?;
        let each = futures::stream::iter(1..=seed.acceptance_criteria.len())
            .map(|number| Box::pin(self.criterion(number)));
        let mut criteria: Vec<_> =
            each.buffered(self.runner.runner.concurrency()).try_collect().await?;
        for result in &mut criteria {
            result.reconsider(contract, candidate, accepted);
        }

        let has_failed_guard = criteria.iter().any(CriterionResult::has_failed_guard)
            || mechanical.iter().any(|result| result.standing == Standing::TestsChanged);
        let test_changes =
            if has_failed_guard { self.test_changes(&mechanical).await? } else { vec![] };
        // With no criteria, the new tests are all that says what the change is meant to do.
        let new_tests =
            if criteria.is_empty() { self.new_tests(&mechanical).await? } else { vec![] };
        let trials = mechanical.iter().filter_map(|result| result.trial.as_ref());
        let removed_tests = trials.clone().flat_map(Trial::removed_tests).collect();
        let of_criteria = criteria.iter().flat_map(|result| &result.checks).map(|seen| &seen.trial);
        let allowed_test_changes = self.allowed_test_changes(trials.chain(of_criteria));

        Ok(Evaluation {
            base: self.work.base.clone(),
            candidate: self.work.commit.clone(),
            contract_hash: contract.hash(),
            is_code: seed.is_code(),
            strict: false,
            changed_files: self.change.files.iter().map(|file| file.change.path.clone()).collect(),
            has_ignored_revision: false,
            criteria,
            mechanical,
            test_changes,
            allowed_test_changes,
            removed_tests,
            new_tests,
            unpinned: None,
            semantic: Stage::skipped("checks only"),
            drift: None,
            consensus: Stage::skipped("checks only"),
            confinement: self.runner.weakest(assumed),
        })
    }

    /// The first of the criteria with these numbers that has failed. No probe could make one fail,
    /// so none is made.
    pub async fn first_failed(
        &self,
        numbers: &[usize],
    ) -> Result<Option<CriterionResult>, R::Error> {
        // No more are run than can be at one time.
        for some in numbers.chunks(self.runner.runner.concurrency()) {
            let observed =
                try_join_all(some.iter().map(|&number| Box::pin(self.observe_all(number)))).await?;
            let mut results = some
                .iter()
                .zip(observed)
                .map(|(&number, (checks, _))| self.result_of(number, checks));
            if let Some(failed) =
                results.find(|result| result.assessment.evidence == Evidence::Failed)
            {
                return Ok(Some(failed));
            }
        }
        Ok(None)
    }

    /// What a criterion's own checks say of it.
    pub async fn criterion(&self, number: usize) -> Result<CriterionResult, R::Error> {
        let (mut checks, red_runs) = self.observe_all(number).await?;
        Box::pin(self.probe(self.work.contract.terms(number), &mut checks, &red_runs)).await?;
        Ok(self.result_of(number, checks))
    }

    fn result_of(&self, number: usize, checks: Vec<ObservedCheck>) -> CriterionResult {
        let terms = self.work.contract.terms(number);
        CriterionResult {
            number,
            description: self.work.seed.criterion(number).description.clone(),
            assessment: assess(terms, &checks),
            by_hand: terms.by_hand.clone(),
            checks,
        }
    }

    async fn observe_all(
        &self,
        number: usize,
    ) -> Result<(Vec<ObservedCheck>, Vec<Option<Outcome>>), R::Error> {
        let mut all = Vec::new();
        for check in &self.work.contract.terms(number).checks {
            all.push(self.observe(check).await?);
        }
        Ok(all.into_iter().unzip())
    }

    /// Runs a criterion's check on as many trees as it takes to know what it shows. With it comes
    /// the run on the old code in which the worker's own test fails, if that was needed and found.
    async fn observe(&self, check: &Check) -> Result<(ObservedCheck, Option<Outcome>), R::Error> {
        let candidate = self.runner.run(&self.change.candidate, &check.action).await?;
        let trial = self.against_base(&check.action, candidate).await?;
        let mut observed = ObservedCheck::new(check.clone(), trial);
        // A failure needs no second opinion, and tests cannot sway every kind of check.
        if !observed.trial.candidate.passed() || !check.action.may_run_tests() {
            return Ok((observed, None));
        }

        self.add_guard_run(&mut observed.trial, &check.action).await?;
        if observed.was_red_without_workers_tests() {
            return Ok((observed, None));
        }
        let search = OwnTestSearch {
            runner: &self.runner,
            store: self.store,
            work: &self.work,
            rules: &self.rules,
            change: &self.change,
            observed: &observed,
        };
        let on_old_code = search.red_run().await?;
        observed.own_test_is_red = on_old_code.is_some();
        Ok((observed, on_old_code))
    }

    /// Puts the base's outcome beside the `candidate`'s.
    pub(crate) async fn against_base(
        &self,
        action: &Action,
        candidate: Outcome,
    ) -> Result<Trial, R::Error> {
        let base = self.runner.run(&self.change.base, action).await?;
        let mut trial = Trial::new(base, candidate);

        if trial.needs_base_with_new_packages() {
            let tree = trees::base_with_new_packages(self.store, &self.change)?;
            trial.base_with_new_packages = Some(self.runner.run(&tree, action).await?);
        }
        if let Some(command) = trial.candidate.missing_command() {
            let is_the_checks = action.script().is_some_and(|s| count_word(s, command) > 0);
            trial.work_mentions_missing_command =
                !is_the_checks && self.change.changes_mentions_of(command);
        }
        Ok(trial)
    }

    /// Each test that the base does not have, and whether it fails on the base's code.
    async fn new_tests(
        &self,
        results: &[ProjectCheckResult],
    ) -> Result<Vec<(String, bool)>, R::Error> {
        let Some(tree) = trees::base_with_new_tests(self.store, &self.change)? else {
            return Ok(vec![]);
        };
        let mut new_tests = Vec::new();
        for result in results.iter().filter(|result| result.kind == CheckKind::Test) {
            if let (Some(command), Some(trial)) = (&result.command, &result.trial)
                && trial.has_new_tests()
            {
                let on_old_code = self.runner.run(&tree, &Action::command(command)).await?;
                new_tests.extend(trial.new_tests(&on_old_code));
            }
        }
        Ok(new_tests)
    }
}
