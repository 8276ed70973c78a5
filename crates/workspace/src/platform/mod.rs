//! What each operating system does in its own way.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

#[cfg(target_os = "linux")]
pub mod reaper;

pub(crate) use self::system::{
    ProcessGroup, inherit_from, is_own_unlocked_folder, kill_group, lock_folder, mode,
    path_from_bytes, set_mode, shield_from_ctrl_c, sync,
};
pub use self::system::{
    become_process, is_disk_full, leave_terminal, orphaned, outlast_terminal, private_file,
    private_folder, stop_signal, symlink,
};

/// Marks every descendant, so that one which leaves the process group can still be found.
pub(crate) const MARK: &str = "OUROBOROS_JOB";
