//! Deliver: units are worked on side by side, and merged as each one ends.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use ouroboros_core::contract::Contract;
use ouroboros_core::event::{Candidate, Contribution, Merge};
use ouroboros_core::evidence::Evidence;
use ouroboros_core::evolution::InheritedWork;
use ouroboros_core::id::CommitId;
use ouroboros_core::mechanical::Standing;
use ouroboros_core::plan::{Plan, Unit};

use super::hints::RetryHint;
use super::unit::UnitRun;
use super::{Run, branch};
use crate::workflow::evaluate::Subject;
use crate::{Error, Result};

/// What the units of one delivery share.
pub(super) struct Delivery<'a> {
    pub(super) run: &'a Run<'a>,
    contract: Mutex<Contract>,
    /// The tip of the branch.
    head: Mutex<CommitId>,
    /// Held from a unit's merge until any conflict in it is resolved, so that it cannot conflict twice.
    pub(super) merging: futures::lock::Mutex<()>,
    /// What every worker is told about the repository.
    pub(super) summary: String,
    pub(super) inherited_work: InheritedWork,
}

impl Run<'_> {
    pub(super) async fn deliver(&self, plan: &Plan, contract: Contract) -> Result<Candidate> {
        self.engine().phase("Deliver");
        // A merge would find this too, but only after a worker has been paid.
        if let Some(problem) = self.refs().why_fixed()?.filter(|_| !self.session.replaying) {
            return Err(Error::Paused(problem));
        }
        let inherited_work = self.inherited();
        let head = self
            .merges()?
            .pop()
            .map_or_else(|| inherited_work.commit.clone(), |merge| merge.commit);
        let delivery = Delivery {
            run: self,
            contract: Mutex::new(contract),
            head: Mutex::new(head),
            merging: futures::lock::Mutex::new(()),
            summary: self.summary()?,
            inherited_work,
        };
        let (mut unit_runs, mut undone) = delivery.schedule(plan).await?;
        delivery.integrate(&mut unit_runs).await?;
        for unit_run in unit_runs.values().filter(|unit_run| unit_run.unmerged) {
            undone.extend(
                unit_run
                    .unit
                    .criteria
                    .iter()
                    .map(|n| (*n, "its work conflicts with the rest".into())),
            );
        }
        let (commit, branch) = (delivery.head(), branch(&self.session.run));
        undone.sort();
        let shown = unit_runs
            .values()
            .flat_map(|unit_run| &unit_run.shown)
            .chain(&delivery.inherited_work.revealed);
        let revealed = shown.cloned().collect::<BTreeSet<_>>().into_iter().collect();
        Ok(Candidate {
            commit,
            branch,
            contributions: delivery.contributions(&unit_runs),
            undone,
            revealed,
        })
    }

    /// The merges onto the branch, in their order.
    fn merges(&self) -> Result<Vec<Merge>> {
        Ok(self
            .session
            .history()?
            .all::<Merge>()
            .filter(|merge| merge.conflicts.is_empty())
            .cloned()
            .collect())
    }

    fn summary(&self) -> Result<String> {
        let tree = self.base_files()?;
        let mut top: Vec<_> =
            tree.paths().filter_map(|path| path.split_inclusive('/').next()).collect();
        top.dedup();
        let mut lines = Vec::new();
        if !top.is_empty() {
            lines.push(format!(
                "The project has: {}",
                ouroboros_core::text::headline(&top.join(" "), 400)
            ));
        }
        let prefix = self.repository().prefix();
        if !prefix.is_empty() {
            lines.push(
                "This folder is part of a larger repository. Changes outside it cannot be kept, \
                 but for a workspace's manifest and lockfile."
                    .into(),
            );
        }
        let submodules = tree.submodules();
        let foreign = submodules.iter().chain(&self.base.repositories);
        let foreign: Vec<_> = foreign.filter_map(|path| path.strip_prefix(prefix)).collect();
        if !foreign.is_empty() {
            let names = ouroboros_core::text::headline(&foreign.join(" "), 400);
            lines.push(format!(
                "Changes in submodules and other repositories cannot be kept: {names}"
            ));
        }
        // Our own way of asking for reports would only confuse, and a Seed's command is secret.
        let shown = |command: &&str| {
            !command.contains("OUROBOROS_") && self.seed().without_secrets(command) == *command
        };
        let commands = self.project.checks.iter().map(|check| check.command.as_str()).filter(shown);
        lines.extend(commands.map(|command| format!("Must keep passing: {command}")));
        Ok(lines.join("\n"))
    }
}

