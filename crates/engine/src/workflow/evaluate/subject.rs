//! One commit under test: which trees each check must be run on, and what it did there.

use futures::{StreamExt, TryStreamExt};
use ouroboros_checks::{Guard, Scope, detect};
use ouroboros_core::contract::{Action, Check, Contract};
use ouroboros_core::event::Contribution;
use ouroboros_core::evidence::{ObservedCheck, assess};
use ouroboros_core::id::{CommitId, TreeId};
use ouroboros_core::mechanical::{CheckKind, ProjectCheckResult};
use ouroboros_core::outcome::{Outcome, Status, Test, Trial};
use ouroboros_core::text;
use ouroboros_core::verdict::{CriterionResult, TestChange};
use ouroboros_workspace::TreeFiles;

use crate::Result;
use crate::workflow::run::Run;

pub(crate) struct Subject<'a> {
    run: &'a Run<'a>,
    base: &'a TreeFiles<'a>,
    tree: TreeId,
    contract: &'a Contract,
    contributions: &'a [Contribution],
    scope: Scope,
    guard: Guard<'a>,
    restored: Option<TreeId>,
    rebased: Option<TreeId>,
}

impl<'a> Subject<'a> {
    /// `accepted` are changes to tests that a person has allowed since.
    pub(crate) async fn new(
        run: &'a Run<'a>,
        base: &'a TreeFiles<'a>,
        commit: &CommitId,
        contract: &'a Contract,
        accepted: &[String],
        contributions: &'a [Contribution],
    ) -> Result<Self> {
        let named = run
            .seed()
            .criteria()
            .flat_map(|(_, c)| c.expected_artifacts.iter().chain([&c.description]));
        let own_commands = contract.checks().filter(|check| !check.action.is_authored());
        let (expecting, others): (Vec<_>, Vec<_>) = own_commands.partition(|check| {
            matches!(check.action, Action::Command { output_contains: Some(_), .. })
        });
        let scripts = |checks: Vec<&Check>| {
            checks.iter().filter_map(|check| check.action.script()).map(String::from).collect()
        };
        let scope = Scope {
            project_commands: run
                .project
                .checks
                .iter()
                .map(|check| check.command.clone())
                .collect(),
            criterion_commands: scripts(others),
            commands_with_expected_output: scripts(expecting),
            subject: named.map(String::as_str).collect::<Vec<_>>().join("\n"),
            exempt: contract
                .criteria
                .iter()
                .flat_map(|terms| &terms.may_change)
                .chain(accepted)
                .cloned()
                .collect(),
        };
        let tree = run.repository().tree(commit)?;
        let guard = Guard::new(base, &tree, &scope).await?;
        let (restored, rebased) = (guard.restored()?, guard.rebased()?);
        Ok(Self { run, base, tree, contract, contributions, scope, guard, restored, rebased })
    }

    pub(crate) async fn criteria(
        &self,
        numbers: impl Iterator<Item = usize>,
    ) -> Result<Vec<CriterionResult>> {
        let each = futures::stream::iter(numbers).map(|number| Box::pin(self.criterion(number)));
        each.buffered(self.run.width()).try_collect().await
    }

    pub(crate) async fn criterion(&self, number: usize) -> Result<CriterionResult> {
        let terms = self.contract.terms(number);
        let mut checks = Vec::new();
        for check in &terms.checks {
            checks.push(self.observe(number, check).await?);
        }
        Ok(CriterionResult {
            number,
            description: self.run.seed().criterion(number).description.clone(),
            assessment: assess(terms, &checks),
            by_hand: terms.by_hand.clone(),
            checks,
        })
    }

    pub(crate) async fn stage_one(&self) -> Result<Vec<ProjectCheckResult>> {
        let project = detect(self.base, &self.run.runner.config().tree(&self.tree)?)?;
        let mut findings = Vec::new();
        for kind in CheckKind::ALL {
            let before = findings.len();
            for check in project.checks.iter().filter(|check| check.kind == kind) {
                let guarded = kind == CheckKind::Test || self.guard.touches_runner();
                let (trial, _) = self.trial(&Action::command(&check.command), guarded).await?;
                findings.push(ProjectCheckResult::new(check, trial, project.coverage_threshold));
            }
            findings.extend(
                (findings.len() == before).then(|| ProjectCheckResult::not_configured(kind)),
            );
        }
        Ok(findings)
    }

    pub(super) fn changed_files(&self) -> Vec<String> {
        self.guard.changes().iter().map(|change| change.path.clone()).collect()
    }

    pub(super) fn test_changes(&self) -> Result<Vec<TestChange>> {
        let change = |path: &str| {
            let diff = self.run.repository().diff(&self.run.base_tree, &self.tree, path)?;
            let diff = self.run.engine().settings.redactor.redact(&text::clip(&diff, 3_000));
            Ok(TestChange {
                path: path.trim_start_matches(self.run.repository().prefix()).into(),
                diff,
            })
        };
        self.guard.undeclared().into_iter().map(change).collect()
    }

