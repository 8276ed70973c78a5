//! One unit: attempts until its own checks pass, then its merge.

mod merge;

use std::collections::BTreeSet;

use ouroboros_core::candidate::Contribution;
use ouroboros_core::contract::Ruling;
use ouroboros_core::event::{Attempt, Merge, UnitBase};
use ouroboros_core::evidence::{CriterionResult, Evidence, Gap};
use ouroboros_core::evolution::{AttemptTrace, Pattern, Persona, PersonaNudge};
use ouroboros_core::id::{CheckId, CommitId};
use ouroboros_core::left_out::LeftOut;
use ouroboros_core::plan::Unit;
use ouroboros_core::text;
use serde::Serialize;

use self::merge::UnitCommits;
use super::attempt::PendingAttempt;
use super::delivery::Delivery;
use super::dispute;
use super::hints::RetryHint;
use super::tier::TierChooser;
use super::worker_prompt::{FilesHold, WorkerPrompt};
use crate::durable::keys;
use crate::workflow::context::RunContext;
use crate::{Result, Role};

/// How often a unit that proves too big is halved.
const DEEPEST_SPLIT: usize = 2;

/// The work on one unit so far. None of it is stored: a resume builds it up again from the steps.
pub(super) struct UnitRun<'a> {
    run: &'a RunContext<'a>,
    delivery: &'a Delivery,
    pub(super) unit: &'a Unit,
    commits: UnitCommits<'a>,
    tiers: TierChooser<'a>,
    attempts_made: usize,
    /// Those that count against the unit's limit. Resolving a conflict does not.
    attempts_charged: usize,
    /// What its last attempt did that could not be carried.
    left_out: Vec<LeftOut>,
    /// The persona of its next attempt, if the earlier ones were stuck.
    nudge: Option<PersonaNudge>,
    used_personas: Vec<Persona>,
    /// Authored checks that the worker has seen, and so may dispute.
    pub(super) shown_checks: BTreeSet<CheckId>,
    ruled_checks: BTreeSet<CheckId>,
    /// The criteria whose lost proof the worker has been told of. It is told once.
    told_of_lost_proof: BTreeSet<usize>,
    /// The same for work that passes only with its changes to the tests.
    pub(super) is_told_of_test_change: bool,
    /// The criteria that failed when they were last at the gate.
    pub(super) failing: BTreeSet<usize>,
    pub(super) contributions: Vec<Contribution>,
    /// Whether a conflict was never resolved, so that its work is not on the branch.
    pub(super) is_unmerged: bool,
}

/// Why a worker is called. It is part of the attempt's recorded input.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Purpose {
    MeetCriteria,
    ResolveConflict,
    RepairMergedWork,
}

impl<'a> UnitRun<'a> {
    /// `depth` is the length of the chain of units that this one needs.
    pub(super) async fn deliver(
        run: &'a RunContext<'a>,
        delivery: &'a Delivery,
        unit: &'a Unit,
        depth: usize,
    ) -> Result<Self> {
        // What has been merged by now depends on timing, so a resume must be told.
        let now = async { Ok(UnitBase { unit: unit.number, commit: delivery.branch_tip() }) };
        let unit_base = run.session.step(&keys::unit_base(unit.number), now).await?.commit;
        let inherited = &delivery.starting_point;
        let mut unit_run = Self {
            run,
            delivery,
            unit,
            commits: UnitCommits::new(run, delivery, unit, unit_base),
            tiers: TierChooser::new(run, depth, unit.difficulty),
            attempts_made: 0,
            attempts_charged: 0,
            left_out: vec![],
            nudge: inherited.nudge,
            used_personas: inherited.used_personas.clone(),
            shown_checks: inherited.revealed.iter().cloned().collect(),
            ruled_checks: BTreeSet::new(),
            told_of_lost_proof: BTreeSet::new(),
            is_told_of_test_change: false,
            failing: BTreeSet::new(),
            contributions: vec![],
            is_unmerged: false,
        };

        if let Some(earlier) = inherited.conflicting.as_ref().filter(|_| unit.number == 1) {
            unit_run.merge_earlier_work(earlier).await?;
            let has_more_to_do = !inherited.open.is_empty() || !inherited.amendments.is_empty();
            if unit_run.is_unmerged || !has_more_to_do {
                return Ok(unit_run);
            }
        }

        // The gate will need the outcomes on the base, and the worker leaves the time for them.
        let on_base = async {
            let contract = delivery.contract();
            for check in unit.criteria.iter().flat_map(|&number| &contract.terms(number).checks) {
                run.run_on_base(&check.action).await?;
            }
            Result::<()>::Ok(())
        };
        let hints = unit_run.inherited_hints().await?;
        let attempts = Box::pin(unit_run.attempt_until_met(&unit.criteria, hints, 0));
        let (attempted, checked) = futures::join!(attempts, on_base);
        attempted.and(checked)?;

        unit_run.merge().await?;
        Ok(unit_run)
    }

