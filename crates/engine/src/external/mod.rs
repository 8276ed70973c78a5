//! What lies outside a run: GitHub, the user's hosts, and other tools' files.

mod github;
mod hosts;
mod original;
pub(crate) mod publish;
mod registry;
pub(crate) mod specs;
