//! A process and all that it starts. They end together, even if we are killed first.

use std::collections::HashMap;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal};

/// Marks every descendant, so that one which leaves the process group can still be found.
pub(crate) const MARK: &str = "OUROBOROS_JOB";

/// Waits for its input to close, which the kernel does when we end, however we end.
const KEEPER: &str = r#"read _
for file in $([ "$1" ] && grep -lsxzF "$1" /proc/[0-9]*/environ); do pid=${file#/proc/}; kill -9 "${pid%/*}"; done
kill -9 0"#;

pub(crate) struct Family {
    /// Leads the process group. It is there first, so there is no moment without it.
    keeper: Child,
}

impl Family {
    /// A `mark` is needed only where no process namespace holds the family together.
    pub(crate) fn found(mark: Option<&str>) -> io::Result<Self> {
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

    pub(crate) fn group(&self) -> i32 {
        Pid::from_child(&self.keeper).as_raw_nonzero().get()
    }

    /// How many processes are in the group or descend from it. Nothing is counted without `/proc`.
    pub(crate) fn size(&self) -> usize {
        let (mut children, mut members) = (HashMap::<i32, Vec<i32>>::new(), Vec::new());
        for (pid, parent, group) in
            std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|e| lineage(&e))
        {
            if group == self.group() {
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

/// A process's id, its parent's and its group's.
fn lineage(process: &std::fs::DirEntry) -> Option<(i32, i32, i32)> {
    let pid = process.file_name().to_str()?.parse().ok()?;
    let status = std::fs::read_to_string(process.path().join("stat")).ok()?;
    let mut fields = status.rsplit_once(") ")?.1.split(' ').skip(1).map(str::parse);
    Some((pid, fields.next()?.ok()?, fields.next()?.ok()?))
}

impl Drop for Family {
    fn drop(&mut self) {
        let group = Pid::from_child(&self.keeper);
        // A check that stopped its whole group must not have stopped the keeper for good.
        let _ = rustix::process::kill_process(group, Signal::CONT);
        let _ = self.keeper.wait();
        // One that ran `kill 0` has ended the keeper early.
        let _ = rustix::process::kill_process_group(group, Signal::KILL);
    }
}
