//! Linux and macOS.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{File, Metadata, Permissions};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use ouroboros_core::log::OrLog;
use rustix::fs::XattrFlags;
use rustix::io::Errno;
use rustix::process::{Pid, Signal, geteuid, getppid};
use tokio::signal::unix::{SignalKind, signal};

use super::MARK;

/// The script of the keeper, which kills the group once we are gone.
///
/// It waits for its input to close, which the kernel does when we end, however we end. It ignores
/// the `kill 0` with which scripts end their own children. If it is given a mark, it also kills
/// each process that has left the group but still has that mark among its variables. macOS
/// shows those only through `ps`, after the arguments, where the keeper has the mark itself.
const KEEPER: &str = r#"trap '' HUP INT TERM; read _
if [ "$1" ] && [ -d /proc/self ]; then
    for file in $(grep -lsxzF "$1" /proc/[0-9]*/environ); do
        pid=${file#/proc/}; kill -9 "${pid%/*}"
    done
elif [ "$1" ]; then
    /bin/ps -axwwE -o pid= -o pgid= -o command= | while read -r pid group words; do
        case "$words " in *" $1 "*) [ "$group" = $$ ] || kill -9 "$pid" ;; esac
    done
fi
kill -9 0"#;

/// A process and all that it starts. They end together, even if we are killed first.
pub(crate) struct ProcessGroup {
    /// Leads the process group. It is there first, so there is no moment without it.
    keeper: Child,
}

impl ProcessGroup {
    /// A `mark` is needed only where neither a process namespace nor a reaper holds the group
    /// together.
    pub(crate) fn new(mark: Option<&str>) -> io::Result<Self> {
        let mut keeper = Command::new("/bin/sh");
        keeper.args([
            "-c",
            KEEPER,
            "ouroboros-keeper",
            &mark.map(|mark| format!("{MARK}={mark}")).unwrap_or_default(),
        ]);
        keeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        Ok(Self { keeper: keeper.spawn()? })
    }

    /// This must be called before a process is started, for it to join the group.
    pub(crate) fn prepare(&self, command: &mut tokio::process::Command) {
        command.process_group(self.id());
    }

    /// This must be called once the process has been started.
    #[expect(clippy::unused_self, clippy::unnecessary_wraps, reason = "only Windows has work here")]
    pub(crate) fn add(&self, _child: &tokio::process::Child) -> io::Result<()> {
        Ok(())
    }

    /// The id of the process group, which is the keeper's own too.
    pub(crate) fn id(&self) -> i32 {
        Pid::from_child(&self.keeper).as_raw_nonzero().get()
    }

    /// How many processes are in the group or descend from it.
    pub(crate) fn size(&self) -> usize {
        let mut children = HashMap::<i32, Vec<i32>>::new();
        let mut members = Vec::new();
        for ProcessIds { pid, parent, group } in processes() {
            if group == self.id() {
                members.push(pid);
            } else {
                children.entry(parent).or_default().push(pid);
            }
        }
        let mut size = 0;
        while let Some(pid) = members.pop() {
            size += 1;
            members.extend(children.remove(&pid).unwrap_or_default());
        }
        size
    }
}

pub(super) struct ProcessIds {
    pub(super) pid: i32,
    pub(super) parent: i32,
    group: i32,
}

pub(super) fn processes() -> Vec<ProcessIds> {
    match std::fs::read_dir("/proc") {
        Ok(entries) => entries.flatten().filter_map(|entry| read_ids(&entry)).collect(),
        Err(_) => processes_from_ps(),
    }
}

fn processes_from_ps() -> Vec<ProcessIds> {
    let listed =
        Command::new("/bin/ps").args(["-Ao", "pid=", "-o", "ppid=", "-o", "pgid="]).output();
    let listed = listed.or_log("the processes cannot be listed").map(|output| output.stdout);
    let read_line = |line: &str| {
        let mut numbers = line.split_whitespace().map(|number| number.parse().ok());
        Some(ProcessIds {
            pid: numbers.next()??,
            parent: numbers.next()??,
            group: numbers.next()??,
        })
    };
    String::from_utf8_lossy(&listed.unwrap_or_default()).lines().filter_map(read_line).collect()
}

/// There are none for an entry that is no process, or for a process that has just ended.
fn read_ids(process: &std::fs::DirEntry) -> Option<ProcessIds> {
    let pid = process.file_name().to_str()?.parse().ok()?;
    // A process chooses its own name, which need not be UTF-8.
    let status = std::fs::read(process.path().join("stat")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let mut fields = status.rsplit_once(") ")?.1.split(' ').skip(1).map(str::parse);
    Some(ProcessIds { pid, parent: fields.next()?.ok()?, group: fields.next()?.ok()? })
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        let group = Pid::from_child(&self.keeper);
        // A check that stopped its whole group must not have stopped the keeper for good.
        log_unless_ended(rustix::process::kill_process(group, Signal::CONT));
        // Waiting closes its input, on which it kills the group.
        self.keeper.wait().or_log("the keeper of a process group could not be awaited");
        // One that ran `kill -9 0` has ended the keeper early.
        log_unless_ended(rustix::process::kill_process_group(group, Signal::KILL));
    }
}

/// Logs a signal that could not be sent. A process that has ended already is no fault.
pub(super) fn log_unless_ended(sent: rustix::io::Result<()>) {
    if let Err(error) = sent
        && error != Errno::SRCH
    {
        tracing::warn!(%error, "a signal could not be sent");
    }
}

