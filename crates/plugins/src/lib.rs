//! Plugins in the format of Python Ouroboros: other programs, run as commands of ours.
//!
//! A scope is consent, not confinement. A plugin runs with all of the user's rights.

mod files;
mod invoke;
mod manifest;
mod store;

use ouroboros_core::document::Problem;

pub use self::files::discover;
pub use self::invoke::{PluginCall, PluginOutput};
pub use self::manifest::PluginManifest;
pub use self::store::{Plugin, PluginStore, Trust};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Input(#[from] Problem),
    /// It lacks the user's consent, or a hook has refused.
    #[error(transparent)]
    Blocked(Problem),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Git(#[from] ouroboros_workspace::Error),
}

pub type Result<T> = std::result::Result<T, Error>;
