//! A run as its user sees it. No verify command, expected output or held-out case is in here.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use ouroboros_checks::left_out_folder;
use ouroboros_core::candidate::Candidate;
use ouroboros_core::confinement::Confinement;
use ouroboros_core::consensus::Consensus;
use ouroboros_core::contract::Contract;
use ouroboros_core::drift::Drift;
use ouroboros_core::event::{
    Attempt, Base, Evaluated, Event, ModelReply, Payload, PoolWorkerUsed, ProcessAttached, Start,
    Stop, StopKind,
};
use ouroboros_core::evidence::{CriterionResult, Evidence};
use ouroboros_core::evolution::PersonaNudge;
use ouroboros_core::id::CommitId;
use ouroboros_core::judgement::Judgement;
use ouroboros_core::left_out::{self, LeftOut};
use ouroboros_core::limits::Limits;
use ouroboros_core::mechanical::{CheckKind, Standing};
use ouroboros_core::objection::Objection;
use ouroboros_core::plan::Unit;
use ouroboros_core::routing::Route;
use ouroboros_core::text;
use ouroboros_core::usage::Usage;
use ouroboros_core::verdict::{Evaluation, Stage, TestChange, Verdict};
use ouroboros_journal::{History, Record};
use serde::Serialize;

use crate::durable::keys;
use crate::names::{branch, generation_id};
use crate::workflow::apply::awaits_apply;
use crate::workflow::task::AttemptRecord;
use crate::{Engine, Error, Result};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Running,
    Completed,
    Paused,
    Failed,
    Cancelled,
    /// Its process is gone.
    #[default]
    Interrupted,
    /// One of its events is damaged, or is a newer version's. Only lists show this.
    Unreadable,
}

impl State {
    /// The state of a run that no process has.
    pub(crate) fn of(history: &History) -> Self {
        stop(history).map_or(Self::Interrupted, |stop| stop.kind.into())
    }
}

impl From<StopKind> for State {
    fn from(stopping: StopKind) -> Self {
        match stopping {
            StopKind::Completed => Self::Completed,
            StopKind::Paused => Self::Paused,
            StopKind::Failed => Self::Failed,
            StopKind::Cancelled => Self::Cancelled,
        }
    }
}

pub(crate) fn phase(history: &History) -> &'static str {
    let after = |record: &Record| match &record.event {
        Event::Delivered(_) | Event::EvaluationBegun(_) | Event::Evaluated(_) => Some("Evaluate"),
        Event::Planned(_) => Some("Deliver"),
        Event::ContractFrozen(_) => Some("Design"),
        Event::Inherited(_) => Some("Define"),
        Event::ModelReplied(reply) if reply.role == "check-author" => Some("Define"),
        Event::ModelReplied(reply) if reply.role == "wonder" => Some("Evolve"),
        _ => None,
    };
    history.records.iter().rev().find_map(after).unwrap_or("Discover")
}

fn pool(history: &History) -> Option<String> {
    let staff: BTreeSet<_> =
        history.all::<PoolWorkerUsed>().map(|staffed| staffed.worker.as_str()).collect();
    let names = text::some_of(&Vec::from_iter(staff));
    (!names.is_empty()).then(|| {
        format!(
            "It ran on {names}. Ignored files, such as installed packages, did not travel there."
        )
    })
}

/// What attempts could not carry, unless a later one has found a way.
fn still_left_out(whole: &History, changed_files: &[String]) -> Vec<LeftOut> {
    let attempts = || whole.records.iter().filter_map(|record| record.event.attempt());
    let latest: BTreeMap<_, _> = attempts().map(|attempt| (&attempt.criteria, attempt)).collect();
    // A converted file is always among the changed ones, so only the latest attempt can tell of it.
    let of_latest = latest.into_values().flat_map(|attempt| &attempt.left_out);
    let missing = attempts().flat_map(|attempt| &attempt.left_out);
    let still: BTreeSet<_> = (missing.filter(|file| !changed_files.contains(&file.path)))
        .chain(of_latest.filter(|file| file.cause == left_out::Cause::Converted))
        .collect();
    still.into_iter().cloned().collect()
}

