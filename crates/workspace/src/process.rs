//! A child process with bounded time, silence, output and offspring.

use std::collections::VecDeque;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::task::JoinHandle;
use tokio::time::{Instant, interval_at, sleep};

use crate::platform::Family;
use crate::{Env, TempFolder};

/// Of each stream, this much is kept from its start and again from its end.
const KEPT_BYTES: usize = 4 << 20;
const FLOOD_BYTES: usize = 64 << 20;
const MOST_PROCESSES: usize = 1_000;
const TICK: Duration = Duration::from_millis(500);

#[derive(Debug, Clone)]
pub struct ProcessSpec {
    pub argv: Vec<String>,
    pub env: Env,
    pub stdin: String,
    pub timeout: Duration,
    /// The longest that it may print nothing.
    pub silence: Option<Duration>,
}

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
    pub(crate) family: Family,
    pub(crate) child: Child,
    pub(crate) temp: TempFolder,
    /// Gives the end of its stderr, once that is closed.
    pub(crate) complaints: Option<JoinHandle<String>>,
}

impl Running {
    /// For talking to the process, instead of waiting for its end.
    pub fn pipes(&mut self) -> Option<(ChildStdout, ChildStdin)> {
        let stderr = self.child.stderr.take();
        self.complaints = Some(tokio::spawn(async move {
            let mut said = Capture::default();
            let _ = said.drain(stderr, &AtomicBool::new(false), &mut |_| {}).await;
            said.into_text()
        }));
        self.child.stdout.take().zip(self.child.stdin.take())
    }

    /// How it failed and what it said, if it has just done so.
    pub async fn last_words(&mut self) -> Option<Finished> {
        let ended = async {
            let status = self.child.wait().await.ok().filter(|status| !status.success())?;
            let said = self.complaints.take()?.await.ok()?;
            Some(Finished {
                end: status.code().map_or(End::Killed, End::Exited),
                stdout: String::new(),
                stderr: said,
            })
        };
        tokio::time::timeout(TICK, ended).await.ok()?
    }

    pub(crate) async fn finish(
        self,
        job: &ProcessSpec,
        on_line: &mut (dyn FnMut(&str) + Send),
    ) -> io::Result<Finished> {
        let Self { temp: _temp, mut child, family, .. } = self;
        let (stdin, stdout, stderr) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let spoke = AtomicBool::new(false);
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
                tokio::try_join!(
                    feed,
                    out.drain(stdout, &spoke, on_line),
                    err.drain(stderr, &spoke, &mut ignore)
                )
            });
            let mut open = true;
            let end = tokio::select! {
                biased;
                status = child.wait() => status?.code().map_or(End::Killed, End::Exited),
                () = sleep(job.timeout) => End::TimedOut(job.timeout),
                end = watch(&family, job.silence, &spoke) => end,
                Err(end) = async {
                    let drained = (&mut streams).await;
                    open = false;
                    drained
                } => end,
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
}

async fn watch(family: &Family, silence: Option<Duration>, spoke: &AtomicBool) -> End {
    let mut heard = Instant::now();
    let mut ticks = interval_at(heard + TICK, TICK);
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        ticks.tick().await;
        if spoke.swap(false, Ordering::Relaxed) {
            heard = Instant::now();
        }
        if let Some(limit) = silence.filter(|limit| heard.elapsed() >= *limit) {
            return End::Silent(limit);
        } else if family.size() > MOST_PROCESSES {
            return End::Swarmed;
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
        spoke: &AtomicBool,
        on_line: &mut (dyn FnMut(&str) + Send),
    ) -> Result<(), End> {
        let Some(mut stream) = stream else { return Ok(()) };
        let (mut buffer, mut line) = (vec![0; 64 << 10], Vec::new());
        while let Ok(read @ 1..) = stream.read(&mut buffer).await {
            let bytes = &buffer[..read];
            spoke.store(true, Ordering::Relaxed);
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
