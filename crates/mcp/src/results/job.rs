//! Where a job of any kind stands, and what it has come to.

use ouroboros_core::event::JobRequest;
use ouroboros_core::id::SessionId;
use ouroboros_core::text;
use ouroboros_engine::{
    Engine, Found, JobKind, JobReport, Report, Result, Role, ShortJobOutput, ShortJobReport, State,
};
use serde_json::{Value, json};

use super::{interview, lineage, review, run};
use crate::reply::ToolReply;

/// Where it stands, whatever an id has turned out to stand for.
pub(crate) fn found_status(engine: &Engine, found: &Found) -> Result<ToolReply> {
    match found {
        Found::Job(id) => job_status(engine, id),
        Found::Interview(status) => Ok(interview::interview_round(status)),
        Found::Review(recorded) => Ok(review::review(recorded)),
    }
}

/// Where the job stands, with whatever it waits for the caller to do.
pub(crate) fn job_status(engine: &Engine, id: &SessionId) -> Result<ToolReply> {
    let state = engine.reader().state(id)?;
    let cursor = engine.reader().milestone_count(id)?;
    let fields = json!({
        "job_id": id,
        "status": state,
        "cursor": cursor,
        "error": null,
        "is_terminal": state != State::Running,
        "result_available": state != State::Running,
    });
    let reply = ToolReply::new(format!("Job ID: {id}\nStatus: {}", text::name(&state)), fields);

    let reply = match engine.reader().job_report(id)? {
        JobReport::Run(run) => with_progress(reply, &run),
        JobReport::Auto(auto) => {
            let reply =
                reply.with_fields(json!({"auto_session_id": id, "current_phase": "Interview"}));
            match &auto.run {
                Some(run) => with_progress(reply, run),
                None => reply,
            }
        }
        JobReport::ShortJob(job) => match job.request {
            JobRequest::Round { interview, .. } | JobRequest::Close { interview, .. } => {
                reply.with_fields(json!({"session_id": interview}))
            }
            JobRequest::Review(_) | JobRequest::Drift { .. } => reply,
        },
    };
    let reply = reply.with_fields(json!({"job_type": job_type(id)}));

    if state != State::Running {
        return Ok(reply.with_next_step(format!("Call ouroboros_job_result with job_id {id}.")));
    }
    Ok(with_what_to_do_meanwhile(reply, engine, id, cursor))
}

fn with_progress(mut reply: ToolReply, run: &Report) -> ToolReply {
    let id = &run.session_id;
    let (done, total) = run.progress();
    reply.text = format!(
        "{}, phase {}, {done} of {total} criteria\nSession ID: {id}\nExecution ID: {id}",
        reply.text, run.phase
    );
    reply.with_fields(json!({
        "session_id": id,
        "execution_id": id,
        "lineage_id": run.lineage_id,
        "ac_completed": done,
        "ac_total": total,
        "current_phase": run.phase,
        "error": run.stopped,
    }))
}

/// The caller of a running job does its handoffs, or if there are none, waits.
fn with_what_to_do_meanwhile(
    mut reply: ToolReply,
    engine: &Engine,
    id: &SessionId,
    cursor: usize,
) -> ToolReply {
    let handoffs = engine.reader().handoffs(id);
    if handoffs.is_empty() {
        let next = format!("Call ouroboros_job_wait with job_id {id} and cursor {cursor}.");
        let observer = json!({"tool": "ouroboros_job_wait", "job_id": id, "cursor": cursor});
        return reply
            .with_paragraph("activity", engine.reader().last_activity(id).unwrap_or_default())
            .with_fields(json!({"next_step": next, "job_observer": observer}))
            .with_next_step(next);
    }

    for handoff in &handoffs {
        let place = match &handoff.directory {
            Some(path) => format!(", directory {}", path.display()),
            None => String::new(),
        };
        reply.text.extend(["\n\n=== Handoff, key ", &handoff.key, &place, "\n", &handoff.prompt]);
    }
    let next = format!(
        "Do each handoff, in a fresh subagent if you can. One with a directory is work: \
         edit files there and nowhere else, and reply in a sentence. \
         Answer any other with the JSON that its prompt asks for, using no tools. \
         Then call ouroboros_submit_fanout_results with fanout_id {id} \
         and results [{{key, content}}]."
    );
    reply
        .with_fields(json!({"fanout_id": id}))
        .with_detail("handoffs", handoffs)
        .with_next_step(next)
}