/// How the last stint ended, unless something has been asked of the run since.
fn stop(history: &History) -> Option<&Stop> {
    let last = history.records.iter().rfind(|record| !matches!(record.event, Event::Applied(_)));
    Stop::of(&last?.event)
}

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub session_id: String,
    pub state: State,
    /// Discover, Define, Design, Deliver, Evaluate, or between generations Evolve.
    pub phase: &'static str,
    pub verdict: Option<Verdict>,
    pub branch: String,
    pub generations: usize,
    /// The one that this report is of: the best.
    pub kept_generation: usize,
    pub lineage_id: String,
    pub stop_reason: Option<String>,
    #[serde(rename = "way_on")]
    pub hint: Option<String>,
    pub goal: String,
    pub folder: PathBuf,
    /// The repository that has the branch, when the folder has none of its own.
    pub history: Option<PathBuf>,
    pub started_at: jiff::Timestamp,
    pub seed_hash: String,
    pub base: Option<CommitId>,
    pub candidate: Option<CommitId>,
    pub criteria: Vec<CriterionLine>,
    /// Of the latest generation.
    pub units: Vec<UnitLine>,
    pub mechanical: Vec<StageLine>,
    pub semantic: Option<Stage<Judgement>>,
    pub consensus: Option<Stage<Consensus>>,
    pub drift: Option<Drift>,
    pub objections: Vec<ObjectionLine>,
    pub changed_files: Vec<String>,
    /// What workers did that is not in the candidate, and the folder that has copies of it.
    pub left_out: Vec<LeftOut>,
    pub left_out_folder: Option<PathBuf>,
    pub test_changes: Vec<TestChange>,
    pub removed_tests: Vec<String>,
    pub new_tests: Vec<NewTest>,
    pub confinement: Option<Confinement>,
    /// What is different about a run in a pool.
    pub pool: Option<String>,
    pub usage: Usage,
    pub spend: Spend,
    pub attempts: Vec<AttemptLine>,
    pub limits: Limits,
    pub active_seconds: u64,
    pub applied: bool,
    /// Whether `--apply` was given, and the approved work has yet to reach the user's files.
    pub awaits_apply: bool,
    /// Why it has not, if that was tried just now.
    pub apply_error: Option<String>,
    /// Why it has no verdict yet.
    pub stopped: Option<String>,
}

/// One thing that stands between the work and its approval.
#[derive(Debug, Serialize)]
pub struct ObjectionLine {
    pub verdict: Verdict,
    pub reason: String,
    #[serde(rename = "way_on")]
    pub hint: Option<String>,
}

impl ObjectionLine {
    fn of(objection: Objection, run: &str) -> Self {
        let verdict = if objection.rejects() { Verdict::Rejected } else { Verdict::Unverified };
        let hint = objection.remedy.map(|remedy| remedy.hint(run));
        Self { verdict, reason: objection.reason, hint }
    }
}

#[derive(Debug, Serialize)]
pub struct CriterionLine {
    pub number: usize,
    pub description: String,
    pub evidence: Evidence,
    pub reason: String,
    pub own_tests: bool,
    pub by_hand: Option<String>,
    pub screenshots: Vec<String>,
    /// The machines of a pool that ran its checks on the candidate.
    pub checked_on: BTreeSet<String>,
}