/// Keeps Ctrl-C from a process that must finish.
pub(crate) fn shield_from_ctrl_c(command: &mut Command) {
    command.process_group(0);
}

/// Ends a [shielded](shield_from_ctrl_c) process and its children.
pub(crate) fn kill_group(leader: u32) {
    if let Some(group) = i32::try_from(leader).ok().and_then(Pid::from_raw) {
        log_unless_ended(rustix::process::kill_process_group(group, Signal::KILL));
    }
}

pub(crate) fn path_from_bytes(bytes: Vec<u8>) -> PathBuf {
    OsString::from_vec(bytes).into()
}

pub(crate) fn mode(about: &Metadata) -> u32 {
    about.mode() & 0o7777
}

pub(crate) fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs_err::set_permissions(path, Permissions::from_mode(mode))
}

/// Gives a file the owner, the group and the extended attributes, ACLs among them, of the one that
/// it replaces. Each is carried as far as we may: only root can give a file away.
pub(crate) fn inherit_from(replaced: &Path, file: &Path) {
    let Some(theirs) = replaced.symlink_metadata().ok().filter(Metadata::is_file) else { return };
    // The group is set by itself, since that may be allowed where the owner is not.
    chown(file, None, Some(theirs.gid())).or_log("a file's group could not be kept");
    chown(file, Some(theirs.uid()), None).or_log("a file's owner could not be kept");

    let mut names = [0; 4 << 10];
    let listed = rustix::fs::listxattr(replaced, &mut names[..]);
    let length = listed.or_log("a file's extended attributes cannot be listed").unwrap_or(0);
    // Privileges were granted to the old content, and writing to the file would have ended them
    // too.
    let is_carried = |name: &&[u8]| !name.is_empty() && *name != b"security.capability";
    for name in names[..length].split(|byte| *byte == 0).filter(is_carried) {
        let mut value = vec![0; 64 << 10];
        let carried = rustix::fs::getxattr(replaced, name, &mut value[..]).and_then(|length| {
            rustix::fs::setxattr(file, name, &value[..length], XattrFlags::empty())
        });
        carried.or_log("an extended attribute could not be kept");
    }
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    fs_err::os::unix::fs::symlink(target, link)
}

/// Returns once these files and folders, which are on one disk, would survive a power cut.
pub(crate) fn sync(paths: &[PathBuf]) -> io::Result<()> {
    // One call for the whole disk is far quicker than thousands, but waits for everybody's writes.
    #[cfg(target_os = "linux")]
    if let Some(any) = paths.get(100) {
        return Ok(rustix::fs::syncfs(File::open(any)?)?);
    }
    paths.iter().try_for_each(|path| Ok(rustix::fs::fsync(fs_err::File::open(path)?)?))
}

/// A lock that shows the folder to be in use. Some file systems have none.
pub(crate) fn lock_folder(path: &Path) -> Option<File> {
    File::open(path).ok().filter(|folder| folder.lock().is_ok())
}

pub(crate) fn is_own_unlocked_folder(path: &Path) -> bool {
    let is_own = |about: Metadata| about.is_dir() && about.uid() == geteuid().as_raw();
    path.symlink_metadata().is_ok_and(is_own)
        && File::open(path).is_ok_and(|folder| folder.try_lock().is_ok())
}

pub fn is_disk_full(folder: &Path) -> bool {
    rustix::fs::statvfs(folder).is_ok_and(|disk| disk.f_bavail * disk.f_frsize < 1 << 20)
}

/// For its owner alone, and so is any folder above it that is missing.
pub fn private_folder(path: &Path) -> io::Result<()> {
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// A new file, for its owner alone.
pub fn private_file(path: &Path) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(0o600).open(path)
}

/// From here on, closing the terminal does not end this process.
pub fn leave_terminal() -> io::Result<()> {
    Ok(rustix::process::setsid().map(drop)?)
}

/// From here on, a terminal that closes does not end this process, which is about to end by itself.
pub fn outlast_terminal() -> io::Result<()> {
    signal(SignalKind::hangup()).map(drop)
}

/// Returns only if it fails. The new process is named `ouroboros`, whatever this one is.
pub fn become_process(command: &mut Command) -> io::Error {
    command.arg0("ouroboros").exec()
}

/// Ends when we are asked to stop.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Ends when the process that started us has.
pub async fn orphaned() {
    let parent = getppid();
    #[cfg(target_os = "linux")]
    if let Some(watch) = parent.and_then(|parent| {
        rustix::process::pidfd_open(parent, rustix::process::PidfdFlags::empty()).ok()
    }) {
        use rustix::event::{PollFd, PollFlags, poll};
        // Sleeps in the kernel until the parent has ended, so that an idle server never wakes.
        let wait = move || poll(&mut [PollFd::new(&watch, PollFlags::IN)], None);
        let waited = tokio::task::spawn_blocking(wait).await;
        tracing::debug!(?waited, "the wait for our parent process has ended");
    }
    while getppid() == parent {
        tokio::time::sleep(std::time::Duration::from_secs(5)).await;
    }
}

#[cfg(test)]
mod tests {
    use rustix::process::{getpgrp, getpid};

    use super::*;

    #[test]
    fn ps_knows_this_process_as_the_system_does() {
        let own = [getpid(), getppid().unwrap(), getpgrp()].map(|id| id.as_raw_nonzero().get());
        assert!(processes_from_ps().iter().any(|ids| [ids.pid, ids.parent, ids.group] == own));
    }
}
