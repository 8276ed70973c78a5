//! Following a job, whatever its kind.

use std::fmt::Write;

use ouroboros_core::event::JobRequest;
use ouroboros_core::text;
use ouroboros_engine::{Engine, JobKind, Result, State};
use serde_json::json;

use super::{evolve, interview, other, run};
use crate::arguments::plain;
use crate::call::{Call, Reply, Step, Wake, refuse};

/// The hosts that give up soonest do so after a minute.
const LONGEST_WAIT: u64 = 50;

pub(super) fn wait(call: &Call<'_>) -> Result<Step> {
    let (id, arguments) = (call.job(call.arguments.given("job_id"))?, &call.arguments);
    let wake = match (arguments.text("wait_for"), arguments.whole("cursor")) {
        (Some("terminal"), _) => Wake::Never,
        (_, Some(cursor)) => Wake::After(cursor),
        (_, None) => Wake::After(call.engine.cursor(&id)?),
    };
    Ok(Step::Follow {
        id,
        wake,
        seconds: arguments.get("timeout_seconds").as_u64().map(|seconds| seconds.min(LONGEST_WAIT)),
    })
}

pub(super) fn fetch(call: &Call<'_>) -> Result<Step> {
    let id = call.job(call.arguments.given("job_id"))?;
    if call.engine.is_running(&id) {
        return refuse(format!("{id} is still running"), "Call `ouroboros_job_wait`.");
    }
    Ok(result(&call.engine, &id)?.into())
}

pub(super) fn cancel(call: &Call<'_>) -> Result<Step> {
    let id =
        call.job(call.arguments.text("job_id").unwrap_or(call.arguments.given("execution_id")))?;
    if call.engine.state(&id)? == State::Completed {
        return refuse(format!("{id} has already ended"), "There is nothing to cancel.");
    }
    Ok(Step::Cancel {
        id,
        reason: call.arguments.text("reason").unwrap_or("the user asked for it").into(),
    })
}

pub(super) fn hand_back(call: &Call<'_>) -> Result<Step> {
    let id = call.job(call.arguments.given("fanout_id"))?;
    for result in call.arguments.list("results") {
        let content = match result.get("content") {
            _ if result["undispatched"] == true => None,
            Some(content) => Some(plain(content)),
            None => {
                return refuse(
                    "a result has no `content`",
                    "Give `key` and `content` for each handoff.",
                );
            }
        };
        call.engine.hand_back(&id, &plain(&result["key"]), content.as_deref())?;
    }
    Ok(Step::Follow { id, wake: Wake::Never, seconds: None })
}

/// Where the job stands, with whatever it waits for the caller to do.
pub(crate) fn status(engine: &Engine, id: &str) -> Result<Reply> {
    let (state, cursor, kind) = (engine.state(id)?, engine.cursor(id)?, JobKind::of(id));
    let mut reply = Reply::new(
        format!("Job ID: {id}\nStatus: {}", text::name(&state)),
        json!({
            "job_id": id, "status": state, "cursor": cursor, "error": null,
            "is_terminal": state != State::Running, "result_available": state != State::Running,
        }),
    );
    let run = match kind {
        JobKind::Run => Some(engine.report(id)?),
        JobKind::Auto => {
            reply = reply.with(json!({"auto_session_id": id, "current_phase": "Interview"}));
            engine.auto_report(id)?.run
        }
        JobKind::ShortJob => {
            if let JobRequest::Round { interview, .. } | JobRequest::Close { interview, .. } =
                engine.errand_report(id)?.chore
            {
                reply = reply.with(json!({"session_id": interview}));
            }
            None
        }
    };
    if let Some(run) = run {
        let (id, (done, all)) = (&run.session_id, run.progress());
        let _ = write!(
            reply.text,
            ", phase {}, {done} of {all} criteria\nSession ID: {id}\nExecution ID: {id}",
            run.phase
        );
        reply = reply.with(json!({
            "session_id": id, "execution_id": id, "lineage_id": run.lineage_id,
            "ac_completed": done, "ac_total": all, "current_phase": run.phase, "error": run.stopped,
        }));
    }
    let reply = reply.with(json!({"job_type": format!("{kind:?}").to_lowercase()}));
    Ok(match (state, engine.handoffs(id)) {
        (State::Running, handoffs) if !handoffs.is_empty() => {
            let mut reply = reply.with(json!({"fanout_id": id}));
            for handoff in &handoffs {
                let directory = handoff
                    .directory
                    .as_ref()
                    .map(|path| format!(", directory {}", path.display()));
                let _ = write!(
                    reply.text,
                    "\n\n=== Handoff, key {}{}\n{}",
                    handoff.key,
                    directory.unwrap_or_default(),
                    handoff.prompt
                );
            }
            reply.detail("handoffs", handoffs).say("next", format!(
                "Do each handoff, in a fresh subagent if you can. One with a directory is work: edit files there and nowhere else, \
                 and reply in a sentence. Answer any other with the JSON that its prompt asks for, using no tools. \
                 Then call ouroboros_submit_fanout_results with fanout_id {id} and results [{{key, content}}]."
            ))
        }
        (State::Running, _) => {
            let next = format!("Call ouroboros_job_wait with job_id {id} and cursor {cursor}.");
            let observer = json!({"tool": "ouroboros_job_wait", "job_id": id, "cursor": cursor});
            reply
                .say("activity", engine.activity(id).pop().unwrap_or_default())
                .with(json!({"next_step": next, "job_observer": observer}))
                .say("next", next)
        }
        _ => reply.say("next", format!("Call ouroboros_job_result with job_id {id}.")),
    })
}

/// What a job that is no longer running has come to.
pub(crate) fn result(engine: &Engine, id: &str) -> Result<Reply> {
    let state = engine.state(id)?;
    let again = |how: &str| {
        format!("Tell the user. Every finished step is kept: once the cause is gone, {how}.")
    };
    let mut reply = match JobKind::of(id) {
        JobKind::Run => {
            let reply = evolve::with_lineage(engine, id, run::verdict(engine, id)?)?;
            let how = format!("call ouroboros_start_execute_seed with session_id {id}");
            if state == State::Completed { reply } else { reply.say("next", again(&how)) }
        }
        JobKind::Auto => run::auto_request(engine, id)?,
        JobKind::ShortJob => {
            let errand = engine.errand_report(id)?;
            let Some(result) = errand.result else {
                let cause = errand.stopped.unwrap_or_else(|| "its process was ended".into());
                let fields = json!({"job_id": id, "status": state, "is_terminal": true, "result_available": false});
                let session = if let JobRequest::Round { interview, .. } = errand.chore {
                    Some(interview)
                } else {
                    None
                };
                return Ok(Reply::error(&cause)
                    .with(fields)
                    .with(json!({"session_id": session}))
                    .say("next", again("make the same call again")));
            };
            engine.deliver_errand(id)?;
            match errand.chore {
                JobRequest::Round { .. } => {
                    interview::round(&serde_json::from_value(result).map_err(std::io::Error::from)?)
                }
                JobRequest::Close { .. } => interview::closed(result)?,
                JobRequest::Review(_) | JobRequest::Drift { .. } => other::reviewed(&result),
            }
        }
    };
    reply.is_error = matches!(state, State::Failed | State::Interrupted);
    Ok(reply.or(json!({
        "job_id": id, "job_type": format!("{:?}", JobKind::of(id)).to_lowercase(), "status": state,
        "cursor": engine.cursor(id)?, "is_terminal": true, "result_available": true,
    })))
}
