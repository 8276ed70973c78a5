//! Starts a workflow for each task, under the task's id, and waits for it.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures::future::{LocalBoxFuture, join_all};
use ouroboros_core::document::Problem;
use ouroboros_core::log::OrLog;
use ouroboros_engine::{Executor, OnActivity, Returned, TASK_VERSION, Task};
use temporalio_client::errors::{WorkflowGetResultError, WorkflowStartError};
use temporalio_client::tonic::{Code, IntoRequest};
use temporalio_client::{
    Client, NamespacedClient, WorkflowDescribeOptions, WorkflowGetResultOptions,
    WorkflowIdReusePolicy, WorkflowStartOptions, WorkflowTerminateOptions,
};
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeTaskQueueRequest;
use tokio::sync::OnceCell;
use tokio::time::{sleep, timeout};

use crate::server::{connect, unreachable};
use crate::workflow::{OuroborosRollCall, OuroborosTask, TaskInput};

const POLL: Duration = Duration::from_secs(2);
/// How long a worker has to answer the roll call, and how long that answer holds.
const ROLL_CALL: Duration = Duration::from_secs(6);
/// A server that restarts is back within this.
const LONGEST_OUTAGE: Duration = Duration::from_secs(15);
/// Temporal takes at most 2 MB as a workflow's input, with its own wrapping.
const LARGEST_INPUT: usize = 1_900_000;

struct TemporalExecutor {
    queue: String,
    client: OnceCell<Client>,
    /// The ids of the tasks that are to be ended if the run is given up.
    in_flight: Mutex<HashSet<String>>,
    /// When the last roll call was made, and how it went.
    last_call: tokio::sync::Mutex<Option<(Instant, Result<(), Problem>)>>,
}

/// It connects when it is first used.
pub fn executor(queue: &str) -> Result<Arc<dyn Executor>, Problem> {
    Ok(Arc::new(TemporalExecutor {
        queue: queue.into(),
        client: OnceCell::new(),
        in_flight: Mutex::default(),
        last_call: tokio::sync::Mutex::default(),
    }))
}

impl Executor for TemporalExecutor {
    fn roll_call(&self) -> LocalBoxFuture<'_, Result<Vec<String>, Problem>> {
        Box::pin(async {
            self.call_roll().await?;
            let client = self.client().await?;
            let task_queue = Some(TaskQueue { name: self.queue.clone(), ..TaskQueue::default() });
            let request = DescribeTaskQueueRequest {
                namespace: client.namespace(),
                task_queue,
                ..Default::default()
            };
            let mut service = client.connection().workflow_service();
            let described = service.describe_task_queue(request.into_request()).await;
            let pollers = described.map_err(unreachable)?.into_inner().pollers;
            let mut names: Vec<_> = pollers.into_iter().map(|poller| poller.identity).collect();
            names.sort();
            Ok(names)
        })
    }

    fn execute<'a>(
        &'a self,
        task: &'a Task,
        on_activity: OnActivity<'a>,
    ) -> LocalBoxFuture<'a, Result<Returned, Problem>> {
        Box::pin(async move {
            let began = Instant::now();
            tracing::info!(task = %task.id, queue = self.queue, "a task is sent to the pool");
            let input =
                within_limit((serde_json::json!(task).to_string(), task.patience().as_secs()))?;
            self.in_flight().insert(task.id.clone());
            let returned = tokio::select! {
                returned = self.result(task, input) => returned?,
                fault = self.follow(&task.id, on_activity) => return Err(fault),
            };
            self.in_flight().remove(&task.id);
            tracing::info!(task = %task.id, took = ?began.elapsed(), "a task has come back");

            serde_json::from_str(&returned).map_err(|error| {
                Problem::new(format!("a worker's result cannot be read: {error}"), SAME_VERSION)
            })
        })
    }

    fn abandon(&self) -> LocalBoxFuture<'_, ()> {
        let ids = std::mem::take(&mut *self.in_flight());
        Box::pin(async move {
            let Some(client) = self.client.get() else { return };
            let end = async |id| {
                let handle = client.get_workflow_handle::<OuroborosTask>(id);
                let ended = handle.terminate(WorkflowTerminateOptions::default()).await;
                ended.or_log("a task could not be ended");
            };
            let all_ended = timeout(ROLL_CALL, join_all(ids.into_iter().map(end))).await;
            all_ended.or_log("the tasks in flight could not be ended in time");
        })
    }
}

const SAME_VERSION: &str = "Run the same version of Ouroboros on every machine.";

impl TemporalExecutor {
    async fn client(&self) -> Result<&Client, Problem> {
        self.client.get_or_try_init(|| connect("coordinator")).await
    }

    fn in_flight(&self) -> MutexGuard<'_, HashSet<String>> {
        self.in_flight.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits through any outage. [`Self::follow`] decides when one has lasted too long.
    async fn result(&self, task: &Task, input: TaskInput) -> Result<String, Problem> {
        let client = self.client().await?;
        loop {
            // A task that has ended well is never run again. One that was refused or stopped is.
            let options = WorkflowStartOptions::new(&self.queue, &task.id)
                .id_reuse_policy(WorkflowIdReusePolicy::AllowDuplicateFailedOnly);
            match client.start_workflow(OuroborosTask::run, input.clone(), options.build()).await {
                Ok(_) | Err(WorkflowStartError::AlreadyStarted { .. }) => break,
                Err(WorkflowStartError::Rpc(status)) if !is_lasting(status.code()) => {
                    tracing::warn!(code = ?status.code(), "a task could not be started yet");
                    sleep(POLL).await;
                }
                Err(error) => return Err(unreachable(error)),
            }
        }

        let handle = client.get_workflow_handle::<OuroborosTask>(&task.id);
        loop {
            match handle.get_result(WorkflowGetResultOptions::default()).await {
                Err(WorkflowGetResultError::Rpc(status)) if is_lasting(status.code()) => {
                    return Err(unreachable(status));
                }
                Err(error @ WorkflowGetResultError::Rpc(_)) => {
                    tracing::warn!(%error, "a task's result could not be fetched yet");
                    sleep(POLL).await;
                }
                ended => return ended.map_err(|error| refused(&error)),
            }
        }
    }

