//! The workflows, a module each. Each is a plain async function whose effects are recorded steps.

mod accept;
pub(crate) mod auto;
pub(crate) mod context;
mod evaluate;
pub(crate) mod evolve;
pub(crate) mod follow_up;
pub(crate) mod handover;
pub(crate) mod interview;
mod project;
pub(crate) mod propose_checks;
mod qa;
pub(crate) mod receipt;
pub(crate) mod replay;
mod resume;
pub(crate) mod run;
pub(crate) mod seeds;
mod short_job;
pub(crate) mod supervise;
pub(crate) mod task;
pub(crate) mod try_agents;
pub(crate) mod unstuck;
mod verify;
