//! Lists of runs. One whose events cannot be read costs no other its place.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ouroboros_core::event::Start;
use ouroboros_core::id::SessionId;
use ouroboros_core::usage::Usage;
use serde::Serialize;

use crate::names::{RUN_PREFIX, branch};
use crate::{Phase, Reader, Report, Result, State};

#[derive(Debug, Serialize)]
pub struct ProjectReport {
    pub folder: PathBuf,
    /// How many runs have each verdict or state.
    pub standings: BTreeMap<String, usize>,
    pub usage: Usage,
    pub active_seconds: u64,
    pub runs: Vec<Report>,
}

impl Reader {
    /// Newest first.
    pub fn run_ids(&self) -> Result<Vec<SessionId>> {
        Ok(self.journal.sessions(RUN_PREFIX)?)
    }

    /// The runs in a project's folder, newest first.
    pub fn project_report(&self, folder: &Path, limit: usize) -> Result<ProjectReport> {
        let (folder, mut runs) = (self.folders.project(folder)?, Vec::new());
        for id in self.run_ids()? {
            if runs.len() < limit && self.start_of(&id).is_ok_and(|start| start.folder == folder) {
                runs.push(self.listed_report(&id)?);
            }
        }
        let mut standings = BTreeMap::new();
        for run in &runs {
            *standings.entry(run.verdict_or_state()).or_default() += 1;
        }
        let usage = runs.iter().map(|run| run.usage).sum();
        let active_seconds = runs.iter().map(|run| run.active_seconds).sum();
        Ok(ProjectReport { folder, standings, usage, active_seconds, runs })
    }

    /// Newest first.
    pub fn reports(&self, limit: usize) -> Result<Vec<Report>> {
        self.run_ids()?.iter().take(limit).map(|id| self.listed_report(id)).collect()
    }

    /// A run's report, or if its events cannot be read, as much as is known of it.
    pub fn listed_report(&self, id: &SessionId) -> Result<Report> {
        let error = match self.run_events(id).and_then(|events| self.report_of(&events)) {
            Err(error) if error.is_unreadable() => error,
            report => return report,
        };
        let history = self.journal.readable_family(id)?;
        let start = history.all::<Start>().next();
        Ok(Report {
            session_id: id.clone(),
            state: if self.is_running(id) { State::Running } else { State::Unreadable },
            phase: Phase::of(&history),
            branch: branch(id, history.last()),
            goal: start.map(|start| start.seed.goal.clone()).unwrap_or_default(),
            folder: start.map(|start| start.folder.clone()).unwrap_or_default(),
            started_at: history.started_at(),
            usage: history.usage(),
            stopped: Some(error.to_string()),
            ..Report::default()
        })
    }
}
