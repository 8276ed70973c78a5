//! One machine's slots on a queue.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ouroboros_core::document::Problem;
use ouroboros_core::log::OrLog;
use ouroboros_engine::{PoolWorker, TASK_VERSION, Task};
use serde_json::{Value, json};
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::runtime::RuntimeOptions;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{ApplicationFailure, Runtime, Worker, WorkerOptions};
use tokio::sync::{oneshot, watch};

use crate::server::{connect, unreachable};
use crate::workflow::{OuroborosRollCall, OuroborosTask, Slots};

const HEARTBEAT: Duration = Duration::from_secs(1);
/// Temporal Cloud charges for each heartbeat that reaches it. A worker is taken for lost only after
/// three times this long.
const BETWEEN_SENT_HEARTBEATS: Duration = Duration::from_secs(5);

/// Takes tasks until `stop`, and returns once those in hand are done.
pub async fn work(
    machine: PoolWorker,
    queue: &str,
    slots: usize,
    stop: impl Future<Output = ()>,
) -> Result<(), Problem> {
    let runtime = Runtime::from_current_tokio(RuntimeOptions::default()).map_err(unreachable)?;
    let client = connect(&machine.name).await?;
    let tuner = TunerHolder::builder()
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(slots))
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(16))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
    let options = WorkerOptions::new(queue)
        .register_workflow::<OuroborosTask>()
        .and_then(temporalio_sdk::WorkerOptionsBuilder::register_workflow::<OuroborosRollCall>)
        .map_err(unreachable)?
        .register_activities(Slots(Arc::new(machine)))
        .tuner(tuner.build())
        // A cached workflow would wait for this very worker, even when it is dead.
        .max_cached_workflows(0)
        .max_heartbeat_throttle_interval(BETWEEN_SENT_HEARTBEATS);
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

/// Does one task, with heartbeats that say what it is doing.
pub(crate) async fn perform(
    machine: Arc<PoolWorker>,
    context: &ActivityContext,
    task: &str,
) -> Result<String, ActivityError> {
    let name = machine.name.clone();
    let refuse = |cause: String| {
        ActivityError::application(ApplicationFailure::non_retryable(format!(
            "the worker {name}: {cause}"
        )))
    };
    // The version is read by itself first, since the rest of another version may not parse.
    let task: Value = serde_json::from_str(task).unwrap_or_default();
    if task["version"] != TASK_VERSION {
        return Err(refuse(format!(
            "it takes tasks of version {TASK_VERSION}, and this is of version {}",
            task["version"]
        )));
    }
    let task: Task = serde_json::from_value(task).map_err(|error| refuse(error.to_string()))?;
    let (id, began) = (task.id.clone(), Instant::now());
    tracing::info!(task = %id, run = context.info().attempt, "a task was taken");

    let (activity_sender, latest_activity) = watch::channel(String::from("at work"));
    // However this function ends, it drops the sender, and that stops the thread's work.
    let (_wanted, given_up) = oneshot::channel::<()>();
    // The task has a thread of its own, because a checkout blocks, and heartbeats must not wait.
    let mut done = tokio::task::spawn_blocking(move || {
        let mut on_activity = |activity: &str| {
            activity_sender.send_replace(activity.into());
        };
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            tokio::select! {
                returned = Box::pin(machine.serve(task, &mut on_activity)) => returned.map(Some),
                _ = given_up => Ok(None),
            }
        })
    });
    let mut beats = tokio::time::interval_at(tokio::time::Instant::now() + HEARTBEAT, HEARTBEAT);
    let done = loop {
        tokio::select! {
            done = &mut done => break done,
            () = context.cancelled() => return Err(ActivityError::cancelled()),
            _ = beats.tick() => {
                let activity = format!("on {name}: {}", *latest_activity.borrow());
                context.record_heartbeat(activity).await.or_log("a heartbeat was not sent");
            }
        }
    };
    let is_done = matches!(done, Ok(Ok(Some(_))));
    tracing::info!(task = %id, took = ?began.elapsed(), is_done, "a task has ended");

    let done = done
        .map_err(|panic| refuse(panic.to_string()))?
        .map_err(|error| refuse(error.to_string()))?;
    let mut returned = done.ok_or_else(ActivityError::cancelled)?;
    returned.lost = context.info().attempt - 1;
    Ok(json!(returned).to_string())
}
