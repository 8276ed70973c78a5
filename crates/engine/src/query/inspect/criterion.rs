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
use crate::Engine;

#[derive(Debug, Serialize)]
pub struct CriterionDetail {
    pub origins: Vec<LedgerEntry>,
    pub checks: Vec<CheckDetail>,
    pub opinion: Option<Opinion>,
    pub disputes: Vec<DisputeDetail>,
}

#[derive(Debug, Serialize)]
pub struct CheckDetail {
    pub name: String,
    /// What it runs and expects. Empty while checks are hidden.
    pub definition: Vec<String>,
    pub sightings: Vec<CheckRun>,
}

/// A check on one tree.
#[derive(Debug, Serialize)]
pub struct CheckRun {
    pub tree: &'static str,
    pub status: Status,
    pub cause: String,
    pub output: String,
}

#[derive(Debug, Serialize)]
pub struct DisputeDetail {
    pub check: CheckId,
    pub ruling: &'static str,
    /// The worker's objection and the arbiter's reason, which may quote the check.
    pub arguments: Option<[String; 2]>,
}

/// Decides what of a run's checks may be read.
pub(super) struct CheckRedactor<'a> {
    pub(super) seed: &'a Seed,
    pub(super) checks: CheckVisibility,
}

impl CheckRedactor<'_> {
    pub(super) fn over(&self, text: &str) -> String {
        if self.is_lifted() { text.into() } else { self.seed.without_secrets(text) }
    }

    pub(super) fn project_check(&self, finding: &ProjectCheckResult) -> Option<CheckDetail> {
        Some(CheckDetail {
            name: finding.kind.name().into(),
            definition: vec![format!("$ {}", self.over(finding.command.as_ref()?))],
            sightings: sightings(finding.trial.as_ref()?, |output| self.over(output)),
        })
    }

    /// What a criterion's check printed is left out whole: when it passes, that is what was expected.
    fn check(&self, Check { id, action }: &Check, trial: Option<&Trial>) -> CheckDetail {
        let output = |output: &str| if self.is_lifted() { output.into() } else { String::new() };
        CheckDetail {
            name: format!("Check {id}, {}", action.label()),
            definition: if self.is_lifted() { action.definition() } else { vec![] },
            sightings: trial.map(|trial| sightings(trial, output)).unwrap_or_default(),
        }
    }

    fn dispute(&self, Dispute { check, objection, ruling, reason }: &Dispute) -> DisputeDetail {
        let arguments = self.is_lifted().then(|| [objection.clone(), reason.clone()]);
        DisputeDetail { check: check.clone(), ruling: ruling.name(), arguments }
    }

    fn is_lifted(&self) -> bool {
        self.checks == CheckVisibility::Shown
    }
}

fn sightings(trial: &Trial, shown: impl Fn(&str) -> String) -> Vec<CheckRun> {
    let sighting = |(tree, outcome): (_, &Outcome)| CheckRun {
        tree,
        status: outcome.status,
        cause: outcome.cause.clone()
            + &outcome.worker.as_ref().map(|name| format!(" (on {name})")).unwrap_or_default(),
        output: shown(outcome.output.trim_end()),
    };
    trial.by_tree().map(sighting).collect()
}

impl Engine {
    pub(super) fn criteria_in_depth(
        &self,
        kept: &History,
        redactor: &CheckRedactor<'_>,
    ) -> Vec<CriterionDetail> {
        let (seed, contract) = (redactor.seed, kept.contract());
        let evaluation = kept.last::<Evaluated>().map(|evaluated| &evaluated.evaluation);
        let disputes: Vec<_> = kept.all::<Dispute>().collect();
        // The Seed may have come from another machine, without its interview.
        let interview = seed.metadata.interview_id.as_deref();
        let account = interview.and_then(|id| self.account(id, Some(seed.clone())).ok());
        let detail = |(number, _): (usize, _)| {
            let origins = account.iter().flat_map(|account| &account.criteria[number - 1].from);
            let opinions = evaluation.and_then(|e| e.semantic.done()).map(|j| &j.criteria);
            let own = |dispute: &&&Dispute| dispute.check.criterion() == number;
            CriterionDetail {
                origins: origins
                    .map(|entry| LedgerEntry {
                        value: redactor.over(&entry.value),
                        ..entry.clone()
                    })
                    .collect(),
                checks: match evaluation {
                    Some(evaluation) => (evaluation.criteria[number - 1].checks.iter())
                        .map(|seen| redactor.check(&seen.check, Some(&seen.trial)))
                        .collect(),
                    None => (contract.iter().flat_map(|contract| &contract.terms(number).checks))
                        .map(|check| redactor.check(check, None))
                        .collect(),
                },
                opinion: opinions.and_then(|all| all.iter().find(|o| o.number == number)).cloned(),
                disputes: disputes.iter().filter(own).map(|one| redactor.dispute(one)).collect(),
            }
        };
        seed.criteria().map(detail).collect()
    }
}
