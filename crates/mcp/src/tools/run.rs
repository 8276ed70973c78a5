//! Starting runs, and saying what they came to.

use std::fmt::Write;

use ouroboros_core::event::{Acceptance, AutoBounds, Options};
use ouroboros_core::limits::Limits;
use ouroboros_core::text;
use ouroboros_core::verdict::{Stage, Verdict};
use ouroboros_engine::{Engine, Reply as Said, Report, Result, RunRequest, State};
use serde_json::{Value, json};

use crate::arguments::plain;
use crate::call::{Call, Reply, Step, User, refuse};

const SHOWN_CRITERIA: usize = 50;

/// The order for the call's Seed, if it has one. `folder` names the argument that holds the project's.
pub(super) fn order(call: &Call<'_>, folder: &str) -> Result<Option<RunRequest>> {
    let (arguments, folder) = (&call.arguments, call.path(folder)?);
    let Some((seed, seed_path)) = call.seed(&folder)? else { return Ok(None) };
    let mut overrides = call.overrides();
    if let Some(typed) = arguments.text("model_tier") {
        let tiers = [("small", "frugal"), ("medium", "standard"), ("large", "frontier")];
        let Some((_, tier)) = tiers.into_iter().find(|(size, tier)| [size, tier].contains(&&typed))
        else {
            return refuse(format!("`{typed}` is not a tier"), "Use small, medium or large.");
        };
        overrides.insert("--model".into(), tier.into());
    }
    let options = Options {
        checks_only: arguments.flag("checks_only") == Some(true),
        generations: if arguments.flag("auto_evolve") == Some(false) {
            1
        } else {
            call.options.generations
        },
        limits: call.limits("max_total_seconds").or(call.options.limits),
        overrides,
        ..call.options.clone()
    };
    if seed_path.is_none() {
        // So that its id can be looked up.
        call.engine.store_seed(&seed)?;
    }
    Ok(Some(RunRequest { seed, seed_path, folder, options }))
}

pub(super) async fn execute(call: &Call<'_>, wait: bool) -> Result<Step> {
    let limits = call.limits("max_total_seconds");
    if let Some(typed) = call.arguments.text("session_id") {
        return Ok(Step::Job { id: call.job(typed)?, limits, wait });
    }
    let Some(mut order) = order(call, "cwd")? else {
        return refuse(
            "there is no Seed",
            "Give `seed_path` or `seed_content`, or `session_id` to resume.",
        );
    };
    order.options.lineage = call.arguments.text("idempotency_key").map(String::from);
    Ok(Step::Job { id: call.engine.found_lineage(order).await?, limits, wait })
}

pub(super) async fn auto(call: &Call<'_>, wait: bool) -> Result<Step> {
    let (engine, arguments, limits) =
        (&call.engine, &call.arguments, call.limits("pipeline_timeout_seconds"));
    let bounds = |earlier: AutoBounds| AutoBounds {
        rounds: arguments.whole("max_interview_rounds").unwrap_or(earlier.rounds),
        repairs: arguments.whole("max_repair_rounds").unwrap_or(earlier.repairs),
        skip_run: arguments.flag("skip_run") == Some(true),
        ..earlier
    };
    let id = match (arguments.text("resume"), arguments.text("goal")) {
        (Some(typed), _) => {
            let id = engine.auto_id(&call.job(typed)?)?;
            if !engine.is_running(&id) {
                let replies =
                    arguments.texts("answers").iter().map(|typed| Said::parse(typed)).collect();
                engine.steer_auto(&id, bounds(engine.auto_request(&id)?.bounds), replies)?;
            }
            id
        }
        (None, Some(goal)) => {
            let mut goal = goal.to_owned();
            for (topic, preference) in
                arguments.get("user_preferences").as_object().into_iter().flatten()
            {
                let _ = write!(goal, "\n{topic}: {}", plain(preference));
            }
            let options = Options {
                limits: limits.or(call.options.limits),
                overrides: call.overrides(),
                ..call.options.clone()
            };
            let folder = call.path("cwd")?;
            // A host that gave up on the call may make it again.
            match engine.running_auto(&goal, &folder)? {
                Some(id) => id,
                None => {
                    engine
                        .begin_auto(&goal, &folder, bounds(AutoBounds::default()), options)
                        .await?
                }
            }
        }
        (None, None) => {
            return refuse(
                "there is neither `goal` nor `resume`",
                "Ask the user what they want built.",
            );
        }
    };
    Ok(Step::Job { id, limits, wait })
}

