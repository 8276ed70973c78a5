//! A child process with bounded time, silence, output and offspring.

use std::collections::VecDeque;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use ouroboros_core::log::OrLog;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::task::JoinHandle;
use tokio::time::{Instant, interval_at, sleep};

use crate::platform::ProcessGroup;
use crate::{Env, TempFolder};

/// Of each stream, this much is kept from its start and again from its end.
const KEPT_BYTES: usize = 4 << 20;
/// A process that prints more than this to one stream is stopped.
const FLOOD_BYTES: usize = 64 << 20;
/// Whoever watches a process has no use for a flood of lines.
const MOST_WATCHED_LINES: usize = 1 << 20;
/// The most that Linux lets a pipe hold, unless it was set up otherwise.
#[cfg(target_os = "linux")]
const PIPE_BYTES: usize = 1 << 20;
const MOST_PROCESSES: usize = 1_000;
/// How often the silence is measured and the processes are counted.
const TICK: Duration = Duration::from_millis(500);

/// A process to run, and its limits.
#[derive(Debug, Clone)]
pub struct ProcessSpec {
    pub argv: Vec<String>,
    pub env: Env,
    pub stdin: String,
    pub timeout: Duration,
    /// The longest that it may print nothing.
    pub silence: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Output {
    Stdout,
    Stderr,
}

/// How a process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum End {
    #[error("it exited with status {0}")]
    Exited(i32),
    #[error("it was killed by a signal")]
    Killed,
    #[error("it was stopped after {} s", .0.as_secs())]
    TimedOut(Duration),
    #[error("it was stopped after {} s of silence", .0.as_secs())]
    Silent(Duration),
    #[error("it was stopped for printing over {} MiB", FLOOD_BYTES >> 20)]
    Flooded,
    #[error("it was stopped for running over {MOST_PROCESSES} processes")]
    Swarmed,
}

#[derive(Debug, Clone)]
pub struct Finished {
    pub end: End,
    pub stdout: String,
    pub stderr: String,
}

/// A process that has been started. Dropping it ends the process and all that it started.
pub struct Running {
    pub(crate) group: ProcessGroup,
    pub(crate) child: Child,
    pub(crate) temp: TempFolder,
    /// Gives the end of its stderr, once that is closed.
    pub(crate) stderr_reader: Option<JoinHandle<String>>,
}

impl Running {
    /// For talking to the process, instead of waiting for its end.
    pub fn pipes(&mut self) -> Option<(ChildStdout, ChildStdin)> {
        let stderr = self.child.stderr.take();
        self.stderr_reader = Some(tokio::spawn(async move {
            let mut output = CapturedOutput::default();
            let drained = output.drain(stderr, &AtomicBool::new(false), &mut |_| {}).await;
            drained.or_log("a process's stderr is no longer read");
            output.into_text()
        }));
        self.child.stdout.take().zip(self.child.stdin.take())
    }

    /// How it failed and what it printed to stderr, if it has just done so.
    pub async fn failure(&mut self) -> Option<Finished> {
        let ended = async {
            let status = self.child.wait().await.ok().filter(|status| !status.success())?;
            let output = self.stderr_reader.take()?.await.or_log("its stderr is lost")?;
            Some(Finished {
                end: status.code().map_or(End::Killed, End::Exited),
                stdout: String::new(),
                stderr: output,
            })
        };
        tokio::time::timeout(TICK, ended).await.ok()?
    }

