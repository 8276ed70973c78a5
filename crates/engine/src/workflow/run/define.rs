//! Define: every criterion gets its checks, which are tried on the base and then frozen.

use ouroboros_checks::browser;
use ouroboros_core::contract::{Action, Contract, Terms};
use ouroboros_core::evolution::InheritedWork;
use ouroboros_core::project::ProjectCheck;
use ouroboros_core::routing::Difficulty;
use ouroboros_core::seed::cannot_fail;
use ouroboros_core::text;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::authored::{AuthoredChecks, CheckFault, fault_of, told_to_workers, try_ahead};
use crate::durable::keys::{self, AuthorPass};
use crate::durable::model::ModelCall;
use crate::durable::reply::each_once;
use crate::prompts::Prompt;
use crate::roles::{Brief, ExcerptRequest};
use crate::workflow::context::RunContext;
use crate::{Phase, Result, Role};

/// How many criteria the check author is given at a time.
const BATCH: usize = 10;
const EXCERPT_BYTES: usize = 24_000;
const SHOWN_OUTPUT: usize = 2_000;

#[derive(Deserialize, JsonSchema)]
struct AuthorReply {
    /// What the checks of several criteria rely on.
    #[serde(default)]
    interface: Vec<String>,
    criteria: Vec<ProposedTerms>,
    /// Only if a criterion replaces the project's test command: the one that will run all tests.
    new_test_command: Option<String>,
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
    difficulty: Option<Difficulty>,
}

/// A criterion to write checks for.
struct Unwritten {
    number: usize,
    /// Its last checks, if there was something wrong with them.
    tried: TriedChecks,
}

/// What the author is told of the checks that it gave for one criterion.
#[derive(Default, Serialize)]
struct TriedChecks {
    checks: Vec<TriedCheck>,
    /// As the contract lists them.
    faults: Vec<String>,
}

#[derive(Serialize)]
struct TriedCheck {
    definition: String,
    is_sound: bool,
    output: String,
}

pub(super) async fn define(run: &RunContext<'_>) -> Result<Contract> {
    run.engine().announce_phase(Phase::Define);
    let contract = run.session.derive(&keys::CONTRACT, write_contract(run)).await?;
    let count = text::counted(contract.checks().count(), "check");
    run.engine().say(format!("{count}, which the worker cannot change"));
    run.engine().say_detail(format!("They are frozen as {}", &contract.hash()[..12]));
    Ok(contract)
}

async fn write_contract(run: &RunContext<'_>) -> Result<Contract> {
    let InheritedWork { mut contract, unwritten, .. } = run.starting_point();
    if run.options().checks_only {
        return Ok(contract);
    }
    let mut wanted: Vec<_> = unwritten
        .into_iter()
        .map(|number| Unwritten { number, tried: TriedChecks::default() })
        .collect();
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
    for Unwritten { number, tried } in batch {
        let criterion = seed.criterion(*number);
        criteria.push(json!({
            "number": number,
            "tried": tried,
            "description": criterion.description,
            "example": criterion.example(),
            "context": criterion.kept.get("context").and_then(Value::as_str),
            "verify_command": criterion.verify_command.as_ref().filter(|_| may_see_commands),
            "expected_artifacts": criterion.expected_artifacts,
        }));
    }

    let mut commands = Vec::new();
    for ProjectCheck { kind, command, .. } in &run.project.checks {
        commands.push(
            json!({"kind": kind, "command": command, "failure": run.failure_on_base(command)?}),
        );
    }
    // New checks must agree with those that are kept of an earlier run or generation.
    let InheritedWork { unwritten, .. } = run.starting_point();
    let kept: Vec<_> = (1..=contract.criteria.len()).filter(|n| !unwritten.contains(n)).collect();
    let brief = Brief::new(seed, contract.interface_for(&kept));
    let topic = brief.topic(numbers.iter().map(|&number| &*seed.criterion(number).description));
    let machine = run.dispatcher.runner().config();
    let input = json!({
        "brief": brief,
        "commands": commands,
        "programs": machine.programs(),
        "has_browser": browser::of_checks(machine).is_some(),
        "criteria": criteria,
    });
    let place = run.place(&run.base_tree)?;
    let call = ModelCall::new(keys::authored_checks(pass, &numbers), Prompt::CheckAuthor, input)
        .standing_in(&place, ExcerptRequest::new(topic, EXCERPT_BYTES));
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

    if let Some(command) = new_test_command(run, &reply) {
        contract.test_command = Some(command.into());
    }

    let actions = reply.criteria.iter().flat_map(|proposed| proposed.checks.actions());
    Box::pin(try_ahead(run, actions)).await?;

    let mut faulty = Vec::new();
    for proposed in reply.criteria {
        let number = proposed.number;
        let (terms, mut tried) = terms_with_sound_checks(run, proposed, contract).await?;
        let faults = &mut tried.faults;
        contract.dropped.extend(faults.iter().map(|fault| format!("criterion {number}: {fault}")));

        let is_decidable = has_script(&terms);
        if faults.is_empty() && !is_decidable && terms.judge_only.is_none() {
            faults.push("there was neither a check nor a reason to leave it to a judge".into());
        }
        if !faults.is_empty() {
            faulty.push(Unwritten { number, tried });
        }

        // A repair that comes back empty must not cost the checks that were sound.
        let had_authored = contract.terms(number).checks.iter().any(|c| c.action.is_authored());
        if is_decidable || !had_authored {
            contract.criteria[number - 1] = terms;
        }
    }
    Ok(faulty)
}