pub(super) fn evaluate(call: &Call<'_>, wait: bool) -> Result<Step> {
    let id = call.run(call.arguments.text("session_id"))?;
    if !call.engine.is_running(&id) {
        call.engine.order_evaluation(
            &id,
            call.arguments.flag("trigger_consensus") == Some(true),
            false,
        )?;
    }
    Ok(Step::Job { id, limits: Limits::default(), wait })
}

pub(super) fn accept(call: &Call<'_>) -> Result<Step> {
    let id = call.run(call.arguments.text("session_id"))?;
    let (report, mut chosen) = (call.engine.report(&id)?, Vec::new());
    for typed in call.arguments.texts("criteria") {
        let Some(criterion) =
            report.criteria.iter().find(|criterion| criterion.number.to_string() == typed)
        else {
            return refuse(format!("{id} has no criterion {typed}"), "Give numbers from 1.");
        };
        chosen.push(criterion);
    }
    let criteria: Vec<_> = chosen.iter().map(|criterion| criterion.number).collect();
    match &call.user {
        User::Unasked if !chosen.is_empty() => {
            let lines: Vec<_> = chosen
                .iter()
                .map(|c| format!("{}. {}", c.number, text::headline(&c.description, 300)))
                .collect();
            let field =
                json!({"type": "boolean", "title": "I checked these myself, and they are met"});
            Ok(Step::Ask {
                message: format!("Accept without proof, in {id}?\n{}", lines.join("\n")),
                field,
            })
        }
        User::Said(Value::Bool(true)) if !chosen.is_empty() => {
            call.engine.record_acceptance(&id, Acceptance { criteria, ..Acceptance::default() })?;
            Ok(Step::Job { id, limits: Limits::default(), wait: true })
        }
        _ => refuse(
            "nothing was accepted: only the user can do that",
            format!(
                "If they want to, they run `ouroboros accept {id} N` themselves. Do not run it for them."
            ),
        ),
    }
}

pub(super) async fn apply(call: &Call<'_>) -> Result<Step> {
    let id = call.run(call.arguments.text("session_id"))?;
    let report = if call.arguments.flag("undo") == Some(true) {
        call.engine.undo_apply(&id).await?
    } else {
        call.engine.apply(&id, false).await?
    };
    let files = if report.files.is_empty() {
        String::new()
    } else {
        format!(": {}", text::some_of(&report.files))
    };
    let said = [vec![format!("{}{files}", report.headline())], report.notes].concat().join("\n");
    let fields = json!({"session_id": id, "undone": report.undone});
    Ok(Reply::new(said, fields).detail("files", report.files).into())
}

pub(super) fn status(call: &Call<'_>) -> Result<Step> {
    let (engine, arguments) = (&call.engine, &call.arguments);
    let typed = arguments.text("session_id").or(arguments.text("execution_id"));
    if let Some(id) = typed.filter(|id| id.starts_with("interview_")) {
        return super::interview::status(call, id);
    }
    let of_seed = arguments.text("seed_id").map(|seed| {
        let is_its = |id: &String| engine.start(id).is_ok_and(|start| start.seed.id() == seed);
        engine
            .run_ids()?
            .into_iter()
            .find(is_its)
            .map_or_else(|| refuse(format!("{seed} has no run"), "Run it first."), Ok)
    });
    let id = match (call.run(typed.or(of_seed.transpose()?.as_deref())), typed) {
        // An `auto` that has no run yet, or an errand.
        (Err(_), Some(typed)) => return Ok(super::status(engine, &call.job(typed)?)?.into()),
        (id, _) => id?,
    };
    let (report, cursor) = (engine.report(&id)?, engine.cursor(&id)?);
    let most = arguments.whole("max_nodes").or(arguments.whole("limit")).unwrap_or(SHOWN_CRITERIA);
    let fields = json!({"cursor": cursor, "changed": arguments.whole("cursor") != Some(cursor)});
    Ok(describe(engine, &report, most)?
        .with(fields)
        .detail("units", &report.units[..most.min(report.units.len())])
        .into())
}

