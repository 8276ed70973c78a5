//! The project's own checks, each on no more trees than its standing needs.

use std::collections::HashMap;

use futures::TryStreamExt;
use futures::future::{try_join, try_join_all};
use ouroboros_core::contract::Action;
use ouroboros_core::id::TreeId;
use ouroboros_core::mechanical::{CheckKind, ProjectCheckResult};
use ouroboros_core::outcome::{Doubt, Outcome};
use ouroboros_core::project::{Project, ProjectCheck};
use ouroboros_core::trial::{GuardRun, Trial};
use ouroboros_toolchains::{
    CommandOrigin, JudgingCommand, changed_packages, detect, environment, judging_files,
};

use crate::runner::CheckRunner;
use crate::store::TreeStore;
use crate::unrun_tests::{SeedCommands, withhold_unless_built, withhold_unless_tested};
use crate::verifier::Verifier;

impl<R: CheckRunner, S: TreeStore> Verifier<'_, R, S> {
    /// The checks that the work is judged by. It may bring one, such as a project's first tests,
    /// and cannot replace one.
    pub fn project(&self) -> Result<Project, R::Error> {
        let base = self.store.project_files(&self.change.base)?;
        let candidate = self.store.project_files(&self.change.candidate)?;
        let (on_base, with_work) = (detect(&base, &base)?, detect(&base, &candidate)?);
        let project = self.work.project.clone().with_new_checks(&on_base, with_work);
        Ok(self.work.contract.applied_to(project))
    }

    /// The project's lint, build, tests, static analysis and coverage, each against the base.
    pub async fn project_checks(&self) -> Result<Vec<ProjectCheckResult>, R::Error> {
        let project = self.project()?;
        Box::pin(self.run_ahead(&project)).await?;

        let mut results = Vec::new();
        let mut trials_of_tests = HashMap::<&str, Trial>::new();
        for kind in CheckKind::ALL {
            let checks: Vec<_> = project.checks.iter().filter(|check| check.kind == kind).collect();
            if checks.is_empty() {
                results.push(ProjectCheckResult::not_configured(kind));
            }
            for check in checks {
                let trial = match trials_of_tests.get(check.command.as_str()) {
                    Some(trial) => trial.clone(),
                    None => Box::pin(self.trial_of(check, &project)).await?,
                };
                if kind == CheckKind::Test {
                    trials_of_tests.insert(&check.command, trial.clone());
                }
                let mut result = ProjectCheckResult::new(check, trial, &project);
                if self.work.contract.test_command.as_ref() == Some(&check.command) {
                    result.reason += "; the check author has replaced the project's test command";
                }
                results.push(result);
            }
        }
        self.withhold_for_unrun_tests(&project, &mut results)?;
        Ok(results)
    }

    /// Has the runs that are all but sure to be needed done side by side. The runner remembers
    /// their outcomes, so they are only thrown away here.
    async fn run_ahead(&self, project: &Project) -> Result<(), R::Error> {
        let runner = self.runner.runner;
        let run_each = async |tree: &TreeId, is_needed: &(dyn Fn(CheckKind) -> bool + Sync)| {
            let needed = project.checks.iter().filter(|check| is_needed(check.kind));
            let run_one = async |action| runner.run(tree, &action).await.map(drop);
            let each =
                futures::stream::iter(needed.map(|check| Ok(Action::command(&check.command))));
            each.try_for_each_concurrent(runner.concurrency(), run_one).await
        };

        // Every other tree starts from what the base has compiled, so there is only one cold build.
        let base = self.store.project_files(&self.change.base)?;
        for check in environment::caching_checks(&base, self.work.project) {
            if project.checks.contains(check) {
                runner.run(&self.change.base, &Action::command(&check.command)).await?;
            }
        }
        if !runner.runs_side_by_side() {
            return Ok(());
        }

        let on_candidate = run_each(&self.change.candidate, &|_| true);
        let others = [Some(&self.change.base), self.candidate_with_old_tests.as_ref()];
        let others = others.into_iter().chain([self.base_with_allowed_tests.as_ref()]).flatten();
        let is_suite = |kind| kind == CheckKind::Test;
        try_join(on_candidate, try_join_all(others.map(|tree| run_each(tree, &is_suite)))).await?;
        Ok(())
    }

    /// A failure gets its second run only here, once it is seen to stand in the work's way.
    async fn trial_of(&self, check: &ProjectCheck, project: &Project) -> Result<Trial, R::Error> {
        let action = Action::command(&check.command);
        let refuses =
            |trial: &Trial| ProjectCheckResult::new(check, trial.clone(), project).refuses();
        // A new test cannot make a lint or a build pass, but a new setting can.
        let is_swayed = check.kind == CheckKind::Test || self.change.touches_runner();

        let candidate = self.runner.run(&self.change.candidate, &action).await?;
        if !check.kind.runs_tests() && !is_swayed && candidate.passed() && !candidate.tests.reported
        {
            return Ok(Trial::new(Outcome::not_needed(), candidate));
        }

        let mut trial = self.against_base(&action, candidate).await?;
        if trial.candidate.doubt.is_some() && refuses(&trial) {
            let candidate = self.without_doubt(&self.change.candidate, &action, &trial.candidate);
            trial = self.against_base(&action, candidate.await?).await?;
        }
        let is_refused_already = refuses(&trial);
        if is_swayed
            && trial.candidate_ran()
            && let Some(tree) = self.add_guard_run(&mut trial, &action).await?
            && !is_refused_already
            && refuses(&trial)
            && let Some(guard) = trial.guard.outcome_mut()
        {
            *guard = self.without_doubt(&tree, &action, guard).await?;
            if check.kind == CheckKind::Lint && refuses(&trial) {
                self.guard_with_old_linter(&mut trial, &action).await?;
            }
        }
        // A test that failed on the base is excused even if it passes on a second run.
        if trial.base.doubt != Some(Doubt::FailedOnce) && refuses(&trial) {
            trial.base = self.without_doubt(&self.change.base, &action, &trial.base).await?;
        }
        Ok(trial)
    }

    /// Work that replaces the linter leaves the old settings with no program that reads them. So
    /// the guard run is made with the base's packages, and the old linter judges the new code.
    ///
    /// Tests get no such run, since a new package can change what the product does.
    async fn guard_with_old_linter(
        &self,
        trial: &mut Trial,
        action: &Action,
    ) -> Result<(), R::Error> {
        let has_linted = |outcome: &Outcome| outcome.passed() || outcome.fails_with_findings();
        if let GuardRun::Ran(guard) = &mut trial.guard
            && !has_linted(guard)
            && let Some(tree) = self.candidate_with_old_packages()?
        {
            let with_old_linter = self.runner.run(&tree, action).await?;
            if has_linted(&with_old_linter) {
                *guard = with_old_linter;
            }
        }
        Ok(())
    }

    async fn without_doubt(
        &self,
        tree: &TreeId,
        action: &Action,
        first: &Outcome,
    ) -> Result<Outcome, R::Error> {
        let Some(doubt) = first.doubt else { return Ok(first.clone()) };
        let second = self.runner.run_again(tree, action).await?;
        Ok(match doubt {
            Doubt::FailedOnce => first.clone().after_rerun(second),
            Doubt::RanBesideOthers | Doubt::FromCache => Outcome { doubt: None, ..second },
        })
    }

    fn withhold_for_unrun_tests(
        &self,
        project: &Project,
        results: &mut Vec<ProjectCheckResult>,
    ) -> Result<(), R::Error> {
        let candidate = self.store.project_files(&self.change.candidate)?;
        let changed = self.change.files.iter().map(|file| file.texts.path.as_str());
        let packages = changed_packages(&candidate, project, changed)?;
        if packages.is_empty() {
            return Ok(());
        }

        let own_checks = self.work.contract.checks().filter(|check| !check.action.is_authored());
        let commands: Vec<_> = own_checks.filter_map(|check| check.action.script()).collect();
        let origin = CommandOrigin::Criterion;
        let judging: Vec<_> =
            commands.iter().map(|command| JudgingCommand { command, origin }).collect();
        let of_seed =
            SeedCommands { files: judging_files(&candidate, &candidate, &judging)?, commands };
        for package in &packages {
            withhold_unless_tested(results, package, project, &candidate, &of_seed);
            withhold_unless_built(results, package, project);
        }
        Ok(())
    }
}