/// The command that is to replace the project's tests, if the reply has grounds for one. Models
/// fill in fields that do not apply, and this one would switch off a part of stage 1.
fn new_test_command<'r>(run: &RunContext<'_>, reply: &'r AuthorReply) -> Option<&'r str> {
    let command = reply.new_test_command.as_deref()?.trim();
    let is_new = !command.is_empty() && run.project.checks.iter().all(|old| old.command != command);
    let changes_tests = reply.criteria.iter().any(|proposed| !proposed.may_change.is_empty());
    // A later generation may only ask for more.
    (is_new && changes_tests && !cannot_fail(command) && run.session.number == 1).then_some(command)
}

/// The terms that a criterion starts with, plus what is sound of a proposal; and how each of its
/// checks has fared.
async fn terms_with_sound_checks(
    run: &RunContext<'_>,
    mut proposed: ProposedTerms,
    contract: &Contract,
) -> Result<(Terms, TriedChecks)> {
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
    terms.difficulty = proposed.difficulty;
    // The author may free the tests that it has seen, not whole classes of files.
    let base = run.base_files()?;
    terms.may_change.extend(proposed.may_change.into_iter().filter(|path| base.has(path)));

    let mut interface = contract.whole_interface();
    interface.extend(terms.interface.iter().map(String::as_str));
    let told = told_to_workers(seed, interface);
    let mut tried = TriedChecks::default();
    for action in proposed.checks.actions() {
        let fault = fault_of(run, &action, &told).await?;
        tried.add(&action, fault.as_ref(), run.engine().is_chat(Role::CheckAuthor));
        if fault.is_none() {
            terms.add(action);
        }
    }

    if !has_script(&terms) {
        let reason = proposed.judge_only.filter(|reason| !reason.trim().is_empty());
        terms.judge_only = terms.judge_only.or(reason.map(|reason| seed.without_secrets(&reason)));
    } else if all_pass_on_base(run, &terms).await? && !terms.preserves {
        tried
            .faults
            .push("every check passes already, so none can show that the work was done".into());
    }
    Ok((terms, tried))
}

impl TriedChecks {
    /// A chat's agent is the worker too, and must not be reminded of a hidden check.
    fn add(&mut self, action: &Action, fault: Option<&CheckFault>, is_for_chat: bool) {
        if is_for_chat {
            self.faults.extend(fault.map(|fault| format!("one check {}", fault.says)));
            return;
        }
        let script = text::headline(action.script().unwrap_or_default(), 80);
        self.faults.extend(fault.map(|fault| format!("`{script}` {}", fault.says)));
        let output = fault.map_or("", |fault| fault.output.trim());
        self.checks.push(TriedCheck {
            definition: action.definition().join("\n"),
            is_sound: fault.is_none(),
            output: text::clip(output, SHOWN_OUTPUT).into(),
        });
    }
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
