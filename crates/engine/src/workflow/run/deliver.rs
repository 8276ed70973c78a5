//! Deliver: units are worked on side by side, and merged as each one ends.

use std::collections::{BTreeMap, BTreeSet};

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use ouroboros_core::candidate::Candidate;
use ouroboros_core::contract::Contract;
use ouroboros_core::plan::{Plan, Unit};

use super::delivery::Delivery;
use super::integrate::{all_contributions, integrate};
use super::unit::UnitRun;
use crate::workflow::context::RunContext;
use crate::{Error, Phase, Result, names};

/// What came of a plan's units.
#[derive(Default)]
struct Schedule<'a> {
    /// Those that were worked on, by their numbers.
    finished: BTreeMap<usize, UnitRun<'a>>,
    /// The criteria of the others, each with the reason.
    blocked: Vec<(usize, String)>,
}

pub(super) async fn deliver(
    run: &RunContext<'_>,
    plan: &Plan,
    contract: Contract,
) -> Result<Candidate> {
    if !plan.units.is_empty() {
        run.engine().announce_phase(Phase::Deliver);
    }
    // A merge would find this too, but only after a worker has been paid.
    if let Some(problem) = run.refs().why_fixed()?.filter(|_| !run.session.replaying) {
        return Err(Error::paused(problem));
    }

    let delivery = Delivery::new(run, contract)?;
    let Schedule { finished: mut units, blocked: mut undone } =
        schedule(run, &delivery, plan).await?;
    integrate(run, &delivery, &mut units).await?;

    let mut revealed = BTreeSet::from_iter(delivery.starting_point.revealed.clone());
    for unit_run in units.values() {
        revealed.extend(unit_run.shown_checks.iter().cloned());
        if unit_run.is_unmerged {
            let why = "its work conflicts with the rest";
            undone.extend(unit_run.unit.criteria.iter().map(|&number| (number, why.into())));
        }
    }
    undone.sort();
    Ok(Candidate {
        commit: delivery.branch_tip(),
        branch: names::branch(&run.session.run, Some(&run.base)),
        contributions: all_contributions(&delivery, &units),
        undone,
        revealed: revealed.into_iter().collect(),
    })
}

/// Starts each unit the moment that those before it have ended, and a job is free.
async fn schedule<'a>(
    run: &'a RunContext<'a>,
    delivery: &'a Delivery,
    plan: &'a Plan,
) -> Result<Schedule<'a>> {
    let depths = plan.depths();
    let mut waiting: Vec<&Unit> = plan.units.iter().collect();
    let mut working = FuturesUnordered::new();
    // For each unit that has ended, whether others can build on it.
    let mut has_succeeded: BTreeMap<usize, bool> = BTreeMap::new();
    let mut schedule = Schedule::default();
    let mut first_error = None;

    loop {
        while first_error.is_none()
            && working.len() < run.options().jobs.max(1)
            && let Some(at) = waiting.iter().position(|unit| can_start(unit, &has_succeeded))
        {
            let unit = waiting.remove(at);
            if let Some(failed) = unit.needs.iter().find(|need| !has_succeeded[need]) {
                let why = format!("it was not worked on, because unit {failed} failed");
                run.engine().say(format!("Unit {}: {why}", unit.number));
                schedule.blocked.extend(unit.criteria.iter().map(|&number| (number, why.clone())));
                has_succeeded.insert(unit.number, false);
            } else {
                let depth = depths[unit.number - 1];
                working.push(Box::pin(UnitRun::deliver(run, delivery, unit, depth)));
            }
        }
        match working.next().await {
            Some(Ok(unit_run)) => {
                has_succeeded.insert(unit_run.unit.number, unit_run.has_succeeded());
                schedule.finished.insert(unit_run.unit.number, unit_run);
            }
            // The units in flight have been paid for, so they may finish.
            Some(Err(error)) if first_error.is_none() => first_error = Some(error),
            Some(Err(_)) => tracing::warn!("another unit has stopped with an error too"),
            None => return first_error.map_or(Ok(schedule), Err),
        }
    }
}

fn can_start(unit: &Unit, ended: &BTreeMap<usize, bool>) -> bool {
    unit.needs.iter().chain(&unit.after).all(|number| ended.contains_key(number))
}
