//! Discover: what the project's checks say before any work, and whether work could be judged.

use ouroboros_core::contract::{Action, Contract};
use ouroboros_core::document::Problem;
use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::outcome::{Outcome, Status};
use ouroboros_core::text;

use crate::durable::keys;
use crate::workflow::context::RunContext;
use crate::{Error, Phase, Result};

const SHOWN_OUTPUT: usize = 1_200;
const OFFER: &str = "If they need other commands, a setup or a service, `ouroboros detect --ask` \
    has a model find those for a new run.";

/// Pauses before anything is spent, if the verdict could only be unverified or wrong.
pub(super) async fn discover(run: &RunContext<'_>) -> Result<()> {
    run.engine().announce_phase(Phase::Discover);
    let mut outcomes = Vec::new();
    for check in &run.project.checks {
        let outcome = run.run_on_base(&Action::command(&check.command)).await?;
        outcomes.push((check.kind, outcome));
    }

    let problem = match not_prepared(run, &outcomes).or_else(|| too_slow(run, &outcomes)) {
        Some(problem) => Some(problem),
        None => wrong_environment(run, &outcomes).await?,
    };
    let Some(problem) = problem else { return Ok(()) };
    run.session.generation(1).pause_once(&keys::ENVIRONMENT_PAUSE, Error::paused(problem))
}

/// Without their packages, their `setup` or their services, the tests can approve nothing.
fn not_prepared(run: &RunContext<'_>, outcomes: &[(CheckKind, Outcome)]) -> Option<Problem> {
    let mut suites = outcomes.iter().filter(|(kind, _)| *kind == CheckKind::Test);
    // The work may have nothing to do with the one project of several that lacks something.
    if suites.clone().any(|(_, outcome)| outcome.status != Status::CouldNotRun) {
        return None;
    }
    let (_, outcome) = suites.find(|(_, outcome)| outcome.was_not_prepared())?;
    let cause =
        format!("the project's tests cannot run, so nothing has been spent: {}", outcome.cause);
    let hint =
        format!("Remove the cause, and go on with `ouroboros resume {}`. {OFFER}", run.session.run);
    Some(Problem::new(cause, hint))
}

/// A check that does not finish on the base leaves nothing to compare the work with.
fn too_slow(run: &RunContext<'_>, outcomes: &[(CheckKind, Outcome)]) -> Option<Problem> {
    let (kind, _) = outcomes.iter().find(|(_, outcome)| outcome.timed_out())?;
    let cause = format!(
        "the project's {} check does not finish within {} s, so nothing has been spent",
        kind.name(),
        run.project.timeout_seconds
    );
    let hint = format!(
        "Raise `timeout` in .ouroboros/mechanical.toml, and start a new run. If the work is meant \
         to make it finish, go on with `ouroboros resume {}`.",
        run.session.run
    );
    Some(Problem::new(cause, hint))
}

/// If the base has tests and none passes, they probably lack something in the sandbox. Unless a
/// criterion's command fails too: then making them pass may be the very task.
async fn wrong_environment(
    run: &RunContext<'_>,
    outcomes: &[(CheckKind, Outcome)],
) -> Result<Option<Problem>> {
    let suites: Vec<_> =
        outcomes.iter().filter(|(kind, _)| *kind == CheckKind::Test).map(|(_, o)| o).collect();
    if suites.iter().any(|suite| suite.passed() || suite.tests.passes() > 0) {
        return Ok(None);
    }
    let has_failing_tests = |suite: &&&Outcome| suite.is_red() && !suite.tests.failing().is_empty();
    let Some(failing) = suites.iter().rfind(has_failing_tests) else { return Ok(None) };

    for check in Contract::of_seed(run.seed()).checks() {
        if check.action.script().is_some() && run.run_on_base(&check.action).await?.is_red() {
            return Ok(None);
        }
    }
    let cause = format!(
        "none of the project's tests passes in the sandbox, so nothing has been spent:\n{}",
        text::clip(failing.output.trim(), SHOWN_OUTPUT)
    );
    let advice = failing.advice.as_ref().map(|advice| format!("{}. ", text::capitalised(advice)));
    let hint = format!(
        "{}If they pass for you, give them what they need with `ouroboros config set`: \
         `checks.network` for a port, `checks.env` for a variable, `checks.files` for an ignored \
         file. {OFFER} Resuming goes on either way.",
        advice.unwrap_or_default()
    );
    Ok(Some(Problem::new(cause, hint)))
}
