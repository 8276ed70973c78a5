//! Discover: what the project's checks say before any work, and whether work could be judged.

use ouroboros_core::contract::{Action, Contract};
use ouroboros_core::document::Problem;
use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::outcome::Outcome;
use ouroboros_core::text;

use crate::durable::keys;
use crate::workflow::context::RunContext;
use crate::{Error, Phase, Result};

const SHOWN_OUTPUT: usize = 1_200;

/// Pauses before anything is spent, if the verdict could only be unverified or wrong.
pub(super) async fn discover(run: &RunContext<'_>) -> Result<()> {
    let engine = run.engine();
    engine.heading(Phase::Discover);
    let mut outcomes = Vec::new();
    for check in &run.project.checks {
        let outcome = run.run_on_base(&Action::command(&check.command)).await?;
        let result = if outcome.passed() { "passes" } else { &outcome.cause };
        engine.say(format!("{} before the work: {result}", check.kind.name()));
        outcomes.push((check.kind, outcome));
    }

    let problem = match too_slow(run, &outcomes) {
        Some(problem) => Some(problem),
        None => wrong_environment(run, &outcomes).await?,
    };
    let Some(problem) = problem else { return Ok(()) };
    run.session.generation(1).pause_once(&keys::ENVIRONMENT_PAUSE, Error::paused(problem))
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
    let hint = "If they pass for you, give them what they need with `ouroboros config set`: \
        `checks.network` for a port, `checks.env` for a variable, `checks.files` for an ignored \
        file. Resuming goes on either way.";
    Ok(Some(Problem::new(cause, hint)))
}
