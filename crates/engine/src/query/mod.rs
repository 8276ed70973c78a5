//! Read-only views, folded from the journal.

pub(crate) mod auto;
pub(crate) mod inspect;
pub(crate) mod interview;
pub(crate) mod lineage;
pub(crate) mod listing;
pub(crate) mod report;
mod runs;
mod trace;
