//! A run in depth, for the terminal UI, the report and the dashboard.

mod check_subjects;
mod criterion;
mod files;
mod generations;
mod local_paths;
mod overview;
mod spending;
mod timeline;

use jiff::Timestamp;
use ouroboros_core::contract::Ruling;
use ouroboros_core::event::Evaluated;
use ouroboros_core::evidence::Evidence;
use ouroboros_core::mechanical::Standing;
use ouroboros_core::text;
use ouroboros_core::verdict::{Evaluation, Stage};
use serde::Serialize;

pub use self::check_subjects::{CheckSubjects, KnownTrees};
pub use self::criterion::{CheckDetail, CheckRun, CriterionDetail, DisputeDetail};
pub use self::files::{ChangedFile, FileFate};
pub use self::generations::GenerationDetail;
pub use self::overview::{SessionKind, SessionSummary};
pub use self::spending::{SpendLine, Spending};
pub use self::timeline::{Lane, Stretch};
use super::next_step::{next_step, outcome};
use crate::{ActiveAttempt, CriterionLine, LineageReport, Reader, Report, Result, State};

/// Whether to show verify commands, expected outputs and held-out cases.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckVisibility {
    Hidden,
    Shown,
}

#[derive(Debug, Serialize)]
pub struct Inspection {
    pub report: Report,
    /// Its verdict once it has ended, and otherwise its state.
    pub standing: String,
    /// What happened, in a sentence.
    pub outcome: String,
    /// Commands in it stand between backticks.
    pub next_step: String,
    /// For each of the report's objections, the criterion that it is to, if it is to one.
    pub objected_criteria: Vec<Option<usize>>,
    pub checks: CheckVisibility,
    pub criteria: Vec<CriterionDetail>,
    pub project_checks: Vec<CheckDetail>,
    /// What the verdict does not rest on.
    pub not_checked: Vec<String>,
    pub unpinned_summary: Option<String>,
    /// What the Seed assumes, where nobody has said it.
    pub assumptions: Vec<String>,
    pub constraints: Vec<String>,
    /// The disputes that ended with a check being repaired or dropped.
    pub amended_checks: Vec<DisputeDetail>,
    pub attempts_in_flight: Vec<ActiveAttempt>,
    pub spending: Spending,
    pub timeline: Vec<Lane>,
    pub lineage: LineageReport,
    /// One for each of the lineage's generations.
    pub generations: Vec<GenerationDetail>,
}

impl Reader {
    pub fn inspect(&self, id: &str, checks: CheckVisibility) -> Result<Inspection> {
        let id = self.run_id(id)?;
        let events = self.run_events(&id)?;
        let (whole, kept, seed) = (&events.whole, &events.kept, &events.start()?.seed);
        let mut report = self.report_of(&events)?;
        let mut lineage = self.describe(&id, &events.lineage)?;

        // The clock of a running run goes on between two events.
        let (now, mut worked) = (Timestamp::now(), whole.active_time());
        if let Some(last) = whole.records.last().filter(|_| report.state == State::Running) {
            worked += last.active_time_until(now);
        }
        report.active_seconds = worked.as_secs();
        let attempts_in_flight = self.active_attempts(&id);

        let redactor = criterion::CheckRedactor { seed, checks };
        for goal in [&mut report.goal, &mut lineage.goal] {
            *goal = redactor.redact(goal);
        }
        let evaluation = kept.last::<Evaluated>().map(|evaluated| &evaluated.evaluation);
        let results = evaluation.into_iter().flat_map(|evaluation| &evaluation.mechanical);
        let project_checks = (1..)
            .zip(results)
            .filter_map(|(number, result)| redactor.project_check(number, result));
        let objections = evaluation.into_iter().flat_map(Evaluation::objections);
        let disputes = generations::disputes_behind_kept_work(&events.lineage, whole);
        let amended = disputes.iter().filter(|dispute| dispute.ruling != Ruling::Upheld);
        Ok(Inspection {
            standing: report.verdict_or_state(),
            outcome: outcome(&report),
            next_step: next_step(&report),
            objected_criteria: objections.map(|objection| objection.criterion).collect(),
            checks,
            criteria: self.criteria_in_depth(kept, &disputes, &redactor),
            project_checks: project_checks.collect(),
            not_checked: not_checked(&report),
            unpinned_summary: report.unpinned_summary(),
            assumptions: seed.assumptions.iter().map(|text| redactor.redact(text)).collect(),
            constraints: seed.constraints.iter().map(|text| redactor.redact(text)).collect(),
            amended_checks: amended.map(|dispute| redactor.dispute(dispute)).collect(),
            spending: Spending::of(&report, whole),
            timeline: timeline::lanes(whole, &attempts_in_flight, now, worked),
            attempts_in_flight,
            generations: self.generations_in_depth(&events.lineage, whole, &redactor),
            report,
            lineage,
        })
    }
}

fn not_checked(report: &Report) -> Vec<String> {
    let mut notes = Vec::new();
    let skipped = report.mechanical.iter().filter(|line| line.standing == Standing::Skipped);
    let skipped: Vec<_> = skipped.map(|line| line.kind.name()).collect();
    if !skipped.is_empty() {
        let kinds = skipped.join(", ");
        notes.push(format!("The project has no check that could be run for: {kinds}."));
    }
    notes.extend(report.pool.clone());
    notes.extend(stage_not_run("The judge", report.semantic.as_ref()));
    notes.extend(report.note_on_missing_judge().map(String::from));
    notes.extend(stage_not_run("The vote", report.consensus.as_ref()));
    notes.extend(resting_on(report, "a judge's word", |line| line.evidence == Evidence::Judged));
    notes.extend(resting_on(report, "a person's word", |line| line.evidence == Evidence::Accepted));
    notes.extend(resting_on(report, "the worker's own test", |line| line.own_tests));
    for change in &report.allowed_test_changes {
        notes.push(format!(
            "The change to {} was not declared, and passes: {}.",
            change.path,
            change.reason()
        ));
    }
    notes.extend(report.left_out_notes());
    notes
}

fn stage_not_run<T>(name: &str, stage: Option<&Stage<T>>) -> Option<String> {
    let (Stage::Skipped { reason } | Stage::Impossible { reason }) = stage? else { return None };
    Some(format!("{name} did not run: {reason}."))
}

/// Names the criteria that have only weaker evidence than a frozen check, if there are any.
fn resting_on(report: &Report, evidence: &str, has: fn(&CriterionLine) -> bool) -> Option<String> {
    let numbers: Vec<_> =
        report.criteria.iter().filter(|line| has(line)).map(|line| line.number).collect();
    (!numbers.is_empty())
        .then(|| format!("Only {evidence} stands for {}.", text::criteria(&numbers)))
}
