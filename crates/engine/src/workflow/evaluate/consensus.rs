//! Stage 3: several seats, each unaware of the others; or an argument before a chair.

use std::collections::BTreeSet;

use ouroboros_agents::Agent;
use ouroboros_core::consensus::{Argument, Consensus, Independence, Trigger, Vote};
use ouroboros_core::event::{EvaluationRequest, ModelReply};
use ouroboros_core::text;
use ouroboros_journal::StepKey;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::material::ReviewMaterial;
use crate::durable::keys;
use crate::prompts::Prompt;
use crate::workflow::context::RunContext;
use crate::{Error, Result};

#[derive(Deserialize, JsonSchema)]
struct VoterReply {
    reason: String,
    approve: bool,
}

#[derive(Deserialize, JsonSchema)]
struct AdvocateReply {
    argument: String,
}

pub(super) async fn hold(
    run: &RunContext<'_>,
    request: EvaluationRequest,
    material: &ReviewMaterial<'_>,
    trigger: Trigger,
) -> Result<Consensus> {
    run.engine().say(format!("Stage 3: holding a vote, because {}", trigger.reason()));
    let (arguments, votes) = if request.deliberative {
        let mut pages = material.pages();
        let arguments = hear_advocates(run, material, request.number, &mut pages).await?;
        let chair = run.engine().settings.agents.agent(Prompt::Chair.role())?;
        let key = |part| keys::deliberation(request.number, Prompt::Chair, part);
        (arguments, vec![vote(run, material, Prompt::Chair, chair, key, &pages).await?])
    } else {
        (vec![], poll_seats(run, material, request.number).await?)
    };

    // It is told by who did speak, which may not be who would today.
    let voters = votes.iter().filter(|vote| vote.approves.is_some() || request.deliberative);
    let speakers = arguments.iter().map(|one| &one.seat).chain(voters.map(|vote| &vote.seat));
    let vendors: Vec<_> = speakers.map(|name| vendor_of(run, name)).collect();
    let independence = Independence::of(run.start.worker_vendor.as_deref(), &vendors);
    Ok(Consensus { trigger, independence, arguments, votes })
}

/// Has both sides argue each page, and adds what they say to it for the chair.
async fn hear_advocates(
    run: &RunContext<'_>,
    material: &ReviewMaterial<'_>,
    evaluation_number: usize,
    pages: &mut [Value],
) -> Result<Vec<Argument>> {
    let sides = [(Prompt::Advocate, "advocate"), (Prompt::DevilsAdvocate, "devil's advocate")];
    let mut arguments = Vec::new();
    for (part, page) in (1..).zip(pages) {
        let mut on_this_page = Vec::new();
        for (prompt, side) in sides {
            let key = || keys::deliberation(evaluation_number, prompt, part);
            let call = material.call(key(), prompt, page.clone());
            let AdvocateReply { argument } = run.session.ask(call, |_| Ok(())).await?;
            let seat = run.session.require(&key())?.model;
            on_this_page.push(Argument { side: side.into(), seat, text: argument });
        }
        page["arguments"] = json!(on_this_page);
        arguments.extend(on_this_page);
    }
    Ok(arguments)
}

async fn poll_seats(
    run: &RunContext<'_>,
    material: &ReviewMaterial<'_>,
    evaluation_number: usize,
) -> Result<Vec<Vote>> {
    let eligible = eligible_seats(run);
    let mut recorded = Vec::new();
    for seat in 1..=eligible.len() {
        let reply = run.session.recall(&keys::vote(evaluation_number, seat, 1))?;
        recorded.push(reply.map(|reply| reply.model));
    }
    let names: Vec<_> = eligible.iter().map(|agent| agent.name()).collect();

    let votes = (1..).zip(seating(&names, &recorded)).map(async |(seat, at)| {
        let key = move |part| keys::vote(evaluation_number, seat, part);
        // One model that is asked the same thing three times gives one opinion, so the prompt has
        // each seat begin from another side.
        let mut pages = material.pages();
        for page in &mut pages {
            page["seat"] = seat.into();
        }
        vote(run, material, Prompt::Voter, eligible[at], key, &pages).await
    });
    futures::future::try_join_all(votes).await
}