    pub(super) fn has_succeeded(&self) -> bool {
        self.failing.is_empty() && !self.is_unmerged
    }

    pub(super) fn has_made(&self, merge: &Merge) -> bool {
        self.contributions.iter().any(|contribution| contribution.to == merge.commit)
    }

    /// One more attempt, on top of all the merged work. Nothing, if the unit has no attempt left.
    pub(super) async fn repair(
        &mut self,
        tip: &CommitId,
        hint: RetryHint,
    ) -> Result<Option<Merge>> {
        if self.attempts_charged >= self.run.options().attempts {
            return Ok(None);
        }
        self.say(&hint.says);
        self.attempts_charged += 1;
        self.commits.start_from(tip);
        self.attempt(Purpose::RepairMergedWork, &self.unit.criteria, &[hint]).await?;
        self.merge().await
    }

    /// Has the worker resolve the conflicts of an earlier run's work with this run's base.
    async fn merge_earlier_work(&mut self, earlier: &Contribution) -> Result<()> {
        self.commits.start_from(&earlier.from);
        self.commits.latest.clone_from(&earlier.to);
        if let Some(merge) = Box::pin(self.merge()).await? {
            self.commits.start_from(&merge.commit);
            for contribution in &mut self.contributions {
                contribution.criteria.clone_from(&earlier.criteria);
            }
        }
        Ok(())
    }

    /// What is wrong with the work that an earlier generation left.
    async fn inherited_hints(&mut self) -> Result<Vec<RetryHint>> {
        let (inherited, criteria) = (&self.delivery.starting_point, &self.unit.criteria);
        let has_work = !inherited.contributions.is_empty();
        // A follow-up's new checks are meant to fail on that work, and a hint would give one away.
        let mut tried = criteria.clone();
        if self.run.session.recall(&keys::FOLLOW_UP)?.is_some() {
            tried.retain(|number| !inherited.unwritten.contains(number));
        }
        let mut hints = Vec::new();
        if has_work && !tried.is_empty() {
            let results = self.gate(&tried).await?;
            hints = self.hints_for(&results);
        }
        for (number, note) in &inherited.notes {
            if !has_work || number.is_none_or(|number| criteria.contains(&number)) {
                hints.push(RetryHint::new(note.clone()));
            }
        }
        Ok(hints)
    }

    /// Attempts `criteria` until no attempt could improve them, or the attempts run out.
    /// `splits` is how often the unit has been halved to come to these.
    async fn attempt_until_met(
        &mut self,
        criteria: &[usize],
        mut hints: Vec<RetryHint>,
        splits: usize,
    ) -> Result<()> {
        let limit = self.run.options().attempts;
        let mut traces = Vec::new();
        for turn in 1..=limit {
            let is_last = turn == limit;
            self.attempts_charged = self.attempts_charged.max(turn);
            let attempt = self.attempt(Purpose::MeetCriteria, criteria, &hints).await?;
            let mut results = self.gate(criteria).await?;
            let (is_amended, rulings) = self.resolve_disputes(&attempt, &results, is_last).await?;
            if is_amended {
                results = self.gate(criteria).await?;
            }

            hints = self.hints_for(&results);
            let open = open_criteria(&results, &attempt);
            if hints.is_empty() && open.is_empty() {
                // Checks that came to no result say nothing of the tier.
                if !results.iter().any(CriterionResult::is_untested) {
                    let is_doubtful = |result: &CriterionResult| {
                        matches!(result.assessment.gap, Some(Gap::TestsChanged | Gap::LostProof))
                    };
                    self.tiers.learn(&attempt, !results.iter().any(is_doubtful))?;
                }
                break;
            }
            self.tiers.learn(&attempt, false)?;

            let seems_too_big = open.len() > 1 && (attempt.cut_short.is_some() || turn > 1);
            if seems_too_big && splits < DEEPEST_SPLIT && !is_last {
                return self.attempt_in_halves(&open, &hints, splits).await;
            }
            self.nudge_if_stuck(&mut traces, &results)?;
            hints.extend(rulings);
            if let Some(why) = attempt.cut_short {
                hints.push(RetryHint::new(format!("That attempt was cut short: {why}.")));
            }
        }
        Ok(())
    }

