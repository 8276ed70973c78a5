//! Snapshots, checkouts and merges with git; child processes; the sandbox.

mod checkout;
mod git;
mod memo;
mod merge;
pub mod platform;
mod process;
mod remote;
mod repository;
mod sandbox;

use std::collections::BTreeMap;

pub use self::checkout::{Checkout, Litter, copy_folder, remove};
pub use self::merge::Merged;
pub use self::process::{End, Finished, Job, Running};
pub use self::remote::Remote;
pub use self::repository::{Change, Edit, Entry, Files, Repository};
pub use self::sandbox::{Mechanism, Mount, Policy, Sandbox};

/// Environment variables.
pub type Env = BTreeMap<String, String>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("git cannot be started: {0}\nInstall git and put it on PATH.")]
    NoGit(std::io::Error),
    #[error("`git {command}` failed: {message}")]
    Git { command: String, message: String },
    #[error("no git repository tracks {}", .0.display())]
    Untracked(std::path::PathBuf),
    #[error("these files have changed in a way that conflicts: {}\nNothing was written. Undo or move those changes, or merge the branch by hand.", .0.join(", "))]
    Conflict(Vec<String>),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

pub type Result<T> = std::result::Result<T, Error>;