/// A model is kind to its own vendor's work, so that vendor sits out if two others remain.
fn eligible_seats<'a>(run: &RunContext<'a>) -> Vec<&'a Agent> {
    let all = &run.engine().settings.agents.seats;
    let workers = run.start.worker_vendor.as_deref();
    let others: Vec<_> =
        all.iter().filter(|seat| workers.is_none() || seat.vendor() != workers).collect();
    let other_vendors: BTreeSet<_> = others.iter().filter_map(|seat| seat.vendor()).collect();
    if other_vendors.len() >= 2 { others } else { all.iter().collect() }
}

/// For each seat, which of `names` takes it. `recorded` has whoever has voted there already.
///
/// The settings may have changed between a crash and its resume. If `a` voted in seat 1 and the
/// list is now `b, a`, then `a` stays in seat 1 and `b` takes seat 2, so that nobody votes twice.
fn seating(names: &[String], recorded: &[Option<String>]) -> Vec<usize> {
    let mut unseated: Vec<usize> = (0..names.len()).collect();
    let mut seated = Vec::new();
    for voter in recorded {
        let place = unseated.iter().position(|&at| Some(&names[at]) == voter.as_ref());
        seated.push(place.map(|place| unseated.remove(place)));
    }
    let mut others = unseated.into_iter();
    seated.into_iter().filter_map(|known| known.or_else(|| others.next())).collect()
}

/// A seat approves only if it approves every part of the diff. One that fails casts no vote.
async fn vote(
    run: &RunContext<'_>,
    material: &ReviewMaterial<'_>,
    prompt: Prompt,
    agent: &Agent,
    key_of_part: impl Fn(usize) -> StepKey<ModelReply>,
    pages: &[Value],
) -> Result<Vote> {
    let mut vote = Vote { seat: agent.name(), approves: None, reason: String::new() };
    for (part, page) in (1..).zip(pages) {
        let call = material.call(key_of_part(part), prompt, page.clone()).answered_by(agent);
        match run.session.ask(call, |_| Ok(())).await {
            Ok(VoterReply { approve, reason }) => {
                // A recorded vote is that of whoever cast it, and not of whoever sits there now.
                let seat = run.session.require(&key_of_part(part))?.model;
                vote = Vote { seat, approves: Some(approve), reason };
            }
            Err(error @ (Error::Agent(_) | Error::Unusable { .. })) => {
                let reason = text::squeeze(&error.to_string());
                vote = Vote { seat: agent.name(), approves: None, reason };
            }
            Err(error) => return Err(error),
        }
        if vote.approves != Some(true) {
            break;
        }
    }
    Ok(vote)
}

/// It is not known for an agent that the settings no longer have.
fn vendor_of<'a>(run: &RunContext<'a>, name: &str) -> Option<&'a str> {
    let agents = &run.engine().settings.agents;
    let speakers = [Prompt::Advocate, Prompt::DevilsAdvocate, Prompt::Chair];
    let deliberating = speakers.into_iter().filter_map(|prompt| agents.agent(prompt.role()).ok());
    let mut all = agents.seats.iter().chain(deliberating).chain(&agents.backups);
    all.find(|agent| agent.name() == name)?.vendor()
}

#[cfg(test)]
mod tests {
    /// Each letter is a model, and `.` is a seat with no vote yet.
    #[test]
    fn whoever_has_voted_keeps_that_seat() {
        for (configured, recorded, expected) in [
            ("abc", "...", "abc"),
            ("abc", "a.c", "abc"),
            ("bac", "a..", "abc"),
            ("aab", "b..", "baa"),
            ("abc", "x.a", "bca"),
        ] {
            let names: Vec<_> = configured.chars().map(String::from).collect();
            let voter = |letter| (letter != '.').then(|| String::from(letter));
            let seating = super::seating(&names, &recorded.chars().map(voter).collect::<Vec<_>>());
            let seated: String = seating.into_iter().map(|at| names[at].as_str()).collect();
            assert_eq!(seated, expected, "{configured} {recorded}");
        }
    }
}
