//! The tools that follow a job, whatever its kind.

use std::time::Duration;

use ouroboros_engine::{Found, Result};

use crate::arguments::as_text;
use crate::call::{ToolAction, ToolCall, WaitUntil, refuse};
use crate::parameters::{JobWaitParameters, SubmitHandoffsParameters};
use crate::results;

/// The hosts that give up on a call soonest do so after a minute.
const LONGEST_WAIT_SECONDS: u64 = 50;

pub(super) fn wait(call: &mut ToolCall, given: &JobWaitParameters) -> Result<ToolAction> {
    let id = call.find_job(&given.job_id)?;
    let until = if given.wait_for.as_deref() == Some("terminal") {
        WaitUntil::JobEnds
    } else {
        let unused = [("wait_for", given.wait_for.is_some())];
        call.note_unused(&unused, "its only value is `terminal`; otherwise any progress counts");
        WaitUntil::CursorPasses(
            given.cursor.map_or_else(|| call.engine.reader().milestone_count(&id), Ok)?,
        )
    };

    let seconds = given.timeout_seconds.map(|seconds| seconds.min(LONGEST_WAIT_SECONDS));
    Ok(ToolAction::Follow { id, until, timeout: seconds.map(Duration::from_secs) })
}

pub(super) fn status(call: &ToolCall, typed: &str) -> Result<ToolAction> {
    let found = call.engine.reader().look_up(typed, &call.sender)?;
    Ok(results::found_status(&call.engine, &found)?.into())
}

pub(super) fn result(call: &ToolCall, typed: &str) -> Result<ToolAction> {
    let id = match call.engine.reader().look_up(typed, &call.sender)? {
        Found::Job(id) => id,
        other => return Ok(results::found_status(&call.engine, &other)?.into()),
    };
    if call.engine.reader().is_running(&id) {
        return refuse(format!("{id} is still running"), "Call `ouroboros_job_wait`.");
    }
    Ok(results::job_result(&call.engine, &id)?.into())
}

pub(super) async fn cancel(
    call: &ToolCall,
    typed: &str,
    reason: Option<&str>,
) -> Result<ToolAction> {
    let id = call.engine.jobs().cancel(typed, reason, &call.sender).await?;
    Ok(results::job_status(&call.engine, &id)?.into())
}

pub(super) fn submit_handoffs(
    call: &ToolCall,
    given: &SubmitHandoffsParameters,
) -> Result<ToolAction> {
    let id = call.find_job(&given.fanout_id)?;
    for result in &given.results {
        let reply = if result.undispatched == true {
            None
        } else if let Some(content) = &result.content {
            Some(as_text(content))
        } else {
            let hint = "Give `key` and `content` for each handoff.";
            return refuse("a result has no `content`", hint);
        };
        call.engine.jobs().hand_back(&id, &as_text(&result.key), reply.as_deref())?;
    }
    Ok(ToolAction::Follow { id, until: WaitUntil::JobEnds, timeout: None })
}
