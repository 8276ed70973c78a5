//! A build that has no Temporal.

use std::sync::Arc;

use ouroboros_core::document::Problem;
use ouroboros_engine::{Executor, PoolWorker};

pub fn executor(_queue: &str) -> Result<Arc<dyn Executor>, Problem> {
    Err(missing())
}

pub fn work(
    _worker: PoolWorker,
    _queue: &str,
    _slots: usize,
    _stop: impl Future<Output = ()>,
) -> impl Future<Output = Result<(), Problem>> {
    std::future::ready(Err(missing()))
}

fn missing() -> Problem {
    Problem::new(
        "this build has no Temporal",
        "Install it with `cargo install --locked --path crates/cli --features temporal`.",
    )
}
