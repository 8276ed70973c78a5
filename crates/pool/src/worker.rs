//! One machine's slots on a queue.

use std::sync::Arc;
use std::time::Duration;

use ouroboros_core::document::Problem;
use ouroboros_engine::{PoolWorker, TASK_VERSION, Task};
use serde_json::{Value, json};
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::runtime::RuntimeOptions;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{ApplicationFailure, Runtime, Worker, WorkerOptions};
use tokio::sync::{oneshot, watch};

use crate::server::{connect, unreachable};
use crate::workflow::{OuroborosRollCall, OuroborosTask, Slots};

const BEAT: Duration = Duration::from_secs(1);

/// Takes tasks until `stop`, and returns once those in hand are done.
pub async fn work(
    bay: PoolWorker,
    queue: &str,
    slots: usize,
    stop: impl Future<Output = ()>,
) -> Result<(), Problem> {
    let runtime = Runtime::from_current_tokio(RuntimeOptions::default()).map_err(unreachable)?;
    let client = connect(&bay.name).await?;
    let tuner = TunerHolder::builder()
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(slots))
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(16))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
    let options = WorkerOptions::new(queue)
        .register_workflow::<OuroborosTask>()
        .and_then(temporalio_sdk::WorkerOptionsBuilder::register_workflow::<OuroborosRollCall>)
        .map_err(unreachable)?
        .register_activities(Slots(Arc::new(bay)))
        .tuner(tuner.build())
        // A cached workflow would wait for this very worker, even when it is dead.
        .max_cached_workflows(0)
        .max_heartbeat_throttle_interval(BEAT);
    let mut worker = Worker::new(&runtime, client, options.build()).map_err(unreachable)?;
    let drain = worker.shutdown_handle();
    let drained = async {
        stop.await;
        drain();
        std::future::pending().await
    };
    tokio::select! {
        ran = Box::pin(worker.run()) => ran.map_err(unreachable),
        never = drained => never,
    }
}

pub(crate) async fn perform(
    bay: Arc<PoolWorker>,
    context: &ActivityContext,
    task: &str,
) -> Result<String, ActivityError> {
    let name = bay.name.clone();
    let refuse = |cause: String| {
        ActivityError::application(ApplicationFailure::non_retryable(format!(
            "the worker {name}: {cause}"
        )))
    };
    let task: Value = serde_json::from_str(task).unwrap_or_default();
    if task["version"] != TASK_VERSION {
        return Err(refuse(format!(
            "it takes tasks of version {TASK_VERSION}, and this is of version {}",
            task["version"]
        )));
    }
    let task: Task = serde_json::from_value(task).map_err(|error| refuse(error.to_string()))?;
    let ((said, heard), (_wanted, given_up)) =
        (watch::channel(String::from("at work")), oneshot::channel::<()>());
    // On a thread of its own, because a checkout blocks, and heartbeats must not wait for it.
    let mut done = tokio::task::spawn_blocking(move || {
        let mut on_activity = |activity: &str| drop(said.send(activity.into()));
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            tokio::select! {
                returned = Box::pin(bay.serve(task, &mut on_activity)) => returned.map(Some),
                _ = given_up => Ok(None),
            }
        })
    });
    let mut beats = tokio::time::interval_at(tokio::time::Instant::now() + BEAT, BEAT);
    let done = loop {
        tokio::select! {
            done = &mut done => break done,
            () = context.cancelled() => return Err(ActivityError::cancelled()),
            _ = beats.tick() => {
                let activity = format!("on {name}: {}", *heard.borrow());
                let _ = context.record_heartbeat(activity).await;
            }
        }
    };
    let done = done
        .map_err(|panic| refuse(panic.to_string()))?
        .map_err(|error| refuse(error.to_string()))?;
    let mut returned = done.ok_or_else(ActivityError::cancelled)?;
    returned.lost = context.info().attempt - 1;
    Ok(json!(returned).to_string())
}
