//! Work that a request has recorded: running it here or in a process of its own, and following it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use ouroboros_agents::{Handoff, Mailbox};
use ouroboros_core::document::Problem;
use ouroboros_core::event::{Options, Stop};
use ouroboros_core::limits::Limits;
use ouroboros_core::log::OrLog;
use ouroboros_core::text;

use crate::{AutoReport, Engine, Error, Report, Result, Sender, ShortJobReport, State};

/// What the journal says of a cancellation for which the user gave no reason.
pub const DEFAULT_CANCEL_REASON: &str = "the user asked for it";

/// The stored names of the events after which a job stands somewhere else.
const MILESTONES: [&str; 8] = [
    "seed_graded",
    "contract_frozen",
    "planned",
    "merged",
    "delivered",
    "evaluated",
    "conceived",
    "stopped",
];

/// A job that a request has recorded, and that waits for [`Engine::run_job`] or [`Engine::detach`].
#[derive(Debug, Clone)]
#[must_use = "nothing happens until the job is run or detached"]
pub struct PendingJob {
    /// The whole id.
    pub id: String,
    /// Those that are set replace the job's own.
    pub limits: Limits,
    /// Flags that choose other agents than the job began with, by name.
    pub overrides: BTreeMap<String, String>,
    /// A sentence for each part of the request that had no effect. The face must show them.
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JobKind {
    Run,
    Auto,
    /// One model call or a few, such as an interview's round.
    ShortJob,
}

/// Where a job of any kind stands, and what it has come to.
#[derive(Debug)]
pub enum JobReport {
    Run(Box<Report>),
    Auto(Box<AutoReport>),
    ShortJob(Box<ShortJobReport>),
}

impl JobKind {
    /// A run's id may be typed without its prefix, so whatever is nothing else is a run's.
    pub fn of(id: &str) -> Self {
        if id.starts_with(crate::names::AUTO_PREFIX) {
            Self::Auto
        } else if id.starts_with(crate::names::SHORT_JOB_PREFIX) {
            Self::ShortJob
        } else {
            Self::Run
        }
    }
}

impl PendingJob {
    pub(crate) fn new(id: String) -> Self {
        Self { id, limits: Limits::default(), overrides: BTreeMap::new(), notes: Vec::new() }
    }

    /// The command line with which another process of this program takes the job up.
    fn resume_arguments(&self) -> Vec<String> {
        let mut arguments = vec!["resume".into(), self.id.clone(), "--as-job".into()];
        let Limits { seconds, tokens, cost_usd } = self.limits;
        arguments.extend(seconds.map(|most| format!("--max-time={most}")));
        arguments.extend(tokens.map(|most| format!("--max-tokens={most}")));
        arguments.extend(cost_usd.map(|most| format!("--max-cost={most}")));
        for (flag, value) in &self.overrides {
            arguments.push(match (flag.as_str(), value.as_str()) {
                ("--pin-models", "true") => "--pin-models".into(),
                ("--pin-models", _) => "--no-pin-models".into(),
                _ => format!("{flag}={value}"),
            });
        }
        arguments
    }
}

impl Engine {
    /// Takes a job to its end in this process, with the agents that this engine was opened with.
    pub async fn run_job(&self, job: &PendingJob) -> Result<JobReport> {
        let PendingJob { id, limits, .. } = job;
        Ok(match JobKind::of(id) {
            JobKind::Run => JobReport::Run(Box::new(self.resume(id, *limits).await?)),
            JobKind::Auto => JobReport::Auto(Box::new(self.resume_auto(id, *limits).await?)),
            JobKind::ShortJob => JobReport::ShortJob(Box::new(self.resume_short_job(id).await?)),
        })
    }

