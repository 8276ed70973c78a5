//! What Temporal runs. Tasks pass through as JSON text, so that a worker of another version can
//! still read the version and say so.

#![allow(unreachable_pub, reason = "the SDK's macros make these public")]
#![allow(clippy::unused_async, reason = "the SDK calls only async functions")]

use std::sync::Arc;
use std::time::Duration;

use ouroboros_engine::TASK_VERSION;
use temporalio_client::RetryPolicy;
use temporalio_macros::{activities, workflow, workflow_methods};
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::{ActivityOptions, WorkflowContext, WorkflowResult};

/// A worker that is silent for this long is taken for lost.
const SILENCE: Duration = Duration::from_secs(15);
/// Temporal runs a task again only if its worker is lost. Failed work is tried again by the engine.
const MOST_RUNS: u32 = 3;

/// The task as JSON, and how many seconds it may take. It travels as an array of the two.
pub type TaskInput = (String, u64);

#[workflow]
#[derive(Default)]
pub struct OuroborosTask;

#[workflow_methods]
impl OuroborosTask {
    #[run]
    pub async fn run(
        context: &mut WorkflowContext<Self>,
        input: TaskInput,
    ) -> WorkflowResult<String> {
        let (task, seconds) = input;
        let options = ActivityOptions::with_start_to_close_timeout(Duration::from_secs(seconds))
            .heartbeat_timeout(SILENCE)
            .retry_policy(RetryPolicy::builder().maximum_attempts(MOST_RUNS).build())
            .do_not_eagerly_execute(true);
        Ok(context.execute_activity(Slots::perform, task, options.build()).await?)
    }
}

/// Asks whether any worker is alive. The server's own list will not do, as it keeps dead ones for
/// minutes. This takes no slot, so even a busy worker answers at once.
#[workflow]
#[derive(Default)]
pub struct OuroborosRollCall;

#[workflow_methods]
impl OuroborosRollCall {
    #[run]
    pub async fn run(_context: &mut WorkflowContext<Self>) -> WorkflowResult<u32> {
        Ok(TASK_VERSION)
    }
}

/// The activity's name on the wire comes from this type's, so every machine must have the same.
pub struct Slots(pub Arc<ouroboros_engine::PoolWorker>);

#[activities]
impl Slots {
    #[activity]
    pub async fn perform(
        self: Arc<Self>,
        context: ActivityContext,
        task: String,
    ) -> Result<String, ActivityError> {
        crate::worker::perform(self.0.clone(), &context, &task).await
    }
}
