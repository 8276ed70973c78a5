//! What each operating system does in its own way.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub(crate) use self::system::{Family, is_disk_full, shield};
pub use self::system::{
    become_process, leave_terminal, orphaned, private_file, private_folder, stop_signal,
};

/// Marks every descendant, so that one which leaves the process group can still be found.
pub(crate) const MARK: &str = "OUROBOROS_JOB";
