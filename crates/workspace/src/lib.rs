//! Snapshots, checkouts and merges with git; writing the user's files; child processes; and the
//! sandbox.

mod apply;
mod as_user;
mod background;
mod blobs;
mod checkout;
mod comparison;
mod error;
mod folder;
mod git;
mod git_config;
mod history;
mod holding;
mod index;
mod memo;
mod merge;
pub mod name;
pub mod nesting;
pub mod platform;
mod process;
mod refs;
mod remote;
mod repository;
mod sandbox;
mod snapshot;
mod tree_files;

use std::collections::BTreeMap;

pub use self::apply::{AppliedFiles, ApplyRecord, FilesLock, Interrupted, WorkToApply};
pub use self::as_user::{IndexUpdate, NewCommit, UsersRemote};
pub use self::background::in_background;
pub use self::checkout::{BasePack, Captured, Checkout, CheckoutChanges};
pub use self::comparison::{ComparedFile, Comparison, Hunk, LineChange};
pub use self::error::{Error, Result};
pub use self::folder::{
    TempFolder, abandoned_temp_folders, copy, removals_done, remove, remove_later,
    remove_later_if_empty,
};
pub use self::history::free_history;
pub use self::index::NEVER_SOURCE;
pub use self::merge::Merged;
pub use self::process::{End, Finished, Output, ProcessSpec, Running};
pub use self::refs::Ref;
pub use self::remote::Remote;
pub use self::repository::{FileChange, Repository, TreeEdit, TreeEntry, TreeListing};
pub use self::sandbox::{Mechanism, Mount, Protection, Sandbox, SandboxPolicy};
pub use self::snapshot::Snapshot;
pub use self::tree_files::TreeFiles;

/// Environment variables.
pub type Env = BTreeMap<String, String>;
