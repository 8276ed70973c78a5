//! What makes a workflow durable: steps that are recorded in the journal, and the meter of spend.

pub(crate) mod attempt_record;
mod conclusion;
mod generations;
pub(crate) mod keys;
pub(crate) mod meter;
pub(crate) mod model;
pub(crate) mod recovery;
pub(crate) mod reply;
pub(crate) mod session;
