//! Design: criteria are grouped into units, and the units are ordered.

use ouroboros_core::contract::Contract;
use ouroboros_core::evolution::InheritedWork;
use ouroboros_core::plan::{Group, LARGEST_UNIT, Plan};
use ouroboros_core::routing::Difficulty;
use ouroboros_core::seed::Seed;
use ouroboros_core::text;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::durable::keys;
use crate::durable::model::ModelCall;
use crate::prompts::Prompt;
use crate::roles::{Brief, ExcerptRequest};
use crate::workflow::context::RunContext;
use crate::{Error, Phase, Result};

const EXCERPT_BYTES: usize = 8_000;

#[derive(Deserialize, JsonSchema)]
struct PlannerReply {
    units: Vec<Group>,
}

pub(super) async fn design(run: &RunContext<'_>, contract: &Contract) -> Result<Plan> {
    run.engine().announce_phase(Phase::Design);
    let plan = run.session.step(&keys::PLAN, make_plan(run, contract)).await?;
    run.engine().say(format!("{} of work", text::counted(plan.units.len(), "unit")));
    Ok(plan)
}

async fn make_plan(run: &RunContext<'_>, contract: &Contract) -> Result<Plan> {
    let criteria = run.seed().acceptance_criteria.len();
    let has_work = |inherited: &&InheritedWork| {
        inherited.open.len() < criteria
            || !inherited.contributions.is_empty()
            || inherited.conflicting.is_some()
    };
    if let Some(inherited) = run.inherited_work.as_ref().filter(has_work) {
        let mut plan = plan_what_is_left(run, inherited)?;
        if inherited.conflicting.is_some() {
            // The others must start from the earlier work, which the first unit merges.
            for unit in plan.units.iter_mut().skip(1) {
                unit.after.get_or_insert(1);
            }
        }
        Ok(plan)
    } else if run.options().checks_only {
        in_seed_order(run.seed())
    } else if let Some(plan) = plain_plan(run.seed(), contract)? {
        Ok(plan)
    } else {
        ask_planner(run, contract).await
    }
}

/// The plan, if a planner would have nothing to decide: there is one criterion, or a few that are
/// all routine, or a few whose order the Seed gives and which the check author has rated.
fn plain_plan(seed: &Seed, contract: &Contract) -> Result<Option<Plan>> {
    let criteria = &seed.acceptance_criteria;
    let all: Vec<_> = (1..=criteria.len()).collect();
    let is_ordered = criteria.iter().all(|criterion| criterion.depends_on.is_some());
    Ok(match (all.len(), contract.difficulty_of(&all)) {
        (..=LARGEST_UNIT, Some(Difficulty::Routine)) => {
            Some(in_seed_order(seed)?.only(&all, LARGEST_UNIT))
        }
        (..=LARGEST_UNIT, Some(_)) if is_ordered => Some(in_seed_order(seed)?),
        (1, _) => Some(in_seed_order(seed)?),
        _ => None,
    })
}

/// What is left of earlier work is seldom worth a planner's call.
fn plan_what_is_left(run: &RunContext<'_>, inherited: &InheritedWork) -> Result<Plan> {
    let whole = in_seed_order(run.seed())?;
    let InheritedWork { open, notes, amendments, conflicting, .. } = inherited;
    if open.is_empty() && (!notes.is_empty() || !amendments.is_empty() || conflicting.is_some()) {
        // Every criterion is met, and what is left is about the work as a whole. One worker is told
        // of it, and gets the criteria that the notes name before any others.
        let named = notes.iter().filter_map(|(number, _)| *number);
        let some: Vec<_> = named.chain(1..=whole.units.len()).take(LARGEST_UNIT).collect();
        return Ok(whole.only(&some, LARGEST_UNIT));
    }
    let unit_size = if run.options().checks_only { 1 } else { LARGEST_UNIT };
    Ok(whole.only(open, unit_size))
}

async fn ask_planner(run: &RunContext<'_>, contract: &Contract) -> Result<Plan> {
    let seed = run.seed();
    let brief = Brief::new(seed, contract.whole_interface());
    let topic = brief.topic(seed.criteria().map(|(_, criterion)| &*criterion.description));
    let criteria = seed.criteria().map(|(_, criterion)| {
        json!({"description": criterion.description, "depends_on": criterion.depends_on})
    });
    let input = json!({"brief": brief, "criteria": criteria.collect::<Vec<_>>()});
    let place = run.place(&run.base_tree)?;
    let call = ModelCall::new(keys::reply_for(&keys::PLAN), Prompt::Planner, input)
        .standing_in(&place, ExcerptRequest::new(topic, EXCERPT_BYTES));

    let plan_of = |reply: &PlannerReply| {
        Plan::of_groups(&seed.acceptance_criteria, &reply.units).map_err(|fault| fault.to_string())
    };
    match run.session.ask(call, |reply| plan_of(reply).map(drop)).await {
        Ok(reply) => plan_of(&reply).map_err(Error::Diverged),
        // A plan only saves time, so the run can do without a clever one.
        Err(Error::Unusable { .. }) => {
            run.engine().say("Taking the criteria one by one, in the Seed's order");
            in_seed_order(seed)
        }
        Err(error) => Err(error),
    }
}

pub(super) fn in_seed_order(seed: &Seed) -> Result<Plan> {
    Plan::in_seed_order(&seed.acceptance_criteria)
        .map_err(|fault| Error::input(fault.to_string(), "Correct `depends_on`."))
}