    /// Hands a job to a process of its own, unless one has it or it has nothing left to do.
    /// Returns the file that its progress goes to.
    pub async fn detach(&self, job: &PendingJob) -> Result<PathBuf> {
        let id = &job.id;
        let log = self.log_path(id);
        let has_work = match self.state(id)? {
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

        fs_err::create_dir_all(log.parent().unwrap_or(&log))?;
        let file = fs_err::File::create(&log)?.into_file();
        let mut process = tokio::process::Command::new(&self.settings.own_program)
            .args(job.resume_arguments())
            .stdin(Stdio::null())
            .stdout(file.try_clone()?)
            .stderr(file)
            .spawn()?;

        // Until the process has the job's lock, anyone who looked would call the job interrupted.
        while !self.is_running(id) && process.try_wait()?.is_none() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        if process.try_wait()?.is_some() && self.state(id)? == State::Interrupted {
            let output = text::headline(&fs_err::read_to_string(&log)?, 600);
            return Err(Error::Outside(Problem::new(
                format!("the job did not start: {output}"),
                format!("See {}.", log.display()),
            )));
        }
        Ok(log)
    }

    /// Stops a job that has not ended, and returns its whole id. It can be resumed.
    pub async fn cancel_job(
        &self,
        typed: &str,
        reason: Option<&str>,
        sender: &Sender,
    ) -> Result<String> {
        let id = self.find_job(typed, sender)?;
        if self.state(&id)? == State::Completed {
            let cause = format!("{id} has already ended");
            return Err(Error::input(cause, "There is nothing to cancel."));
        }
        self.cancel(&id, reason.unwrap_or(DEFAULT_CANCEL_REASON)).await?;
        Ok(id)
    }

    pub fn job_report(&self, typed: &str) -> Result<JobReport> {
        let id = &self.job_id(typed)?;
        Ok(match JobKind::of(id) {
            JobKind::Run => JobReport::Run(Box::new(self.report(id)?)),
            JobKind::Auto => JobReport::Auto(Box::new(self.auto_report(id)?)),
            JobKind::ShortJob => JobReport::ShortJob(Box::new(self.short_job_report(id)?)),
        })
    }

    /// The whole id of the job that `typed` is the start of.
    pub(crate) fn job_id(&self, typed: &str) -> Result<String> {
        match JobKind::of(typed) {
            JobKind::Run => self.run_id(typed),
            JobKind::Auto => self.auto_id(typed),
            JobKind::ShortJob => {
                self.find(crate::names::SHORT_JOB_PREFIX, typed, "status executions")
            }
        }
    }

    /// Where the session with this whole id stands.
    pub fn state(&self, id: &str) -> Result<State> {
        if self.is_running(id) {
            return Ok(State::Running);
        }
        // Most sessions end in a stop, and then the rest of their events need not be read.
        match self.journal.latest::<Stop>(id)? {
            Some(stop) => Ok(stop.kind.into()),
            None => Ok(State::of(&self.journal.history(id)?)),
        }
    }

    /// A number that grows whenever the job has come somewhere.
    pub fn cursor(&self, id: &str) -> Result<usize> {
        let mut cursor = self.journal.count(id, &MILESTONES)?;
        if JobKind::of(id) == JobKind::Auto {
            cursor += self.journal.count(&self.auto_request(id)?.run_id, &MILESTONES)?;
        }
        Ok(cursor)
    }

    /// Changes whenever any process records anything. Reading it costs next to nothing.
    pub fn journal_mark(&self) -> Result<i64> {
        Ok(self.journal.mark()?)
    }

    /// What the job with this whole id began with. Whoever takes it up must use its `overrides`.
    pub fn job_options(&self, id: &str) -> Result<Options> {
        Ok(match JobKind::of(id) {
            JobKind::Run => self.options(id)?,
            JobKind::Auto => self.auto_request(id)?.options,
            JobKind::ShortJob => {
                Options { overrides: self.short_job(id)?.overrides, ..Options::default() }
            }
        })
    }

    /// The project of the job with this whole id. A short job has none.
    pub(crate) fn job_folder(&self, id: &str) -> Result<Option<PathBuf>> {
        Ok(match JobKind::of(id) {
            JobKind::Run => Some(self.start(id)?.folder),
            JobKind::Auto => Some(self.auto_request(id)?.folder),
            JobKind::ShortJob => None,
        })
    }

    /// What a job waits for the chat's agent to do.
    pub fn handoffs(&self, id: &str) -> Vec<Handoff> {
        self.mailbox(id).map(|mailbox| mailbox.waiting()).unwrap_or_default()
    }

    /// Gives a job the reply to one of its handoffs. With no reply the agent declines, and the job
    /// pauses.
    pub fn hand_back(&self, id: &str, key: &str, reply: Option<&str>) -> Result<()> {
        if let Some(mailbox) = self.mailbox(id)
            && mailbox.reply(key, reply)?
        {
            return Ok(());
        }
        Err(Error::input(
            format!("{id} is not waiting for `{key}`"),
            "Ask for the job's status to see what it waits for.",
        ))
    }

    /// The lock file of a running job holds the id of its process, and that names the mailbox.
    fn mailbox(&self, id: &str) -> Option<Mailbox> {
        if !self.is_running(id) {
            return None;
        }
        let lock = fs_err::read_to_string(self.lock_path(id)).or_log("a lock cannot be read")?;
        // The file is empty for a moment after the lock is taken.
        let process = lock.trim().parse().ok()?;
        Some(Mailbox::of(&self.settings.state, process))
    }
}
