//! Work that goes on in a process of its own, and can be followed from any other.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use ouroboros_agents::{Handoff, Mailbox};
use ouroboros_core::document::Problem;
use ouroboros_core::event::Stop;
use ouroboros_core::limits::Limits;
use serde_json::json;

use super::short_job;
use crate::durable::keys;
use crate::workflow::auto;
use crate::{Engine, Error, Result, State};

/// The events after which a job stands somewhere else.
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

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JobKind {
    Run,
    Auto,
    /// One model call or a few, such as an interview's round.
    ShortJob,
}

impl JobKind {
    pub fn of(id: &str) -> Self {
        match id {
            _ if id.starts_with(auto::KIND) => Self::Auto,
            _ if id.starts_with(short_job::KIND) => Self::ShortJob,
            _ => Self::Run,
        }
    }
}

impl Engine {
    /// The whole id of the job that `typed` is the start of.
    pub fn job_id(&self, typed: &str) -> Result<String> {
        match JobKind::of(typed) {
            JobKind::Run => self.run_id(typed),
            JobKind::Auto => self.auto_id(typed),
            JobKind::ShortJob => self.find(short_job::KIND, typed, "status executions"),
        }
    }

    /// Where the session with this whole id stands.
    pub fn state(&self, id: &str) -> Result<State> {
        if self.is_running(id) {
            return Ok(State::Running);
        }
        let stopped = self.journal.latest::<Stop>(id)?.map(|stop| Ok(stop.kind.into()));
        stopped.unwrap_or_else(|| Ok(State::of(&self.journal.history(id)?)))
    }

    /// Grows whenever the job has come somewhere.
    pub fn cursor(&self, id: &str) -> Result<usize> {
        let run = (JobKind::of(id) == JobKind::Auto).then(|| self.auto_request(id)).transpose()?;
        let sessions =
            std::iter::once(id).chain(run.as_ref().map(|auto_request| &*auto_request.run_id));
        sessions.map(|session| Ok(self.journal.count(session, &MILESTONES)?)).sum()
    }

    /// Changes whenever any process records anything. Reading it costs next to nothing.
    pub fn journal_mark(&self) -> Result<i64> {
        Ok(self.journal.mark()?)
    }

    /// Hands a job that has been recorded to a process of its own, unless one has it.
    pub async fn detach(&self, id: &str, limits: Limits) -> Result<PathBuf> {
        let log = self.log_path(id);
        if self.is_running(id) {
            return Ok(log);
        }
        fs_err::create_dir_all(log.parent().unwrap_or(&log))?;
        let file = fs_err::File::create(&log)?.into_file();
        let raised = [
            ("time", json!(limits.seconds)),
            ("tokens", json!(limits.tokens)),
            ("cost", json!(limits.cost_usd)),
        ];
        let raised = raised.into_iter().filter(|(_, most)| !most.is_null());
        let mut command = tokio::process::Command::new(&self.settings.own_program);
        command
            .args(["resume", id, "--as-job"])
            .args(raised.map(|(what, most)| format!("--max-{what}={most}")));
        let mut job =
            command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file).spawn()?;
        // Until it has the job, anyone who looked would call that interrupted.
        while !self.is_running(id) {
            match job.try_wait()? {
                Some(_) if self.state(id)? == State::Interrupted => {
                    let said = ouroboros_core::text::headline(&fs_err::read_to_string(&log)?, 600);
                    return Err(Error::Outside(Problem::new(
                        format!("the job did not start: {said}"),
                        format!("See {}.", log.display()),
                    )));
                }
                Some(_) => break,
                None => tokio::time::sleep(Duration::from_millis(5)).await,
            }
        }
        Ok(log)
    }

    /// The flags that chose a job's agents, which whoever takes it up must use too.
    pub fn overrides(&self, id: &str) -> Result<std::collections::BTreeMap<String, String>> {
        Ok(match JobKind::of(id) {
            JobKind::Run => self.options(id)?.overrides,
            JobKind::Auto => self.auto_request(id)?.options.overrides,
            JobKind::ShortJob => self
                .journal
                .recall(&self.job_id(id)?, &keys::SHORT_JOB)?
                .map(|e| e.overrides)
                .unwrap_or_default(),
        })
    }

    /// The project of the job with this whole id. An errand has none.
    pub fn job_folder(&self, id: &str) -> Result<Option<PathBuf>> {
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

    /// With no text, the agent declines, and the job pauses.
    pub fn hand_back(&self, id: &str, key: &str, text: Option<&str>) -> Result<()> {
        if self.mailbox(id).map(|mailbox| mailbox.reply(key, text)).transpose()? == Some(true) {
            return Ok(());
        }
        Err(Error::input(
            format!("{id} is not waiting for `{key}`"),
            "Ask for the job's status to see what it waits for.",
        ))
    }

    fn mailbox(&self, id: &str) -> Option<Mailbox> {
        let process =
            fs_err::read_to_string(self.lock_path(id)).ok().filter(|_| self.is_running(id))?;
        Some(Mailbox::of(&self.settings.state, process.trim().parse().ok()?))
    }
}
