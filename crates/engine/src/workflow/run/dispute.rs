//! A way out for a wrong check: an arbiter, who never sees the worker's code, rules on it.

use ouroboros_core::contract::{Check, Dispute, Ruling};
use ouroboros_core::verdict::CriterionResult;
use ouroboros_core::{regex, text};
use ouroboros_journal::StepKey;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::define::AuthoredChecks;
use super::hints::RetryHint;
use super::unit::UnitRun;
use crate::durable::keys;
use crate::durable::model::ModelCall;
use crate::prompts::Prompt;
use crate::{Result, Role};

#[derive(Deserialize, JsonSchema)]
struct Arbitration {
    reason: String,
    ruling: Choice,
    /// For a repair: exactly one check.
    repaired: Option<AuthoredChecks>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Choice {
    Uphold,
    Repair,
    Drop,
}

impl UnitRun<'_> {
    /// Rules on the failed checks that `reply` disputes. A check that stayed hidden could not be
    /// disputed, so at the `last` attempt it gets a second look if nothing else fails.
    /// Returns whether the contract changed, and what to tell the worker.
    pub(super) async fn resolve_disputes(
        &mut self,
        reply: &str,
        results: &[CriterionResult],
        last: bool,
    ) -> Result<(bool, Vec<RetryHint>)> {
        let objections = regex!(r"(?m)^\W*DISPUTE\W+(\d+\.\d+)\W*(.*)$").captures_iter(reply);
        let objections: Vec<_> = objections.map(|found| found.extract::<2>().1).collect();
        let (mut amended, mut hints) = (false, Vec::new());
        for result in results {
            let failed: Vec<_> =
                result.checks.iter().filter(|seen| seen.failure().is_some()).collect();
            for check in
                failed.iter().map(|seen| &seen.check).filter(|check| check.action.is_authored())
            {
                let objection = match objections.iter().find(|[id, _]| *id == check.id.as_str()) {
                    Some([_, objection]) if self.shown.contains(&check.id) => {
                        Some(text::headline(objection, 500))
                    }
                    // The chat would be shown the check.
                    _ if self.delivery.run.engine().is_chat(Role::Judge) => continue,
                    _ if last && failed.len() == 1 && !self.shown.contains(&check.id) => None,
                    _ => continue,
                };
                if !self.ruled.insert(check.id.clone()) {
                    continue;
                }
                let key = keys::dispute(&check.id);
                let dispute = self
                    .delivery
                    .run
                    .session
                    .derive(&key, self.arbitrate(&key, result, check, objection))
                    .await?;
                self.delivery.contract().amend(&dispute);
                let says =
                    format!("Check {} was {}: {}", check.id, dispute.ruling.name(), dispute.reason);
                if self.shown.contains(&check.id) {
                    self.say(&says);
                    hints.push(RetryHint::new(says));
                }
                amended |= dispute.ruling != Ruling::Upheld;
            }
        }
        Ok((amended, hints))
    }

    async fn arbitrate(
        &self,
        key: &StepKey<Dispute>,
        result: &CriterionResult,
        check: &Check,
        objection: Option<String>,
    ) -> Result<Dispute> {
        let run = self.delivery.run;
        let interface = self
            .delivery
            .contract()
            .interface_for(&[result.number])
            .into_iter()
            .map(String::from)
            .collect::<Vec<_>>();
        let ask = ModelCall::new(
            keys::reply_for(key),
            Prompt::Arbiter,
            json!({
                "seed": {"goal": run.seed().goal}, "interface": interface, "criterion": result.description,
                "check": format!("{:#}", json!(check.action)), "objection": objection,
            }),
        );
        let validate = |said: &Arbitration| match said.ruling {
            Choice::Repair
                if said.repaired.iter().flat_map(AuthoredChecks::actions).count() != 1 =>
            {
                Err("a repair must give exactly one check in `repaired`".to_owned())
            }
            _ => Ok(()),
        };
        let Arbitration { mut reason, ruling, repaired } = run.session.ask(ask, validate).await?;
        let ruling = match (ruling, repaired.iter().flat_map(AuthoredChecks::actions).next()) {
            (Choice::Drop, _) if objection.is_some() => Ruling::Dropped,
            (Choice::Repair, Some(repaired)) => {
                let was_red = !run.check(&run.base_tree, &check.action).await?.passed();
                let blunted = was_red && run.check(&run.base_tree, &repaired).await?.passed();
                match run
                    .fault(&repaired)
                    .await?
                    .or(blunted.then(|| "passes without the work".into()))
                {
                    Some(fault) => {
                        reason = format!("the repair that was proposed {fault}");
                        Ruling::Upheld
                    }
                    None => Ruling::Repaired(repaired),
                }
            }
            _ => Ruling::Upheld,
        };
        Ok(Dispute {
            check: check.id.clone(),
            objection: objection.unwrap_or_default(),
            ruling,
            reason,
        })
    }
}
