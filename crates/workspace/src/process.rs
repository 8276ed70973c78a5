//! A child process with bounded time and output, which leaves no descendant behind.

use std::collections::VecDeque;
use std::io;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use crate::Env;

/// Of each stream, this much is kept from its start and again from its end.
const KEPT_BYTES: usize = 8 << 20;
const FLOOD_BYTES: usize = 256 << 20;
/// Marks every descendant, so that one which leaves the process group can still be found.
const MARK: &str = "OUROBOROS_JOB";

#[derive(Debug, Clone)]
pub struct Job {
    pub argv: Vec<String>,
    pub env: Env,
    pub stdin: String,
    pub timeout: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum End {
    Exited(i32),
    Killed,
    TimedOut(Duration),
    Flooded,
}

impl std::fmt::Display for End {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Exited(status) => write!(f, "it exited with status {status}"),
            Self::Killed => write!(f, "it was killed by a signal"),
            Self::TimedOut(limit) => write!(f, "it was stopped after {} s", limit.as_secs()),
            Self::Flooded => {
                write!(f, "it was stopped for printing over {} MiB", FLOOD_BYTES >> 20)
            }
        }
    }
}

#[derive(Debug, Clone)]
pub struct Finished {
    pub end: End,
    pub stdout: String,
    pub stderr: String,
}

/// `wrapper` is the sandbox's own program and arguments, if it has any.
pub(crate) fn command(
    wrapper: Vec<std::ffi::OsString>,
    job: &Job,
    mark: &str,
) -> io::Result<Command> {
    let mut argv = wrapper.into_iter().chain(job.argv.iter().map(Into::into));
    let mut command = Command::new(argv.next().ok_or(io::ErrorKind::InvalidInput)?);
    command.args(argv).env_clear().envs(&job.env).env(MARK, mark).process_group(0);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Ok(command)
}

pub(crate) async fn supervise(
    mut child: Child,
    job: &Job,
    mark: &str,
    on_line: &mut (dyn FnMut(&str) + Send),
) -> io::Result<Finished> {
    let family =
        Family { group: child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)), mark };
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (mut out, mut err) = (Capture::default(), Capture::default());
    let end = {
        let mut ignore = |_: &str| {};
        let mut streams = std::pin::pin!(async {
            let feed = async {
                // A program is free to ignore its input.
                if let Some(mut stdin) = stdin {
                    let _ = stdin.write_all(job.stdin.as_bytes()).await;
                }
                Ok(())
            };
            tokio::try_join!(feed, out.drain(stdout, on_line), err.drain(stderr, &mut ignore))
        });
        let mut open = true;
        let mut deadline = std::pin::pin!(tokio::time::sleep(job.timeout));
        let end = loop {
            tokio::select! {
                status = child.wait() => break status?.code().map_or(End::Killed, End::Exited),
                () = &mut deadline => break End::TimedOut(job.timeout),
                drained = &mut streams, if open => {
                    open = false;
                    if let Err(end) = drained {
                        break end;
                    }
                }
            }
        };
        drop(family);
        child.wait().await?;
        if open {
            // Only a descendant that got away can hold the pipes open now.
            let _ = tokio::time::timeout(Duration::from_secs(2), streams).await;
        }
        end
    };
    Ok(Finished { end, stdout: out.into_text(), stderr: err.into_text() })
}

/// Ends a process and all that it started when dropped, so that cancelling a run does too.
struct Family<'a> {
    group: Option<Pid>,
    mark: &'a str,
}

impl Drop for Family<'_> {
    fn drop(&mut self) {
        if let Some(group) = self.group {
            let _ = rustix::process::kill_process_group(group, Signal::KILL);
        }
        let mark = format!("{MARK}={}", self.mark);
        for process in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
            let pid = process.file_name().to_str().and_then(|id| Pid::from_raw(id.parse().ok()?));
            let Some(pid) = pid else { continue };
            let environment = std::fs::read(process.path().join("environ")).unwrap_or_default();
            if environment.split(|byte| *byte == 0).any(|entry| entry == mark.as_bytes()) {
                let _ = rustix::process::kill_process(pid, Signal::KILL);
            }
        }
    }
}

#[derive(Default)]
struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: usize,
}

impl Capture {
    async fn drain(
        &mut self,
        stream: Option<impl AsyncRead + Unpin>,
        on_line: &mut (dyn FnMut(&str) + Send),
    ) -> Result<(), End> {
        let Some(mut stream) = stream else { return Ok(()) };
        let (mut buffer, mut line) = (vec![0; 64 << 10], Vec::new());
        while let Ok(read @ 1..) = stream.read(&mut buffer).await {
            let bytes = &buffer[..read];
            self.keep(bytes);
            if self.total > FLOOD_BYTES {
                return Err(End::Flooded);
            }
            // Lines only feed the progress display, which has no use for a flood.
            if self.total > KEPT_BYTES {
                continue;
            }
            for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(piece);
                if line.ends_with(b"\n") {
                    on_line(&String::from_utf8_lossy(&line));
                    line.clear();
                }
            }
        }
        Ok(())
    }

    fn keep(&mut self, bytes: &[u8]) {
        self.total += bytes.len();
        let (head, tail) = bytes.split_at(bytes.len().min(KEPT_BYTES - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(tail);
        self.tail.drain(..self.tail.len().saturating_sub(KEPT_BYTES));
    }

    fn into_text(mut self) -> String {
        let missing = self.total - self.head.len() - self.tail.len();
        if missing > 0 {
            self.head.extend(format!("\n[{missing} bytes left out]\n").bytes());
        }
        self.head.extend(self.tail);
        String::from_utf8_lossy(&self.head).into_owned()
    }
}
