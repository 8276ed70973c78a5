//! One unit: attempts until its own checks pass, then its merge.

use std::collections::BTreeSet;

use ouroboros_core::event::{Attempt, Contribution, Merge, UnitBase};
use ouroboros_core::evidence::Evidence;
use ouroboros_core::evolution::{AttemptTrace, Pattern, Persona, PersonaNudge};
use ouroboros_core::id::{CheckId, CommitId};
use ouroboros_core::left_out::LeftOut;
use ouroboros_core::plan::Unit;
use ouroboros_core::routing::Tier;
use ouroboros_core::text;
use ouroboros_core::verdict::CriterionResult;
use ouroboros_workspace::Merged;

use super::deliver::Delivery;
use super::hints::RetryHint;
use crate::Result;
use crate::durable::keys;
use crate::workflow::evaluate::Subject;

/// How often a unit that proves too big is halved.
const DEEPEST_SPLIT: usize = 2;

/// The work on one unit so far.
pub(super) struct UnitRun<'a> {
    pub(super) delivery: &'a Delivery<'a>,
    pub(super) unit: &'a Unit,
    pub(super) depth: usize,
    /// What the work started from, and where it stands.
    pub(super) unit_base: CommitId,
    pub(super) commit: CommitId,
    pub(super) attempts: usize,
    /// The tiers of its failures since its last success.
    pub(super) failed_tiers: Vec<Tier>,
    /// Attempts that count against the unit's limit. Resolving a conflict does not.
    charged: usize,
    merges: usize,
    /// The conflicts that its worker has been given, each with the commits of the two sides.
    conflicted: Vec<(Merged, [CommitId; 2])>,
    /// What its last attempt did that could not be carried.
    pub(super) left_out: Vec<LeftOut>,
    /// The persona of its next attempt, and those that have been had.
    pub(super) nudge: Option<PersonaNudge>,
    personas: Vec<Persona>,
    /// Authored checks that the worker has seen, and so may dispute.
    pub(super) shown: BTreeSet<CheckId>,
    pub(super) ruled: BTreeSet<CheckId>,
    pub(super) failing: BTreeSet<usize>,
    pub(super) contributions: Vec<Contribution>,
    pub(super) unmerged: bool,
}

impl<'a> UnitRun<'a> {
    pub(super) async fn deliver(
        delivery: &'a Delivery<'a>,
        unit: &'a Unit,
        depth: usize,
    ) -> Result<Self> {
        let unit_base = async { Ok(UnitBase { unit: unit.number, commit: delivery.head() }) };
        let unit_base =
            delivery.run.session.step(&keys::unit_base(unit.number), unit_base).await?.commit;
        let mut unit_run = Self {
            delivery,
            unit,
            commit: unit_base.clone(),
            unit_base,
            depth,
            attempts: 0,
            failed_tiers: vec![],
            charged: 0,
            merges: 0,
            shown: delivery.inherited_work.revealed.iter().cloned().collect(),
            nudge: delivery.inherited_work.nudge,
            personas: delivery.inherited_work.used_personas.clone(),
            conflicted: vec![],
            left_out: vec![],
            ruled: BTreeSet::new(),
            failing: BTreeSet::new(),
            contributions: vec![],
            unmerged: false,
        };
        // The gate will need these, and the worker leaves the time for them.
        let on_base = async {
            let checks: Vec<_> = unit
                .criteria
                .iter()
                .flat_map(|n| delivery.contract().terms(*n).checks.clone())
                .collect();
            for check in checks {
                delivery.run.check(&delivery.run.base_tree, &check.action).await?;
            }
            Result::<()>::Ok(())
        };
        let hints = unit_run.inherited_hints().await?;
        let (pursued, tried) =
            futures::join!(Box::pin(unit_run.pursue(&unit.criteria, hints, 0)), on_base);
        pursued.and(tried)?;
        unit_run.merge().await?;
        Ok(unit_run)
    }

    /// What is wrong with the work that an earlier generation left.
    async fn inherited_hints(&mut self) -> Result<Vec<RetryHint>> {
        let (inherited_work, criteria) = (&self.delivery.inherited_work, &self.unit.criteria);
        if inherited_work.contributions.is_empty() {
            return Ok(inherited_work
                .notes
                .iter()
                .map(|(_, note)| RetryHint::new(note.clone()))
                .collect());
        }
        let results = self.gate(criteria).await?;
        let notes = inherited_work
            .notes
            .iter()
            .filter(|(number, _)| number.is_none_or(|n| criteria.contains(&n)));
        Ok(self
            .hints(&results)
            .into_iter()
            .chain(notes.map(|(_, note)| RetryHint::new(note.clone())))
            .collect())
    }

