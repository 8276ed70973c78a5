//! A way out for a wrong check: an arbiter, who never sees the worker's code, rules on it.

use std::collections::BTreeSet;

use ouroboros_core::contract::{Action, Check, Contract, Dispute, Ruling};
use ouroboros_core::evidence::CriterionResult;
use ouroboros_core::id::CheckId;
use ouroboros_core::{regex, text};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::authored::{AuthoredChecks, fault_of};
use crate::Result;
use crate::durable::keys;
use crate::durable::model::ModelCall;
use crate::prompts::Prompt;
use crate::workflow::context::RunContext;

const LONGEST_COMPLAINT: usize = 500;

/// A failed authored check that the arbiter is to look at.
pub(super) struct Appeal<'a> {
    pub(super) check: &'a Check,
    criterion: &'a CriterionResult,
    /// The worker's words. A check that stayed hidden has none.
    complaint: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct ArbiterReply {
    reason: String,
    ruling: ArbiterChoice,
    /// For a repair: exactly one check.
    repaired: Option<AuthoredChecks>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ArbiterChoice {
    Uphold,
    Repair,
    Drop,
}

/// The failed checks that a worker was `shown`, and that its `reply` disputes.
///
/// A check that stayed hidden could not be disputed. So with `includes_hidden`, one that is all
/// that fails of its criterion gets a second look too.
pub(super) fn appeals<'a>(
    reply: &str,
    results: &'a [CriterionResult],
    shown: &BTreeSet<CheckId>,
    includes_hidden: bool,
) -> Vec<Appeal<'a>> {
    let complaint_about = |id: &CheckId| {
        let mut lines = regex!(r"(?m)^\W*DISPUTE\W+(\d+\.\d+)\W*(.*)$").captures_iter(reply);
        let line = lines.find(|line| line[1] == **id)?;
        Some(text::headline(&line[2], LONGEST_COMPLAINT))
    };
    let mut appeals = Vec::new();
    for criterion in results {
        let failed: Vec<_> = criterion.checks.iter().filter(|c| c.failure().is_some()).collect();
        for check in failed.iter().map(|seen| &seen.check).filter(|c| c.action.is_authored()) {
            let is_shown = shown.contains(&check.id);
            let complaint = complaint_about(&check.id).filter(|_| is_shown);
            let gets_second_look = includes_hidden && !is_shown && failed.len() == 1;
            if complaint.is_some() || gets_second_look {
                appeals.push(Appeal { check, criterion, complaint });
            }
        }
    }
    appeals
}

pub(super) async fn rule_on(
    run: &RunContext<'_>,
    contract: &Contract,
    appeal: &Appeal<'_>,
) -> Result<Dispute> {
    run.session.derive(&keys::dispute(&appeal.check.id), arbitrate(run, contract, appeal)).await
}

async fn arbitrate(
    run: &RunContext<'_>,
    contract: &Contract,
    Appeal { check, criterion, complaint }: &Appeal<'_>,
) -> Result<Dispute> {
    let input = json!({
        "seed": {"goal": run.seed().goal},
        "interface": contract.interface_for(&[criterion.number]),
        "criterion": criterion.description,
        "check": format!("{:#}", json!(check.action)),
        "objection": complaint,
    });
    let key = keys::reply_for(&keys::dispute(&check.id)).with_input(&check.action.hash());
    let validate = |reply: &ArbiterReply| {
        let repairs = reply.repaired.iter().flat_map(AuthoredChecks::actions).count();
        if reply.ruling == ArbiterChoice::Repair && repairs != 1 {
            return Err("a repair must give exactly one check in `repaired`".to_owned());
        }
        Ok(())
    };
    let ArbiterReply { mut reason, ruling, repaired } =
        run.session.ask(ModelCall::new(key, Prompt::Arbiter, input), validate).await?;

    let ruling = match (ruling, repaired.iter().flat_map(AuthoredChecks::actions).next()) {
        // Only a worker's complaint can cost a criterion a check. A second look can only mend it.
        (ArbiterChoice::Drop, _) if complaint.is_some() => Ruling::Dropped,
        (ArbiterChoice::Repair, Some(repaired)) => {
            match fault_of_repair(run, &check.action, &repaired).await? {
                Some(fault) => {
                    reason = format!("the repair that was proposed {fault}");
                    Ruling::Upheld
                }
                None => Ruling::Repaired(repaired),
            }
        }
        _ => Ruling::Upheld,
    };
    let complaint = complaint.clone().unwrap_or_default();
    Ok(Dispute { check: check.id.clone(), complaint, ruling, reason })
}

/// A repair must be a sound check, and must still fail on the base if the original did.
async fn fault_of_repair(
    run: &RunContext<'_>,
    original: &Action,
    repaired: &Action,
) -> Result<Option<String>> {
    let is_weaker =
        !run.run_on_base(original).await?.passed() && run.run_on_base(repaired).await?.passed();
    let weakness = is_weaker.then(|| "passes without the work".into());
    Ok(fault_of(run, repaired).await?.or(weakness))
}
