//! Runs one check on one tree and says how it ended. It also prepares the checkouts in which
//! checks, workers and roles run, and collects a worker's files afterwards.
//!
//! It knows no language: that is in `ouroboros_toolchains`. Start at [`LocalCheckRunner`].

mod base_checkout;
mod base_results;
pub mod browser;
mod build_cache;
mod built_checkout;
mod cache;
mod checkout_slots;
mod collect;
mod config;
mod confinement;
mod folder_summary;
mod ignored_files;
mod kept_output;
mod machine;
mod outcome;
mod packages;
mod prepared_checkout;
mod progress;
mod runner;
mod running_checks;
mod script;
pub mod server;
pub mod services;
mod setup;
mod written_files;

use ouroboros_core::document::Problem;

pub use self::cache::Cache;
pub use self::collect::{Collected, left_out_folder};
pub use self::config::{Allowances, CheckoutConfig, FoundOnce};
pub use self::confinement::{confinement, temporal_credentials};
pub use self::prepared_checkout::PreparedCheckout;
pub use self::progress::{CheckProgress, CheckWatcher};
pub use self::runner::{CheckOptions, LocalCheckRunner};
pub use self::script::{syntax_error, syntax_error_in};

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
