//! Design: criteria are grouped into units, and the units are ordered.

use ouroboros_core::evolution::InheritedWork;
use ouroboros_core::plan::{Group, LARGEST_UNIT, Plan};
use ouroboros_core::seed::Seed;
use ouroboros_core::text;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::durable::keys;
use crate::durable::model::ModelCall;
use crate::prompts::Prompt;
use crate::workflow::context::RunContext;
use crate::{Error, Phase, Result};

const SHOWN_PATHS_BYTES: usize = 3_000;

#[derive(Deserialize, JsonSchema)]
struct PlannerReply {
    units: Vec<Group>,
}

pub(super) async fn design(run: &RunContext<'_>) -> Result<Plan> {
    run.engine().heading(Phase::Design);
    let plan = run.session.step(&keys::PLAN, make_plan(run)).await?;
    run.engine().say(format!("{} of work", text::counted(plan.units.len(), "unit")));
    Ok(plan)
}

async fn make_plan(run: &RunContext<'_>) -> Result<Plan> {
    let criteria = run.seed().acceptance_criteria.len();
    let has_work = |inherited: &&InheritedWork| {
        inherited.open.len() < criteria || !inherited.contributions.is_empty()
    };
    if let Some(inherited) = run.inherited_work.as_ref().filter(has_work) {
        plan_what_is_left(run, inherited)
    } else if run.options().checks_only || criteria == 1 {
        in_seed_order(run.seed())
    } else {
        ask_planner(run).await
    }
}

/// What is left of earlier work is seldom worth a planner's call.
fn plan_what_is_left(run: &RunContext<'_>, inherited: &InheritedWork) -> Result<Plan> {
    let whole = in_seed_order(run.seed())?;
    if inherited.open.is_empty() && !inherited.notes.is_empty() {
        // Every criterion is met, and the fault is with the work as a whole. One worker is told of
        // it, and gets the criteria that the notes name before any others.
        let named = inherited.notes.iter().filter_map(|(number, _)| *number);
        let some: Vec<_> = named.chain(1..=whole.units.len()).take(LARGEST_UNIT).collect();
        return Ok(whole.only(&some, LARGEST_UNIT));
    }
    let unit_size = if run.options().checks_only { 1 } else { LARGEST_UNIT };
    Ok(whole.only(&inherited.open, unit_size))
}

async fn ask_planner(run: &RunContext<'_>) -> Result<Plan> {
    let seed = run.seed();
    let paths = run.base_files()?.paths().collect::<Vec<_>>().join("\n");
    let files = if paths.is_empty() {
        "It is empty.".into()
    } else {
        text::clip(&paths, SHOWN_PATHS_BYTES)
    };
    let input = json!({"seed": seed, "files": files});
    let call = ModelCall::new(keys::reply_for(&keys::PLAN), Prompt::Planner, input);

    let plan_of = |reply: &PlannerReply| {
        Plan::of_groups(&seed.acceptance_criteria, reply.units.clone())
            .map_err(|fault| fault.to_string())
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
