//! The search for changed lines that no check would miss: one mutant after another, until the time
//! is up.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::pin::pin;
use std::time::Duration;

use futures::future::{Either, select};
use futures::{StreamExt, TryStreamExt};
use ouroboros_core::contract::Action;
use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::outcome::Outcome;
use ouroboros_core::probe::notices_mutant;
use ouroboros_core::unpinned::{SearchCounts, UnpinnedLine, UnpinnedSearch};
use ouroboros_core::verdict::Evaluation;
use ouroboros_toolchains::{ChangedTests, Mutant, Mutants, ProbedFiles, mutants};
use ouroboros_workspace::in_background;

use crate::probes::{narrowed_action, time_limit};
use crate::runner::CheckRunner;
use crate::store::TreeStore;
use crate::trees;
use crate::verifier::Verifier;

/// What a mutant may take beyond its share. One that hangs costs the others their turn.
const GRACE: Duration = Duration::from_secs(2);
/// Of a quicker check, most of the time is its start, which fewer tests would not save.
const WORTH_NARROWING_MILLISECONDS: u64 = 1_500;

/// A check that a mutant must get past, and its outcome without the mutant.
struct Hurdle<'a> {
    action: Action,
    on_candidate: &'a Outcome,
    /// It runs only the changed tests, which are the likeliest to notice, and is repeated whole.
    is_narrowed: bool,
}

impl<R: CheckRunner, S: TreeStore> Verifier<'_, R, S> {
    /// Tries the checks of `evaluation` on each mutant, and stops when `time_is_up`.
    pub async fn unpinned_lines(
        &self,
        evaluation: &Evaluation,
        time_is_up: impl Future<Output = ()>,
    ) -> Result<UnpinnedSearch, R::Error> {
        let change = self.change.clone();
        let (Mutants { all, skipped_files }, changed_tests) = in_background(move || {
            let tests = ChangedTests::of(change.test_material().map(|(file, _)| &file.texts));
            (mutants(&change.product()), tests)
        })
        .await;
        let hurdles = hurdles(evaluation, &changed_tests);

        // For each mutant that was tried, whether it was noticed, if that can be told.
        let results = RefCell::new(BTreeMap::<usize, Option<bool>>::new());
        let is_in_unpinned_branch = |mutant: &Mutant| {
            results.borrow().iter().any(|(&other, result)| {
                let Mutant { path, disabled_lines, .. } = &all[other];
                *result == Some(false)
                    && *path == mutant.path
                    && disabled_lines.contains(&mutant.line)
                    && all[other] != *mutant
            })
        };
        let try_one = async |at: usize| {
            if !is_in_unpinned_branch(&all[at]) {
                let result = self.is_noticed(&all[at], &hurdles).await?;
                results.borrow_mut().insert(at, result);
            }
            Ok::<_, R::Error>(())
        };

        let runner = self.runner.runner;
        let at_once = runner.concurrency().max(1 + usize::from(runner.runs_side_by_side()));
        let each = futures::stream::iter(file_by_file_in_turn(&all)).map(Ok);
        if let Either::Left((finished, _)) =
            select(pin!(each.try_for_each_concurrent(at_once, try_one)), pin!(time_is_up)).await
        {
            finished?;
        }

        let mut search = UnpinnedSearch::default();
        let mut counts = SearchCounts { skipped_files, ..SearchCounts::default() };
        for (at, mutant) in
            all.iter().enumerate().filter(|(_, mutant)| !is_in_unpinned_branch(mutant))
        {
            match results.borrow().get(&at) {
                None => counts.not_tried += 1,
                Some(None) => counts.skipped += 1,
                Some(Some(true)) => counts.pinned += 1,
                Some(Some(false)) => search.lines.push(UnpinnedLine {
                    path: format!("{}{}", self.store.project_folder(), mutant.path),
                    line: mutant.line,
                    edit: mutant.description.clone(),
                }),
            }
        }
        Ok(UnpinnedSearch { counts, ..search })
    }

    async fn is_noticed(
        &self,
        mutant: &Mutant,
        hurdles: &[Hurdle<'_>],
    ) -> Result<Option<bool>, R::Error> {
        let file = self.change.files.iter().find(|file| file.texts.path == mutant.path);
        let mutated =
            file.and_then(|file| file.texts.after.as_deref()).map(|text| mutant.applied_to(text));
        let files = ProbedFiles::from([(mutant.path.clone(), mutated)]);
        let tree = trees::candidate_with_probe(self.store, &self.change, &files)?;

        for Hurdle { action, on_candidate, is_narrowed } in hurdles {
            let limit = time_limit(on_candidate, GRACE);
            let Some(outcome) = self.runner.runner.run_probe(&tree, action, limit).await? else {
                return Ok(None);
            };
            let selects_nothing =
                *is_narrowed && outcome.tests.named.is_empty() && outcome.tests.found_none();
            match notices_mutant(on_candidate, &outcome, &mutant.path) {
                Some(false) => {}
                None if selects_nothing => {}
                result => return Ok(result),
            }
        }
        Ok(Some(false))
    }
}

/// Every check that runs the code, each once, and the quickest first.
fn hurdles<'a>(evaluation: &'a Evaluation, changed_tests: &ChangedTests) -> Vec<Hurdle<'a>> {
    let of_criteria = evaluation.criteria.iter().flat_map(|criterion| &criterion.checks);
    let of_criteria = of_criteria.map(|seen| (seen.check.action.clone(), &seen.trial));
    let suites = evaluation.mechanical.iter().filter(|check| check.kind == CheckKind::Test);
    let suites = suites.filter_map(|check| {
        Some((Action::command(check.command.as_ref()?), check.trial.as_ref()?))
    });

    let mut whole = Vec::<Hurdle<'_>>::new();
    for (action, trial) in of_criteria.chain(suites) {
        let on_candidate = &trial.candidate;
        let has_run = on_candidate.passed() || on_candidate.tests.passes() > 0;
        if has_run && action.script().is_some() && whole.iter().all(|known| known.action != action)
        {
            whole.push(Hurdle { action, on_candidate, is_narrowed: false });
        }
    }
    whole.sort_by_key(|hurdle| hurdle.on_candidate.milliseconds);

    let narrowed = whole.iter().find_map(|Hurdle { action, on_candidate, .. }| {
        let is_slow = on_candidate.milliseconds >= Some(WORTH_NARROWING_MILLISECONDS);
        let action = narrowed_action(action, &changed_tests.names).filter(|_| is_slow)?;
        Some(Hurdle { action, on_candidate, is_narrowed: true })
    });
    narrowed.into_iter().chain(whole).collect()
}

/// The positions of the first mutant of each file, then of the second, and so on. If the time runs
/// out, every file has then had a share of it.
fn file_by_file_in_turn(mutants: &[Mutant]) -> Vec<usize> {
    let files = mutants.chunk_by(|one, next| one.path == next.path);
    let mut turns: Vec<_> = files.flat_map(|of_file| 0..of_file.len()).zip(0..).collect();
    turns.sort_unstable();
    turns.into_iter().map(|(_, position)| position).collect()
}