    async fn attempt_in_halves(
        &mut self,
        criteria: &[usize],
        hints: &[RetryHint],
        splits: usize,
    ) -> Result<()> {
        self.say("too big to do at once; splitting it");
        for half in criteria.chunks(criteria.len().div_ceil(2)) {
            let mut own = hints.to_vec();
            own.retain(|hint| hint.criterion.is_none_or(|number| half.contains(&number)));
            Box::pin(self.attempt_until_met(half, own, splits + 1)).await?;
        }
        Ok(())
    }

    async fn attempt(
        &mut self,
        purpose: Purpose,
        criteria: &[usize],
        hints: &[RetryHint],
    ) -> Result<Attempt> {
        self.attempts_made += 1;
        let (run, number) = (self.run, self.attempts_made);
        let given = run.repository().tree(&self.commits.latest)?;
        let key = keys::attempt(self.unit.number, number).with_input(&(purpose, criteria, given));

        let perform = async {
            let contract = self.delivery.contract();
            let (worker, route) = self.tiers.choose(number, criteria, &contract)?;
            let revealed = hints.iter().filter_map(|hint| hint.check.as_ref());
            let prompt = WorkerPrompt {
                criteria,
                contract: &contract,
                files_hold: self.files_hold(purpose),
                hints,
                disputable: revealed.filter(|id| !self.ruled_checks.contains(*id)).collect(),
                nudge: self.nudge,
                left_out: &self.left_out,
            };
            let pending = PendingAttempt {
                run,
                key: &key,
                unit: self.unit.number,
                number,
                start: &self.commits.latest,
                unit_base: &self.commits.unit_base,
                commit_message: self.commits.message(),
                worker,
                route,
                prompt,
            };
            pending.perform().await
        };
        let attempt = run.session.step(&key, Box::pin(perform)).await?;

        if !run.session.replaying {
            run.attempt_record(&key).discard()?;
        }
        self.commits.latest.clone_from(&attempt.commit);
        self.left_out.clone_from(&attempt.left_out);
        Ok(attempt)
    }

    fn files_hold(&self, purpose: Purpose) -> FilesHold {
        match purpose {
            Purpose::ResolveConflict => FilesHold::Conflict,
            Purpose::RepairMergedWork => FilesHold::MergedWork,
            Purpose::MeetCriteria if self.attempts_made > 1 => FilesHold::FailedAttempt,
            Purpose::MeetCriteria if self.delivery.starting_point.contributions.is_empty() => {
                FilesHold::NothingYet
            }
            Purpose::MeetCriteria => FilesHold::EarlierWork,
        }
    }

    /// What the criteria's own checks say of the work as it stands.
    async fn gate(&mut self, criteria: &[usize]) -> Result<Vec<CriterionResult>> {
        let (contract, commit) = (self.delivery.contract(), self.commits.latest.clone());
        let mut contributions = self.delivery.starting_point.contributions.clone();
        contributions.extend(self.contributions.iter().cloned());
        contributions.push(self.contribution(&self.commits.unit_base, &commit));
        let mut verifier = self.run.verifier(&contract, &commit, &contributions, &[]).await?;

        let mut results = Vec::new();
        let mut has_asked_arbiter = false;
        for &number in criteria {
            let mut result = verifier.criterion(number).await?;
            if result.has_failed_guard()
                && !std::mem::replace(&mut has_asked_arbiter, true)
                && self.run.allow_requested_test_changes(&mut verifier).await?
            {
                result = verifier.criterion(number).await?;
            }
            let (evidence, reason) = (result.assessment.evidence, &result.assessment.reason);
            self.say(&match evidence {
                Evidence::Failed => format!("criterion {number} is not met: {reason}"),
                Evidence::Unverified => format!("criterion {number} is unverified: {reason}"),
                met => format!("criterion {number} is {}", text::name(&met)),
            });
            if evidence == Evidence::Failed {
                self.failing.insert(number);
            } else {
                self.failing.remove(&number);
            }
            results.push(result);
        }
        Ok(results)
    }

    fn hints_for(&mut self, results: &[CriterionResult]) -> Vec<RetryHint> {
        let was_told_of_test_change = self.is_told_of_test_change;
        let mut hints = Vec::new();
        for result in results {
            let is_news = match result.assessment.gap {
                Some(Gap::TestsChanged) => !was_told_of_test_change,
                Some(Gap::LostProof) => self.told_of_lost_proof.insert(result.number),
                _ => true,
            };
            self.is_told_of_test_change |= result.has_failed_guard();
            if is_news {
                hints.extend(RetryHint::for_criterion(
                    self.run.seed(),
                    result,
                    &mut self.shown_checks,
                ));
            }
        }
        hints
    }

