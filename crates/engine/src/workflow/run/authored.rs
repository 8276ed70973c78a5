//! Checks as a model writes them, and the trial that each must stand before it is kept.

use ouroboros_core::contract::{Action, Browser, BrowserStep, Case, TestFile};
use ouroboros_core::outcome::{Ending, Status};
use ouroboros_core::seed::artifact_fault;
use ouroboros_verifier::CheckRunner;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Result;
use crate::workflow::context::RunContext;

/// For one criterion.
const MOST_CHECKS: usize = 6;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct AuthoredChecks {
    cases: Vec<Case>,
    test_files: Vec<TestFile>,
    browser: Vec<Browser>,
}

impl AuthoredChecks {
    pub(super) fn actions(&self) -> impl Iterator<Item = Action> {
        let cases = self.cases.iter().cloned().map(Action::Case);
        let files = self.test_files.iter().cloned().map(Action::TestFile);
        let visits = self.browser.iter().cloned().map(Action::Browser);
        cases.chain(files).chain(visits).take(MOST_CHECKS)
    }
}

/// Why an authored check is of no use, as the rest of a sentence that begins with the check.
pub(super) async fn fault_of(run: &RunContext<'_>, action: &Action) -> Result<Option<String>> {
    let base = run.base_files()?;
    match action {
        Action::TestFile(file) if artifact_fault(&file.path).is_some() => {
            return Ok(Some("writes its file outside the project".into()));
        }
        Action::TestFile(file) if base.has(&file.path) => {
            return Ok(Some(format!("would replace {}, which exists", file.path)));
        }
        // It is not tried. Without a browser it is still a good check, and the verdict will say
        // what to install.
        Action::Browser(visit) => {
            return Ok((!visit.steps.iter().any(is_expectation)).then(|| "expects nothing".into()));
        }
        Action::TestFile(_)
        | Action::Case(_)
        | Action::Command { .. }
        | Action::Artifacts { .. } => {}
    }

    let outcome = run.run_on_base(action).await?;
    // In an empty project, the work will bring its own tools.
    let is_empty = base.paths().next().is_none();
    Ok(match outcome.status {
        Status::CouldNotRun if outcome.ending == Some(Ending::BadCheck) => {
            let error = action.script().and_then(ouroboros_checks::syntax_error);
            Some(format!("is not valid bash: {}", error.unwrap_or(outcome.cause)))
        }
        Status::CouldNotRun if !is_empty => Some(format!("cannot run: {}", outcome.cause)),
        Status::Failed if outcome.timed_out() => {
            Some("does not finish on the old code, so it can show nothing".into())
        }
        Status::Passed if run.run(&run.repository().empty_tree()?, action).await?.passed() => {
            Some("cannot fail: it passes in an empty folder".into())
        }
        Status::CouldNotRun | Status::Failed | Status::Passed => None,
    })
}

fn is_expectation(step: &BrowserStep) -> bool {
    matches!(step, BrowserStep::ExpectText { .. } | BrowserStep::ExpectCount { .. })
}
