//! Define: every criterion gets its checks, which are tried on the base and then frozen.

use ouroboros_core::contract::{Contract, Terms};
use ouroboros_core::evolution::InheritedWork;
use ouroboros_core::text;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::authored::{AuthoredChecks, fault_of};
use crate::durable::keys::{self, AuthorPass};
use crate::durable::model::{ModelCall, each_once};
use crate::prompts::Prompt;
use crate::workflow::context::RunContext;
use crate::workflow::survey::survey;
use crate::{Phase, Result, Role};

/// How many criteria the check author is given at a time.
const BATCH: usize = 10;
const SURVEY_BYTES: usize = 24_000;

#[derive(Deserialize, JsonSchema)]
struct AuthorReply {
    /// What the checks of several criteria rely on.
    #[serde(default)]
    interface: Vec<String>,
    criteria: Vec<ProposedTerms>,
}

#[derive(Deserialize, JsonSchema)]
struct ProposedTerms {
    number: usize,
    /// What only this criterion's checks rely on.
    #[serde(default)]
    interface: Vec<String>,
    #[serde(default)]
    preserves: bool,
    judge_only: Option<String>,
    #[serde(default)]
    may_change: Vec<String>,
    #[serde(flatten)]
    checks: AuthoredChecks,
    by_hand: Option<String>,
}

/// A criterion to write checks for.
struct Unwritten {
    number: usize,
    /// What was wrong with the last ones.
    faults: Vec<String>,
}

pub(super) async fn define(run: &RunContext<'_>) -> Result<Contract> {
    run.engine().heading(Phase::Define);
    let contract = run.session.derive(&keys::CONTRACT, write_contract(run)).await?;
    let count = text::counted(contract.checks().count(), "check");
    run.engine().say(format!("{count} frozen as {}", &contract.hash()[..12]));
    Ok(contract)
}

async fn write_contract(run: &RunContext<'_>) -> Result<Contract> {
    let InheritedWork { mut contract, unwritten, .. } = run.starting_point();
    if run.options().checks_only {
        return Ok(contract);
    }
    let mut wanted: Vec<_> =
        unwritten.into_iter().map(|number| Unwritten { number, faults: vec![] }).collect();
    for pass in [AuthorPass::Write, AuthorPass::Repair] {
        let mut faulty = Vec::new();
        for batch in wanted.chunks(BATCH) {
            let reply = ask_author(run, pass, batch, &contract).await?;
            faulty.extend(add_to_contract(run, reply, &mut contract).await?);
        }
        wanted = faulty;
    }
    Ok(contract)
}

async fn ask_author(
    run: &RunContext<'_>,
    pass: AuthorPass,
    batch: &[Unwritten],
    contract: &Contract,
) -> Result<AuthorReply> {
    let (engine, seed) = (run.engine(), run.seed());
    let numbers: Vec<_> = batch.iter().map(|unwritten| unwritten.number).collect();
    let (verb, named) = (pass.verb(), text::criteria(&numbers));
    engine.say(format!("Asking the check author to {verb} checks for {named}"));

    // A chat's agent is the worker too, and must not learn the Seed's commands.
    let may_see_commands = !engine.is_chat(Role::CheckAuthor);
    let mut criteria = Vec::new();
    let mut descriptions = Vec::new();
    for Unwritten { number, faults } in batch {
        let criterion = seed.criterion(*number);
        descriptions.push(criterion.description.as_str());
        criteria.push(json!({
            "number": number,
            "faults": faults,
            "description": criterion.description,
            "example": criterion.example(),
            "verify_command": criterion.verify_command.as_ref().filter(|_| may_see_commands),
            "expected_artifacts": criterion.expected_artifacts,
        }));
    }

    let topic = descriptions.join("\n");
    let base = run.base_files()?;
    let survey = base.in_background(move |base| survey(base, &topic, SURVEY_BYTES)).await?;
    let input = json!({
        "seed": seed,
        "project": run.project,
        "interface": contract.interface,
        "criteria": criteria,
        "survey": engine.settings.redactor.redact(&survey),
    });
    let call = ModelCall::new(keys::authored_checks(pass, &numbers), Prompt::CheckAuthor, input);
    let validate = |reply: &AuthorReply| {
        each_once(&numbers, reply.criteria.iter().map(|proposed| proposed.number))
    };
    run.session.ask(call, validate).await
}

