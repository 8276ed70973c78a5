//! Checks as a model writes them, and the trial that each must stand before it is kept.

use futures::TryStreamExt;
use ouroboros_core::contract::{Action, Browser, BrowserStep, Case, TestFile};
use ouroboros_core::outcome::{Ending, Outcome, Status};
use ouroboros_core::seed::{Criterion, Seed, artifact_fault};
use ouroboros_toolchains::likely_defined_name;
use ouroboros_toolchains::report::{
    MissingName, finds_invalid_source, finds_nothing_run, missing_names,
};
use ouroboros_verifier::CheckRunner;
use ouroboros_workspace::TreeFiles;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Result;
use crate::roles::Brief;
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

/// Why an authored check is of no use.
pub(super) struct CheckFault {
    /// The rest of a sentence that begins with the check.
    pub(super) says: String,
    /// What it printed on the base, if it got that far.
    pub(super) output: String,
}

/// Has `actions` run on the base side by side, so that [`fault_of`] finds their outcomes there.
pub(super) async fn try_ahead(
    run: &RunContext<'_>,
    actions: impl Iterator<Item = Action>,
) -> Result<()> {
    let base = run.base_files()?;
    let tried =
        actions.filter(|action| is_tried(action) && fault_at_sight(&base, action).is_none());
    let try_one = async |action| run.run_on_base(&action).await.map(drop);
    futures::stream::iter(tried.map(Ok)).try_for_each_concurrent(run.concurrency(), try_one).await
}

/// Without a browser, a check that needs one is still good, and the verdict will say what to
/// install.
fn is_tried(action: &Action) -> bool {
    !matches!(action, Action::Browser(_))
}

/// What is wrong with a check, if that shows without running it.
fn fault_at_sight(base: &TreeFiles<'_>, action: &Action) -> Option<String> {
    match action {
        Action::TestFile(file) if artifact_fault(&file.path).is_some() => {
            Some("writes its file outside the project".into())
        }
        Action::TestFile(file) if base.has(&file.path) => {
            Some(format!("would replace {}, which exists", file.path))
        }
        Action::Browser(visit) if !visit.steps.iter().any(is_expectation) => {
            Some("expects nothing".into())
        }
        Action::TestFile(_)
        | Action::Browser(_)
        | Action::Case(_)
        | Action::Command { .. }
        | Action::Artifacts { .. } => None,
    }
}

/// Tries a check on the base. `told` is all that its worker will read of what to build.
pub(super) async fn fault_of(
    run: &RunContext<'_>,
    action: &Action,
    told: &str,
) -> Result<Option<CheckFault>> {
    let base = run.base_files()?;
    let at_sight = fault_at_sight(&base, action);
    if at_sight.is_some() || !is_tried(action) {
        return Ok(at_sight.map(|says| CheckFault { says, output: String::new() }));
    }

    let outcome = run.run_on_base(action).await?;
    // In an empty project, the work will bring its own tools.
    let is_empty = base.paths().next().is_none();
    let says = match outcome.status {
        Status::CouldNotRun if outcome.ending == Some(Ending::BadCheck) => {
            let error = ouroboros_checks::syntax_error_in(action);
            Some(format!("is not valid bash: {}", error.as_ref().unwrap_or(&outcome.cause)))
        }
        Status::CouldNotRun => (!is_empty).then(|| format!("cannot run: {}", outcome.cause)),
        Status::Failed if outcome.timed_out() => {
            Some("does not finish on the old code, so it can show nothing".into())
        }
        Status::Failed | Status::Passed if collects_no_test(action, &outcome) => {
            Some("runs no test".into())
        }
        Status::Failed => own_mistake(&base, action, &outcome, told)?,
        Status::Passed => {
            let no_files = run.repository().empty_tree()?;
            run.check_names.add_probe(&no_files);
            let in_empty_folder = run.run(&no_files, action).await?;
            in_empty_folder.passed().then(|| "cannot fail: it passes in an empty folder".into())
        }
    };
    Ok(says.map(|says| CheckFault { says, output: outcome.output }))
}

/// All that a worker reads of what to build, with this `interface`.
pub(super) fn told_to_workers(seed: &Seed, interface: Vec<&str>) -> String {
    let criteria = seed.criteria().map(|(_, criterion)| {
        let Criterion { description, expected_artifacts, kept, .. } = criterion;
        json!([description, expected_artifacts, kept])
    });
    let told = json!([Brief::new(seed, interface), criteria.collect::<Value>()]);
    // An escaped line end would be taken for the first letter of the next word.
    told.to_string().replace("\\n", " ")
}

/// A file that does not build or load is counted among the failures, and is not meant here.
fn collects_no_test(action: &Action, outcome: &Outcome) -> bool {
    let Outcome { tests, diagnostics, output, .. } = outcome;
    let names_nothing = tests.ran() == 0 && tests.named.is_empty() && diagnostics.is_empty();
    action.may_run_tests() && names_nothing && (tests.reported || finds_nothing_run(output))
}

/// Why a check that is red on the base would be red on right work too, if its output shows that.
///
/// It may well miss something on the base, if that is what the work is to add. But no worker adds a
/// name that it is never told, and none moves a name that exists unless it is told where to.
fn own_mistake(
    base: &TreeFiles<'_>,
    action: &Action,
    outcome: &Outcome,
    told: &str,
) -> Result<Option<String>> {
    let file = if let Action::TestFile(file) = action { Some(file) } else { None };
    if finds_invalid_source(&outcome.output, file.map(|file| file.path.as_str())) {
        return Ok(Some("is not valid in its own language".into()));
    }

    let source = action.definition().join("\n");
    for MissingName { name, module } in missing_names(&outcome.output) {
        // What only the project's own code misses may be the very fault that is to be mended.
        if !mentions(&source, name) {
            continue;
        }
        if !mentions(told, name) {
            return Ok(Some(format!(
                "needs `{name}`, which does not exist, and which no criterion or interface names"
            )));
        }
        if let Some(module) = module.filter(|module| !mentions(told, module))
            && let Some(path) = file_that_defines(base, name)?
        {
            return Ok(Some(format!("imports `{name}` from `{module}`, but it is in {path}")));
        }
    }
    Ok(None)
}

/// Whether a word of `text` begins with `name`, as "doubles" does with `double`.
fn mentions(text: &str, name: &str) -> bool {
    let (text, name) = (text.to_lowercase(), name.to_lowercase());
    text.match_indices(&name).any(|(at, _)| !text[..at].ends_with(char::is_alphanumeric))
}

fn file_that_defines(base: &TreeFiles<'_>, name: &str) -> Result<Option<String>> {
    for path in base.repository.grep(&base.id, &[name])? {
        let Some(path) = path.strip_prefix(base.repository.prefix()) else { continue };
        let defined_name = likely_defined_name(path);
        if base.text(path)?.lines().any(|line| defined_name(line) == Some(name)) {
            return Ok(Some(path.into()));
        }
    }
    Ok(None)
}

fn is_expectation(step: &BrowserStep) -> bool {
    matches!(step, BrowserStep::ExpectText { .. } | BrowserStep::ExpectCount { .. })
}