pub(crate) fn session(engine: &Engine, report: &Report) -> Result<Value> {
    let (id, state) = (&report.session_id, report.state);
    let seed_id = match engine.start(id) {
        Err(error) if error.is_unreadable() => None,
        start => Some(start?.seed.id()),
    };
    Ok(json!({
        "session_id": id, "execution_id": id, "seed_id": seed_id, "status": state, "verdict": report.verdict,
        "is_active": state == State::Running, "is_completed": state == State::Completed, "is_failed": state == State::Failed,
        "messages_processed": report.usage.calls, "current_phase": report.phase,
    }))
}

fn describe(engine: &Engine, report: &Report, most: usize) -> Result<Reply> {
    let mut lines = vec![format!(
        "{}: {}. {}",
        report.session_id,
        report.standing(),
        text::headline(&report.goal, 200)
    )];
    lines.extend(report.stopped.clone());
    // Those that are not met are the ones to read.
    let mut criteria: Vec<_> = report.criteria.iter().collect();
    criteria.sort_by_key(|criterion| report.criteria.len() > most && criterion.evidence.is_met());
    let line = |c: &&ouroboros_engine::CriterionLine| {
        format!(
            "{}. [{}] {}",
            c.number,
            text::name(&c.evidence),
            text::headline(&c.description, 160)
        )
    };
    lines.extend(criteria.iter().take(most).map(line));
    lines.extend(criteria.len().checked_sub(most + 1).map(|rest| format!("and {} more", rest + 1)));
    for objection in report.objections.iter().take(10) {
        lines.push(format!(
            "Not approved: {} {}",
            text::headline(&objection.reason, 300),
            objection.hint.as_deref().unwrap_or_default()
        ));
    }
    lines.extend(
        report
            .confinement
            .iter()
            .flat_map(|c| &c.not_enforced)
            .map(|gap| format!("Not enforced: {gap}")),
    );
    lines.extend(report.left_out_notes());
    lines.extend(report.drift.map(|drift| format!("Drift {:.2}", drift.combined)));
    lines.push(format!("Spent: {}", report.usage));
    Ok(Reply::new("", session(engine, report)?).say("summary", lines.join("\n")))
}

