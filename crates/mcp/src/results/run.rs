//! Where a run or an `auto` stands, and its verdict.

use ouroboros_core::consensus::Consensus;
use ouroboros_core::evidence::Evidence;
use ouroboros_core::evolution::share;
use ouroboros_core::text;
use ouroboros_core::verdict::{Stage, Verdict};
use ouroboros_engine::{AutoReport, CriterionLine, Engine, FollowUpLine, Report, Result, State};
use serde_json::{Value, json};

use crate::reply::ToolReply;

pub(crate) const SHOWN_CRITERIA: usize = 50;
const SHOWN_OBJECTIONS: usize = 10;

pub(crate) fn session_fields(engine: &Engine, report: &Report) -> Result<Value> {
    let id = &report.session_id;
    let seed_id = match engine.reader().start_of(id) {
        Ok(start) => Some(start.seed.id()),
        Err(error) if error.is_unreadable() => None,
        Err(error) => return Err(error),
    };
    Ok(json!({
        "session_id": id,
        "execution_id": id,
        "seed_id": seed_id,
        "status": report.state,
        "verdict": report.verdict,
        "is_active": report.state == State::Running,
        "is_completed": report.state == State::Completed,
        "is_failed": report.state == State::Failed,
        "messages_processed": report.usage.calls,
        "current_phase": report.phase,
    }))
}

pub(crate) fn run_summary(
    engine: &Engine,
    report: &Report,
    most_criteria: usize,
) -> Result<ToolReply> {
    let goal = text::headline(&report.goal, 200);
    let mut lines = vec![format!("{}: {}. {goal}", report.session_id, report.verdict_or_state())];
    lines.extend(report.stopped.clone());
    lines.extend(report.follows.iter().flat_map(FollowUpLine::lines));
    lines.extend(report.pull_request.iter().map(|url| format!("Pull request: {url}")));
    lines.extend(criterion_lines(&report.criteria, most_criteria));

    for objection in report.objections.iter().take(SHOWN_OBJECTIONS) {
        let reason = text::headline(&objection.reason, 300);
        let hint = objection.hint.as_deref().unwrap_or_default();
        lines.push(format!("Not approved: {reason} {hint}"));
    }
    if let Some(confinement) = &report.confinement {
        lines.extend(confinement.not_enforced.iter().map(|gap| format!("Not enforced: {gap}")));
    }
    lines.extend(report.left_out_notes());
    lines.extend(report.drift.map(|drift| format!("Drift {:.2}", drift.combined)));
    lines.push(format!("Spent: {}", report.usage));

    let reply = ToolReply::new("", session_fields(engine, report)?);
    Ok(reply.with_paragraph("summary", lines.join("\n")))
}

fn criterion_lines(criteria: &[CriterionLine], most: usize) -> Vec<String> {
    let left_out = criteria.len().saturating_sub(most);
    let mut shown: Vec<_> = criteria.iter().collect();
    if left_out > 0 {
        // Those that are not met are the ones to read, so they must not be cut off.
        shown.sort_by_key(|criterion| criterion.evidence.is_met());
        shown.truncate(most);
    }

    let mut lines = Vec::new();
    for criterion in shown {
        let evidence = text::name(&criterion.evidence);
        let description = criterion.headline(160);
        lines.push(format!("{}. [{evidence}] {description}", criterion.number));
    }
    if left_out > 0 {
        lines.push(format!("and {left_out} more"));
    }
    lines
}

/// The result of a run that no process has.
pub(super) fn run_result(engine: &Engine, report: &Report) -> Result<ToolReply> {
    let reply = run_summary(engine, report, SHOWN_CRITERIA)?.with_fields(verdict_fields(report));
    if report.whereabouts().is_some() || report.state != State::Completed {
        return Ok(reply);
    }
    Ok(reply.with_next_step(if report.verdict == Some(Verdict::Approved) {
        let branch = &report.branch;
        format!("The work is on the branch {branch}. Call ouroboros_apply only if the user asks.")
    } else {
        let hint = report.hint.as_deref().unwrap_or_default();
        format!("Tell the user that it is not approved. {hint}")
    }))
}