    /// Has the arbiter rule on each appeal, once for a check. Returns whether the contract has
    /// changed, and what to tell the worker.
    async fn resolve_disputes(
        &mut self,
        attempt: &Attempt,
        results: &[CriterionResult],
        is_last_attempt: bool,
    ) -> Result<(bool, Vec<RetryHint>)> {
        // If the arbiter is the chat's agent, a hidden check would be shown to the worker.
        let includes_hidden = is_last_attempt && !self.run.engine().is_chat(Role::Judge);
        let mut is_amended = false;
        let mut hints = Vec::new();
        for appeal in dispute::appeals(&attempt.reply, results, &self.shown_checks, includes_hidden)
        {
            let id = &appeal.check.id;
            if !self.ruled_checks.insert(id.clone()) {
                continue;
            }
            let (contract, work) = (self.delivery.contract(), &self.commits.latest);
            let ruled = dispute::rule_on(self.run, &contract, &appeal, work).await?;
            self.delivery.amend_contract(&ruled);
            is_amended |= ruled.ruling != Ruling::Upheld;
            if self.shown_checks.contains(id) {
                let says = format!("Check {id} was {}: {}", ruled.ruling.name(), ruled.reason);
                self.say(&says);
                hints.push(RetryHint::new(says));
            } else if ruled.ruling != Ruling::Upheld {
                // The arbiter's reason could give the check away.
                self.say("a second look found the hidden check itself wrong, and repaired it");
            }
        }
        Ok((is_amended, hints))
    }

    /// Adds the latest attempt to `traces`, and brings in a persona if they show a pattern.
    fn nudge_if_stuck(
        &mut self,
        traces: &mut Vec<AttemptTrace>,
        results: &[CriterionResult],
    ) -> Result<()> {
        let checks: Vec<_> = results.iter().flat_map(|result| &result.checks).collect();
        let failing = checks.iter().filter(|seen| seen.failure().is_some());
        traces.push(AttemptTrace {
            tree: self.run.repository().tree(&self.commits.latest)?,
            failing: failing.map(|seen| seen.check.id.clone()).collect(),
        });
        self.used_personas.extend(self.nudge.map(|nudge| nudge.persona));
        if let Some(pattern) = Pattern::within(traces, checks.len()) {
            self.nudge = pattern.nudge(&self.used_personas);
        }
        Ok(())
    }

    /// Puts the work on the branch. A conflict goes back to the worker, with both sides.
    async fn merge(&mut self) -> Result<Option<Merge>> {
        let _turn = self.delivery.merging.lock().await;
        let mut resolutions_left = self.run.options().attempts;
        loop {
            let merge = self.commits.merge_onto_branch().await?;
            if merge.conflicts.is_empty() {
                self.contributions.push(self.contribution(&merge.onto, &merge.commit));
                return Ok(Some(merge));
            }
            let conflicts = text::some_of(&merge.conflicts);
            self.say(&format!("conflicts with the merged work in {conflicts}"));
            if resolutions_left == 0 {
                self.is_unmerged = true;
                return Ok(None);
            }
            resolutions_left -= 1;

            let own_diff = self.commits.diff_of(&merge.conflicts)?;
            let hint = RetryHint::for_conflict(&merge.conflicts, &own_diff);
            self.commits.start_from_conflict(merge)?;
            self.attempt(Purpose::ResolveConflict, &self.unit.criteria, &[hint]).await?;
        }
    }

    fn contribution(&self, from: &CommitId, to: &CommitId) -> Contribution {
        Contribution { criteria: self.unit.criteria.clone(), from: from.clone(), to: to.clone() }
    }

    fn say(&self, what: &str) {
        self.run.engine().say(format!("Unit {}: {what}", self.unit.number));
    }
}

/// The criteria that are known to need more work: those that failed, and if the worker did not
/// come to its end, also those that no check shows to be done.
fn open_criteria(results: &[CriterionResult], attempt: &Attempt) -> Vec<usize> {
    let is_open = |result: &&CriterionResult| {
        result.assessment.evidence == Evidence::Failed
            || attempt.cut_short.is_some() && !result.is_met()
    };
    results.iter().filter(is_open).map(|result| result.number).collect()
}
