//! Attempts and checks, on this machine or on another.
//!
//! A run gives each to its [`Dispatcher`]. With no pool, that does the work itself. With one, it
//! pushes the files to a git remote and hands a [`Task`] to an [`Executor`], which brings it to a
//! [`PoolWorker`]. Either way, an attempt ends up in `call_worker.rs`.

mod call_worker;
mod dispatch;
mod message;
mod pool;
mod pool_worker;
mod recover;

pub use self::call_worker::OnActivity;
pub(crate) use self::dispatch::Dispatcher;
pub(crate) use self::message::{Assignment, WorkerChoice, WorkerResult};
pub use self::message::{Returned, TASK_VERSION, Task};
pub use self::pool::{Executor, Pool};
pub use self::pool_worker::PoolWorker;
pub(crate) use self::recover::{RecoveredCall, recover_call};
