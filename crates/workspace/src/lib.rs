//! Snapshots, checkouts and merges with git; child processes; the sandbox.

mod apply;
mod checkout;
mod git;
mod process;
mod repository;
mod sandbox;

use std::collections::BTreeMap;

pub use self::checkout::{Checkout, copy_folder};
pub use self::process::{End, Finished, Job};
pub use self::repository::{Change, Edit, Entry, Repository};
pub use self::sandbox::{Mechanism, Mount, Policy, Sandbox};

/// Environment variables.
pub type Env = BTreeMap<String, String>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("git cannot be started: {0}\nInstall git and put it on PATH.")]
    NoGit(std::io::Error),
    #[error("`git {command}` failed: {message}")]
    Git { command: String, message: String },
    #[error("these files have changed in a way that conflicts: {}", .0.join(", "))]
    Conflict(Vec<String>),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

pub type Result<T> = std::result::Result<T, Error>;
