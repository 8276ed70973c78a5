//! What the command line, the MCP server and the terminal UI ask of the engine.
//!
//! Each request is a type and one method of [`Engine`](crate::Engine). The method validates the
//! request, fills in the defaults and records it, and spends nothing. Where work follows, it
//! returns a [`PendingJob`](crate::PendingJob), which the face runs in its own process or hands to
//! another.
//!
//! No part of a request is dropped in silence. If going on without it would do something else than
//! was asked, the request is refused. Otherwise the part is named in the job's notes.

pub(crate) mod auto;
pub(crate) mod choices;
pub(crate) mod follow_up;
pub(crate) mod interview;
pub(crate) mod lineage;
pub(crate) mod review;
pub(crate) mod run;
pub(crate) mod seed;
pub(crate) mod sender;
