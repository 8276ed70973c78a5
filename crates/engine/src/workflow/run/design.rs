//! Design: criteria are grouped into units, and the units are ordered.

use ouroboros_core::evolution::InheritedWork;
use ouroboros_core::plan::{Group, LARGEST_UNIT, Plan};
use ouroboros_core::seed::Seed;
use ouroboros_core::text;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::Run;
use crate::durable::keys;
use crate::durable::model::ModelCall;
use crate::prompts::Prompt;
use crate::{Error, Result};

#[derive(Deserialize, JsonSchema)]
struct Proposal {
    units: Vec<Group>,
}

impl Run<'_> {
    pub(super) async fn design(&self) -> Result<Plan> {
        self.engine().phase("Design");
        let plan = self.session.step(&keys::PLAN, self.plan()).await?;
        self.engine().say(format!("{} of work", text::counted(plan.units.len(), "unit")));
        Ok(plan)
    }

    /// What is left of earlier work is seldom worth a planner's call.
    fn remainder(&self, inherited_work: &InheritedWork) -> Result<Plan> {
        let whole = in_seed_order(self.seed())?;
        if inherited_work.open.is_empty() && !inherited_work.notes.is_empty() {
            // The fault is with the work as a whole, and one worker is told of it.
            let faulted = inherited_work.notes.iter().filter_map(|(number, _)| *number);
            let some: Vec<_> = faulted.chain(1..=whole.units.len()).take(LARGEST_UNIT).collect();
            return Ok(whole.only(&some, LARGEST_UNIT));
        }
        Ok(whole.only(
            &inherited_work.open,
            if self.start.options.checks_only { 1 } else { LARGEST_UNIT },
        ))
    }

    async fn plan(&self) -> Result<Plan> {
        let criteria = &self.seed().acceptance_criteria;
        let has_work = |inherited_work: &&InheritedWork| {
            inherited_work.open.len() < criteria.len() || !inherited_work.contributions.is_empty()
        };
        if let Some(inherited_work) = self.inherited_work.as_ref().filter(has_work) {
            return self.remainder(inherited_work);
        } else if self.start.options.checks_only || criteria.len() == 1 {
            return in_seed_order(self.seed());
        }
        let tree = self.base_files()?;
        let files = tree.paths().collect::<Vec<_>>().join("\n");
        let ask = ModelCall::new(
            keys::reply_for(&keys::PLAN),
            Prompt::Planner,
            json!({"seed": self.seed(), "files": if files.is_empty() { "It is empty.".into() } else { text::clip(&files, 3_000) }}),
        );
        let plan = |proposal: &Proposal| {
            Plan::of_groups(criteria, proposal.units.clone()).map_err(|e| e.to_string())
        };
        match self.session.ask(ask, |proposal| plan(proposal).map(drop)).await {
            Ok(proposal) => plan(&proposal).or_else(|_| in_seed_order(self.seed())),
            // A plan only saves time, so the run can do without a clever one.
            Err(Error::Unusable { .. }) => {
                self.engine().say("Taking the criteria one by one, in the Seed's order");
                in_seed_order(self.seed())
            }
            Err(error) => Err(error),
        }
    }
}

pub(super) fn in_seed_order(seed: &Seed) -> Result<Plan> {
    Plan::in_seed_order(&seed.acceptance_criteria)
        .map_err(|fault| Error::input(fault.to_string(), "Correct `depends_on`."))
}
