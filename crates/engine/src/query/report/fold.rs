//! From a run's events to its [`Report`].

use std::collections::{BTreeMap, BTreeSet};

use ouroboros_checks::left_out_folder;
use ouroboros_core::candidate::Candidate;
use ouroboros_core::event::{Attempt, Base, Evaluated, Event, ModelReply, PoolWorkerUsed, Start};
use ouroboros_core::evidence::{CriterionResult, Evidence};
use ouroboros_core::evolution::Lineage;
use ouroboros_core::follow_up::{FollowUp, FollowUpKind};
use ouroboros_core::handover::{Committed, PullRequest};
use ouroboros_core::id::SessionId;
use ouroboros_core::left_out::{self, LeftOut};
use ouroboros_core::log::OrLog;
use ouroboros_core::mechanical::ProjectCheckResult;
use ouroboros_core::objection::{Objection, Remedy};
use ouroboros_core::plan::{Plan, Unit};
use ouroboros_core::revision::Revised;
use ouroboros_core::seed::{Criterion, Seed};
use ouroboros_core::text;
use ouroboros_core::verdict::{Evaluation, Verdict};
use ouroboros_journal::{History, Record};

use super::{
    AttemptLine, CriterionLine, FollowUpLine, NewTest, ObjectionLine, Report, Spend, StageLine,
    UnitLine,
};
use crate::durable::attempt_record::AttemptRecord;
use crate::durable::keys;
use crate::names::{branch, generation_id};
use crate::prompts::Prompt;
use crate::query::applied::awaits_apply;
use crate::query::next_step::hint_after_verify;
use crate::query::patch::with_markers;
use crate::query::state::current_stop;
use crate::{Phase, Reader, Result, State};

/// Puts a remedy into words, given the run's id.
type Hint = fn(Remedy, &str) -> String;

/// All that is read of a run, to show it.
pub(crate) struct RunEvents {
    pub(crate) is_running: bool,
    pub(crate) lineage: Lineage,
    /// The events of every generation.
    pub(crate) whole: History,
    /// Those of the generation whose work the run keeps.
    pub(crate) kept: History,
}

impl RunEvents {
    pub(crate) fn start(&self) -> Result<&Start> {
        let missing = || ouroboros_journal::Error::Mismatch(keys::START.to_string());
        Ok(self.kept.last().ok_or_else(missing)?)
    }
}

impl Reader {
    pub fn report(&self, typed: &str) -> Result<Report> {
        self.report_of(&self.run_events(&self.run_id(typed)?)?)
    }

    pub(crate) fn run_events(&self, run: &SessionId) -> Result<RunEvents> {
        // In this order, a run that ends in between is not taken for one that was killed.
        let is_running = self.is_running(run);
        let lineage = self.lineage(run)?;
        let whole = self.journal.family(run)?;
        let kept = self.journal.history(&generation_id(run, lineage.kept()))?;
        Ok(RunEvents { is_running, lineage, whole, kept })
    }

    pub(crate) fn report_of(&self, events: &RunEvents) -> Result<Report> {
        let RunEvents { is_running, lineage, whole, kept } = events;
        let (id, start) = (&whole.session, events.start()?);
        let (base, candidate) = (kept.last::<Base>(), kept.last::<Candidate>());
        let state = if *is_running { State::Running } else { State::of(whole) };
        let stop = current_stop(whole).filter(|stop| !stop.cause.is_empty() && !is_running);
        let (stop_reason, hint) = self.why_stopped(id, lineage, state)?.unzip();
        let applied = self.applied_commit(whole)?;

        let mut report = Report {
            session_id: id.clone(),
            state,
            phase: Phase::of(whole),
            branch: candidate
                .map_or_else(|| branch(id, base), |candidate| candidate.branch.clone()),
            // A revision records its start once more, with its own Seed.
            generations: whole.all::<Start>().count() - whole.all::<Revised>().count(),
            kept_generation: lineage.kept(),
            lineage_id: start.options.lineage.clone().unwrap_or_else(|| id.to_string()),
            stop_reason,
            hint,
            goal: start.seed.goal.clone(),
            folder: start.folder.clone(),
            history: base.and_then(|base| base.history.clone()),
            started_at: whole.started_at(),
            seed_hash: start.seed_hash.clone(),
            base: base.map(|base| base.commit.clone()),
            candidate: candidate.map(|candidate| candidate.commit.clone()),
            criteria: start.seed.criteria().map(CriterionLine::not_evaluated).collect(),
            units: UnitLine::all(whole),
            pool: note_on_pool(whole),
            usage: whole.usage(),
            spend: Spend::of(whole),
            attempts: whole.records.iter().filter_map(AttemptLine::of).collect(),
            limits: whole.limits().unwrap_or(start.options.limits),
            active_seconds: whole.active_time().as_secs(),
            applied: candidate.is_some_and(|candidate| Some(&candidate.commit) == applied.as_ref()),
            commit: kept.last::<Committed>().map(|made| made.commit.clone()),
            pull_request: kept.last::<PullRequest>().map(|sent| sent.url.clone()),
            follows: FollowUpLine::of(whole),
            has_own_branch: candidate.is_none_or(|candidate| candidate.branch == branch(id, base)),
            awaits_apply: state == State::Completed && awaits_apply(kept),
            stopped: stop.map(|stop| stop.cause.clone()),
            ..Report::default()
        };
        if let Some(Evaluated { verdict, evaluation }) = kept.last().cloned() {
            // Only a change that was given to `verify` comes to a verdict without a plan.
            let is_verify = whole.last::<Plan>().is_none();
            let hint = if is_verify { Remedy::hint_for_verify } else { Remedy::hint };
            report = report.with_evaluation(&start.seed, verdict, evaluation, hint);
            if is_verify && state == State::Completed {
                report.hint = Some(hint_after_verify(verdict, id));
            }
        }
        self.name_contradicted_criteria(&mut report, whole);
        if let Some(follows) = &mut report.follows {
            let sent = self.pull_request_behind(&follows.session_id);
            follows.pull_request = sent.or_log("an earlier run cannot be read").flatten();
        }
        // A rebase of work that is committed has nothing of its own to commit.
        let rebased =
            report.follows.as_ref().filter(|follows| follows.kind == FollowUpKind::Rebase);
        if let Some(earlier) = rebased.filter(|_| report.applied && report.commit.is_none()) {
            let earlier = self.report(&earlier.session_id).or_log("an earlier run cannot be read");
            report.commit = earlier.and_then(|earlier| earlier.commit);
        }
        report.left_out = still_left_out(whole, &report.changed_files);
        report.left_out_folder = Some(left_out_folder(&self.folders.evidence(id)))
            .filter(|folder| !report.left_out.is_empty() && folder.exists());
        if !is_running {
            self.add_interrupted_attempts(&mut report, whole);
        }
        Ok(report)
    }

