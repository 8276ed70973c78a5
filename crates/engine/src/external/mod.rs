//! What lies outside a run: GitHub, the user's hosts, a trace collector, and other tools' files.

pub(crate) mod collector;
pub(crate) mod github;
pub(crate) mod hosts;
pub(crate) mod original;
pub(crate) mod publish;
pub(crate) mod pull_requests;
pub(crate) mod registry;
pub(crate) mod review_comments;
pub(crate) mod specs;