/// Python Ouroboros runs, evaluates and evolves in separate jobs, each with its own fields. One job
/// does all three here, so its result has the fields of each.
fn verdict_fields(report: &Report) -> Value {
    let id = &report.session_id;
    let verdict = report.verdict.filter(|_| report.state == State::Completed);
    let is_approved = verdict == Some(Verdict::Approved);
    let (passed, total) = report.progress();
    let judgement = report.semantic.as_ref().and_then(Stage::done);
    let consensus = report.consensus.as_ref().and_then(Stage::done);
    let has_evolved = report.generations > 1;

    let objections = || report.objections.iter();
    let is_rejected = objections().any(|objection| objection.verdict == Verdict::Rejected);
    let reasons: Vec<_> = objections()
        .take(SHOWN_OBJECTIONS)
        .map(|objection| text::headline(&objection.reason, 200))
        .collect();
    let was_run = |line: &CriterionLine| matches!(line.evidence, Evidence::Proved | Evidence::Held);
    let checklist: Value =
        report.criteria.iter().take(SHOWN_CRITERIA).map(checklist_item).collect();

    json!({
        "success": is_approved,
        "final_approved": is_approved,
        "acceptance_state": verdict,
        "verification_status": verdict,
        "error": report.stopped,
        "executed_evidence": report.criteria.iter().any(was_run),
        "highest_stage": 1 + u8::from(judgement.is_some()) + u8::from(consensus.is_some()),
        "stage1_passed": verdict.is_some() && (judgement.is_some() || !is_rejected),
        "stage2_ac_compliance": judgement.map(|_| passed == total),
        "stage2_score": judgement.map(|judgement| judgement.score),
        "stage3_approved": consensus.and_then(Consensus::passes),
        "failure_reason": reasons.first(),
        "run_feedback": reasons,
        "multi_ac": total > 1,
        "checklist": checklist,
        "ac_count": total,
        "ac_total": total,
        "passed_count": passed,
        "ac_passed": passed,
        "ac_completed": passed,
        "pass_rate": share(passed, total),
        "worktree_branch": report.branch,
        "worktree_path": null,
        "lineage_id": report.lineage_id,
        "generations": report.generations,
        "stop_reason": report.stop_reason,
        "chained_evaluate_job_id": id,
        "chained_ralph_job_id": has_evolved.then_some(id),
        "chained_ralph_lineage_id": has_evolved.then_some(&report.lineage_id),
    })
}

fn checklist_item(criterion: &CriterionLine) -> Value {
    let is_met = criterion.evidence.is_met();
    let reason = text::headline(&criterion.reason, 160);
    json!({
        "ac_text": text::headline(&criterion.description, 160),
        "passed": is_met,
        "evidence": criterion.evidence,
        "questions_used": [],
        "reasoning": reason,
        "failure_reason": (!is_met).then_some(&reason),
    })
}

/// The result of an `auto` that no process has.
pub(super) fn auto_result(engine: &Engine, auto: &AutoReport) -> Result<ToolReply> {
    let id = &auto.auto_session_id;
    let reply = match &auto.run {
        Some(run) => run_result(engine, run)?,
        None => ToolReply::new(format!("{id}: {}", text::name(&auto.state)), Value::Null)
            .with_paragraph("summary", auto.stopped.clone().unwrap_or_default()),
    };

    let mut guesses = Vec::new();
    for guess in &auto.guesses {
        let question = guess.evidence.as_deref().unwrap_or_default();
        guesses.push(format!("Guessed: {question} {}", guess.value));
    }
    let questions: Vec<_> = auto.questions.iter().map(|question| &question.text).collect();
    let reply = reply.with_paragraph("guesses", guesses.join("\n")).with_fields(json!({
        "auto_session_id": id,
        "status": auto.state,
        "phase": auto.phase,
        "interview_id": auto.interview_id,
        "seed_id": auto.seed_id,
        "grade": auto.grade,
        "questions": questions,
        "error": auto.stopped,
    }));

    if auto.state != State::Completed {
        return Ok(reply.with_next_step(format!(
            "Tell the user, and never answer for them. \
             Go on by calling ouroboros_auto with resume {id} and any answers."
        )));
    }
    if auto.run.is_none() {
        let seed = auto.seed_id.as_deref().unwrap_or_default();
        let next =
            format!("The Seed is {seed}. To build it, call ouroboros_auto with resume {id}.");
        return Ok(reply.with_next_step(next));
    }
    Ok(reply)
}