    /// With no model to read a revision, a contradiction shows only as a check that has turned red.
    fn name_contradicted_criteria(&self, report: &mut Report, whole: &History) {
        let is_unread = whole.last::<Start>().is_some_and(|start| start.options.checks_only);
        let (Some(line), Some(follow_up)) = (&mut report.follows, whole.last::<FollowUp>()) else {
            return;
        };
        if is_unread && line.kind == FollowUpKind::Revision && report.verdict.is_some() {
            let earlier = self.work_of_generation(&follow_up.run, follow_up.generation);
            let earlier = earlier.or_log("the run that was revised cannot be read");
            let before = earlier.iter().flat_map(|earlier| &earlier.evaluation.criteria);
            for (now, before) in report.criteria.iter().zip(before) {
                if now.evidence == Evidence::Failed && before.is_met() {
                    line.contradicted.push((now.number, now.description.clone()));
                }
            }
        }
    }

    /// An attempt that was interrupted is in the journal only once its run is resumed, but it has
    /// been paid for.
    fn add_interrupted_attempts(&self, report: &mut Report, whole: &History) {
        let attempts = AttemptRecord::all_in(&self.folders.work(&whole.session));
        for usage in attempts.iter().filter_map(|attempt| attempt.unrecorded_usage(whole)) {
            report.usage += usage;
            *report.spend.by_role.entry(Prompt::Worker.name().into()).or_default() += usage;
        }
    }
}

impl Report {
    fn with_evaluation(
        self,
        seed: &Seed,
        verdict: Verdict,
        mut evaluation: Evaluation,
        hint: Hint,
    ) -> Self {
        // A person accepts work by these quotations, and every face would drop what is hidden.
        let diffs = evaluation.test_changes.iter_mut().map(|change| &mut change.diff);
        let unpinned = evaluation.unpinned.iter_mut().flat_map(|search| &mut search.lines);
        for quoted in diffs.chain(unpinned.map(|line| &mut line.edit)) {
            *quoted = with_markers(quoted);
        }

        let objections = evaluation.objections().into_iter();
        let has_failing_check = evaluation.has_failing_check();
        let new_tests = evaluation.new_tests.into_iter();
        Self {
            verdict: Some(verdict),
            has_failing_check,
            objections: objections
                .map(|one| ObjectionLine::of(one, &self.session_id, hint))
                .collect(),
            criteria: evaluation
                .criteria
                .into_iter()
                .map(|one| CriterionLine::of(one, seed))
                .collect(),
            mechanical: evaluation.mechanical.into_iter().map(StageLine::of).collect(),
            semantic: Some(evaluation.semantic),
            consensus: Some(evaluation.consensus),
            drift: evaluation.drift,
            confinement: Some(evaluation.confinement),
            changed_files: evaluation.changed_files,
            test_changes: evaluation.test_changes,
            allowed_test_changes: evaluation.allowed_test_changes,
            removed_tests: evaluation.removed_tests,
            unpinned_search: evaluation.unpinned.as_ref().map(|search| search.counts),
            unpinned: evaluation.unpinned.map(|search| search.lines).unwrap_or_default(),
            new_tests: new_tests
                .map(|(name, fails_on_base)| NewTest { name, fails_on_base })
                .collect(),
            ..self
        }
    }
}

