//! Says how a check ended, from what its process printed and left behind.

use std::collections::BTreeSet;
use std::path::Path;

use ouroboros_core::contract::Action;
use ouroboros_core::outcome::{Ending, Outcome, Status};
use ouroboros_core::{regex, text};
use ouroboros_toolchains::report::{self, OutsideFault, ReportFile};
use ouroboros_toolchains::{is_loaded_by_runner, is_test};
use ouroboros_workspace::{End, Finished};

use crate::config::CheckoutConfig;
use crate::kept_output::{KEPT_OUTPUT, around_failures};
use crate::{browser, server};

/// All that is known of one run of a check.
pub(crate) struct FinishedCheck<'a> {
    pub(crate) action: &'a Action,
    pub(crate) process: &'a Finished,
    /// All that it printed, without control characters or secrets.
    pub(crate) output: &'a str,
    pub(crate) reports: &'a [ReportFile],
    /// The project's folder, as the check saw it.
    pub(crate) project_folder: &'a Path,
    /// The files of the tree that it changed or removed.
    pub(crate) modified_files: &'a BTreeSet<String>,
    /// The declared packages that could not be installed.
    pub(crate) unavailable_packages: &'a [String],
}

pub(crate) fn read(check: &FinishedCheck<'_>) -> Outcome {
    let mut outcome = Outcome {
        ending: Some(Ending::Exited),
        output: text::clip(check.output, KEPT_OUTPUT).into(),
        exceeded_resources: matches!(check.process.end, End::Flooded | End::Swarmed),
        ..Outcome::default()
    };
    if let Some(cause) = unmet_expectation(check.action, check.process) {
        mark_as_failed(&mut outcome, cause);
    }
    if check.action.may_run_tests() {
        let command = check.action.script().unwrap_or_default();
        report::read(&mut outcome, command, check.output, check.reports, check.project_folder);
    }
    let failing = outcome.tests.failing();
    if !failing.is_empty() {
        outcome.output = around_failures(check.output, &failing);
    }

    // Whatever a stopped check printed, and however its report was cut off, the time limit is why.
    if let End::TimedOut(_) = check.process.end {
        mark_as_failed(&mut outcome, check.process.end.to_string());
        outcome.ending = Some(Ending::TimedOut);
        return outcome;
    }

    // A build script or an import runs before the tests are read, and so could rewrite them.
    if outcome.passed()
        && outcome.tests.reported
        && let Some(path) =
            check.modified_files.iter().find(|path| is_test(path) && is_loaded_by_runner(path))
    {
        mark_as_failed(&mut outcome, format!("it rewrote {path} while it ran"));
    }

    // If every test could be run, whatever the output says is missing did not keep them from it.
    if !outcome.passed()
        && outcome.tests.incomplete()
        && let Some(fault) = outside_fault(check)
    {
        outcome.status = Status::CouldNotRun;
        outcome.cause = fault.cause;
        outcome.ending = Some(Ending::ToolMissing { command: fault.missing_command });
    }
    outcome
}

/// Bash's own message is not the cause, because it quotes the command, which may be hidden.
pub(crate) fn mark_as_bad_check(outcome: &mut Outcome) {
    outcome.status = Status::CouldNotRun;
    outcome.cause = "it is not valid bash".into();
    outcome.ending = Some(Ending::BadCheck);
}

/// Whatever a check found without what it needs says nothing of the code.
pub(crate) fn not_prepared(outcome: Outcome, cause: String) -> Outcome {
    let (status, ending) = (Status::CouldNotRun, Some(Ending::NotPrepared));
    Outcome { status, ending, cause, output: outcome.output, ..Outcome::default() }
}

/// How a process that prepares a checkout failed, in its own words if it printed any.
pub(crate) fn how_it_failed(config: &CheckoutConfig, process: &Finished) -> String {
    let output = config.redactor.redact(&[&*process.stdout, &*process.stderr].concat());
    tracing::warn!(end = %process.end, output = %text::clip(&output, KEPT_OUTPUT), "a preparation failed");
    match text::last_words(&output) {
        said if said.is_empty() || !matches!(process.end, End::Exited(_)) => {
            process.end.to_string()
        }
        said => said,
    }
}

fn mark_as_failed(outcome: &mut Outcome, cause: String) {
    outcome.status = Status::Failed;
    outcome.cause = cause;
}

