//! Checks in full, for the user who asks to see what is hidden from the worker.

use ouroboros_core::contract::{Check, Contract};
use ouroboros_core::text;
use ouroboros_core::trial::Trial;
use ouroboros_core::verdict::Evaluation;

use super::words::words;
use crate::console::{BAD, BOLD, DIM, GOOD, PLAIN, Page};

pub(crate) fn contract(page: &mut Page, contract: &Contract) {
    page.span(BOLD, "Contract ").line(contract.hash());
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
    page.indented(7, DIM, action.definition().join("\n"));
}

pub(crate) fn checks(page: &mut Page, evaluation: &Evaluation) {
    for finding in &evaluation.mechanical {
        if let Some((command, run)) = finding.command.as_ref().zip(finding.trial.as_ref()) {
            trial(page.heading(format!("{}: {command}", finding.kind.name())), run);
        }
    }
    for criterion in &evaluation.criteria {
        let description = text::headline(&criterion.description, 100);
        page.heading(format!("Criterion {}: {description}", criterion.number));
        for seen in &criterion.checks {
            check(page, &seen.check);
            trial(page, &seen.trial);
        }
    }
}

fn trial(page: &mut Page, trial: &Trial) {
    for (tree, outcome) in trial.by_tree() {
        page.span(PLAIN, format!("       {tree:10}"));
        if outcome.passed() {
            page.styled(GOOD, "passed");
        } else {
            page.span(BAD, words(&outcome.status)).line(format!(": {}", outcome.cause));
            // A good check fails on the base, so what it printed there is of no interest.
            page.indented(9, DIM, if tree == "base" { "" } else { outcome.output.trim() });
        }
    }
}