impl<'a> Delivery<'a> {
    pub(super) fn contract(&self) -> MutexGuard<'_, Contract> {
        self.contract.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn head(&self) -> CommitId {
        self.head.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(super) fn advance(&self, commit: &CommitId) {
        commit.clone_into(&mut self.head.lock().unwrap_or_else(PoisonError::into_inner));
    }

    /// Starts each unit the moment it can start. Returns the efforts by unit, and the criteria that were blocked.
    async fn schedule(
        &'a self,
        plan: &'a Plan,
    ) -> Result<(BTreeMap<usize, UnitRun<'a>>, Vec<(usize, String)>)> {
        let mut waiting: Vec<&Unit> = plan.units.iter().collect();
        let depths = plan.depths();
        let mut sound: BTreeMap<usize, bool> = BTreeMap::new();
        let (mut unit_runs, mut blocked, mut fault) = (BTreeMap::new(), Vec::new(), None);
        let mut working = FuturesUnordered::new();
        loop {
            let ready = |unit: &&Unit, sound: &BTreeMap<_, _>| {
                unit.needs.iter().chain(&unit.after).all(|n| sound.contains_key(n))
            };
            while fault.is_none()
                && working.len() < self.run.start.options.jobs.max(1)
                && let Some(at) = waiting.iter().position(|unit| ready(unit, &sound))
            {
                let unit = waiting.remove(at);
                if let Some(failed) = unit.needs.iter().find(|need| !sound[need]) {
                    let why = format!("it was not worked on, because unit {failed} failed");
                    self.run.engine().say(format!("Unit {}: {why}", unit.number));
                    blocked.extend(unit.criteria.iter().map(|number| (*number, why.clone())));
                    sound.insert(unit.number, false);
                } else {
                    working.push(Box::pin(UnitRun::deliver(self, unit, depths[unit.number - 1])));
                }
            }
            match working.next().await {
                Some(Ok(unit_run)) => {
                    sound.insert(
                        unit_run.unit.number,
                        unit_run.failing.is_empty() && !unit_run.unmerged,
                    );
                    unit_runs.insert(unit_run.unit.number, unit_run);
                }
                // The units in flight have been paid for, so they may finish.
                Some(Err(error)) => fault = fault.or(Some(error)),
                None => return fault.map_or(Ok((unit_runs, blocked)), Err),
            }
        }
    }

    fn contributions(&self, unit_runs: &BTreeMap<usize, UnitRun<'_>>) -> Vec<Contribution> {
        let own = unit_runs.values().flat_map(|unit_run| &unit_run.contributions);
        self.inherited_work.contributions.iter().chain(own).cloned().collect()
    }

    /// Checks everything on the merged work. What a merge broke goes back to the unit that broke it.
    async fn integrate(&self, unit_runs: &mut BTreeMap<usize, UnitRun<'a>>) -> Result<()> {
        let is_worked =
            |number: &usize| unit_runs.values().any(|e| e.unit.criteria.contains(number));
        let carried: Vec<_> = self
            .run
            .seed()
            .criteria()
            .map(|(number, _)| number)
            .filter(|number| !self.inherited_work.open.contains(number) && !is_worked(number))
            .collect();
        // Not the journal's merges: on a resume, those include the repairs that are yet to be replayed.
        let mut line: Vec<_> = self.run.merges()?;
        line.retain(|merge| {
            unit_runs
                .get(&merge.unit)
                .is_some_and(|e| e.contributions.iter().any(|c| c.to == merge.commit))
        });
        while let Some(tip) = line.last().map(|merge| merge.commit.clone()) {
            let known = self.contributions(unit_runs);
            let passed = unit_runs
                .values()
                .filter(|unit_run| !unit_run.unmerged)
                .flat_map(|e| e.unit.criteria.iter().filter(|n| !e.failing.contains(n)));
            let passed: Vec<_> = passed.chain(&carried).copied().collect();
            let Some((broken, hint)) = self.breakage(&tip, &passed, true, &known).await? else {
                break;
            };

            let own = |merge: &Merge| {
                broken.is_some_and(|n| unit_runs[&merge.unit].unit.criteria.contains(&n))
            };
            let (mut low, mut high) = (line.iter().position(own).unwrap_or(0), line.len() - 1);
            while low < high {
                let middle = low.midpoint(high);
                let (criteria, stage_one) = (Vec::from_iter(broken), broken.is_none());
                match self.breakage(&line[middle].commit, &criteria, stage_one, &known).await? {
                    Some(_) => high = middle,
                    None => low = middle + 1,
                }
            }
            let Some(culprit) = unit_runs.get_mut(&line[low].unit) else { break };
            let Some(merge) = culprit.repair(&tip, hint).await? else { break };
            line.push(merge);
        }
        Ok(())
    }

    /// The first thing that fails on `commit`: one of `criteria`, or with no number, stage 1.
    async fn breakage(
        &self,
        commit: &CommitId,
        criteria: &[usize],
        stage_one: bool,
        contributions: &[Contribution],
    ) -> Result<Option<(Option<usize>, RetryHint)>> {
        let (run, contract) = (self.run, self.contract().clone());
        let base = run.base_files()?;
        let subject = Subject::new(run, &base, commit, &contract, &[], contributions).await?;
        for some in criteria.chunks(run.width()) {
            let results = subject.criteria(some.iter().copied()).await?;
            if let Some(result) = results.iter().find(|r| r.assessment.evidence == Evidence::Failed)
            {
                return Ok(Some((Some(result.number), RetryHint::broke(run.seed(), result))));
            }
        }
        let findings = if stage_one { subject.stage_one().await? } else { vec![] };
        let broken = findings
            .iter()
            .find(|f| matches!(f.standing, Standing::Failed | Standing::TestsChanged));
        Ok(broken.map(|finding| (None, RetryHint::of_finding(run.seed(), finding))))
    }
}
