//! What makes a workflow durable: steps that are recorded in the journal, and the meter of spend.

mod conclusion;
mod generations;
pub(crate) mod keys;
pub(crate) mod meter;
pub(crate) mod model;
pub(crate) mod session;
