//! Project detection, running checks, reading their reports, and the trees of the guard run.

pub mod browser;
mod collect;
mod config;
mod dependencies;
mod guard;
mod report;
mod runner;
mod survey;
mod tree;

use ouroboros_core::document::Problem;
use ouroboros_core::mechanical::Project;
use ouroboros_toolchains::ProjectFiles;
pub use ouroboros_toolchains::{OVERRIDES, to_toml};

pub use self::collect::{Collected, left_out_folder};
pub use self::config::{Allowances, CheckoutConfig, PreparedCheckout};
pub use self::guard::{Guard, Scope};
pub use self::runner::LocalCheckRunner;
pub use self::survey::{numbered_survey, survey};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Input(#[from] Problem),
    #[error(transparent)]
    Workspace(#[from] ouroboros_workspace::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

pub type Result<T> = std::result::Result<T, Error>;

impl From<ouroboros_toolchains::Error> for Error {
    fn from(error: ouroboros_toolchains::Error) -> Self {
        match error {
            ouroboros_toolchains::Error::Input(problem) => problem.into(),
            ouroboros_toolchains::Error::Workspace(error) => error.into(),
        }
    }
}

/// [`ouroboros_toolchains::detect`], with this crate's error.
pub fn detect(base: &dyn ProjectFiles, tree: &dyn ProjectFiles) -> Result<Project> {
    Ok(ouroboros_toolchains::detect(base, tree)?)
}

/// One word for bash.
fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
