//! Whether what passed on the candidate still passes on files that differ a little from it.
//!
//! This is no verdict, and none of it is recorded.

use std::collections::HashSet;

use ouroboros_checks::CheckOptions;
use ouroboros_core::contract::Action;
use ouroboros_core::id::TreeId;
use ouroboros_core::mechanical::{CheckKind, ProjectCheckResult, Standing};
use ouroboros_core::outcome::Outcome;
use ouroboros_core::project::ProjectCheck;
use ouroboros_core::trial::Trial;

use super::Handover;
use crate::Result;
use crate::workflow::context::RunContext;

impl Handover<'_> {
    /// The first criterion or project check that `tree` does worse on, in words that hide nothing.
    pub(super) async fn first_failure_on(&self, tree: &TreeId) -> Result<Option<String>> {
        let run = self.context()?;
        let mut passed = HashSet::new();
        for criterion in &self.work.evaluation.criteria {
            for seen in criterion.checks.iter().filter(|seen| seen.trial.candidate.passed()) {
                let action = &seen.check.action;
                if passed.insert(action.hash()) && !outcome_on(&run, tree, action).await?.passed() {
                    return Ok(Some(format!("criterion {} fails", criterion.number)));
                }
            }
        }
        self.first_project_failure_on(&run, tree, &passed).await
    }

    /// The same for the project's own checks alone, but for those whose hashes have `passed`.
    pub(super) async fn first_project_failure_on(
        &self,
        run: &RunContext<'_>,
        tree: &TreeId,
        passed: &HashSet<String>,
    ) -> Result<Option<String>> {
        for ProjectCheckResult { kind, command, standing, trial, .. } in
            &self.work.evaluation.mechanical
        {
            let is_telling = matches!(standing, Standing::Passed | Standing::PreExisting)
                && *kind != CheckKind::Coverage;
            let (Some(command), Some(trial), true) = (command, trial, is_telling) else { continue };
            let action = Action::command(command);
            if passed.contains(&action.hash()) {
                continue;
            }
            // With the candidate in the place of the base, its old failures are excused as usual.
            let trial = Trial::new(trial.candidate.clone(), outcome_on(run, tree, &action).await?);
            let check = ProjectCheck::named(*kind, command.clone());
            let result = ProjectCheckResult::new(&check, trial, &run.project);
            if result.refuses() {
                let failure =
                    format!("the project's {} check fails: {}", kind.name(), result.reason);
                return Ok(Some(run.seed().without_secrets(&failure)));
            }
        }
        Ok(None)
    }

    pub(super) fn context(&self) -> Result<RunContext<'_>> {
        self.session.engine.require_named_sandbox()?;
        RunContext::open(&self.session)
    }
}

async fn outcome_on(run: &RunContext<'_>, tree: &TreeId, action: &Action) -> Result<Outcome> {
    let timeout = run.time_limit(action);
    let options = CheckOptions { timeout, may_use_cache: false, defers_second_run: false };
    Ok(Box::pin(run.dispatcher.runner().run(tree, action, options)).await?)
}