/// The result of a tool that starts a job and does not wait for it.
pub(crate) fn job_started(engine: &Engine, id: &SessionId) -> Result<ToolReply> {
    let fields = json!({
        "runtime_backend": engine.agent_name(Role::Worker),
        "llm_backend": engine.agent_name(Role::Judge),
        "dashboard_url": null,
        "verification_status": "executed_unverified",
    });
    let if_ended = json!({"next_step": "Call ouroboros_job_result.", "job_observer": null});
    Ok(job_status(engine, id)?.with_fields(fields).with_default_fields(if_ended))
}

/// What a job that is no longer running has come to.
pub(crate) fn job_result(engine: &Engine, id: &SessionId) -> Result<ToolReply> {
    let state = engine.reader().state(id)?;
    let mut reply = match engine.reader().job_report(id)? {
        JobReport::Run(report) => {
            let reply = run::run_result(engine, &report)?;
            let reply = lineage::with_last_generation(reply, &engine.reader().lineage_report(id)?);
            if state == State::Completed {
                reply
            } else if engine.awaits_answer(id)? {
                reply.with_next_step(format!(
                    "Ask the user, and never answer for them. \
                     Then call ouroboros_revise with session_id {id} and their answer as text."
                ))
            } else {
                let how = format!("call ouroboros_start_execute_seed with session_id {id}");
                reply.with_next_step(how_to_go_on(&how))
            }
        }
        JobReport::Auto(auto) => run::auto_result(engine, &auto)?,
        JobReport::ShortJob(job) => {
            let Some(output) = &job.result else { return Ok(unfinished_short_job(&job)) };
            engine.jobs().mark_delivered(id)?;
            short_job_output(output)
        }
    };

    reply.is_error = matches!(state, State::Failed | State::Interrupted);
    Ok(reply.with_default_fields(json!({
        "job_id": id,
        "job_type": job_type(id),
        "status": state,
        "cursor": engine.reader().milestone_count(id)?,
        "is_terminal": true,
        "result_available": true,
    })))
}

fn short_job_output(output: &ShortJobOutput) -> ToolReply {
    match output {
        ShortJobOutput::Round(standing) => interview::interview_round(standing),
        ShortJobOutput::StillOpen(standing) => interview::still_open(standing),
        ShortJobOutput::Seed(written) => interview::written_seed(written),
        ShortJobOutput::Product(written) => interview::written_product(written),
        ShortJobOutput::Review(recorded) => review::review(recorded),
        ShortJobOutput::Drift(measured) => review::drift(measured),
    }
}

fn unfinished_short_job(job: &ShortJobReport) -> ToolReply {
    let interview = match &job.request {
        JobRequest::Round { interview, .. } => Some(interview),
        JobRequest::Close { .. } | JobRequest::Review(_) | JobRequest::Drift { .. } => None,
    };
    let fields = json!({
        "job_id": job.job_id,
        "status": job.state,
        "is_terminal": true,
        "result_available": false,
        "session_id": interview,
    });
    ToolReply::error(job.stopped.as_deref().unwrap_or("its process was ended"))
        .with_fields(fields)
        .with_next_step(how_to_go_on("make the same call again"))
}

fn how_to_go_on(how: &str) -> String {
    format!("Tell the user. Every finished step is kept: once the cause is gone, {how}.")
}

/// Clients know a short job as an `errand`.
fn job_type(id: &SessionId) -> &'static str {
    match JobKind::of(id) {
        JobKind::Run => "run",
        JobKind::Auto => "auto",
        JobKind::ShortJob => "errand",
    }
}

/// The job as a task of the protocol's extension for long calls.
pub(crate) fn job_as_task(engine: &Engine, id: &SessionId) -> Result<Value> {
    let mut task = json!({
        "taskId": id,
        "status": "working",
        "statusMessage": engine.reader().last_activity(id),
        "ttlMs": null,
        "pollIntervalMs": 1_000,
        "createdAt": engine.reader().events(id)?.started_at(),
        "lastUpdatedAt": jiff::Timestamp::now(),
    });
    match engine.reader().state(id)? {
        State::Running => {}
        State::Cancelled => task["status"] = "cancelled".into(),
        // The protocol keeps `failed` for its own errors. A job's failure is in its result.
        State::Completed
        | State::Paused
        | State::Failed
        | State::Interrupted
        | State::Unreadable => {
            task["status"] = "completed".into();
            task["result"] = job_result(engine, id)?.into_json();
        }
    }
    Ok(task)
}
