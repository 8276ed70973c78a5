//! Checks in full, for the user who asks to see what is hidden from the worker.

use ouroboros_core::contract::{Action, Check, Contract};
use ouroboros_core::outcome::{Ending, Outcome};
use ouroboros_core::text;
use ouroboros_core::trial::Trial;
use ouroboros_core::verdict::Evaluation;

use super::words::words;
use crate::console::{BAD, BOLD, DIM, GOOD, PLAIN, Page};
use crate::verbosity::is_verbose;

pub(crate) fn contract(page: &mut Page, contract: &Contract) {
    page.span(BOLD, "Contract")
        .line(format!("  {}", text::counted(contract.checks().count(), "check")));
    if is_verbose() {
        page.styled(DIM, format!("Frozen as {}", contract.hash()));
    }
    if !contract.interface.is_empty() {
        page.heading("Interface").indented(2, PLAIN, contract.interface.join("\n"));
    }
    if let Some(command) = &contract.test_command {
        page.heading("In place of the project's test command").indented(2, PLAIN, command);
    }
    for terms in &contract.criteria {
        page.heading(format!("Criterion {}", terms.number));
        for line in &terms.interface {
            page.indented(2, PLAIN, format!("Interface: {line}"));
        }
        if terms.preserves {
            page.line("  Preserves present behaviour");
        }
        if let Some(why) = &terms.judge_only {
            page.indented(2, PLAIN, format!("Left to the judge: {why}"));
        }
        for path in &terms.may_change {
            page.line(format!("  May change {path}"));
        }
        for one in &terms.checks {
            check(page, one);
        }
    }
    if !contract.dropped.is_empty() {
        page.heading("Dropped").indented(2, PLAIN, contract.dropped.join("\n"));
    }
}

fn check(page: &mut Page, Check { id, action }: &Check) {
    page.line(format!("  {id}  {}", action.label()));
    for part in action.definition() {
        page.indented(7, DIM, part.replace('\n', "\n  "));
    }
}

/// One check, and what it did on each tree.
struct SeenCheck<'a> {
    /// What it is a check of: a criterion, or the project.
    subject: String,
    /// Its number and kind, if it is a criterion's.
    name: String,
    action: Action,
    trial: &'a Trial,
}

/// The checks that did not pass come first and in full, since they are what the user looks for.
pub(crate) fn checks(page: &mut Page, evaluation: &Evaluation) {
    let mut all = Vec::new();
    for criterion in &evaluation.criteria {
        let description = text::headline(&criterion.description, 100);
        all.extend(criterion.checks.iter().map(|seen| SeenCheck {
            subject: format!("Criterion {}: {description}", criterion.number),
            name: format!("{}, {}", seen.check.id, seen.check.action.label()),
            action: seen.check.action.clone(),
            trial: &seen.trial,
        }));
    }
    for finding in &evaluation.mechanical {
        if let Some((command, trial)) = finding.command.as_ref().zip(finding.trial.as_ref()) {
            let subject = format!("The project's {} check", finding.kind.name());
            let action = Action::command(command);
            all.push(SeenCheck { subject, name: String::new(), action, trial });
        }
    }

    let (passing, failing): (Vec<_>, Vec<_>) =
        all.iter().partition(|seen| seen.trial.passes_with_the_work());
    match failing.len() {
        _ if all.is_empty() => page.line("No check was run."),
        0 => page.styled(GOOD, "Every check passes."),
        count => page
            .styled(BAD, format!("{count} of {} did not pass.", text::counted(all.len(), "check"))),
    };
    for seen in &failing {
        in_full(page, seen);
    }
    if is_verbose() {
        passing.iter().for_each(|seen| in_full(page, seen));
    } else if !passing.is_empty() {
        in_brief(page, &passing);
    }
}

fn in_full(page: &mut Page, SeenCheck { subject, name, action, trial }: &SeenCheck<'_>) {
    page.heading(subject);
    field(page, "Check", name);
    field(page, "Server", action.server().unwrap_or_default());
    field(page, "Command", action.script().unwrap_or_default());
    if let Action::Case(case) = action {
        field(page, "Input", case.stdin.as_deref().unwrap_or_default());
    }
    // A test file is long, and its output says best what it expected.
    let (is_long, expectation) = (matches!(action, Action::TestFile(_)), action.expectation());
    let expected = |page: &mut Page| {
        for (at, part) in expectation.iter().enumerate() {
            field(page, if at == 0 { "Expected" } else { "" }, &part.replace('\n', "\n  "));
        }
    };
    if !is_long {
        expected(page);
    }
    field(page, "Happened", &what_happened(&trial.candidate));
    if let Some(guard) = trial.guard.outcome() {
        field(page, "Old tests", &what_happened(guard));
    }
    if trial.base.ending != Some(Ending::NotNeeded) {
        field(page, "Before", &ending(trial.old_tests_on_old_code()));
    }
    if is_long {
        expected(page);
    }
}

fn in_brief(page: &mut Page, passing: &[&SeenCheck<'_>]) {
    page.heading("These pass, and `--verbose` shows them in full");
    for alike in passing.chunk_by(|one, next| one.subject == next.subject) {
        page.span(PLAIN, "  ").flow(2, PLAIN, &alike[0].subject);
        for SeenCheck { name, action, trial, .. } in alike {
            let mut lines = action.script().unwrap_or(name).trim().lines();
            let (first, is_whole) = (lines.next().unwrap_or_default(), lines.next().is_none());
            let command = format!("{first}{}", if is_whole { "" } else { " …" });
            let was_red = trial.old_tests_fail_on_old_code();
            page.span(PLAIN, format!("    {command}"));
            page.styled(DIM, if was_red { "  (failed before the work)" } else { "" });
        }
    }
}

/// A label and its text, which may have several lines. Without a text, nothing is shown.
fn field(page: &mut Page, label: &str, text: &str) {
    for (at, line) in text.lines().enumerate() {
        page.span(DIM, format!("  {:11}", if at == 0 { label } else { "" })).line(line);
    }
}

fn ending(outcome: &Outcome) -> String {
    if outcome.passed() {
        "passed".into()
    } else if outcome.timed_out() {
        format!("timed out: {}", outcome.cause)
    } else {
        format!("{}: {}", words(&outcome.status), outcome.cause)
    }
}

fn what_happened(outcome: &Outcome) -> String {
    match outcome.output.trim_end() {
        "" => format!("{}\nit printed nothing", ending(outcome)),
        output => format!("{}\nit printed\n  {}", ending(outcome), output.replace('\n', "\n  ")),
    }
}
