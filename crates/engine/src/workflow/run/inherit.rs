//! What a run takes over from the earlier run that it follows up.

use ouroboros_core::candidate::{Candidate, Contribution};
use ouroboros_core::contract::Check;
use ouroboros_core::event::{Evaluated, Start};
use ouroboros_core::evolution::InheritedWork;
use ouroboros_core::follow_up::{Change, FollowUp, FollowUpKind};
use ouroboros_core::log::OrLog;
use ouroboros_core::text;
use ouroboros_core::verdict::{Evaluation, Verdict};
use ouroboros_journal::History;

use crate::durable::keys;
use crate::query::finished::FinishedWork;
use crate::workflow::context::RunContext;
use crate::workflow::follow_up::{EarlierWork, revise_seed};
use crate::{Error, Result};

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

/// The checks and the work that still hold of the run that this one follows up, if there is one.
pub(super) async fn from_earlier_run(run: &mut RunContext<'_>) -> Result<Option<InheritedWork>> {
    let follow_up = match run.session.recall(&keys::FOLLOW_UP)? {
        None => follow_parent_seed(run)?,
        recorded => recorded,
    };
    let Some(follow_up) = follow_up else { return Ok(None) };
    if follow_up.kind == FollowUpKind::Revision {
        revise_seed(run, &follow_up).await?;
    }

    let earlier = run.engine().reader.work_of_generation(&follow_up.run, follow_up.generation)?;
    let mut inherited = InheritedWork::new(run.seed(), &follow_up.start);
    // A contract has authored checks in the one mode and none in the other, and a run of a Seed
    // chooses its mode anew.
    let has_other_mode = earlier.start.options.checks_only != run.options().checks_only;
    if !(has_other_mode && follow_up.kind == FollowUpKind::Amendment) {
        take_checks(run, &earlier, &mut inherited);
    }
    take_work(run, &earlier, &follow_up, &mut inherited)?;

    let old_seed = &earlier.start.seed;
    if let Some(revised) = run.session.recall(&keys::REVISED)? {
        inherited.drop_outdated(run.seed(), old_seed, &revised.outdated);
    }
    if follow_up.kind == FollowUpKind::Rebase {
        inherited.open.clear();
    } else if !inherited.open.is_empty() || !old_seed.public_diff(run.seed()).is_empty() {
        inherited.amendments = old_seed.amendments_for_worker(run.seed());
    }

    run.refs().move_branch(&inherited.commit)?;
    run.engine().say(announcement(run, &follow_up, &inherited));
    Ok(Some(inherited))
}

fn take_checks(run: &RunContext<'_>, earlier: &FinishedWork, inherited: &mut InheritedWork) {
    inherited.keep_checks(run.seed(), &earlier.start.seed, &earlier.contract, false);
    // The criteria may have other numbers now, so a check is known by its content.
    let was_revealed = |check: &&Check| {
        let mut old = earlier.contract.checks().filter(|old| old.action == check.action);
        old.any(|old| earlier.candidate.revealed.contains(&old.id))
    };
    inherited.revealed =
        inherited.contract.checks().filter(was_revealed).map(|check| check.id.clone()).collect();
}

fn take_work(
    run: &RunContext<'_>,
    earlier: &FinishedWork,
    follow_up: &FollowUp,
    inherited: &mut InheritedWork,
) -> Result<()> {
    let FinishedWork { start, base, candidate, evaluation, .. } = earlier;
    let met = inherited.keep_work(run.seed(), &start.seed, evaluation, &candidate.contributions);
    if follow_up.is_in_base {
        // They were proved then, and pass on this base because of it.
        for number in met {
            inherited.contract.criteria[number - 1].preserves = true;
        }
    }
    if base.commit == run.base.commit {
        return Ok(());
    }

    // The commits of each unit belong to the old base. On this one the work is a single change,
    // whose tests may speak for no criterion that they did not show before.
    let mut criteria: Vec<_> = run.seed().criteria().map(|(number, _)| number).collect();
    criteria.retain(|number| !inherited.open.contains(number));
    inherited.contributions.clear();
    if run.repository().tree(&follow_up.start)? != run.base_tree {
        let (from, to) = (run.base.commit.clone(), follow_up.start.clone());
        inherited.contributions.push(Contribution { criteria: criteria.clone(), from, to });
    }
    inherited.conflicting = follow_up.conflicting.clone().map(|Change { from, to }| Contribution {
        criteria,
        from,
        to,
    });
    Ok(())
}

fn announcement(run: &RunContext<'_>, follow_up: &FollowUp, inherited: &InheritedWork) -> String {
    let place = match follow_up {
        FollowUp { conflicting: Some(_), .. } => ", which conflicts with the new base",
        FollowUp { is_in_base: true, .. } => ", which the base holds",
        FollowUp { .. } => "",
    };
    let mut kept: Vec<_> = run.seed().criteria().map(|(number, _)| number).collect();
    kept.retain(|number| !inherited.unwritten.contains(number));
    let checks = match kept.as_slice() {
        [] => String::new(),
        kept => format!(". The checks stay for {}", text::criteria(kept)),
    };
    format!("Going on from the work of {}{place}{checks}", follow_up.run)
}

/// Makes the run of an amended Seed a follow-up of its parent's run.
fn follow_parent_seed(run: &RunContext<'_>) -> Result<Option<FollowUp>> {
    let (engine, Some(parent)) = (run.engine(), &run.seed().metadata.parent_seed_id) else {
        return Ok(None);
    };
    let Some(work) = parents_work(run, parent)? else {
        engine.say(format!("Starting afresh: its parent {parent} has no verdict in this folder"));
        return Ok(None);
    };
    let earlier = EarlierWork::new(&engine.reader, run.repository(), &work)?;
    match earlier.onto_base(FollowUpKind::Amendment, &run.base.commit) {
        Ok(carried) => {
            carried.hold(&run.refs())?;
            run.session.commit(&keys::FOLLOW_UP, carried.follow_up).map(Some)
        }
        Err(Error::Input(problem)) => {
            engine.say(format!("Starting afresh: {}", problem.cause));
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

/// The run that the Seed was amended from, or else the latest of its `parent` in this folder.
fn parents_work(run: &RunContext<'_>, parent: &str) -> Result<Option<FinishedWork>> {
    let reader = &run.engine().reader;
    let named = run.seed().parent_run();
    for id in reader.run_ids()? {
        let start = reader.start_of(&id).or_log("a run that cannot be read is nobody's parent");
        let is_meant = |start: &Start| {
            start.folder == run.start.folder
                && named.map_or_else(|| start.seed.id() == parent, |named| *named == *id)
        };
        if start.as_ref().is_some_and(is_meant)
            && let Some(work) = reader.finished_work(&id).or_log("a parent's run has no verdict")
        {
            return Ok(Some(work));
        }
    }
    Ok(None)
}
