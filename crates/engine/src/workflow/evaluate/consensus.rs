//! Stage 3: several seats, each unaware of the others; or an argument before a chair.

use ouroboros_agents::Agent;
use ouroboros_core::consensus::{Argument, Consensus, Independence, Trigger, Vote};
use ouroboros_core::text;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::material::ReviewMaterial;
use crate::durable::model::Ask;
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
        key: &str,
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
                ("advocate", agents.agent(Role::Advocate)?),
                ("devils-advocate", agents.agent(Role::DevilsAdvocate)?),
            ];
            for (part, page) in (1..).zip(&mut pages) {
                let mut heard = Vec::new();
                for (role, agent) in sides {
                    let ask = Ask {
                        key: format!("{key}/{role}/{part}"),
                        role,
                        agent: Ok(agent),
                        input: page.clone(),
                    };
                    let Plea { argument } = self.session.ask(ask, |_| Ok(())).await?;
                    heard.push(Argument {
                        side: role.replace("s-", "'s "),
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
                vec![self.vote(format!("{key}/chair"), "chair", chair, &pages).await?],
            )
        } else {
            let seats = self.seats();
            let votes = (1..)
                .zip(&seats)
                .map(|(n, seat)| self.vote(format!("{key}/seat/{n}"), "voter", seat, &pages));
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
        key: String,
        role: &'static str,
        agent: &Agent,
        pages: &[Value],
    ) -> Result<Vote> {
        let mut vote = Vote { seat: agent.name(), approves: None, reason: String::new() };
        for (part, page) in (1..).zip(pages) {
            let ask =
                Ask { key: format!("{key}/{part}"), role, agent: Ok(agent), input: page.clone() };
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
