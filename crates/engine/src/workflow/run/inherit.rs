//! What the run of an amended Seed takes over from the run of its parent.

use ouroboros_core::candidate::Candidate;
use ouroboros_core::contract::{Check, Contract};
use ouroboros_core::event::{Evaluated, Start};
use ouroboros_core::evolution::InheritedWork;
use ouroboros_core::log::OrLog;
use ouroboros_core::verdict::{Evaluation, Verdict};
use ouroboros_journal::History;

use crate::Result;
use crate::workflow::context::RunContext;

/// A generation that has come as far as its verdict.
pub(crate) struct EvaluatedWork<'a> {
    pub(crate) start: &'a Start,
    pub(crate) candidate: &'a Candidate,
    pub(crate) evaluation: &'a Evaluation,
    pub(crate) verdict: Verdict,
}

impl<'a> EvaluatedWork<'a> {
    pub(crate) fn of(history: &'a History) -> Option<Self> {
        let Evaluated { verdict, evaluation } = history.last()?;
        let (start, candidate) = (history.last()?, history.last()?);
        Some(Self { start, candidate, evaluation, verdict: *verdict })
    }
}

/// The checks and the work that the latest run of this Seed's parent, in this folder, still holds.
pub(super) fn from_parent_seed(run: &RunContext<'_>) -> Result<Option<InheritedWork>> {
    let Some(history) = parents_run(run)? else { return Ok(None) };
    let (Some(parent), Some(contract)) = (EvaluatedWork::of(&history), history.contract()) else {
        return Ok(None);
    };

    let mut inherited = InheritedWork::new(run.seed(), &run.base.commit);
    inherited.amendments = parent.start.seed.amendments_for_worker(run.seed());
    // A contract has authored checks in the one mode, and none in the other.
    if parent.start.options.checks_only == run.options().checks_only {
        take_checks(run, &parent, &contract, &mut inherited);
    }
    take_work(run, &parent, &history.session, &mut inherited)?;
    Ok(Some(inherited))
}

fn take_checks(
    run: &RunContext<'_>,
    parent: &EvaluatedWork<'_>,
    contract: &Contract,
    inherited: &mut InheritedWork,
) {
    inherited.keep_checks(run.seed(), &parent.start.seed, contract, false);
    // The criteria may have other numbers now, so a check is known by its content.
    let was_revealed = |check: &&Check| {
        let mut old = contract.checks().filter(|old| old.action == check.action);
        old.any(|old| parent.candidate.revealed.contains(&old.id))
    };
    inherited.revealed =
        inherited.contract.checks().filter(was_revealed).map(|check| check.id.clone()).collect();
}

/// Brings the parent's work onto this base, unless it conflicts or is no longer wanted.
fn take_work(
    run: &RunContext<'_>,
    parent: &EvaluatedWork<'_>,
    parents_id: &str,
    inherited: &mut InheritedWork,
) -> Result<()> {
    let (seed, old_seed, repository) = (run.seed(), &parent.start.seed, run.repository());
    let EvaluatedWork { candidate, evaluation, .. } = parent;
    let merged = repository
        .merge(&evaluation.base, &run.base.commit, &candidate.commit)
        .or_log("the parent's work cannot be merged, perhaps because it was cleaned up");
    let Some(merged) = merged.filter(|merged| merged.conflicts.is_empty()) else { return Ok(()) };

    let is_applied = merged.tree == run.base_tree;
    // Work for another goal, or for a criterion that is gone, would have to be taken out again.
    let is_wanted = old_seed.goal == seed.goal && !old_seed.has_criterion_missing_from(seed);
    if is_applied {
        // They were proved then, and pass on this base because of it.
        for number in inherited.keep_work(seed, old_seed, evaluation, &[]) {
            inherited.contract.criteria[number - 1].preserves = true;
        }
    } else if is_wanted {
        inherited.keep_work(seed, old_seed, evaluation, &candidate.contributions);
        let message = format!("Take over the work of {parents_id}");
        inherited.commit = repository.commit(&merged.tree, Some(&run.base.commit), &message)?;
        run.refs().hold("inherited", &inherited.commit)?;
        run.refs().move_branch(&inherited.commit)?;
    }
    let reused = seed.acceptance_criteria.len() - inherited.open.len();
    run.engine().say(format!("{parents_id} has the work on {reused} of the criteria"));
    Ok(())
}

fn parents_run(run: &RunContext<'_>) -> Result<Option<History>> {
    let engine = run.engine();
    let Some(parent) = &run.seed().metadata.parent_seed_id else { return Ok(None) };
    for id in engine.reader.run_ids()? {
        let start =
            engine.reader.start_of(&id).or_log("a run that cannot be read is nobody's parent");
        if start.is_some_and(|start| start.folder == run.start.folder && start.seed.id() == *parent)
        {
            let history = engine.reader.kept_history(&id)?;
            if EvaluatedWork::of(&history).is_some() {
                return Ok(Some(history));
            }
        }
    }
    Ok(None)
}