    /// Brings in a persona if the attempts so far are stuck.
    fn detect_stuck(
        &mut self,
        tries: &mut Vec<AttemptTrace>,
        results: &[CriterionResult],
    ) -> Result<()> {
        let checks = || results.iter().flat_map(|result| &result.checks);
        let failing =
            checks().filter(|seen| seen.failure().is_some()).map(|seen| seen.check.id.clone());
        tries.push(AttemptTrace {
            tree: self.delivery.run.repository().tree(&self.commit)?,
            failing: failing.collect(),
        });
        self.personas.extend(self.nudge.map(|nudge| nudge.persona));
        if let Some(pattern) = Pattern::within(tries, checks().count()) {
            self.nudge = pattern.nudge(&self.personas);
        }
        Ok(())
    }

    /// One more attempt, on top of all the merged work. Nothing, if the unit has no attempt left.
    pub(super) async fn repair(
        &mut self,
        tip: &CommitId,
        hint: RetryHint,
    ) -> Result<Option<Merge>> {
        if self.charged >= self.delivery.run.start.options.attempts {
            return Ok(None);
        }
        self.say(&hint.says);
        self.charged += 1;
        (self.unit_base, self.commit) = (tip.clone(), tip.clone());
        self.attempt(&self.unit.criteria, &[hint]).await?;
        self.merge().await
    }

    /// Attempts `criteria` until they pass their gate, or the attempts run out.
    async fn pursue(
        &mut self,
        criteria: &[usize],
        mut hints: Vec<RetryHint>,
        depth: usize,
    ) -> Result<()> {
        let limit = self.delivery.run.start.options.attempts;
        let mut tries = Vec::new();
        for turn in 1..=limit {
            self.charged = self.charged.max(turn);
            let attempt = self.attempt(criteria, &hints).await?;
            let mut results = self.gate(criteria).await?;
            let (amended, rulings) =
                self.resolve_disputes(&attempt.reply, &results, turn == limit).await?;
            if amended {
                results = self.gate(criteria).await?;
            }
            hints = self.hints(&results);
            self.learn(&attempt, hints.is_empty())?;
            if hints.is_empty() {
                break;
            }
            let open: Vec<_> =
                criteria.iter().copied().filter(|number| self.failing.contains(number)).collect();
            let too_big = attempt.cut_short.is_some() || turn > 1;
            if too_big && open.len() > 1 && depth < DEEPEST_SPLIT && turn < limit {
                self.say("too big to do at once; splitting it");
                for half in open.chunks(open.len().div_ceil(2)) {
                    let own = hints
                        .iter()
                        .filter(|hint| hint.criterion.is_none_or(|n| half.contains(&n)));
                    Box::pin(self.pursue(half, own.cloned().collect(), depth + 1)).await?;
                }
                break;
            }
            self.detect_stuck(&mut tries, &results)?;
            hints.extend(rulings);
            hints.extend(
                attempt
                    .cut_short
                    .map(|why| RetryHint::new(format!("That attempt was cut short: {why}."))),
            );
        }
        Ok(())
    }

    /// What the criteria's own checks say of the work as it stands.
    async fn gate(&mut self, criteria: &[usize]) -> Result<Vec<CriterionResult>> {
        let (run, contract) = (self.delivery.run, self.delivery.contract().clone());
        let base = run.base_files()?;
        let mut own = self.delivery.inherited_work.contributions.clone();
        own.push(self.contribution(&self.unit_base, &self.commit));
        let subject = Subject::new(run, &base, &self.commit, &contract, &[], &own).await?;
        let mut results = Vec::new();
        for &number in criteria {
            let result = subject.criterion(number).await?;
            let assessment = &result.assessment;
            let why = if matches!(assessment.evidence, Evidence::Failed | Evidence::Unverified) {
                format!(": {}", assessment.reason)
            } else {
                String::new()
            };
            self.say(format!("criterion {number} {}{why}", text::name(&assessment.evidence)));
            if assessment.evidence == Evidence::Failed {
                self.failing.insert(number);
            } else {
                self.failing.remove(&number);
            }
            results.push(result);
        }
        Ok(results)
    }

