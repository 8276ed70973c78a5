//! Running a job here or in a process of its own, stopping it, and clearing up after it.

pub(crate) mod cleanup;
mod notify;
mod pending;

use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use ouroboros_core::document::Problem;
use ouroboros_core::event::ProcessAttached;
use ouroboros_core::id::SessionId;
use ouroboros_core::text;

pub use self::pending::PendingJob;
use crate::folders::{OWN_NAMES, paths_in};
use crate::workflow::supervise::POLL;
use crate::{Engine, Error, Face, JobKind, JobReport, Result, Sender, State};

/// What the journal says of a cancellation for which the user gave no reason.
pub const DEFAULT_CANCEL_REASON: &str = "the user asked for it";
/// How long a cancelled job has to end its processes.
const TIME_TO_END: Duration = Duration::from_secs(30);

/// Starts and stops the work that requests have recorded.
#[derive(Clone, Copy)]
pub struct Jobs<'a> {
    engine: &'a Engine,
}

impl Engine {
    pub fn jobs(&self) -> Jobs<'_> {
        Jobs { engine: self }
    }
}

impl Jobs<'_> {
    /// Takes a job to its end in this process, with the agents that the engine was opened with.
    pub async fn run(self, job: &PendingJob) -> Result<JobReport> {
        // Asking for the end of a job that has ended already is no news.
        let events = || self.engine.reader.job_events(&job.id).map(|all| all.records.len()).ok();
        let has_listener = !self.engine.settings.notify_command.is_empty();
        let before = has_listener.then(events);
        let ended = Box::pin(self.resume(job)).await;
        if before.is_some_and(|before| before != events()) {
            self.engine.notify_of_stop(&job.id).await;
        }
        ended
    }

    async fn resume(self, PendingJob { id, limits, .. }: &PendingJob) -> Result<JobReport> {
        Ok(match JobKind::of(id) {
            JobKind::Run => JobReport::Run(Box::new(self.engine.resume(id, *limits).await?)),
            JobKind::Auto => JobReport::Auto(Box::new(self.engine.resume_auto(id, *limits).await?)),
            JobKind::ShortJob => {
                JobReport::ShortJob(Box::new(self.engine.resume_short_job(id).await?))
            }
        })
    }

    /// Hands a job to a process of its own, unless one has it or it has nothing left to do.
    /// Returns the file that its progress goes to.
    pub async fn detach(self, job: &PendingJob) -> Result<PathBuf> {
        let (id, reader) = (&job.id, &self.engine.reader);
        let log = self.engine.folders.log(id);
        let has_work = match reader.state(id)? {
            State::Running => false,
            // The run of a finished `auto` may have been given more to do by its own id.
            State::Completed => JobKind::of(id) == JobKind::Auto,
            State::Paused
            | State::Failed
            | State::Cancelled
            | State::Interrupted
            | State::Unreadable => true,
        };
        if !has_work {
            return Ok(log);
        }

        fs_err::create_dir_all(self.engine.folders.logs())?;
        let file = fs_err::File::create(&log)?.into_file();
        let mut process = tokio::process::Command::new(&self.engine.settings.own_program)
            .args(job.resume_arguments())
            .stdin(Stdio::null())
            .stdout(file.try_clone()?)
            .stderr(file)
            .spawn()?;

        // Until the process has the job's lock, anyone who looked would call the job interrupted.
        while !reader.is_running(id) && process.try_wait()?.is_none() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        if process.try_wait()?.is_some() && reader.state(id)? == State::Interrupted {
            let output = text::headline(&fs_err::read_to_string(&log)?, 600);
            return Err(Error::Outside(Problem::new(
                format!("the job did not start: {output}"),
                format!("See {}.", log.display()),
            )));
        }
        Ok(log)
    }

    /// Waits until no process has the job, or until `patience` is over.
    pub async fn wait(self, id: &SessionId, patience: Option<Duration>) {
        let began = Instant::now();
        let is_patient = || patience.is_none_or(|patience| began.elapsed() < patience);
        while self.engine.reader.is_running(id) && is_patient() {
            tokio::time::sleep(POLL).await;
        }
    }

    /// Lets the calls in flight end, so that none is wasted, and pauses the run before the next.
    pub fn pause(self, id: &SessionId) -> Result<()> {
        if !self.engine.reader.is_running(id) {
            return Err(Error::input(format!("{id} is not running"), "There is nothing to pause."));
        }
        Ok(fs_err::write(self.engine.folders.pause_request(id), "")?)
    }

    /// Stops a job that has not ended, and returns its whole id. It can be resumed.
    pub async fn cancel(
        self,
        typed: &str,
        reason: Option<&str>,
        sender: &Sender,
    ) -> Result<SessionId> {
        let id = self.engine.reader.find_job(typed, sender)?;
        // Released scripts may cancel an `auto` or a short job without asking whether it has ended.
        let may_have_ended = sender.face == Face::Terminal && JobKind::of(&id) != JobKind::Run;
        if !may_have_ended && self.engine.reader.state(&id)? == State::Completed {
            let cause = format!("{id} has already ended");
            return Err(Error::input(cause, "There is nothing to cancel."));
        }
        self.cancel_unless_ended(&id, reason.unwrap_or(DEFAULT_CANCEL_REASON)).await?;
        Ok(id)
    }

    /// Stops a job wherever it is running, and returns once its processes have ended.
    pub async fn cancel_unless_ended(self, id: &SessionId, reason: &str) -> Result<()> {
        let request = self.engine.folders.cancel_request(id);
        let began = Instant::now();
        // A process that is only now taking the job up removes old requests, so it is repeated.
        while self.engine.reader.is_running(id) && began.elapsed() < TIME_TO_END {
            // The job must never read half a reason.
            let draft = request.with_extension("request");
            fs_err::write(&draft, reason)?;
            fs_err::rename(draft, &request)?;
            tokio::time::sleep(POLL).await;
        }

        let session = self.engine.session(id)?;
        let history = session.history()?;
        let state = State::of(&history);
        // Without this, the time since its process was killed would count as work.
        if let Some(limits) = history.limits().filter(|_| state == State::Interrupted) {
            session.note(ProcessAttached { limits })?;
        }
        if !matches!(state, State::Completed | State::Cancelled) {
            session.note(session.stop_for(&Error::Cancelled(reason.into())))?;
        }
        Ok(())
    }

    /// Gives a job the reply to one of its handoffs. With no reply the agent declines, and the job
    /// pauses.
    pub fn hand_back(self, id: &SessionId, key: &str, reply: Option<&str>) -> Result<()> {
        if let Some(mailbox) = self.engine.reader.mailbox(id)
            && mailbox.reply(key, reply)?
        {
            return Ok(());
        }
        Err(Error::input(
            format!("{id} is not waiting for `{key}`"),
            "Ask for the job's status to see what it waits for.",
        ))
    }

    /// Notes that a short job's result has reached whoever asked.
    pub fn mark_delivered(self, id: &SessionId) -> Result<()> {
        self.engine.record_delivery(id)
    }

    /// All that jobs have written to the state folder.
    pub fn own_files(self) -> Vec<PathBuf> {
        let Engine { folders, reader, .. } = self.engine;
        let is_a_jobs = |log: &PathBuf| {
            let id = log.file_stem().and_then(|id| id.to_str());
            id.is_some_and(|id| reader.events(&SessionId::new(id)).is_ok())
        };
        let own = OWN_NAMES.into_iter().map(|name| folders.state.join(name));
        own.chain(paths_in(&folders.logs()).filter(is_a_jobs)).collect()
    }
}
