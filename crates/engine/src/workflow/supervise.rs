//! Doing a job's work where other processes can watch it, pause it and cancel it.

use std::sync::atomic::Ordering;
use std::time::Duration;

use ouroboros_core::event::Stop;
use ouroboros_workspace::remove;

use crate::durable::session::Session;
use crate::{Error, Result};

/// How often a process looks at the files through which another speaks to it.
pub(crate) const POLL: Duration = Duration::from_millis(100);
/// Workers are stopped at the time limit itself. This lets their files be saved before all else is.
const GRACE: Duration = Duration::from_secs(2);

/// Does `work`, and records how it ended.
pub(super) async fn run_supervised<T>(
    session: &Session<'_>,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let (engine, id) = (session.engine, &session.id);
    // Any request that is there now was meant for an earlier process.
    remove(&engine.folders.cancel_request(id))?;
    remove(&engine.folders.pause_request(id))?;
    engine.progress.copy_to(&engine.folders.activity(id));

    let ended = tokio::select! {
        biased;
        ended = Box::pin(work) => ended,
        stop = reason_to_stop(session) => Err(stop),
    };

    // After any other stop, a resume finds the pool's tasks in flight and loses nothing.
    let is_given_up =
        matches!(ended, Err(Error::Cancelled(_))) || session.meter.time_left().is_zero();
    if is_given_up && let Ok(Some(pool)) = engine.pool() {
        pool.executor.abandon().await;
    }
    let result = session.conclude(ended)?;
    session.note(Stop::completed())?;
    Ok(result)
}

/// Ends only when the job must stop, whatever it is doing.
async fn reason_to_stop(session: &Session<'_>) -> Error {
    let (engine, meter) = (session.engine, &session.meter);
    loop {
        tokio::time::sleep(POLL).await;
        meter.is_pause_requested.store(engine.reader.is_pausing(&session.id), Ordering::Relaxed);
        if let Ok(reason) = fs_err::read_to_string(engine.folders.cancel_request(&session.id)) {
            return Error::Cancelled(reason);
        }
        if meter.overrun() >= GRACE
            && let Err(pause) = meter.require_time_left()
        {
            return pause;
        }
    }
}
