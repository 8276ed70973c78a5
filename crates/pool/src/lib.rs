//! Tasks on other machines, through Temporal. Each is one small workflow around one activity, and
//! the loop stays in the engine. Without the feature `temporal`, this only says how to get it.

#[cfg(not(feature = "temporal"))]
mod absent;
#[cfg(feature = "temporal")]
mod coordinator;
#[cfg(feature = "temporal")]
mod server;
#[cfg(feature = "temporal")]
mod worker;
#[cfg(feature = "temporal")]
mod workflow;

#[cfg(not(feature = "temporal"))]
pub use self::absent::{executor, work};
#[cfg(feature = "temporal")]
pub use self::{coordinator::executor, worker::work};
