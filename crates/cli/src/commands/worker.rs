//! One machine of a pool.

use anyhow::Result;
use ouroboros_core::text;
use ouroboros_engine::PoolWorker;
use ouroboros_workspace::platform::stop_signal;
use serde_json::json;

use super::App;
use crate::args::WorkerArgs;
use crate::console::{Console, DIM, Exit, Page};

/// The first signal lets the tasks in hand end. The second ends them.
pub(super) async fn worker(
    WorkerArgs { slots, name, agents }: WorkerArgs,
    console: &Console,
) -> Result<Exit> {
    let app = App::open(&agents)?;
    let queue = app.config.text("pool.queue").unwrap_or_default();
    ouroboros_pool::executor(queue)?;
    app.config.servers()?;
    let name = name
        .unwrap_or_else(|| format!("worker-{}", &uuid::Uuid::new_v4().simple().to_string()[..6]));
    let (first, again) = (stop_signal()?, stop_signal()?);
    let bay = PoolWorker::open(app.engine, name.clone(), app.config.remote()?).await?;
    Page::default()
        .styled(
            DIM,
            format!(
                "{name} joins the queue `{queue}` with {}.",
                text::counted(slots.into(), "slot")
            ),
        )
        .tell();
    let twice = async {
        again.await;
        Page::default()
            .styled(DIM, "Finishing the tasks in hand. Another signal ends them.")
            .tell();
        stop_signal()?.await;
        std::io::Result::Ok(())
    };
    tokio::select! {
        drained = Box::pin(ouroboros_pool::work(bay, queue, slots.into(), first)) => drained?,
        _ = twice => return Ok(console.interrupted()),
    }
    console.show(&json!({"worker": name, "drained": true}), |_| {});
    Ok(Exit::Done)
}
