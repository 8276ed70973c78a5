//! An `auto` as its user sees it.

use std::path::{Path, PathBuf};

use ouroboros_core::event::{AutoRequest, Graded, Stop};
use ouroboros_core::id::SessionId;
use ouroboros_core::interview::Question;
use ouroboros_core::ledger::LedgerEntry;
use ouroboros_core::log::OrLog;
use ouroboros_core::seed::{Finding, Grade};
use serde::Serialize;
use serde_json::{Value, json};

use crate::names::AUTO_PREFIX;
use crate::{Error, Reader, Report, Result, State};

#[derive(Debug, Serialize)]
pub struct AutoReport {
    pub auto_session_id: SessionId,
    pub state: State,
    pub phase: AutoPhase,
    pub goal: String,
    pub interview_id: SessionId,
    /// What it waits for a person to answer.
    pub questions: Vec<Question>,
    pub guesses: Vec<LedgerEntry>,
    pub seed_id: Option<String>,
    pub seed_path: Option<PathBuf>,
    pub grade: Option<Grade>,
    pub findings: Vec<Finding>,
    pub stopped: Option<String>,
    #[serde(skip)]
    pub run: Option<Report>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AutoPhase {
    /// It has no graded Seed yet.
    Interview,
    Run,
    /// It has its verdict, or was told to stop at its Seed and has.
    Complete,
}

impl AutoReport {
    /// With the fields of its run, so that whatever reads the result of `run` can read this.
    pub fn to_json(&self) -> Value {
        let mut all = match &self.run {
            Some(run) => json!(run),
            None => json!({"session_id": null, "verdict": null}),
        };
        if let (Value::Object(all), Value::Object(own)) = (&mut all, json!(self)) {
            all.extend(own);
        }
        all
    }
}

impl Reader {
    /// The `auto` that is at work on this very goal in this folder, if there is one.
    pub(crate) fn running_auto(&self, goal: &str, folder: &Path) -> Result<Option<SessionId>> {
        for id in self.journal.sessions(AUTO_PREFIX)? {
            if self.is_running(&id)
                && let Some(request) = self.auto_request(&id).or_log("an auto cannot be read")
                && request.goal == goal.trim()
                && request.folder == folder
            {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    /// The whole id of the `auto` that `typed` is the start of.
    pub(crate) fn auto_id(&self, typed: &str) -> Result<SessionId> {
        self.find(AUTO_PREFIX, typed, "auto --status")
    }

    /// What the `auto` was asked for, with the bounds that it was last given.
    pub(crate) fn auto_request(&self, id: &SessionId) -> Result<AutoRequest> {
        let history = self.journal.history(id)?;
        history.last().cloned().ok_or_else(|| Error::unfinished(id))
    }

    /// Newest first.
    pub fn auto_reports(&self) -> Result<Vec<AutoReport>> {
        self.readable(self.journal.sessions(AUTO_PREFIX)?.iter().map(|id| self.auto_report(id)))
    }

    pub fn auto_report(&self, typed: &str) -> Result<AutoReport> {
        let id = self.auto_id(typed)?;
        let request = self.auto_request(&id)?;

        // If it ended between reading its events and asking this, it would seem interrupted.
        let is_running = self.is_running(&id);
        let history = self.journal.history(&id)?;
        let transcript = self.transcript(&request.interview_id)?;
        let has_run = self.is_recorded_run(&request.run_id)?;
        let run = has_run.then(|| self.report(&request.run_id)).transpose()?;

        let is_done = |run: &Report| {
            let owes_pull_request = request.bounds.pull_request
                && run.pull_request.is_none()
                && !run.changed_files.is_empty();
            run.state == State::Completed && !owes_pull_request
        };
        let state = if is_running {
            State::Running
        } else if run.as_ref().is_some_and(is_done) {
            // The run may have been resumed by its own id, which leaves no event here.
            State::Completed
        } else {
            State::of(&history)
        };
        let graded = history.last::<Graded>();
        let phase = match graded {
            _ if state == State::Completed => AutoPhase::Complete,
            Some(_) => AutoPhase::Run,
            None => AutoPhase::Interview,
        };
        let is_waiting = state == State::Paused && graded.is_none();
        let has_stopped = !matches!(state, State::Running | State::Completed);

        Ok(AutoReport {
            auto_session_id: id,
            state,
            phase,
            goal: request.goal,
            interview_id: request.interview_id,
            questions: if is_waiting { transcript.awaited_questions() } else { Vec::new() },
            guesses: transcript.ledger().guesses().cloned().collect(),
            seed_id: graded.map(|graded| graded.written.seed.id()),
            seed_path: graded.map(|graded| graded.written.path.clone()),
            grade: graded.map(|graded| Grade::of(&graded.findings)),
            findings: graded.map(|graded| graded.findings.clone()).unwrap_or_default(),
            stopped: history.last::<Stop>().filter(|_| has_stopped).map(|stop| stop.cause.clone()),
            run,
        })
    }
}
