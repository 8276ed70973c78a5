//! The tools that look at a session, a lineage or a project.

use ouroboros_core::id::SessionId;
use ouroboros_core::text;
use ouroboros_engine::{InterviewStatus, Result};
use serde_json::json;

use crate::call::{ToolAction, ToolCall, refuse};
use crate::parameters::{
    CriteriaTreeParameters, ProjectStatusParameters, ProjectionParameters, QueryEventsParameters,
    SessionStatusParameters,
};
use crate::reply::ToolReply;
use crate::results::{self, EventPage, SHOWN_CRITERIA};

const INTERVIEW_PREFIX: &str = "interview_";
const QA_PREFIX: &str = "qa-";
const SHOWN_RUNS: usize = 100;
const SHOWN_EVENTS: usize = 50;
const MOST_EVENTS: usize = 200;

/// Three tools show a session, and differ only in what they call these.
#[derive(Clone, Copy, Default)]
pub(super) struct StatusQuery<'a> {
    id: Option<&'a str>,
    /// Without an id, the latest run of this Seed is meant.
    seed_id: Option<&'a str>,
    /// Where the run stood when the caller last looked.
    cursor: Option<usize>,
    most_criteria: Option<usize>,
}

impl<'a> From<&'a SessionStatusParameters> for StatusQuery<'a> {
    fn from(given: &'a SessionStatusParameters) -> Self {
        let id = given.session_id.as_deref().or(given.execution_id.as_deref());
        Self { id, cursor: given.cursor, ..Self::default() }
    }
}

impl<'a> From<&'a CriteriaTreeParameters> for StatusQuery<'a> {
    fn from(given: &'a CriteriaTreeParameters) -> Self {
        let id = Some(given.session_id.as_str());
        Self { id, seed_id: None, cursor: given.cursor, most_criteria: given.max_nodes }
    }
}

impl<'a> From<&'a ProjectionParameters> for StatusQuery<'a> {
    fn from(given: &'a ProjectionParameters) -> Self {
        let id = given.session_id.as_deref().or(given.execution_id.as_deref());
        Self { id, seed_id: given.seed_id.as_deref(), cursor: None, most_criteria: given.limit }
    }
}

pub(super) fn session(call: &mut ToolCall, query: StatusQuery<'_>) -> Result<ToolAction> {
    let has_both = query.id.is_some() && query.seed_id.is_some();
    call.note_unused(&[("seed_id", has_both)], "the id names the run");

    let engine = &call.engine;
    let id = match (query.id, query.seed_id) {
        (Some(typed), _) if typed.starts_with(INTERVIEW_PREFIX) => {
            let id = engine.find_interview(typed, &call.sender)?;
            let status = InterviewStatus::of(&id, &engine.reader().transcript(&id)?);
            return Ok(results::interview_round(&status).into());
        }
        (Some(typed), _) => {
            let found = engine.reader().look_up(typed, &call.sender)?;
            let Ok(run) = engine.reader().find_run(found.id(), &call.sender) else {
                return Ok(results::found_status(engine, &found)?.into());
            };
            run
        }
        (None, Some(seed_id)) => latest_run_of_seed(call, seed_id)?,
        (None, None) => call.run_or_latest(None)?,
    };

    let report = engine.reader().report(&id)?;
    let cursor = engine.reader().milestone_count(&id)?;
    let most = query.most_criteria.unwrap_or(SHOWN_CRITERIA);
    let reply = results::run_summary(engine, &report, most)?
        .with_fields(json!({"cursor": cursor, "changed": query.cursor != Some(cursor)}))
        .with_detail("units", &report.units[..most.min(report.units.len())]);
    Ok(reply.into())
}

fn latest_run_of_seed(call: &ToolCall, seed_id: &str) -> Result<SessionId> {
    let has_the_seed = |id: &SessionId| {
        call.engine.reader().start_of(id).is_ok_and(|start| start.seed.id() == seed_id)
    };
    match call.reachable_runs()?.find(has_the_seed) {
        Some(id) => Ok(id),
        None => refuse(format!("{seed_id} has no run"), "Run it first."),
    }
}

pub(super) fn lineage(
    call: &ToolCall,
    typed: &str,
    only_criterion: Option<usize>,
) -> Result<ToolAction> {
    let id = call.engine.reader().find_lineage(typed, &call.sender)?;
    Ok(results::lineage_status(&call.engine.reader().lineage_report(&id)?, only_criterion).into())
}

pub(super) fn project(call: &ToolCall, given: &ProjectStatusParameters) -> Result<ToolAction> {
    let folder = call.real_path(given.project_dir.as_deref())?;
    let project =
        call.engine.reader().project_report(&folder, given.limit.unwrap_or(SHOWN_RUNS))?;

    let mut lines = Vec::new();
    for run in &project.runs {
        let goal = text::headline(&run.goal, 80);
        lines.push(format!("{} {}: {goal}", run.session_id, run.verdict_or_state()));
    }
    let fields = json!({
        "project_dir": project.folder,
        "count": project.runs.len(),
        "standings": project.standings,
        "usage": project.usage,
    });
    let reply = ToolReply::new(format!("Spent: {}", project.usage), fields);
    Ok(reply.with_paragraph("runs", lines.join("\n")).into())
}

pub(super) fn events(call: &ToolCall, given: &QueryEventsParameters) -> Result<ToolAction> {
    let id = match given.session_id.as_deref() {
        Some(id) if id.starts_with(INTERVIEW_PREFIX) => {
            call.engine.find_interview(id, &call.sender)?
        }
        Some(id) if id.starts_with(QA_PREFIX) => SessionId::new(id),
        Some(id) => call.engine.reader().look_up(id, &call.sender)?.id().clone(),
        None => call.run_or_latest(None)?,
    };
    let limit = given.limit.unwrap_or(SHOWN_EVENTS).min(MOST_EVENTS);
    let event_type = given.event_type.as_deref();
    let mut page = json!(EventPage::read(&call.engine, &id, event_type, given.offset, limit)?);

    let text = page.to_string();
    let events = page["events"].take();
    Ok(ToolReply::new(text, page).with_detail("events", events).into())
}
