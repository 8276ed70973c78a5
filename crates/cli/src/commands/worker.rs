//! One machine of a pool.

use anyhow::Result;
use ouroboros_core::text;
use ouroboros_engine::PoolWorker;
use ouroboros_workspace::platform::stop_signal;
use serde_json::json;

use super::context::CommandContext;
use crate::args::WorkerArgs;
use crate::console::{Console, DIM, Exit, Page};

/// The first signal lets the tasks in hand end. The second ends them.
pub(super) async fn worker(arguments: WorkerArgs, console: &Console) -> Result<Exit> {
    let WorkerArgs { slots, name, agents } = arguments;
    let CommandContext { config, engine } = CommandContext::open(&agents)?;
    let queue = config.text("pool.queue").unwrap_or_default();
    // A build without a pool, or faulty MCP servers, must be reported before any task is taken.
    ouroboros_pool::executor(queue)?;
    config.servers()?;

    let name = name.unwrap_or_else(new_name);
    let stop_taking_tasks = stop_signal()?;
    let first_signal = stop_signal()?;
    let worker = PoolWorker::open(engine, name.clone(), config.remote()?).await?;
    let capacity = text::counted(slots.into(), "slot");
    let greeting = format!("{name} joins the queue `{queue}` with {capacity}.");
    Page::default().styled(DIM, greeting).tell();

    let work = Box::pin(ouroboros_pool::work(worker, queue, slots.into(), stop_taking_tasks));
    let second_signal = async {
        first_signal.await;
        let notice = "Finishing the tasks in hand. Another signal ends them.";
        Page::default().styled(DIM, notice).tell();
        stop_signal()?.await;
        std::io::Result::Ok(())
    };
    tokio::select! {
        drained = work => drained?,
        signalled = second_signal => {
            signalled?;
            return Ok(console.interrupted());
        }
    }
    console.show(&json!({"worker": name, "drained": true}), |_| {});
    Ok(Exit::Done)
}

fn new_name() -> String {
    format!("worker-{}", &uuid::Uuid::new_v4().simple().to_string()[..6])
}
