//! A way out for a wrong check: an arbiter, who never sees the worker's code, rules on it.

use std::collections::BTreeSet;

use ouroboros_core::contract::{Action, Check, Contract, Dispute, Ruling};
use ouroboros_core::evidence::CriterionResult;
use ouroboros_core::id::{CheckId, CommitId};
use ouroboros_core::outcome::Outcome;
use ouroboros_core::{regex, text};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::authored::{AuthoredChecks, fault_of, told_to_workers};
use crate::Result;
use crate::durable::keys;
use crate::durable::model::ModelCall;
use crate::prompts::Prompt;
use crate::roles::{Brief, ExcerptRequest};
use crate::workflow::context::RunContext;

const LONGEST_COMPLAINT: usize = 500;
const EXCERPT_BYTES: usize = 10_000;
/// Anything shorter, such as `else:`, is in all kinds of output and gives nothing away.
const SHORTEST_LINE_OF_CODE: usize = 8;

/// A failed authored check that the arbiter is to look at.
pub(super) struct Appeal<'a> {
    pub(super) check: &'a Check,
    /// What it did on the work.
    failure: &'a Outcome,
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
        for seen in failed.iter().filter(|seen| seen.check.action.is_authored()) {
            let (check, failure) = (&seen.check, &seen.trial.candidate);
            let is_shown = shown.contains(&check.id);
            let complaint = complaint_about(&check.id).filter(|_| is_shown);
            let gets_second_look = includes_hidden && !is_shown && failed.len() == 1;
            if complaint.is_some() || gets_second_look {
                appeals.push(Appeal { check, failure, criterion, complaint });
            }
        }
    }
    appeals
}

pub(super) async fn rule_on(
    run: &RunContext<'_>,
    contract: &Contract,
    appeal: &Appeal<'_>,
    work: &CommitId,
) -> Result<Dispute> {
    let ruling = Box::pin(arbitrate(run, contract, appeal, work));
    run.session.derive(&keys::dispute(&appeal.check.id), ruling).await
}

async fn arbitrate(
    run: &RunContext<'_>,
    contract: &Contract,
    Appeal { check, failure, criterion, complaint }: &Appeal<'_>,
    work: &CommitId,
) -> Result<Dispute> {
    let (seed, definition) = (run.seed(), check.action.definition().join("\n"));
    let brief = Brief::new(seed, contract.interface_for(&[criterion.number]));
    let topic = brief.topic([&*criterion.description, &*definition]);
    let diff = run.repository().whole_diff(&run.base.commit, work)?;
    let output = without_workers_lines(&failure.output, &diff, &definition);
    let input = json!({
        "brief": brief,
        "criterion": criterion.description,
        "example": seed.criterion(criterion.number).example(),
        "check": format!("{:#}", json!(check.action)),
        "failure": format!("{}\n{output}", failure.cause).trim(),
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
    let place = run.place(&run.base_tree)?;
    let call = ModelCall::new(key, Prompt::Arbiter, input)
        .standing_in(&place, ExcerptRequest::new(topic, EXCERPT_BYTES));
    let ArbiterReply { mut reason, ruling, repaired } = run.session.ask(call, validate).await?;

    let ruling = match (ruling, repaired.iter().flat_map(AuthoredChecks::actions).next()) {
        // Only a worker's complaint can cost a criterion a check. A second look can only mend it.
        (ArbiterChoice::Drop, _) if complaint.is_some() => Ruling::Dropped,
        (ArbiterChoice::Repair, Some(repaired)) => {
            match fault_of_repair(run, contract, &check.action, &repaired).await? {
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
    contract: &Contract,
    original: &Action,
    repaired: &Action,
) -> Result<Option<String>> {
    let is_weaker =
        !run.run_on_base(original).await?.passed() && run.run_on_base(repaired).await?.passed();
    let weakness = is_weaker.then(|| "passes without the work".into());
    let told = told_to_workers(run.seed(), contract.whole_interface());
    Ok(fault_of(run, repaired, &told).await?.map(|fault| fault.says).or(weakness))
}

/// A check's `output` without the lines that the work's `diff` adds, which tracebacks and compilers
/// quote. What the check's own `definition` holds too is no secret.
fn without_workers_lines(output: &str, diff: &str, definition: &str) -> String {
    let added = diff.lines().filter_map(|line| line.strip_prefix('+')).map(str::trim);
    let quoted: Vec<_> = added
        .filter(|line| line.len() >= SHORTEST_LINE_OF_CODE && output.contains(line))
        .filter(|line| !definition.contains(line))
        .collect();
    let shown = output.lines().map(|line| {
        if quoted.iter().any(|code| line.contains(code)) { "[a line of the work]" } else { line }
    });
    shown.collect::<Vec<_>>().join("\n")
}
