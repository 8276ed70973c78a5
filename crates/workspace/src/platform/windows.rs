//! Windows. This is type-checked, and has never been run.

use std::fs::{File, Metadata};
use std::io;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use win32job::{ExtendedLimitInfo, Job};

const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

/// A process and all that it starts. The system ends them when our handle closes, however we end.
pub(crate) struct ProcessGroup(Job);

impl ProcessGroup {
    pub(crate) fn new(_mark: Option<&str>) -> io::Result<Self> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close());
        job.map(Self).map_err(io::Error::other)
    }

    #[expect(clippy::unused_self, reason = "on Windows a process joins after its start")]
    pub(crate) fn prepare(&self, command: &mut tokio::process::Command) {
        command.creation_flags(CREATE_NEW_PROCESS_GROUP).kill_on_drop(true);
    }

    pub(crate) fn add(&self, child: &tokio::process::Child) -> io::Result<()> {
        let joined = child.raw_handle().map(|handle| self.0.assign_process(handle as isize));
        joined.transpose().map(drop).map_err(io::Error::other)
    }

    pub(crate) fn size(&self) -> usize {
        self.0.query_process_id_list().map_or(0, |members| members.len())
    }
}

pub(crate) fn shield_from_ctrl_c(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

/// The process is left to end by itself.
pub(crate) fn kill_group(_leader: u32) {}

/// Git for Windows has only names in UTF-8.
#[expect(clippy::needless_pass_by_value, reason = "on Unix the bytes become the path")]
pub(crate) fn path_from_bytes(bytes: Vec<u8>) -> PathBuf {
    String::from_utf8_lossy(&bytes).into_owned().into()
}

pub(crate) fn mode(about: &Metadata) -> u32 {
    if about.permissions().readonly() { 0o555 } else { 0o755 }
}

pub(crate) fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let mut permissions = fs_err::metadata(path)?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    fs_err::set_permissions(path, permissions)
}

/// A new file inherits its folder's rights.
pub(crate) fn inherit_from(_replaced: &Path, _file: &Path) {}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::windows::fs::symlink_file(target, link)
}

/// A folder cannot be flushed here, nor a file that is read-only.
pub(crate) fn sync(paths: &[PathBuf]) -> io::Result<()> {
    let files = paths.iter().filter_map(|path| File::options().write(true).open(path).ok());
    files.into_iter().try_for_each(|file| file.sync_all())
}

/// A folder cannot be locked here, so none is ever taken for abandoned.
pub(crate) fn lock_folder(_path: &Path) -> Option<File> {
    None
}

pub(crate) fn is_own_unlocked_folder(_path: &Path) -> bool {
    false
}

pub fn is_disk_full(_folder: &Path) -> bool {
    false
}

/// A user's profile is theirs alone already.
pub fn private_folder(path: &Path) -> io::Result<()> {
    std::fs::create_dir_all(path)
}

pub fn private_file(path: &Path) -> io::Result<File> {
    File::create_new(path)
}

/// A job ends with the console that started it.
pub fn leave_terminal() -> io::Result<()> {
    Ok(())
}

/// Closing a console ends its processes.
pub fn outlast_terminal() -> io::Result<()> {
    Ok(())
}

pub fn become_process(command: &mut Command) -> io::Error {
    match command.status() {
        Ok(status) => std::process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    }
}

pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}

/// The end of our input is the only sign.
pub async fn orphaned() {
    std::future::pending().await
}
