//! One criterion, from the answer that caused it to its evidence.

use ouroboros_core::contract::{Check, Dispute};
use ouroboros_core::event::Evaluated;
use ouroboros_core::id::CheckId;
use ouroboros_core::judgement::Opinion;
use ouroboros_core::ledger::LedgerEntry;
use ouroboros_core::mechanical::ProjectCheckResult;
use ouroboros_core::outcome::{Outcome, Status};
use ouroboros_core::seed::Seed;
use ouroboros_core::trial::Trial;
use ouroboros_journal::History;
use serde::Serialize;

use super::CheckVisibility;
use crate::Reader;

#[derive(Debug, Serialize)]
pub struct CriterionDetail {
    pub origins: Vec<LedgerEntry>,
    pub checks: Vec<CheckDetail>,
    pub opinion: Option<Opinion>,
    pub disputes: Vec<DisputeDetail>,
}

#[derive(Debug, Serialize)]
pub struct CheckDetail {
    /// It is the same at each reading, and no other check of the run has it.
    pub id: String,
    pub name: String,
    /// What it runs and expects. Empty while checks are hidden.
    pub definition: Vec<String>,
    #[serde(rename = "sightings")]
    pub runs: Vec<CheckRun>,
}

/// A check on one tree.
#[derive(Debug, Serialize)]
pub struct CheckRun {
    pub tree: &'static str,
    pub status: Status,
    pub cause: String,
    /// The tests that fail here and did not on the base. Empty for a check that is hidden.
    pub newly_failing: Vec<String>,
    pub output: String,
}

#[derive(Debug, Serialize)]
pub struct DisputeDetail {
    pub check: CheckId,
    pub criterion: usize,
    pub ruling: &'static str,
    /// The worker's complaint and the arbiter's reason, which may quote the check.
    pub arguments: Option<[String; 2]>,
}

/// Decides what of a run's checks may be read.
pub(super) struct CheckRedactor<'a> {
    pub(super) seed: &'a Seed,
    pub(super) checks: CheckVisibility,
}

impl CheckRedactor<'_> {
    pub(super) fn redact(&self, text: &str) -> String {
        if self.shows_checks() { text.into() } else { self.seed.without_secrets(text) }
    }

    /// `number` is its place among the project's checks, from 1.
    pub(super) fn project_check(
        &self,
        number: usize,
        result: &ProjectCheckResult,
    ) -> Option<CheckDetail> {
        Some(CheckDetail {
            id: format!("project-{number}"),
            name: result.kind.name().into(),
            definition: vec![format!("$ {}", self.redact(result.command.as_ref()?))],
            runs: runs_of(result.trial.as_ref()?, |output| self.redact(output)),
        })
    }

    /// What a criterion's check printed is left out whole, since a pass prints what was expected.
    fn check(&self, Check { id, action }: &Check, trial: Option<&Trial>) -> CheckDetail {
        let output = |output: &str| if self.shows_checks() { output.into() } else { String::new() };
        CheckDetail {
            id: format!("check-{id}"),
            name: format!("Check {id}, {}", action.label()),
            definition: if self.shows_checks() { action.definition() } else { vec![] },
            runs: trial.map(|trial| runs_of(trial, output)).unwrap_or_default(),
        }
    }

    pub(super) fn dispute(
        &self,
        Dispute { check, complaint, ruling, reason }: &Dispute,
    ) -> DisputeDetail {
        let arguments = self.shows_checks().then(|| [complaint.clone(), reason.clone()]);
        DisputeDetail {
            check: check.clone(),
            criterion: check.criterion(),
            ruling: ruling.name(),
            arguments,
        }
    }

    fn ledger_entry(&self, entry: &LedgerEntry) -> LedgerEntry {
        LedgerEntry { value: self.redact(&entry.value), ..entry.clone() }
    }

    pub(super) fn shows_checks(&self) -> bool {
        self.checks == CheckVisibility::Shown
    }
}

/// `shown` gives what may be read of an output.
fn runs_of(trial: &Trial, shown: impl Fn(&str) -> String) -> Vec<CheckRun> {
    let run = |(tree, outcome): (_, &Outcome)| {
        let cause = match &outcome.worker {
            Some(machine) => format!("{} (on {machine})", outcome.cause),
            None => outcome.cause.clone(),
        };
        let failing = outcome.tests.failing_since(&trial.base.tests);
        let named = failing.iter().map(|name| shown(name)).filter(|name| !name.is_empty());
        CheckRun {
            tree,
            status: outcome.status,
            cause,
            newly_failing: named.collect(),
            output: shown(outcome.output.trim_end()),
        }
    };
    trial.by_tree().map(run).collect()
}

impl Reader {
    pub(super) fn criteria_in_depth(
        &self,
        kept: &History,
        disputes: &[&Dispute],
        redactor: &CheckRedactor<'_>,
    ) -> Vec<CriterionDetail> {
        let seed = redactor.seed;
        let contract = kept.contract();
        let evaluation = kept.last::<Evaluated>().map(|evaluated| &evaluated.evaluation);
        let judgement = evaluation.and_then(|evaluation| evaluation.semantic.done());
        // The Seed may have come from another machine, without its interview.
        let interview = seed.metadata.interview_id.as_deref();
        let ledger = interview.and_then(|id| self.ledger(id, Some(seed.clone())).ok());

        let mut details = Vec::new();
        for (number, _) in seed.criteria() {
            let checks = match (evaluation, &contract) {
                (Some(evaluation), _) => {
                    let observed = evaluation.criteria[number - 1].checks.iter();
                    observed.map(|one| redactor.check(&one.check, Some(&one.trial))).collect()
                }
                (None, Some(contract)) => {
                    let checks = contract.terms(number).checks.iter();
                    checks.map(|check| redactor.check(check, None)).collect()
                }
                (None, None) => Vec::new(),
            };
            let origins = ledger.iter().flat_map(|ledger| &ledger.criteria[number - 1].from);
            let mut opinions = judgement.iter().flat_map(|judgement| &judgement.criteria);
            let disputes = disputes.iter().filter(|one| one.check.criterion() == number);
            details.push(CriterionDetail {
                origins: origins.map(|entry| redactor.ledger_entry(entry)).collect(),
                checks,
                opinion: opinions.find(|opinion| opinion.number == number).cloned(),
                disputes: disputes.map(|dispute| redactor.dispute(dispute)).collect(),
            });
        }
        details
    }
}
