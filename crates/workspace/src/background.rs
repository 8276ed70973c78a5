//! Blocking work on a thread of its own, which ends soon after its future is dropped.

use std::cell::OnceCell;
use std::io::{self, Write};
use std::process::{Command, Output, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use crate::platform;

thread_local! {
    /// It is set only on the threads that [`in_background`] starts.
    static OWN_WORK: OnceCell<Arc<Mutex<BackgroundWork>>> = const { OnceCell::new() };
}

#[derive(Default)]
struct BackgroundWork {
    is_abandoned: bool,
    /// The process that the thread is waiting for.
    child: Option<u32>,
}

/// Abandons the task when it is dropped, and waits, so that no work outlives whoever asked for it.
struct Supervisor {
    task: Arc<Mutex<BackgroundWork>>,
    thread: Option<JoinHandle<()>>,
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        {
            let mut task = lock(&self.task);
            task.is_abandoned = true;
            task.child.into_iter().for_each(platform::kill_group);
        }
        if self.thread.take().is_some_and(|thread| thread.join().is_err()) {
            tracing::warn!("a background thread has panicked");
        }
    }
}

/// Leaves the engine's thread free for signals, limits and pipes while `work` is done.
///
/// If the future is dropped, the child process that `work` is waiting for is killed, and it can
/// start no other. A long loop of its own should call [`fail_if_abandoned`].
pub async fn in_background<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    let task = Arc::default();
    let shared = Arc::clone(&task);
    let thread = std::thread::spawn(move || {
        OWN_WORK.with(|own| {
            own.get_or_init(|| shared);
        });
        if sender.send(work()).is_err() {
            tracing::debug!("background work has ended, and nobody waits for it any longer");
        }
    });
    let _supervisor = Supervisor { task, thread: Some(thread) };
    // The thread has printed its own panic, which is the only way for it to send nothing.
    receiver.await.unwrap_or_else(|error| std::panic::resume_unwind(Box::new(error)))
}

/// Fails if this thread's work is no longer wanted.
pub(crate) fn fail_if_abandoned() -> io::Result<()> {
    if current().is_some_and(|task| lock(&task).is_abandoned) {
        return Err(io::Error::new(io::ErrorKind::Interrupted, "it was stopped"));
    }
    Ok(())
}

/// Runs a command to its end. Ctrl-C does not reach it: whether it stops is for us to decide.
pub(crate) fn output(command: &mut Command, input: &[u8]) -> io::Result<Output> {
    platform::shield_from_ctrl_c(command);
    let stdin = if input.is_empty() { Stdio::null() } else { Stdio::piped() };
    command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
    let task = current().unwrap_or_default();
    let mut child = {
        let mut task = lock(&task);
        if task.is_abandoned {
            return Err(io::ErrorKind::Interrupted.into());
        }
        let child = command.spawn()?;
        task.child = Some(child.id());
        child
    };
    let output = std::thread::scope(|scope| {
        if let Some(mut stdin) = child.stdin.take() {
            // If it stops reading, its exit status has the reason.
            scope.spawn(move || stdin.write_all(input));
        }
        child.wait_with_output()
    });
    lock(&task).child = None;
    output
}

fn current() -> Option<Arc<Mutex<BackgroundWork>>> {
    OWN_WORK.with(|task| task.get().cloned())
}

fn lock(task: &Mutex<BackgroundWork>) -> MutexGuard<'_, BackgroundWork> {
    task.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn dropped_work_loses_its_child_and_can_start_no_other() {
        let (sender, receiver) = std::sync::mpsc::channel();
        let folder = tempfile::tempdir().unwrap();
        let started = folder.path().join("started");
        let mut sleeper = Command::new("sh");
        sleeper.args(["-c", r#"touch "$0"; sleep 600"#]).arg(&started);
        let work = in_background(move || {
            let was_killed = output(&mut sleeper, b"").unwrap().status.code().is_none();
            sender.send((was_killed, output(&mut Command::new("true"), b"").is_err())).unwrap();
        });
        let has_started = async {
            while !started.exists() {
                tokio::time::sleep(std::time::Duration::from_millis(5)).await;
            }
        };
        tokio::select! {
            () = work => panic!("it ended by itself"),
            () = has_started => {}
        }
        assert_eq!(receiver.try_recv(), Ok((true, true)));
    }
}
