//! Lineages.

use ouroboros_core::text;
use ouroboros_engine::{Engine, LineageReport, Result};
use serde_json::json;

use crate::call::{Call, Reply, Step, refuse};

/// `usual` is how many generations to make if the call names no number.
pub(super) async fn evolve(call: &Call<'_>, usual: usize, wait: bool) -> Result<Step> {
    let (engine, arguments, name) =
        (&call.engine, &call.arguments, call.arguments.given("lineage_id"));
    let more = arguments.whole("max_generations").filter(|_| usual > 1);
    if more == Some(0) {
        return refuse("`max_generations` is 0", "Allow from 1 to 30.");
    }
    let id = match super::run::order(call, "project_dir")? {
        Some(mut order) if engine.run_id(name).is_err() || !name.starts_with("orch_") => {
            order.options.lineage = Some(name.into());
            engine.found_lineage(order).await?
        }
        _ => engine.lineage_id(name)?,
    };
    if !engine.is_running(&call.job(&id)?) {
        engine.steer(&id, more, usual, arguments.flag("execute") != Some(false))?;
    }
    Ok(Step::Job { id, limits: call.limits("max_total_seconds"), wait })
}

/// Adds the last generation's fields to the result of a run that was asked to evolve.
pub(super) fn with_lineage(engine: &Engine, id: &str, reply: Reply) -> Result<Reply> {
    let lineage = engine.lineage_report(id)?;
    let Some(last) = lineage.generations.last().filter(|_| lineage.is_steered) else {
        return Ok(reply);
    };
    let (action, count) = (action(&lineage), lineage.generations.len());
    let (active, frozen): (Vec<_>, Vec<_>) =
        (0..lineage.criteria.len()).partition(|at| last.worked.contains(&(at + 1)));
    Ok(reply.say("lineage", table(&lineage, None)).with(json!({
        "generation": last.number, "next_generation": last.number + 1, "action": action, "converged": action == "converged",
        "similarity": last.similarity, "executed": last.verdict.is_some(), "active_ac_indices": active, "frozen_ac_indices": frozen,
        "iterations": count, "max_generations": lineage.until, "actions": std::iter::repeat_n("continue", count - 1).chain([action]).collect::<Vec<_>>(),
    })))
}

/// Python Ouroboros's word for it, where `converged` means approved.
fn action(lineage: &LineageReport) -> &'static str {
    match lineage.stop_reason.as_deref() {
        Some("approved") => "converged",
        Some("generation_limit") | None => "continue",
        Some("ontology_stable") => "ontology_stable",
        Some("exhausted") => "exhausted",
        Some("stagnated" | "oscillation" | "repetitive_feedback" | "unverified") => "stagnated",
        Some("failed") => "failed",
        Some(_) => "interrupted",
    }
}

pub(super) fn status(call: &Call<'_>) -> Result<Step> {
    Ok(describe(&call.engine.lineage_report(&known(call)?)?, call.arguments.whole("ac_index"))
        .into())
}

pub(super) fn rewind(call: &Call<'_>) -> Result<Step> {
    let to = call.arguments.whole("to_generation").unwrap_or_default();
    Ok(describe(&call.engine.rewind(&known(call)?, to)?, None)
        .with(json!({"to_generation": to}))
        .into())
}

fn known(call: &Call<'_>) -> Result<String> {
    call.job(&call.engine.lineage_id(call.arguments.given("lineage_id"))?)
}

fn describe(lineage: &LineageReport, only: Option<usize>) -> Reply {
    let status = Some(action(lineage)).filter(|action| ["converged", "exhausted"].contains(action));
    let fields = json!({
        "lineage_id": lineage.lineage_id, "session_id": lineage.session_id, "status": status.unwrap_or("active"), "goal": lineage.goal,
        "generations": lineage.generations.iter().filter(|generation| generation.is_live).count(),
        "verdict": lineage.verdict, "stop_reason": lineage.stop_reason,
    });
    let heading =
        format!("{}: {}", lineage.lineage_id, lineage.stop_reason.as_deref().unwrap_or("running"));
    Reply::new(heading, fields)
        .say("lineage", table(lineage, only))
        .say("way_on", lineage.hint.clone().unwrap_or_default())
}

fn table(lineage: &LineageReport, only: Option<usize>) -> String {
    let live = || lineage.generations.iter().filter(|generation| generation.is_live);
    let criteria = (1..)
        .zip(&lineage.criteria)
        .filter(|(number, _)| only.is_none_or(|only| only == *number))
        .take(50);
    let rows = criteria.map(|(number, description): (usize, _)| {
        let marks: String = live().map(|generation| generation.mark(number)).collect();
        format!("{marks} {number}. {}", text::headline(description, 80))
    });
    std::iter::once("By generation (+ met, x failed, ? unverified, . not tried):".into())
        .chain(rows)
        .collect::<Vec<_>>()
        .join("\n")
}
