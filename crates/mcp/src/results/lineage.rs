//! A lineage, and its last generation.

use ouroboros_core::evolution::StopReason;
use ouroboros_core::text;
use ouroboros_engine::{GenerationLine, LineageReport, State, WhyStopped};
use serde::Serialize;
use serde_json::json;

use super::run::SHOWN_CRITERIA;
use crate::reply::ToolReply;

/// The word of Python Ouroboros for what follows a generation.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum LineageAction {
    Continue,
    /// The work is approved.
    Converged,
    OntologyStable,
    Exhausted,
    Stagnated,
    Failed,
    Interrupted,
}

impl LineageAction {
    fn of(lineage: &LineageReport) -> Self {
        let reason = match lineage.stop_reason {
            None => return Self::Continue,
            Some(WhyStopped::BrokenOff(State::Failed)) => return Self::Failed,
            Some(WhyStopped::BrokenOff(_) | WhyStopped::Paused(_)) => return Self::Interrupted,
            Some(WhyStopped::Ended(reason)) => reason,
        };
        match reason {
            StopReason::Approved => Self::Converged,
            StopReason::GenerationLimit => Self::Continue,
            StopReason::OntologyStable => Self::OntologyStable,
            StopReason::Exhausted => Self::Exhausted,
            StopReason::Stagnated
            | StopReason::Oscillation
            | StopReason::RepetitiveFeedback
            | StopReason::Unverified => Self::Stagnated,
        }
    }
}

pub(crate) fn lineage_status(lineage: &LineageReport, only_criterion: Option<usize>) -> ToolReply {
    let action = LineageAction::of(lineage);
    let is_over = matches!(action, LineageAction::Converged | LineageAction::Exhausted);
    let fields = json!({
        "lineage_id": lineage.lineage_id,
        "session_id": lineage.session_id,
        "status": if is_over { json!(action) } else { json!("active") },
        "goal": lineage.goal,
        "generations": live_generations(lineage).count(),
        "verdict": lineage.verdict,
        "stop_reason": lineage.stop_reason,
    });

    let standing = lineage.stop_reason.map_or("running".into(), |reason| reason.to_string());
    ToolReply::new(format!("{}: {standing}", lineage.lineage_id), fields)
        .with_paragraph("lineage", criteria_by_generation(lineage, only_criterion))
        .with_paragraph("way_on", lineage.hint.clone().unwrap_or_default())
}

/// Adds the last generation to the result of a run, if that run was asked to evolve.
pub(super) fn with_last_generation(reply: ToolReply, lineage: &LineageReport) -> ToolReply {
    let Some(last) = lineage.generations.last().filter(|_| lineage.is_steered) else {
        return reply;
    };
    let action = LineageAction::of(lineage);
    let mut actions = vec![LineageAction::Continue; lineage.generations.len() - 1];
    actions.push(action);

    // These count from 0, where a criterion's number counts from 1.
    let indices = 0..lineage.criteria.len();
    let (active, frozen): (Vec<_>, Vec<_>) =
        indices.partition(|index| last.worked.contains(&(index + 1)));

    reply.with_paragraph("lineage", criteria_by_generation(lineage, None)).with_fields(json!({
        "generation": last.number,
        "next_generation": last.number + 1,
        "action": action,
        "converged": action == LineageAction::Converged,
        "similarity": last.similarity,
        "executed": last.verdict.is_some(),
        "active_ac_indices": active,
        "frozen_ac_indices": frozen,
        "iterations": lineage.generations.len(),
        "max_generations": lineage.until,
        "actions": actions,
    }))
}

fn live_generations(lineage: &LineageReport) -> impl Iterator<Item = &GenerationLine> {
    lineage.generations.iter().filter(|generation| generation.is_live)
}

fn criteria_by_generation(lineage: &LineageReport, only_criterion: Option<usize>) -> String {
    let is_wanted = |(number, _): &(usize, _)| only_criterion.is_none_or(|only| only == *number);
    let criteria = (1..).zip(&lineage.criteria).filter(is_wanted).take(SHOWN_CRITERIA);

    let mut lines = vec!["By generation (+ met, x failed, ? unverified, . not tried):".to_owned()];
    for (number, description) in criteria {
        let marks: String =
            live_generations(lineage).map(|generation| generation.mark(number)).collect();
        lines.push(format!("{marks} {number}. {}", text::headline(description, 80)));
    }
    lines.join("\n")
}
