//! A process above a job that ends all of the job's descendants, where no namespace does so.
//!
//! A daemon can leave its process group and clear its variables, but it cannot choose its parent.
//! Linux gives every orphan to the nearest subreaper above it, and this process is one.
//!
//! A reaper shares the job's stderr, so the debug log is never started in it.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Duration;

use ouroboros_core::log::OrLog;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{self, Pid, PidfdFlags, Signal, WaitOptions, WaitStatus};

use super::ProcessGroup;
use super::system::{log_unless_ended, processes};

/// The first argument of a program that is to be a reaper. The keeper's id and the job follow.
const FLAG: &str = "--reap-for";
/// What a shell ends with when it cannot start a command.
const NOT_STARTED: u8 = 127;

pub(crate) fn wrapper(program: &Path, group: &ProcessGroup) -> Vec<OsString> {
    vec![program.into(), FLAG.into(), group.id().to_string().into()]
}

/// Runs the job that `arguments` name, if they ask for a reaper, and ends as the job did.
pub fn serve(arguments: &[OsString]) -> Option<ExitCode> {
    let [_, flag, keeper, program, rest @ ..] = arguments else { return None };
    let keeper = Pid::from_raw(keeper.to_str().filter(|_| flag == FLAG)?.parse().ok()?)?;
    let ended = run(Command::new(program).args(rest), keeper);
    end_descendants();
    Some(match ended.map(WaitStatus::exit_status) {
        Ok(Some(status)) => ExitCode::from(u8::try_from(status).unwrap_or(u8::MAX)),
        Ok(None) => {
            // The job was killed by a signal, and whoever waits for us must see the same.
            log_unless_ended(process::kill_process(process::getpid(), Signal::KILL));
            ExitCode::FAILURE
        }
        Err(error) => {
            let message = format!("{} cannot be run: {error}\n", program.display());
            io::stderr().write_all(message.as_bytes()).or_log("stderr is closed");
            ExitCode::from(NOT_STARTED)
        }
    })
}

fn run(job: &mut Command, keeper: Pid) -> io::Result<WaitStatus> {
    process::set_child_subreaper(Some(process::getpid()))?;
    // The keeper kills its whole group, and we must outlive that.
    process::setpgid(None, None)?;
    let job = Pid::from_child(&job.process_group(keeper.as_raw_nonzero().get()).spawn()?);
    std::thread::spawn(move || {
        wait_for_end_of(keeper);
        // The keeper has done this already, unless the job itself has left the group.
        log_unless_ended(process::kill_process(job, Signal::KILL));
    });
    loop {
        match process::wait(WaitOptions::empty()) {
            Ok(Some((ended, status))) if ended == job => return Ok(status),
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
}

fn wait_for_end_of(keeper: Pid) {
    if let Ok(watch) = process::pidfd_open(keeper, PidfdFlags::empty()) {
        while poll(&mut [PollFd::new(&watch, PollFlags::IN)], None) == Err(Errno::INTR) {}
        return;
    }
    while process::test_kill_process(keeper) != Err(Errno::SRCH) {
        std::thread::sleep(Duration::from_millis(100));
    }
}

/// Kills our children. Theirs then become ours, and so on until there is none that we may kill.
fn end_descendants() {
    let own = process::getpid().as_raw_nonzero().get();
    while !matches!(process::wait(WaitOptions::NOHANG), Err(Errno::CHILD)) {
        let children = processes().into_iter().filter(|ids| ids.parent == own);
        let killed: Vec<_> = children
            .filter_map(|ids| Pid::from_raw(ids.pid))
            .filter(|child| process::kill_process(*child, Signal::KILL).is_ok())
            .collect();
        if killed.is_empty() {
            return;
        }
        for child in killed {
            process::waitpid(Some(child), WaitOptions::empty()).or_log("a child was not reaped");
        }
    }
}