#[derive(Debug, Serialize)]
pub struct UnitLine {
    pub number: usize,
    pub criteria: Vec<usize>,
    pub attempts: usize,
    pub is_begun: bool,
    pub is_merged: bool,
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

#[derive(Debug, Serialize)]
pub struct StageLine {
    pub kind: CheckKind,
    pub standing: Standing,
    pub reason: String,
    /// Whether the project has a command for this kind of check.
    #[serde(skip)]
    pub is_configured: bool,
}

#[derive(Debug, Serialize)]
pub struct NewTest {
    pub name: String,
    pub fails_on_base: bool,
}

#[derive(Debug, Serialize)]
pub struct AttemptLine {
    pub generation: usize,
    pub unit: usize,
    pub number: usize,
    pub criteria: Vec<usize>,
    pub agent: String,
    pub route: Option<Route>,
    #[serde(rename = "aid")]
    pub nudge: Option<PersonaNudge>,
    pub cut_short: Option<String>,
    pub usage: Usage,
}

impl AttemptLine {
    fn of(record: &Record) -> Option<Self> {
        let Attempt { unit, number, criteria, agent, route, cut_short, usage, nudge, .. } =
            record.event.attempt()?.clone();
        let generation = record.step.as_ref()?.split('/').next()?.parse().unwrap_or(1);
        Some(Self { generation, unit, number, criteria, agent, route, nudge, cut_short, usage })
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Spend {
    pub by_role: BTreeMap<String, Usage>,
    pub by_unit: BTreeMap<usize, Usage>,
    pub by_tier: BTreeMap<String, Usage>,
}

impl Spend {
    fn of(history: &History) -> Self {
        let mut spend = Self::default();
        for reply in history.all::<ModelReply>() {
            *spend.by_role.entry(reply.role.clone()).or_default() += reply.usage;
        }
        for attempt in history.records.iter().filter_map(|record| record.event.attempt()) {
            *spend.by_role.entry("worker".into()).or_default() += attempt.usage;
            *spend.by_unit.entry(attempt.unit).or_default() += attempt.usage;
            if let Some(route) = &attempt.route {
                *spend.by_tier.entry(text::name(&route.tier)).or_default() += attempt.usage;
            }
        }
        spend
    }
}

impl Engine {
    pub fn report(&self, id: &str) -> Result<Report> {
        self.fold(&self.run_id(id)?)
    }

    /// What a run was started with.
    pub fn start(&self, id: &str) -> Result<Start> {
        self.journal.recall(id, &keys::START)?.ok_or_else(|| Error::unfinished(id))
    }

    /// Every event of a run, hidden checks included.
    pub fn history(&self, id: &str) -> Result<History> {
        self.events(&self.job_id(id)?)
    }

    /// The same for the whole id of any session.
    pub fn events(&self, id: &str) -> Result<History> {
        let history = Some(self.journal.family(id)?).filter(|history| !history.records.is_empty());
        history.ok_or_else(|| Error::input(format!("nothing has the id `{id}`"), "Check the id."))
    }

    pub fn contract(&self, id: &str) -> Result<Contract> {
        let history = self.kept_history(id)?;
        let of_seed = || {
            history
                .last::<Candidate>()
                .and(history.last())
                .map(|start: &Start| Contract::of_seed(&start.seed))
        };
        let unfrozen = || Error::unfinished(id);
        history.contract().or_else(of_seed).ok_or_else(unfrozen)
    }

    /// The events of a run that come after the first `known`.
    pub fn events_after(&self, id: &str, known: usize) -> Result<Vec<Record>> {
        Ok(self.journal.family_after(id, known)?.records)
    }

    pub(crate) fn fold(&self, id: &str) -> Result<Report> {
        Ok(self.unfold(id)?.0)
    }

    /// With the events that it was folded from: the whole run's, and the kept generation's.
    pub(crate) fn unfold(&self, id: &str) -> Result<(Report, [History; 2])> {
        // In this order, a run that ends in between is not taken for one that was killed.
        let is_running = self.is_running(id);
        let lineage = self.lineage(id)?;
        let kept = lineage.kept();
        let histories = [self.journal.family(id)?, self.journal.history(&generation_id(id, kept))?];
        let [whole, history] = &histories;
        let start: &Start =
            history.last().ok_or_else(|| ouroboros_journal::Error::Mismatch("start".into()))?;
        let (base, candidate) = (history.last::<Base>(), history.last::<Candidate>());
        let state = if is_running { State::Running } else { State::of(whole) };
        let stopped = stop(whole)
            .map(|stop| stop.cause.clone())
            .filter(|cause| !cause.is_empty() && !is_running);
        let (stop_reason, hint) = self.why_stopped(id, &lineage, state)?.unzip();
        let unchecked =
            |(number, criterion): (usize, &ouroboros_core::seed::Criterion)| CriterionLine {
                number,
                description: criterion.description.clone(),
                evidence: Evidence::Unverified,
                reason: "not evaluated yet".into(),
                own_tests: false,
                by_hand: None,
                screenshots: vec![],
                checked_on: BTreeSet::new(),
            };
        let applied = self.applied_commit(whole)?;
        let mut report = Report {
            session_id: id.into(),
            state,
            phase: phase(whole),
            branch: candidate.map_or_else(|| branch(id), |candidate| candidate.branch.clone()),
            generations: whole.all::<Start>().count(),
            kept_generation: kept,
            lineage_id: start.options.lineage.clone().unwrap_or_else(|| id.into()),
            stop_reason,
            hint,
            goal: start.seed.goal.clone(),
            folder: start.folder.clone(),
            history: base.and_then(|base| base.history.clone()),
            started_at: whole.started_at(),
            seed_hash: start.seed_hash.clone(),
            base: base.map(|base| base.commit.clone()),
            candidate: candidate.map(|candidate| candidate.commit.clone()),
            criteria: start.seed.criteria().map(unchecked).collect(),
            units: UnitLine::all(whole),
            pool: pool(whole),
            usage: whole.usage(),
            spend: Spend::of(whole),
            attempts: whole.records.iter().filter_map(AttemptLine::of).collect(),
            limits: whole
                .last::<ProcessAttached>()
                .map_or(start.options.limits, |stint| stint.limits),
            active_seconds: whole.active_time().as_secs(),
            applied: candidate.is_some_and(|candidate| Some(&candidate.commit) == applied.as_ref()),
            awaits_apply: state == State::Completed && awaits_apply(history),
            stopped,
            ..Report::default()
        };
        if let Some(Evaluated { verdict, evaluation }) = history.last().cloned() {
            report.verdict = Some(verdict);
            report.take(evaluation);
        }
        report.left_out = still_left_out(whole, &report.changed_files);
        report.left_out_folder = Some(left_out_folder(&self.evidence_folder(id)))
            .filter(|folder| !report.left_out.is_empty() && folder.exists());
        // An attempt that was interrupted is in the journal only once its run is resumed.
        let attempts =
            if is_running { vec![] } else { AttemptRecord::all_in(&self.work_folder(id)) };
        for unrecorded in attempts.iter().filter_map(|attempt| attempt.unrecorded_usage(whole)) {
            report.usage += unrecorded;
            *report.spend.by_role.entry("worker".into()).or_default() += unrecorded;
        }
        Ok((report, histories))
    }
}

impl Report {
    /// How many criteria are met, or before any verdict worked on; and how many there are.
    pub fn progress(&self) -> (usize, usize) {
        let worked =
            self.units.iter().filter(|unit| unit.is_merged).map(|unit| unit.criteria.len()).sum();
        let met = self.criteria.iter().filter(|criterion| criterion.evidence.is_met()).count();
        (if self.verdict.is_some() { met } else { worked }, self.criteria.len())
    }

    /// What was left out of the work, in sentences that can stand among others.
    pub fn left_out_notes(&self) -> Vec<String> {
        let named = left_out::sentences(&self.left_out).into_iter();
        let copies = self.left_out_folder.iter();
        named
            .map(|sentence| format!("Left out of the work. {sentence}"))
            .chain(
                copies.map(|folder| format!("Copies of what was left out: {}", folder.display())),
            )
            .collect()
    }

    /// Its verdict once it has ended, and otherwise its state.
    pub fn standing(&self) -> String {
        self.verdict
            .filter(|_| self.state == State::Completed)
            .map_or_else(|| text::name(&self.state), |verdict| text::name(&verdict))
    }

    fn take(&mut self, evaluation: Evaluation) {
        let objections = evaluation.objections().into_iter();
        self.objections = objections.map(|one| ObjectionLine::of(one, &self.session_id)).collect();
        let line =
            |CriterionResult { number, description, assessment, by_hand, checks }| CriterionLine {
                number,
                description,
                evidence: assessment.evidence,
                reason: assessment.reason,
                own_tests: assessment.own_tests,
                by_hand,
                checked_on: checks
                    .iter()
                    .filter_map(|seen| seen.trial.candidate.worker.clone())
                    .collect(),
                screenshots: checks
                    .into_iter()
                    .filter_map(|seen| seen.trial.candidate.screenshot)
                    .collect(),
            };
        self.criteria = evaluation.criteria.into_iter().map(line).collect();
        let findings = evaluation.mechanical.into_iter();
        self.mechanical = findings
            .map(|f| StageLine {
                is_configured: f.command.is_some(),
                kind: f.kind,
                standing: f.standing,
                reason: f.reason,
            })
            .collect();
        self.new_tests = evaluation
            .new_tests
            .into_iter()
            .map(|(name, fails_on_base)| NewTest { name, fails_on_base })
            .collect();
        (self.semantic, self.consensus) = (Some(evaluation.semantic), Some(evaluation.consensus));
        (self.drift, self.confinement) = (evaluation.drift, Some(evaluation.confinement));
        (self.changed_files, self.test_changes) =
            (evaluation.changed_files, evaluation.test_changes);
        self.removed_tests = evaluation.removed_tests;
    }
}