/// How a run fell short of what its check expects, in words that do not say what that is.
fn unmet_expectation(action: &Action, process: &Finished) -> Option<String> {
    let Finished { end, stdout, stderr } = process;
    let expected = Expectation::of(action);

    if action.server().is_some() && *end == End::Exited(server::NOT_STARTED) {
        return Some("its server did not start".into());
    }
    // "It exited with status 0" would read as a success.
    if *end == End::Exited(0) && expected.status != 0 {
        return Some("it exited with status 0, where an error was expected".into());
    }
    if *end != End::Exited(expected.status) {
        // The script for artifacts is our own, and says which path is at fault.
        let said = stdout.lines().last().filter(|_| matches!(action, Action::Artifacts { .. }));
        return Some(said.map_or_else(|| end.to_string(), String::from));
    }
    if expected.whole_stdout.is_some_and(|whole| !trimmed_lines(whole).eq(trimmed_lines(stdout))) {
        return Some("its output is not the expected one".into());
    }
    if expected.part_of_output.is_some_and(|part| !stdout.contains(part) && !stderr.contains(part))
    {
        return Some("its output lacks the expected text".into());
    }
    None
}

#[derive(Default)]
struct Expectation<'a> {
    status: i32,
    whole_stdout: Option<&'a str>,
    part_of_output: Option<&'a str>,
}

impl<'a> Expectation<'a> {
    fn of(action: &'a Action) -> Self {
        match action {
            Action::Command { output_contains, .. } => {
                Self { part_of_output: output_contains.as_deref(), ..Self::default() }
            }
            Action::Case(case) => Self {
                status: case.status.into(),
                whole_stdout: case.stdout.as_deref(),
                part_of_output: case.output_contains.as_deref(),
            },
            Action::Artifacts { .. } | Action::TestFile(_) | Action::Browser(_) => Self::default(),
        }
    }
}

fn trimmed_lines(text: &str) -> impl Iterator<Item = &str> {
    text.trim().lines().map(str::trim_end)
}

/// A missing tool or package, a sandbox that did not start, or a browser that could not be driven.
fn outside_fault(check: &FinishedCheck<'_>) -> Option<OutsideFault> {
    report::outside_fault(check.output, check.unavailable_packages).or_else(|| {
        let of_sandbox = regex!(r"(?m)^(?:bwrap|sandbox-exec): .*").find(check.output);
        let of_browser = match check.action {
            Action::Browser(_) => browser::fault_in(check.output),
            Action::Command { .. }
            | Action::Artifacts { .. }
            | Action::Case(_)
            | Action::TestFile(_) => None,
        };
        let cause = of_sandbox.map(|line| line.as_str()).or(of_browser)?;
        Some(OutsideFault { cause: cause.trim().to_owned(), missing_command: None })
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn outcome_of(end: End, output: &str, reports: &[ReportFile]) -> Outcome {
        read(&FinishedCheck {
            action: &Action::command("check"),
            process: &Finished { end, stdout: output.into(), stderr: String::new() },
            output,
            reports,
            project_folder: Path::new("/project"),
            modified_files: &BTreeSet::new(),
            unavailable_packages: &[],
        })
    }

    #[test]
    fn every_outcome_says_how_it_ended() {
        use Status::{CouldNotRun, Failed, Passed};

        let missing = |name: Option<&str>| Ending::ToolMissing { command: name.map(String::from) };
        let typo = "todo.sh: line 2: ad_item: command not found";
        let typo_in_a_test = format!("1..1\n{typo}\nnot ok 1 - adds");
        for (end, output, status, ending) in [
            (End::Exited(0), typo, Passed, Ending::Exited),
            (End::Exited(2), "bash: line 1: syntax error near `)'", Failed, Ending::Exited),
            (End::Exited(1), typo, CouldNotRun, missing(Some("ad_item"))),
            (End::Exited(1), &typo_in_a_test, Failed, Ending::Exited),
            (End::Exited(1), "No module named pytest", CouldNotRun, missing(None)),
            (End::Exited(1), "bwrap: No permissions", CouldNotRun, missing(None)),
            (End::Exited(1), "ouroboros-browser: forged", Failed, Ending::Exited),
            (End::TimedOut(Duration::from_secs(2)), typo, Failed, Ending::TimedOut),
        ] {
            let outcome = outcome_of(end, output, &[]);
            assert_eq!((outcome.status, outcome.ending), (status, Some(ending)), "{output}");
        }
    }

    #[test]
    fn a_time_out_is_the_cause_whatever_was_reported_by_then() {
        for (name, text) in [("results.unittest", "started slow"), ("junit.xml", "<testsu")] {
            let report = ReportFile { name: name.into(), text: Ok(text.into()) };
            let outcome = outcome_of(End::TimedOut(Duration::from_secs(2)), "", &[report]);
            assert_eq!(outcome.status, Status::Failed);
            assert_eq!(outcome.cause, "it was stopped after 2 s");
        }
    }
}
