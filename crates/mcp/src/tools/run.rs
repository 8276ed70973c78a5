//! The tools that start work on a Seed, and go on with it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ouroboros_core::candidate::Acceptance;
use ouroboros_core::limits::Limits;
use ouroboros_core::text;
use ouroboros_engine::{
    AutoChoices, ContinueAuto, ContinueJob, EvolveLineage, GenerationsAsked, InterviewReply,
    LineageTarget, Pace, Result, RunChoices, SeedSource, StartAuto, StartRun,
};
use serde_json::{Value, json};

use crate::arguments::as_text;
use crate::call::{ToolAction, ToolCall, UserAnswer, refuse};
use crate::parameters::{
    AcceptParameters, AutoParameters, ExecuteSeedParameters, LineageParameters,
};

pub(super) async fn execute_seed(
    call: &mut ToolCall,
    given: &ExecuteSeedParameters,
) -> Result<ToolAction> {
    let project_dir = enter_project(call, given.cwd.as_deref())?;
    let seed = seed_source(call, given.seed_content.as_deref(), given.seed_path.as_deref());
    let choices = RunChoices {
        checks_only: given.checks_only,
        auto_evolve: given.auto_evolve,
        limits: time_limit(given.max_total_seconds),
        overrides: tier_override(given.model_tier.as_deref())?,
        ..RunChoices::default()
    };

    let job = match (given.session_id.clone(), seed) {
        (Some(id), seed) => {
            let unused = [("idempotency_key", given.idempotency_key.is_some())];
            call.note_unused(&unused, "`session_id` names the run");
            let request = ContinueJob { id, seed, project_dir, choices };
            call.engine.continue_job(request, &call.sender)?
        }
        (None, Some(seed)) => {
            let name = given.idempotency_key.clone();
            let request = StartRun { seed, project_dir, name, choices };
            call.engine.start_run(request, &call.sender).await?
        }
        (None, None) => {
            let hint = "Give `seed_path` or `seed_content`, or `session_id` to resume.";
            return refuse("there is no Seed", hint);
        }
    };
    Ok(ToolAction::StartJob(job))
}

pub(super) async fn evolve(
    call: &mut ToolCall,
    given: &LineageParameters,
    pace: Pace,
    count: Option<usize>,
    seconds: Option<u64>,
) -> Result<ToolAction> {
    let project_dir = enter_project(call, given.project_dir.as_deref())?;
    let seed = seed_source(call, given.seed_content.as_deref(), given.seed_path.as_deref());
    let (target, name) = match seed {
        Some(seed) => (LineageTarget::Seed(seed), Some(given.lineage_id.clone())),
        None => (LineageTarget::Existing(given.lineage_id.clone()), None),
    };

    let generations = GenerationsAsked { pace, count, execute: given.execute.unwrap_or(true) };
    let choices = RunChoices {
        checks_only: given.checks_only,
        limits: time_limit(seconds),
        overrides: tier_override(given.model_tier.as_deref())?,
        ..RunChoices::default()
    };
    let request = EvolveLineage { target, name, project_dir, generations, choices };
    call.engine.evolve(request, &call.sender).await.map(ToolAction::StartJob)
}

pub(super) async fn auto(call: &mut ToolCall, given: &AutoParameters) -> Result<ToolAction> {
    let project_dir = enter_project(call, given.cwd.as_deref())?;
    let limits = time_limit(given.pipeline_timeout_seconds);
    let choices = RunChoices { limits, ..RunChoices::default() };
    let auto = AutoChoices {
        rounds: given.max_interview_rounds,
        repairs: given.max_repair_rounds,
        skip_run: given.skip_run,
        requester: None,
        pull_request: given.pr,
    };

    let job = match (given.resume.clone(), &given.goal) {
        (Some(id), goal) => {
            let unused = [
                ("goal", goal.is_some()),
                ("issue", given.issue.is_some()),
                ("user_preferences", !given.user_preferences.is_empty()),
            ];
            call.note_unused(&unused, "an `auto` keeps the goal that it began with");

            let job = ContinueJob { id, seed: None, project_dir, choices };
            let replies = given.answers.iter().map(|typed| InterviewReply::parse(typed)).collect();
            call.engine.continue_auto(ContinueAuto { job, replies, auto }, &call.sender)?
        }
        (None, goal) if goal.is_some() || given.issue.is_some() => {
            let unused = [("answers", !given.answers.is_empty())];
            call.note_unused(&unused, "nothing has been asked yet; send them with `resume`");

            let mut lines = Vec::from_iter(goal.clone());
            for (topic, preference) in &given.user_preferences {
                lines.push(format!("{topic}: {}", as_text(preference)));
            }
            let (goal, issue) = (lines.join("\n"), given.issue.clone());
            let request = StartAuto { goal, issue, project_dir, auto, run: choices };
            call.engine.start_auto(request, &call.sender).await?
        }
        (None, _) => {
            let cause = "there is neither `goal` nor `resume`";
            return refuse(cause, "Ask the user what they want built.");
        }
    };
    Ok(ToolAction::StartJob(job))
}

