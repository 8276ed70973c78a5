//! Stage 3: several seats, each unaware of the others; or an argument before a chair.

use ouroboros_agents::Agent;
use ouroboros_core::consensus::{Argument, Consensus, Independence, Trigger, Vote};
use ouroboros_core::text;
use ouroboros_journal::StepKey;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::material::ReviewMaterial;
use crate::durable::keys;
use crate::durable::model::ModelCall;
use crate::prompts::Prompt;
use crate::workflow::run::Run;
use crate::{Error, Result, Role};

#[derive(Deserialize, JsonSchema)]
struct Ballot {
    reason: String,
    approve: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Plea {
    argument: String,
}

impl Run<'_> {
    pub(super) async fn consensus(
        &self,
        number: usize,
        material: &ReviewMaterial,
        trigger: Trigger,
        deliberative: bool,
    ) -> Result<Consensus> {
        self.engine()
            .say(format!("Stage 3: consensus, on {}", text::name(&trigger).replace('_', " ")));
        let agents = &self.engine().settings.agents;
        let mut pages: Vec<_> =
            (0..material.parts.len()).map(|part| material.page(part, &material.criteria)).collect();
        let mut arguments = Vec::new();
        let (seats, votes) = if deliberative {
            let sides = [
                (Prompt::Advocate, agents.agent(Role::Advocate)?),
                (Prompt::DevilsAdvocate, agents.agent(Role::DevilsAdvocate)?),
            ];
            for (part, page) in (1..).zip(&mut pages) {
                let mut heard = Vec::new();
                for (role, agent) in sides {
                    let ask =
                        ModelCall::new(keys::deliberation(number, role, part), role, page.clone())
                            .answered_by(agent);
                    let Plea { argument } = self.session.ask(ask, |_| Ok(())).await?;
                    heard.push(Argument {
                        side: role.name().replace("s-", "'s "),
                        seat: agent.name(),
                        text: argument,
                    });
                }
                page["arguments"] = json!(heard);
                arguments.extend(heard);
            }
            let chair = agents.agent(Role::Chair)?;
            (
                vec![sides[0].1, sides[1].1, chair],
                vec![
                    self.vote(
                        |part| keys::deliberation(number, Prompt::Chair, part),
                        Prompt::Chair,
                        chair,
                        &pages,
                    )
                    .await?,
                ],
            )
        } else {
            let seats = self.seats();
            let votes = (1..).zip(&seats).map(|(n, seat)| {
                self.vote(move |part| keys::vote(number, n, part), Prompt::Voter, seat, &pages)
            });
            let votes = futures::future::try_join_all(votes).await?;
            (seats, votes)
        };
        let voted =
            seats.iter().enumerate().filter(|(n, _)| deliberative || votes[*n].approves.is_some());
        let vendors: Vec<_> = voted.map(|(_, seat)| seat.vendor()).collect();
        let independence = Independence::of(self.start.worker_vendor.as_deref(), &vendors);
        Ok(Consensus { trigger, independence, arguments, votes })
    }

    /// A model is kind to its own vendor's work, so that vendor sits out if two others remain.
    fn seats(&self) -> Vec<&Agent> {
        let all = &self.engine().settings.agents.seats;
        let worker = self.start.worker_vendor.as_deref();
        let others: Vec<_> =
            all.iter().filter(|seat| worker.is_none() || seat.vendor() != worker).collect();
        let vendors: std::collections::BTreeSet<_> =
            others.iter().filter_map(|seat| seat.vendor()).collect();
        if vendors.len() >= 2 { others } else { all.iter().collect() }
    }

    /// A seat approves only if it approves every part of the diff.
    async fn vote(
        &self,
        key: impl Fn(usize) -> StepKey<ouroboros_core::event::ModelReply>,
        role: Prompt,
        agent: &Agent,
        pages: &[Value],
    ) -> Result<Vote> {
        let mut vote = Vote { seat: agent.name(), approves: None, reason: String::new() };
        for (part, page) in (1..).zip(pages) {
            let ask = ModelCall::new(key(part), role, page.clone()).answered_by(agent);
            (vote.approves, vote.reason) = match self.session.ask(ask, |_| Ok(())).await {
                Ok(Ballot { approve, reason }) => (Some(approve), reason),
                Err(error @ (Error::Agent(_) | Error::Unusable { .. })) => {
                    (None, text::squeeze(&error.to_string()))
                }
                Err(error) => return Err(error),
            };
            if vote.approves != Some(true) {
                break;
            }
        }
        Ok(vote)
    }
}