    /// Each test that the base does not have, and whether it fails on the base's code.
    pub(super) async fn new_tests(
        &self,
        findings: &[ProjectCheckResult],
    ) -> Result<Vec<(String, bool)>> {
        let Some(probe) = self.guard.probe()? else { return Ok(vec![]) };
        let mut new = Vec::new();
        for finding in findings.iter().filter(|finding| finding.kind == CheckKind::Test) {
            let Some((command, trial)) = finding.command.as_ref().zip(finding.trial.as_ref())
            else {
                continue;
            };
            let on_base = self.run.check(&probe, &Action::command(command)).await?;
            let is_new = |(name, test): &(&String, &Test)| {
                **test == Test::Passed && !trial.base.tests.named.contains_key(*name)
            };
            let is_red = |name: &String| {
                !on_base.passed() && on_base.tests.named.get(name) != Some(&Test::Passed)
            };
            new.extend(
                trial
                    .candidate
                    .tests
                    .named
                    .iter()
                    .filter(is_new)
                    .map(|(name, _)| (name.clone(), is_red(name))),
            );
        }
        Ok(new)
    }

    async fn observe(&self, number: usize, check: &Check) -> Result<ObservedCheck> {
        let uses_material = matches!(check.action, Action::Command { .. } | Action::TestFile(_));
        let passes = self.run.check(&self.tree, &check.action).await?.passed();
        let (trial, needs_additions) = self.trial(&check.action, uses_material && passes).await?;
        let mut seen =
            ObservedCheck { check: check.clone(), trial, needs_additions, own_test_is_red: false };
        if uses_material && passes && !seen.was_red() {
            seen.own_test_is_red = self.own_test_is_red(number, &seen).await?;
        }
        // An authored test is nobody's own, even if it needs the runner that the worker set up.
        if check.action.is_authored()
            && seen.own_test_is_red
            && seen.trial.base.status == Status::Failed
        {
            (seen.needs_additions, seen.own_test_is_red) = (false, false);
        }
        Ok(seen)
    }

    /// Runs a check on every tree that has a say. Also returns whether it needs what a worker added.
    async fn trial(&self, action: &Action, guarded: bool) -> Result<(Trial, bool)> {
        let run = async |tree: &Option<TreeId>| match tree {
            Some(tree) => self.run.check(tree, action).await.map(Some),
            None => Ok(None),
        };
        let candidate = self.run.check(&self.tree, action).await?;
        let mut base = self.run.check(&self.run.base_tree, action).await?;
        if base.status == Status::CouldNotRun && candidate.passed() {
            // With the same packages, whatever is still missing must be the project's own.
            base = self.run.check(&self.guard.equipped()?, action).await?;
            if !base.passed() {
                base.status = Status::Failed;
            }
        }
        let mut trial = Trial { base, rebased: None, candidate, guard: None };
        if !guarded || trial.candidate.status == Status::CouldNotRun {
            return Ok((trial, false));
        }
        trial.rebased = run(&self.rebased).await?;
        trial.guard = run(&self.restored).await?;
        if trial.guard.as_ref().is_some_and(lacks_something_to_run) {
            let only_new_tests = trial.base.tests.ran() == 0 && trial.candidate.tests.ran() > 0;
            let with_additions = self.guard.with_additions(only_new_tests)?;
            if with_additions != self.restored {
                trial.guard = run(&with_additions).await?;
                return Ok((trial, true));
            }
        }
        Ok((trial, false))
    }

    /// Whether the criterion's own worker added a test that this check runs and that fails on the base's code.
    async fn own_test_is_red(&self, number: usize, seen: &ObservedCheck) -> Result<bool> {
        let action = &seen.check.action;
        let probe = async |commit: &CommitId| {
            Guard::new(self.base, &self.run.repository().tree(commit)?, &self.scope)
                .await?
                .probe()
                .map_err(crate::Error::from)
        };
        let shows = async |before: Option<&TreeId>, after: &TreeId| -> Result<bool> {
            let before = match before {
                Some(before) => self.run.check(before, action).await?,
                None => Outcome::default(),
            };
            Ok(seen.trial.is_shown_by(&before, &self.run.check(after, action).await?))
        };
        for own in self.contributions.iter().filter(|own| own.criteria.contains(&number)) {
            let earlier = probe(&own.from).await?;
            let Some(all) = probe(&own.to).await?.filter(|all| Some(all) != earlier.as_ref())
            else {
                continue;
            };
            if shows(earlier.as_ref(), &all).await? {
                return Ok(true);
            }
            if earlier.is_none() || self.run.check(&all, action).await?.passed() {
                continue;
            }
            // Earlier units' tests may not even build on the base, which hides what this one's do.
            let unit_base =
                self.run.runner.config().tree(&self.run.repository().tree(&own.from)?)?;
            if let Some(on_footing) =
                Guard::new(&unit_base, &self.run.repository().tree(&own.to)?, &self.scope)
                    .await?
                    .probe()?
                && shows(Some(&unit_base.id), &on_footing).await?
            {
                return Ok(true);
            }
        }
        // A command that names a new file says by itself which tests are the criterion's.
        let names_new_file =
            action.script().is_some_and(|script| self.guard.adds_test_named_in(script));
        let shared = self.contract.checks().filter(|other| other.action == *action).count() > 1;
        if seen.needs_additions
            && (action.is_authored() || names_new_file && !shared)
            && let Some(all) = self.guard.probe()?
        {
            return shows(None, &all).await;
        }
        Ok(false)
    }
}

/// No test failed: the run ended for want of a file, a target or any test at all.
fn lacks_something_to_run(guard: &Outcome) -> bool {
    let tests = &guard.tests;
    !tests.named.values().any(|test| *test == Test::Failed)
        && (!guard.passed() || tests.reported && tests.ran() == 0)
}