/// Only the user's own reply through the client counts. The model could otherwise approve its work.
pub(super) fn accept(call: &ToolCall, given: &AcceptParameters) -> Result<ToolAction> {
    let id = call.engine.reader().find_run(&given.session_id, &call.sender)?;
    let report = call.engine.reader().report(&id)?;
    let mut lines = Vec::new();
    for number in &given.criteria {
        let Some(criterion) = report.criteria.iter().find(|line| line.number == *number) else {
            return refuse(format!("{id} has no criterion {number}"), "Give numbers from 1.");
        };
        lines.push(format!("{number}. {}", text::headline(&criterion.description, 300)));
    }

    match &call.user {
        UserAnswer::NotAskedYet if !lines.is_empty() => Ok(ToolAction::AskUser {
            message: format!("Accept without proof, in {id}?\n{}", lines.join("\n")),
            field: json!({"type": "boolean", "title": "I checked these myself, and they are met"}),
        }),
        UserAnswer::Given(Value::Bool(true)) if !lines.is_empty() => {
            let acceptance = Acceptance { criteria: given.criteria.clone(), ..<_>::default() };
            call.engine.accept(&id, acceptance).map(ToolAction::StartJob)
        }
        UserAnswer::NotAskedYet
        | UserAnswer::Given(_)
        | UserAnswer::Declined
        | UserAnswer::Unreachable => refuse(
            "nothing was accepted: only the user can do that",
            format!(
                "If they want to, they run `ouroboros accept {id} N` themselves. \
                 Do not run it for them."
            ),
        ),
    }
}

/// The real path of the project that a call names. A relative `seed_path` then starts there,
/// because the server's own folder is wherever its host happened to start it.
fn enter_project(call: &mut ToolCall, named: Option<&Path>) -> Result<Option<PathBuf>> {
    let Some(named) = named else { return Ok(None) };
    let folder = call.sender.real_path(named)?;
    call.sender.current_dir.clone_from(&folder);
    Ok(Some(folder))
}

fn seed_source(
    call: &mut ToolCall,
    content: Option<&str>,
    path: Option<&str>,
) -> Option<SeedSource> {
    if let Some(content) = content {
        call.note_unused(&[("seed_path", path.is_some())], "`seed_content` is the Seed");
        return Some(SeedSource::Text(content.into()));
    }
    // Models put the Seed itself into `seed_path` now and then.
    let path = path?;
    let is_text = path.contains('\n');
    Some(if is_text { SeedSource::Text(path.into()) } else { SeedSource::File(path.into()) })
}

/// A limit of 0 seconds means none, as it does in Python Ouroboros.
fn time_limit(seconds: Option<u64>) -> Limits {
    Limits { seconds: seconds.filter(|seconds| *seconds > 0), ..Limits::default() }
}

/// A tier is chosen as `--model` would choose it.
fn tier_override(typed: Option<&str>) -> Result<BTreeMap<String, String>> {
    let tier = match typed {
        None => return Ok(BTreeMap::new()),
        Some("small" | "frugal") => "frugal",
        Some("medium" | "standard") => "standard",
        Some("large" | "frontier") => "frontier",
        Some(other) => {
            return refuse(format!("`{other}` is not a tier"), "Use small, medium or large.");
        }
    };
    Ok(BTreeMap::from([("--model".into(), tier.into())]))
}