pub(super) fn verdict(engine: &Engine, id: &str) -> Result<Reply> {
    let report = engine.report(id)?;
    let verdict = report.verdict.filter(|_| report.state == State::Completed);
    let (approved, (passed, all)) = (verdict == Some(Verdict::Approved), report.progress());
    let (judgement, consensus) = (
        report.semantic.as_ref().and_then(Stage::done),
        report.consensus.as_ref().and_then(Stage::done),
    );
    let checklist = report.criteria.iter().take(SHOWN_CRITERIA).map(|c| json!({
        "ac_text": text::headline(&c.description, 160), "passed": c.evidence.is_met(), "evidence": c.evidence, "questions_used": [],
        "reasoning": text::headline(&c.reason, 160), "failure_reason": (!c.evidence.is_met()).then(|| text::headline(&c.reason, 160)),
    }));
    let reasons: Vec<_> = report
        .objections
        .iter()
        .take(10)
        .map(|objection| text::headline(&objection.reason, 200))
        .collect();
    let rejects = report.objections.iter().any(|objection| objection.verdict == Verdict::Rejected);
    let reply = describe(engine, &report, SHOWN_CRITERIA)?.with(json!({
        "success": approved, "final_approved": approved, "acceptance_state": verdict, "verification_status": verdict, "error": report.stopped,
        "executed_evidence": report.criteria.iter().any(|c| ["proved", "held"].contains(&&*text::name(&c.evidence))),
        "highest_stage": 1 + u8::from(judgement.is_some()) + u8::from(consensus.is_some()),
        "stage1_passed": verdict.is_some() && (judgement.is_some() || !rejects), "stage2_ac_compliance": judgement.map(|_| passed == all),
        "stage2_score": judgement.map(|judgement| judgement.score), "stage3_approved": consensus.and_then(ouroboros_core::consensus::Consensus::passes),
        "failure_reason": reasons.first(), "run_feedback": reasons, "multi_ac": all > 1, "checklist": checklist.collect::<Value>(),
        "ac_count": all, "ac_total": all, "passed_count": passed, "ac_passed": passed, "ac_completed": passed, "pass_rate": ouroboros_core::evolution::share(passed, all),
        "worktree_branch": report.branch, "worktree_path": null, "lineage_id": report.lineage_id, "generations": report.generations,
        "stop_reason": report.stop_reason, "chained_evaluate_job_id": id, "chained_ralph_job_id": (report.generations > 1).then_some(id),
        "chained_ralph_lineage_id": (report.generations > 1).then_some(&report.lineage_id),
    }));
    Ok(match verdict {
        _ if report.applied || report.state != State::Completed => reply,
        Some(Verdict::Approved) => reply.say(
            "next",
            format!(
                "The work is on the branch {}. Call ouroboros_apply only if the user asks.",
                report.branch
            ),
        ),
        _ => reply.say(
            "next",
            format!("Tell the user that it is not approved. {}", report.hint.unwrap_or_default()),
        ),
    })
}

pub(super) fn auto_request(engine: &Engine, id: &str) -> Result<Reply> {
    let auto = engine.auto_report(id)?;
    let reply = match &auto.run {
        Some(run) => verdict(engine, &run.session_id)?,
        None => Reply::new(format!("{id}: {}", text::name(&auto.state)), Value::Null)
            .say("summary", auto.stopped.clone().unwrap_or_default()),
    };
    let guess = |guess: &ouroboros_core::ledger::LedgerEntry| {
        format!("Guessed: {} {}", guess.evidence.as_deref().unwrap_or_default(), guess.value)
    };
    let questions: Vec<_> = auto.questions.iter().map(|question| &question.text).collect();
    let reply = reply.say("guesses", auto.guesses.iter().map(guess).collect::<Vec<_>>().join("\n")).with(json!({
        "auto_session_id": id, "status": auto.state, "phase": auto.phase, "interview_id": auto.interview_id,
        "seed_id": auto.seed_id, "grade": auto.grade, "questions": questions, "error": auto.stopped,
    }));
    Ok(match (auto.state, &auto.run) {
        (State::Completed, Some(_)) => reply,
        (State::Completed, None) => reply.say("next", format!("The Seed is {}. To build it, call ouroboros_auto with resume {id}.", auto.seed_id.unwrap_or_default())),
        _ => reply.say("next", format!("Tell the user, and never answer for them. Go on by calling ouroboros_auto with resume {id} and any answers.")),
    })
}

pub(super) fn project(call: &Call<'_>) -> Result<Step> {
    let project = call
        .engine
        .project(&call.path("project_dir")?, call.arguments.whole("limit").unwrap_or(100))?;
    let lines = project.runs.iter().map(|run| {
        format!("{} {}: {}", run.session_id, run.standing(), text::headline(&run.goal, 80))
    });
    let fields = json!({"project_dir": project.folder, "count": project.runs.len(), "standings": project.standings, "usage": project.usage});
    Ok(Reply::new(format!("Spent: {}", project.usage), fields)
        .say("runs", lines.collect::<Vec<_>>().join("\n"))
        .into())
}
