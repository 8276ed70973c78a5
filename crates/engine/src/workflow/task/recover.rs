//! Taking up what a worker had done when its process ended.

use ouroboros_agents::AgentReply;
use ouroboros_checks::{Collected, LocalCheckRunner};
use ouroboros_core::id::TreeId;
use ouroboros_workspace::Checkout;

use super::message::WorkerResult;
use crate::Result;
use crate::durable::attempt_record::AttemptRecord;

/// A call that an earlier process left.
pub(crate) struct RecoveredCall {
    pub(crate) result: WorkerResult,
    /// Whether the worker came to its end, so that only its files were still to be taken.
    pub(crate) is_finished: bool,
}

/// The files and the spend of call `number`, if it was made. `before` is the tree it was given.
pub(crate) async fn recover_call(
    record: &AttemptRecord,
    runner: &LocalCheckRunner,
    number: usize,
    before: &TreeId,
) -> Result<Option<RecoveredCall>> {
    let call = record.call.as_ref().filter(|call| call.number == number);
    let Some((place, call)) = record.place.as_ref().zip(call) else { return Ok(None) };
    // The user may have removed the files, to make room. What was spent counts all the same.
    let has_files = Checkout::is_in(place);
    let Collected { tree, left_out } = if has_files {
        let checkout = Checkout::reopen(&runner.config().repository, place).await?;
        runner.collect(&checkout, before, &call.lent).await?
    } else {
        Collected { tree: before.clone(), left_out: vec![] }
    };
    let reply = Ok(AgentReply::new(call.reply.clone().unwrap_or_default(), call.usage));
    let result = WorkerResult { files: tree, left_out, agent: call.agent.clone(), reply };
    Ok(Some(RecoveredCall { result, is_finished: call.reply.is_some() && has_files }))
}
