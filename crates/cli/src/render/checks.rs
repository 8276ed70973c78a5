//! Checks in full, for the user who asks to see what is hidden from the worker.

use ouroboros_core::contract::{Action, Check, Contract};
use ouroboros_core::evidence::{Assessment, CriterionResult, ObservedCheck};
use ouroboros_core::outcome::{Ending, Outcome};
use ouroboros_core::text;
use ouroboros_core::trial::Trial;
use ouroboros_core::verdict::Evaluation;

use super::words::{standing_words, words};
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
    is_in_the_way: bool,
    /// How it stands, in a few words.
    remark: String,
}

/// What stands in the way of an approval comes first and in full, since the user looks for that.
pub(crate) fn checks(page: &mut Page, run: &str, evaluation: &Evaluation) {
    let all = seen_checks(evaluation);
    let (failing, others): (Vec<_>, Vec<_>) = all.iter().partition(|seen| seen.is_in_the_way);
    let counted = text::counted(all.len(), "check");
    match failing.len() {
        _ if all.is_empty() => page.line("No check was run."),
        0 => page.styled(GOOD, "No check speaks against the work."),
        count => page.styled(BAD, format!("{count} of {counted} did not pass.")),
    };
    for seen in &failing {
        in_full(page, seen);
    }
    if !evaluation.test_changes.is_empty() {
        let advice = format!(
            "`ouroboros status {run}` shows the changes to the tests, and how to accept them."
        );
        page.line("").flow(0, PLAIN, advice);
    }
    let is_silent = |outcome: &Outcome| !outcome.passed() && outcome.output.trim().is_empty();
    if failing.iter().any(|seen| is_silent(&seen.trial.candidate)) {
        let advice = format!(
            "A command that prints nothing may keep the program's output to itself. To run it by \
             hand, `ouroboros apply {run} --force` brings the work into your files, and `--undo` \
             takes it out."
        );
        page.line("").flow(0, DIM, advice);
    }

    for criterion in evaluation.criteria.iter().filter(|criterion| !criterion.is_met()) {
        if criterion.checks.iter().all(|seen| seen.trial.passes_with_the_work()) {
            let Assessment { evidence, reason, .. } = &criterion.assessment;
            page.heading(subject_of(criterion));
            field(page, &text::capitalised(&words(evidence)), reason);
        }
    }

    if is_verbose() {
        for seen in &others {
            in_full(page, seen);
        }
    } else if !others.is_empty() {
        in_brief(page, &others);
    }
}

fn seen_checks(evaluation: &Evaluation) -> Vec<SeenCheck<'_>> {
    let mut all = Vec::new();
    for criterion in &evaluation.criteria {
        for ObservedCheck { check, trial, .. } in &criterion.checks {
            let remark = match (trial.passes_with_the_work(), trial.old_tests_fail_on_old_code()) {
                (true, true) => "passes, and failed before the work",
                (true, false) => "passes",
                (false, _) => "does not pass, and was overruled",
            };
            all.push(SeenCheck {
                subject: subject_of(criterion),
                name: format!("{}, {}", check.id, check.action.label()),
                action: check.action.clone(),
                trial,
                is_in_the_way: !criterion.is_met() && !trial.passes_with_the_work(),
                remark: remark.into(),
            });
        }
    }
    for finding in &evaluation.mechanical {
        if let Some((command, trial)) = finding.command.as_ref().zip(finding.trial.as_ref()) {
            all.push(SeenCheck {
                subject: format!("The project's {} check", finding.kind.name()),
                name: String::new(),
                action: Action::command(command),
                trial,
                is_in_the_way: finding.refuses(),
                remark: format!("{}: {}", standing_words(finding.standing).1, finding.reason),
            });
        }
    }
    all
}

fn subject_of(criterion: &CriterionResult) -> String {
    format!("Criterion {}: {}", criterion.number, text::headline(&criterion.description, 200))
}

fn in_full(page: &mut Page, seen: &SeenCheck<'_>) {
    let SeenCheck { subject, name, action, trial, remark, .. } = seen;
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
    match trial.guard.outcome().filter(|guard| trial.candidate.passed() && !guard.passed()) {
        Some(guard) => {
            field(page, "Happened", "it passes only with the work's changes to the tests");
            field(page, "Old tests", &what_happened(guard));
        }
        None => field(page, "Happened", &what_happened(&trial.candidate)),
    }
    if trial.base.ending != Some(Ending::NotNeeded) {
        field(page, "Before", &ending(trial.old_tests_on_old_code()));
    }
    if is_long {
        expected(page);
    }
    // A project's check may exit normally and still refuse the work, as when a test is lost.
    if name.is_empty() && (trial.passes_with_the_work() || !seen.is_in_the_way) {
        field(page, "Result", remark);
    }
}

fn in_brief(page: &mut Page, checks: &[&SeenCheck<'_>]) {
    page.heading("The other checks, which `--verbose` shows in full");
    for alike in checks.chunk_by(|one, next| one.subject == next.subject) {
        page.span(PLAIN, "  ").flow(2, PLAIN, &alike[0].subject);
        for SeenCheck { name, action, remark, .. } in alike {
            let mut lines = action.script().unwrap_or(name).trim().lines();
            let (first, is_whole) = (lines.next().unwrap_or_default(), lines.next().is_none());
            page.span(PLAIN, format!("    {first}{}", if is_whole { "" } else { " …" }));
            page.styled(DIM, format!("  ({remark})"));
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