    async fn attempt(&mut self, criteria: &[usize], hints: &[RetryHint]) -> Result<Attempt> {
        self.attempts += 1;
        let key = keys::attempt(self.unit.number, self.attempts);
        let attempt = self
            .delivery
            .run
            .session
            .step(&key, Box::pin(self.work(&key, criteria, hints)))
            .await?;
        if !self.delivery.run.session.replaying {
            self.delivery.run.attempt_record(&key).discard()?;
        }
        self.commit.clone_from(&attempt.commit);
        self.left_out.clone_from(&attempt.left_out);
        Ok(attempt)
    }

    /// Puts the work on the branch. A conflict goes back to the worker, with both sides.
    async fn merge(&mut self) -> Result<Option<Merge>> {
        let delivery = self.delivery;
        let _turn = delivery.merging.lock().await;
        for turn in 1.. {
            self.merges += 1;
            let key = keys::merge(self.unit.number, self.merges);
            let merge = delivery.run.session.step(&key, async { self.merge_now() }).await?;
            if merge.conflicts.is_empty() {
                self.contributions.push(self.contribution(&merge.onto, &merge.commit));
                return Ok(Some(merge));
            }
            self.say(format!(
                "conflicts with the merged work in {}",
                text::some_of(&merge.conflicts)
            ));
            if turn > delivery.run.start.options.attempts {
                break;
            }
            let hint = RetryHint::of_conflict(
                delivery.run.repository(),
                &self.unit_base,
                &self.commit,
                &merge,
            )?;
            let marked = self.commit_with_both_sides(&merge)?;
            let merged = Merged {
                tree: delivery.run.repository().tree(&marked)?,
                conflicts: merge.conflicts,
            };
            self.conflicted.push((merged, [merge.onto.clone(), self.commit.clone()]));
            (self.unit_base, self.commit) = (merge.onto, marked);
            self.attempt(&self.unit.criteria, &[hint]).await?;
        }
        self.unmerged = true;
        Ok(None)
    }

    /// The commit of a merge that conflicts. Not every version gave that a ref, so git may have
    /// pruned it, and then it is made again.
    fn commit_with_both_sides(&self, merge: &Merge) -> Result<CommitId> {
        let repository = self.delivery.run.repository();
        if repository.tree(&merge.commit).is_ok() {
            return Ok(merge.commit.clone());
        }
        let tree = repository.merge(&self.unit_base, &merge.onto, &self.commit)?.tree;
        let commit = repository.commit(&tree, Some(&merge.onto), &self.message())?;
        self.hold_merge(&commit)?;
        Ok(commit)
    }

    /// The branch may be moved back, renamed or deleted, and a conflict is never on it.
    fn hold_merge(&self, commit: &CommitId) -> Result<()> {
        let (run, unit) = (self.delivery.run, self.unit.number);
        run.refs().hold(&format!("{}-{unit}-merge-{}", run.session.number, self.merges), commit)
    }

    fn merge_now(&self) -> Result<Merge> {
        let (run, onto) = (self.delivery.run, self.delivery.head());
        let repository = run.repository();
        let Merged { tree, mut conflicts } =
            repository.merge(&self.unit_base, &onto, &self.commit)?;
        for (earlier, [ours, theirs]) in &self.conflicted {
            conflicts.extend(repository.open_conflicts(earlier, [ours, theirs], &tree)?);
        }
        let commit = match () {
            () if tree == repository.tree(&onto)? => onto.clone(),
            () if onto == self.unit_base => self.commit.clone(),
            () => repository.commit(&tree, Some(&onto), &self.message())?,
        };
        if conflicts.is_empty() {
            run.refs().move_branch(&commit)?;
            self.delivery.advance(&commit);
        }
        if commit != onto && commit != self.commit {
            self.hold_merge(&commit)?;
        }
        Ok(Merge { unit: self.unit.number, onto, commit, conflicts })
    }

    fn contribution(&self, from: &CommitId, to: &CommitId) -> Contribution {
        Contribution { criteria: self.unit.criteria.clone(), from: from.clone(), to: to.clone() }
    }

    pub(super) fn message(&self) -> String {
        let description = |number: &usize| &self.delivery.run.seed().criterion(*number).description;
        let lines: Vec<_> = self
            .unit
            .criteria
            .iter()
            .map(|n| format!("Criterion {n}: {}", description(n)))
            .collect();
        format!(
            "{}\n\n{}",
            text::headline(description(&self.unit.criteria[0]), 70),
            lines.join("\n")
        )
    }

    pub(super) fn say(&self, what: impl AsRef<str>) {
        self.delivery.run.engine().say(format!("Unit {}: {}", self.unit.number, what.as_ref()));
    }
}