/// Returns the criteria that need another pass.
async fn add_to_contract(
    run: &RunContext<'_>,
    reply: AuthorReply,
    contract: &mut Contract,
) -> Result<Vec<Unwritten>> {
    for line in reply.interface.iter().map(|line| run.seed().without_secrets(line)) {
        if !contract.interface.contains(&line) {
            contract.interface.push(line);
        }
    }

    let mut faulty = Vec::new();
    for proposed in reply.criteria {
        let number = proposed.number;
        let (terms, mut faults) = terms_with_sound_checks(run, proposed).await?;
        contract.dropped.extend(faults.iter().map(|fault| format!("criterion {number}: {fault}")));

        let is_decidable = has_script(&terms);
        if faults.is_empty() && !is_decidable && terms.judge_only.is_none() {
            faults.push("there was neither a check nor a reason to leave it to a judge".into());
        }
        if !faults.is_empty() {
            faulty.push(Unwritten { number, faults });
        }

        // A repair that comes back empty must not cost the checks that were sound.
        let had_authored = contract.terms(number).checks.iter().any(|c| c.action.is_authored());
        if is_decidable || !had_authored {
            contract.criteria[number - 1] = terms;
        }
    }
    Ok(faulty)
}

/// The terms that a criterion starts with, plus what is sound of a proposal; and the faults of the
/// rest.
async fn terms_with_sound_checks(
    run: &RunContext<'_>,
    mut proposed: ProposedTerms,
) -> Result<(Terms, Vec<String>)> {
    let (seed, starting_point) = (run.seed(), run.starting_point());
    let mut terms = starting_point.contract.terms(proposed.number).clone();
    if starting_point.sharpened.contains(&proposed.number) {
        // It was reworded to ask for more, so the author may not loosen its terms.
        proposed.preserves = false;
        proposed.judge_only = None;
        proposed.may_change.clear();
    }
    terms.preserves |= proposed.preserves;
    terms.interface.extend(proposed.interface.iter().map(|line| seed.without_secrets(line)));
    terms.by_hand = proposed.by_hand.map(|text| seed.without_secrets(&text));
    // The author may free the tests that it has seen, not whole classes of files.
    let base = run.base_files()?;
    terms.may_change.extend(proposed.may_change.into_iter().filter(|path| base.has(path)));

    let mut faults = Vec::new();
    for action in proposed.checks.actions() {
        match fault_of(run, &action).await? {
            None => terms.add(action),
            // A fault is told to the author, and a chat must not be reminded of a hidden check.
            Some(fault) if run.engine().is_chat(Role::CheckAuthor) => {
                faults.push(format!("one check {fault}"));
            }
            Some(fault) => {
                let script = text::headline(action.script().unwrap_or_default(), 80);
                faults.push(format!("`{script}` {fault}"));
            }
        }
    }

    if !has_script(&terms) {
        let reason = proposed.judge_only.filter(|reason| !reason.trim().is_empty());
        terms.judge_only = terms.judge_only.or(reason.map(|reason| seed.without_secrets(&reason)));
    } else if all_pass_on_base(run, &terms).await? && !terms.preserves {
        faults.push("every check passes already, so none can show that the work was done".into());
    }
    Ok((terms, faults))
}

fn has_script(terms: &Terms) -> bool {
    terms.checks.iter().any(|check| check.action.script().is_some())
}

async fn all_pass_on_base(run: &RunContext<'_>, terms: &Terms) -> Result<bool> {
    // The authored checks come last, and have been run already.
    for check in terms.checks.iter().rev().filter(|check| check.action.script().is_some()) {
        if !run.run_on_base(&check.action).await?.passed() {
            return Ok(false);
        }
    }
    Ok(true)
}
