//! Project detection, running checks, reading their reports, and the trees of the guard run.

pub mod browser;
mod collect;
mod config;
mod dependencies;
mod detect;
mod guard;
mod material;
mod overrides;
mod report;
mod runner;
mod survey;
mod tree;

use ouroboros_core::document::Problem;

pub use self::collect::{Collected, left_out_folder};
pub use self::config::{Allowances, CheckoutConfig, PreparedCheckout};
pub use self::detect::detect;
pub use self::guard::{Guard, Scope};
pub use self::overrides::{OVERRIDES, to_toml};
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

/// One word for bash.
fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