    /// Passes heartbeats on, and ends only if the server or every worker is gone.
    async fn follow(&self, id: &str, on_activity: OnActivity<'_>) -> Problem {
        let mut last_reached = Instant::now();
        let mut last_activity = String::new();
        loop {
            sleep(POLL).await;
            let Some(client) = self.client.get() else { continue };
            let handle = client.get_workflow_handle::<OuroborosTask>(id);
            let Ok(Ok(described)) =
                timeout(ROLL_CALL, handle.describe(WorkflowDescribeOptions::default())).await
            else {
                if last_reached.elapsed() > LONGEST_OUTAGE {
                    return unreachable(format!(
                        "it has not answered for {} s",
                        last_reached.elapsed().as_secs()
                    ));
                }
                continue;
            };
            let was_unreachable =
                std::mem::replace(&mut last_reached, Instant::now()).elapsed() > POLL * 2;
            let pending = described.raw().pending_activities.first();
            let heartbeat =
                pending.and_then(|pending| pending.heartbeat_details.as_ref()?.payloads.first());
            if let Some(activity) = heartbeat
                .and_then(|heartbeat| serde_json::from_slice::<String>(&heartbeat.data).ok())
                .filter(|new| *new != last_activity)
            {
                on_activity(&activity);
                last_activity = activity;
            }
            let is_in_hand = pending.is_some_and(|pending| pending.last_started_time.is_some());
            // After an outage, workers need a moment to come back.
            if !is_in_hand
                && !was_unreachable
                && let Err(fault) = self.recent_roll_call().await
            {
                return fault;
            }
        }
    }

    /// One call serves every task that is waiting. Only the second silence in a row counts.
    async fn recent_roll_call(&self) -> Result<(), Problem> {
        let mut last = self.last_call.lock().await;
        if let Some((_, answer)) = last.as_ref().filter(|(at, _)| at.elapsed() < ROLL_CALL) {
            return answer.clone();
        }
        let answer = match self.call_roll().await {
            Err(_) => self.call_roll().await,
            answer => answer,
        };
        last.insert((Instant::now(), answer)).1.clone()
    }

    async fn call_roll(&self) -> Result<(), Problem> {
        let (client, queue) = (self.client().await?, &self.queue);
        let options =
            WorkflowStartOptions::new(queue, format!("roll-call-{}", uuid::Uuid::new_v4()))
                .execution_timeout(ROLL_CALL * 2);
        let started =
            timeout(ROLL_CALL, client.start_workflow(OuroborosRollCall::run, (), options.build()))
                .await;
        let handle =
            started.map_err(|_| unreachable("it does not answer"))?.map_err(unreachable)?;
        match timeout(ROLL_CALL, handle.get_result(WorkflowGetResultOptions::default())).await {
            Ok(Ok(TASK_VERSION)) => Ok(()),
            Ok(Ok(other)) => Err(Problem::new(
                format!(
                    "a worker takes tasks of version {other}, and ours are of version \
                     {TASK_VERSION}"
                ),
                SAME_VERSION,
            )),
            _ => Err(Problem::new(
                format!("no worker is on the queue `{queue}`"),
                format!("Start one with `ouroboros worker --queue {queue}`."),
            )),
        }
    }
}

/// Whether the server would answer the same however often it was asked.
fn is_lasting(code: Code) -> bool {
    matches!(
        code,
        Code::InvalidArgument | Code::Unauthenticated | Code::PermissionDenied | Code::NotFound
    )
}

/// The task is JSON inside JSON, so its size is that of both encodings.
fn within_limit(input: TaskInput) -> Result<TaskInput, Problem> {
    let size = serde_json::json!(input).to_string().len();
    if size <= LARGEST_INPUT {
        return Ok(input);
    }
    Err(Problem::new(
        format!(
            "a task has {} kB, and Temporal takes at most {} kB",
            size / 1000,
            LARGEST_INPUT / 1000
        ),
        "Shorten the Seed or its checks, or start a new run without a pool.",
    ))
}

/// Why a task was not done. The innermost cause is what the worker itself said.
fn refused(error: &WorkflowGetResultError) -> Problem {
    let causes =
        std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    let cause = causes.last().map(ToString::to_string).unwrap_or_default();
    Problem::new(
        format!("a task was not done: {cause}"),
        "That says nothing of the work. Mend the worker, and resume.",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_is_measured_as_it_travels() {
        let of_a_million = |text: &str| within_limit((text.repeat(1_000_000), 1));
        assert!(of_a_million("a").is_ok());
        assert!(of_a_million("\"").is_err_and(|problem| problem.cause.contains("2000 kB")));
    }

    #[test]
    fn a_refused_key_or_namespace_is_not_waited_out() {
        assert!(
            [Code::Unauthenticated, Code::PermissionDenied, Code::NotFound]
                .into_iter()
                .all(is_lasting)
        );
        assert!(![Code::Unavailable, Code::ResourceExhausted].into_iter().any(is_lasting));
    }
}
