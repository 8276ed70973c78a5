//! Windows. This is type-checked, and has never been run.

use std::fs::File;
use std::io;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::Command;

use win32job::{ExtendedLimitInfo, Job};

const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

/// A process and all that it starts. The system ends them when our handle closes, however we end.
pub(crate) struct Family(Job);

impl Family {
    pub(crate) fn found(_mark: Option<&str>) -> io::Result<Self> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close());
        job.map(Self).map_err(io::Error::other)
    }

    #[expect(clippy::unused_self, reason = "on Windows a process joins after its start")]
    pub(crate) fn invite(&self, command: &mut tokio::process::Command) {
        command.creation_flags(CREATE_NEW_PROCESS_GROUP).kill_on_drop(true);
    }

    pub(crate) fn admit(&self, child: &tokio::process::Child) -> io::Result<()> {
        let joined = child.raw_handle().map(|handle| self.0.assign_process(handle as isize));
        joined.transpose().map(drop).map_err(io::Error::other)
    }

    pub(crate) fn size(&self) -> usize {
        self.0.query_process_id_list().map_or(0, |members| members.len())
    }
}

pub(crate) fn shield(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

pub(crate) fn is_disk_full(_folder: &Path) -> bool {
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
