//! What a model's role gets of the project: a brief, an excerpt, and a checkout to stand in.

mod activity;
mod agent_files;
mod brief;
mod excerpts;
mod place;

pub(crate) use self::activity::ActivityReporter;
pub(crate) use self::agent_files::ProjectNotes;
pub(crate) use self::brief::Brief;
pub(crate) use self::excerpts::{CodeIndexes, ExcerptRequest};
pub(crate) use self::place::{Place, RoleCheckout};