fn note_on_pool(history: &History) -> Option<String> {
    let machines: BTreeSet<_> =
        history.all::<PoolWorkerUsed>().map(|used| used.worker.as_str()).collect();
    let names = text::some_of(&Vec::from_iter(machines));
    (!names.is_empty()).then(|| {
        format!(
            "It ran on {names}. Ignored files, such as installed packages, did not travel there."
        )
    })
}

/// What attempts could not carry, unless a later one has found a way.
fn still_left_out(whole: &History, changed_files: &[String]) -> Vec<LeftOut> {
    let attempts = || whole.records.iter().filter_map(|record| record.event.attempt());
    let missing = attempts()
        .flat_map(|attempt| &attempt.left_out)
        .filter(|file| !changed_files.contains(&file.path));

    // A converted file is always among the changed ones, so only the latest attempt can tell of it.
    let latest: BTreeMap<_, _> = attempts().map(|attempt| (&attempt.criteria, attempt)).collect();
    let converted = latest
        .into_values()
        .flat_map(|attempt| &attempt.left_out)
        .filter(|file| file.cause == left_out::Cause::Converted);

    let sorted: BTreeSet<_> = missing.chain(converted).collect();
    sorted.into_iter().cloned().collect()
}

impl FollowUpLine {
    fn of(whole: &History) -> Option<Self> {
        let FollowUp { run, kind, .. } = whole.last()?;
        let Revised { differences, contradicted, .. } = whole.last().cloned().unwrap_or_default();
        let (session_id, pull_request) = (run.clone(), None);
        Some(Self { session_id, kind: *kind, differences, contradicted, pull_request })
    }
}

impl ObjectionLine {
    fn of(objection: Objection, run: &str, hint: Hint) -> Self {
        let verdict = if objection.rejects() { Verdict::Rejected } else { Verdict::Unverified };
        let hint = objection.remedy.map(|remedy| hint(remedy, run));
        let Objection { reason, criterion, remedy } = objection;
        Self { verdict, reason, hint, remedy, criterion }
    }
}

impl CriterionLine {
    fn not_evaluated((number, criterion): (usize, &Criterion)) -> Self {
        Self {
            number,
            description: criterion.description.clone(),
            guessed: criterion.is_guessed(),
            evidence: Evidence::Unverified,
            reason: "not evaluated yet".into(),
            own_tests: false,
            by_hand: None,
            screenshots: Vec::new(),
            checked_on: BTreeSet::new(),
        }
    }

    fn of(result: CriterionResult, seed: &Seed) -> Self {
        let CriterionResult { number, description, assessment, by_hand, checks } = result;
        let on_candidate = || checks.iter().map(|observed| &observed.trial.candidate);
        Self {
            number,
            description,
            guessed: seed.criterion(number).is_guessed(),
            evidence: assessment.evidence,
            reason: assessment.reason,
            own_tests: assessment.own_tests,
            by_hand,
            screenshots: on_candidate().filter_map(|outcome| outcome.screenshot.clone()).collect(),
            checked_on: on_candidate().filter_map(|outcome| outcome.worker.clone()).collect(),
        }
    }
}

impl StageLine {
    fn of(ProjectCheckResult { kind, command, standing, reason, .. }: ProjectCheckResult) -> Self {
        Self { kind, standing, reason, is_configured: command.is_some() }
    }
}

impl UnitLine {
    fn all(history: &History) -> Vec<Self> {
        let mut units = Vec::<Self>::new();
        for record in &history.records {
            match &record.event {
                Event::Planned(plan) => {
                    let line = |unit: &Unit| Self {
                        number: unit.number,
                        criteria: unit.criteria.clone(),
                        attempts: 0,
                        is_begun: false,
                        is_merged: false,
                    };
                    units = plan.units.iter().map(line).collect();
                }
                Event::UnitBegun(unit_base) => units[unit_base.unit - 1].is_begun = true,
                Event::Attempted(attempt) => units[attempt.unit - 1].attempts += 1,
                Event::Merged(merge) => {
                    units[merge.unit - 1].is_merged = merge.conflicts.is_empty();
                }
                _ => {}
            }
        }
        units
    }
}

impl AttemptLine {
    fn of(record: &Record) -> Option<Self> {
        let Attempt { unit, number, criteria, agent, route, cut_short, usage, nudge, .. } =
            record.event.attempt()?.clone();
        // The steps of a later generation begin with its number.
        let generation = record.step.as_ref()?.split('/').next()?.parse().unwrap_or(1);
        Some(Self { generation, unit, number, criteria, agent, route, nudge, cut_short, usage })
    }
}

impl Spend {
    fn of(history: &History) -> Self {
        let mut spend = Self::default();
        for reply in history.all::<ModelReply>() {
            *spend.by_role.entry(reply.role.clone()).or_default() += reply.usage;
        }
        for attempt in history.records.iter().filter_map(|record| record.event.attempt()) {
            *spend.by_role.entry(Prompt::Worker.name().into()).or_default() += attempt.usage;
            *spend.by_unit.entry(attempt.unit).or_default() += attempt.usage;
            if let Some(route) = &attempt.route {
                *spend.by_tier.entry(text::name(&route.tier)).or_default() += attempt.usage;
            }
        }
        spend
    }
}
