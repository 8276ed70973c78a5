//! A run as its user sees it. No verify command, expected output or held-out case is in here.

use std::path::PathBuf;

use ouroboros_core::consensus::Consensus;
use ouroboros_core::contract::Contract;
use ouroboros_core::drift::Drift;
use ouroboros_core::event::{Applied, Base, Candidate, Evaluated, Event, Start};
use ouroboros_core::evidence::Evidence;
use ouroboros_core::judgement::Judgement;
use ouroboros_core::mechanical::{Kind, Standing};
use ouroboros_core::usage::Usage;
use ouroboros_core::verdict::{
    Confinement, CriterionResult, Evaluation, Objection, Stage, TestChange, Verdict,
};
use ouroboros_journal::History;
use serde::Serialize;

use crate::run::{KIND, branch};
use crate::{Engine, Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Running,
    Completed,
    Paused,
    Failed,
    /// Its process is gone.
    Interrupted,
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub session_id: String,
    pub state: State,
    pub verdict: Option<Verdict>,
    pub branch: String,
    pub generations: usize,
    pub goal: String,
    pub folder: PathBuf,
    /// The repository that has the branch, when the folder has none of its own.
    pub history: Option<PathBuf>,
    pub started_at: String,
    pub seed_hash: String,
    pub base: Option<String>,
    pub candidate: Option<String>,
    pub criteria: Vec<CriterionLine>,
    pub mechanical: Vec<StageLine>,
    pub semantic: Option<Stage<Judgement>>,
    pub consensus: Option<Stage<Consensus>>,
    pub drift: Option<Drift>,
    pub objections: Vec<Objection>,
    pub changed_files: Vec<String>,
    pub test_changes: Vec<TestChange>,
    pub removed_tests: Vec<String>,
    pub new_tests: Vec<NewTest>,
    pub confinement: Option<Confinement>,
    pub usage: Usage,
    pub applied: bool,
    /// Why it has no verdict yet.
    pub stopped: Option<String>,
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
}

#[derive(Debug, Serialize)]
pub struct StageLine {
    pub kind: Kind,
    pub standing: Standing,
    pub reason: String,
}

#[derive(Debug, Serialize)]
pub struct NewTest {
    pub name: String,
    pub fails_on_base: bool,
}

impl Engine {
    pub fn report(&self, id: &str) -> Result<Report> {
        self.fold(&self.find_run(id)?)
    }

    /// Newest first.
    pub fn reports(&self, limit: usize) -> Result<Vec<Report>> {
        self.journal
            .sessions(KIND)?
            .iter()
            .take(limit)
            .map(|id| self.fold(&self.journal.history(id)?))
            .collect()
    }

    /// Every event of a run, hidden checks included.
    pub fn history(&self, id: &str) -> Result<History> {
        self.find_run(id)
    }

    pub fn contract(&self, id: &str) -> Result<Contract> {
        let history = self.find_run(id)?;
        let of_seed = || {
            history
                .last::<Candidate>()
                .and(history.last())
                .map(|start: &Start| Contract::of_seed(&start.seed))
        };
        let unfrozen = || {
            Error::input(
                format!("{id} has no contract yet"),
                format!("Go on with `ouroboros resume {id}`."),
            )
        };
        history.contract().or_else(of_seed).ok_or_else(unfrozen)
    }

    fn fold(&self, history: &History) -> Result<Report> {
        let id = &history.session;
        let start: &Start =
            history.last().ok_or_else(|| ouroboros_journal::Error::Mismatch("start".into()))?;
        let (base, candidate) = (history.last::<Base>(), history.last::<Candidate>());
        let (state, stopped) = match history.records.last().map(|record| &record.event) {
            _ if self.is_running(id) => (State::Running, None),
            Some(Event::Evaluated(_) | Event::Applied(_)) => (State::Completed, None),
            Some(Event::Stopped(stop)) => {
                (if stop.paused { State::Paused } else { State::Failed }, Some(stop.cause.clone()))
            }
            _ => (State::Interrupted, None),
        };
        let unchecked =
            |(number, criterion): (usize, &ouroboros_core::seed::Criterion)| CriterionLine {
                number,
                description: criterion.description.clone(),
                evidence: Evidence::Unverified,
                reason: "not evaluated yet".into(),
                own_tests: false,
                by_hand: None,
                screenshots: vec![],
            };
        let mut report = Report {
            session_id: id.clone(),
            state,
            verdict: None,
            branch: candidate.map_or_else(|| branch(id), |candidate| candidate.branch.clone()),
            generations: 1,
            goal: start.seed.goal.clone(),
            folder: start.folder.clone(),
            history: base.and_then(|base| base.history.clone()),
            started_at: history.started_at().into(),
            seed_hash: start.seed_hash.clone(),
            base: base.map(|base| base.commit.clone()),
            candidate: candidate.map(|candidate| candidate.commit.clone()),
            criteria: start.seed.criteria().map(unchecked).collect(),
            mechanical: vec![],
            semantic: None,
            consensus: None,
            drift: None,
            objections: vec![],
            changed_files: vec![],
            test_changes: vec![],
            removed_tests: vec![],
            new_tests: vec![],
            confinement: None,
            usage: history.usage(),
            applied: history.last::<Applied>().is_some(),
            stopped,
        };
        if let Some(Evaluated { verdict, evaluation }) = history.last().cloned() {
            report.verdict = Some(verdict);
            report.take(evaluation);
        }
        Ok(report)
    }
}

impl Report {
    fn take(&mut self, evaluation: Evaluation) {
        self.objections = evaluation.objections();
        for way_on in self.objections.iter_mut().filter_map(|objection| objection.way_on.as_mut()) {
            *way_on = way_on.replace(" ID", &format!(" {}", self.session_id));
        }
        let line =
            |CriterionResult { number, description, assessment, by_hand, checks }| CriterionLine {
                number,
                description,
                evidence: assessment.evidence,
                reason: assessment.reason,
                own_tests: assessment.own_tests,
                by_hand,
                screenshots: checks
                    .into_iter()
                    .filter_map(|seen| seen.trial.candidate.screenshot)
                    .collect(),
            };
        self.criteria = evaluation.criteria.into_iter().map(line).collect();
        let findings = evaluation.mechanical.into_iter();
        self.mechanical = findings
            .map(|f| StageLine { kind: f.kind, standing: f.standing, reason: f.reason })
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
