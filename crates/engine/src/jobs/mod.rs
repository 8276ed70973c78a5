//! Work that goes on in a process of its own: starting it, following it, and clearing up after it.

pub(crate) mod activity;
pub(crate) mod cleanup;
pub(crate) mod job;
pub(crate) mod short_job;