    /// Feeds the process its input and waits for its end, or ends it at one of its limits.
    pub(crate) async fn finish(
        self,
        spec: &ProcessSpec,
        on_line: &mut (dyn FnMut(Output, &str) + Send),
    ) -> io::Result<Finished> {
        // The arguments and the input are never logged. They hold prompts and hidden checks.
        let program = spec.argv.first();
        tracing::debug!(program, pid = self.child.id(), "a process has started");
        let began = Instant::now();

        let Self { temp: _temp, mut child, group, .. } = self;
        let (stdin, stdout, stderr) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        // Node drops what it could not yet write when it exits, and that is a host's last event.
        #[cfg(target_os = "linux")]
        if let Some(stdout) = &stdout {
            rustix::pipe::fcntl_setpipe_size(stdout, PIPE_BYTES).or_log("a pipe stays small");
        }
        let has_printed = AtomicBool::new(false);
        let (mut out, mut err) = (CapturedOutput::default(), CapturedOutput::default());
        let end = {
            let on_line = Mutex::new(on_line);
            let tell = |output, line: &str| {
                on_line.lock().unwrap_or_else(PoisonError::into_inner)(output, line);
            };
            let mut on_stdout = |line: &str| tell(Output::Stdout, line);
            let mut on_stderr = |line: &str| tell(Output::Stderr, line);
            let mut streams = std::pin::pin!(async {
                let feed = async {
                    // A program is free to ignore its input.
                    if let Some(mut stdin) = stdin
                        && let Err(error) = stdin.write_all(spec.stdin.as_bytes()).await
                    {
                        tracing::debug!(program, %error, "a process did not read all of its input");
                    }
                    Ok(())
                };
                tokio::try_join!(
                    feed,
                    out.drain(stdout, &has_printed, &mut on_stdout),
                    err.drain(stderr, &has_printed, &mut on_stderr)
                )
            });
            let mut are_streams_open = true;
            let end = tokio::select! {
                biased;
                status = child.wait() => status?.code().map_or(End::Killed, End::Exited),
                () = sleep(spec.timeout) => End::TimedOut(spec.timeout),
                end = watch_limits(&group, spec.silence, &has_printed) => end,
                Err(end) = async {
                    let drained = (&mut streams).await;
                    are_streams_open = false;
                    drained
                } => end,
            };
            drop(group);
            child.wait().await?;
            if are_streams_open {
                // Only a descendant that got away can hold the pipes open now.
                let drained = tokio::time::timeout(Duration::from_secs(2), streams).await;
                if !matches!(drained, Ok(Ok(_))) {
                    tracing::warn!(program, "the end of a process's output is lost");
                }
            }
            end
        };

        let (took, bytes) = (began.elapsed(), out.total + err.total);
        tracing::debug!(program, ?took, ?end, bytes, "a process has ended");
        Ok(Finished { end, stdout: out.into_text(), stderr: err.into_text() })
    }
}

/// Runs a command that tries out a sandbox. Why it fails is of use only to someone debugging.
pub(crate) fn probe_succeeds(command: &mut std::process::Command) -> bool {
    let output = command.output();
    let program = command.get_program().display();
    match &output {
        Ok(output) if output.status.success() => {
            tracing::debug!(%program, "a sandbox probe passed");
        }
        Ok(output) => {
            let stderr = String::from_utf8_lossy(&output.stderr);
            tracing::info!(%program, stderr = stderr.trim(), "a sandbox probe failed");
        }
        Err(error) => tracing::info!(%program, %error, "a sandbox probe could not be run"),
    }
    output.is_ok_and(|output| output.status.success())
}

/// Returns only once the process has been silent for too long, or has started too many others.
async fn watch_limits(
    group: &ProcessGroup,
    silence: Option<Duration>,
    has_printed: &AtomicBool,
) -> End {
    let mut last_output = Instant::now();
    let mut ticks = interval_at(last_output + TICK, TICK);
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        ticks.tick().await;
        if has_printed.swap(false, Ordering::Relaxed) {
            last_output = Instant::now();
        }
        if let Some(limit) = silence.filter(|limit| last_output.elapsed() >= *limit) {
            return End::Silent(limit);
        } else if group.size() > MOST_PROCESSES {
            return End::Swarmed;
        }
    }
}

/// The start and the end of one stream.
#[derive(Default)]
struct CapturedOutput {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: usize,
}

impl CapturedOutput {
    async fn drain(
        &mut self,
        stream: Option<impl AsyncRead + Unpin>,
        has_printed: &AtomicBool,
        on_line: &mut (dyn FnMut(&str) + Send),
    ) -> Result<(), End> {
        let Some(mut stream) = stream else { return Ok(()) };
        let (mut buffer, mut line, mut lines) = (vec![0; 64 << 10], Vec::new(), 0);
        while let Ok(read @ 1..) = stream.read(&mut buffer).await {
            let bytes = &buffer[..read];
            has_printed.store(true, Ordering::Relaxed);
            self.keep(bytes);
            if self.total > FLOOD_BYTES {
                return Err(End::Flooded);
            }
            if lines > MOST_WATCHED_LINES || line.len() > KEPT_BYTES {
                continue;
            }
            for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(piece);
                if line.ends_with(b"\n") {
                    on_line(&String::from_utf8_lossy(&line));
                    line.clear();
                    lines += 1;
                }
            }
        }
        Ok(())
    }

    fn keep(&mut self, bytes: &[u8]) {
        self.total += bytes.len();
        let (head, tail) = bytes.split_at(bytes.len().min(KEPT_BYTES - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.drain(..(self.tail.len() + tail.len()).saturating_sub(KEPT_BYTES));
        self.tail.extend(tail);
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
