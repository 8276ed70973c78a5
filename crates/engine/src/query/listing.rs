//! Lists of runs. One whose events cannot be read costs no other its place.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ouroboros_core::event::Start;
use ouroboros_core::usage::Usage;
use serde::Serialize;

use crate::names::{RUN_PREFIX, branch};
use crate::query::report::phase;
use crate::{Engine, Report, Result, State};

#[derive(Debug, Serialize)]
pub struct ProjectReport {
    pub folder: PathBuf,
    /// How many runs have each verdict or state.
    pub standings: BTreeMap<String, usize>,
    pub usage: Usage,
    pub active_seconds: u64,
    pub runs: Vec<Report>,
}

impl Engine {
    /// Newest first.
    pub fn run_ids(&self) -> Result<Vec<String>> {
        Ok(self.journal.sessions(RUN_PREFIX)?)
    }

    /// The runs in a project's folder, newest first.
    pub fn project(&self, folder: &Path, limit: usize) -> Result<ProjectReport> {
        let (folder, mut runs) = (self.project_folder(folder)?, Vec::new());
        for id in self.run_ids()? {
            if runs.len() < limit && self.start(&id).is_ok_and(|start| start.folder == folder) {
                runs.push(self.listed_report(&id)?);
            }
        }
        let mut standings = BTreeMap::new();
        for run in &runs {
            *standings.entry(run.standing()).or_default() += 1;
        }
        let (usage, active_seconds) = (
            runs.iter().map(|run| run.usage).sum(),
            runs.iter().map(|run| run.active_seconds).sum(),
        );
        Ok(ProjectReport { folder, standings, usage, active_seconds, runs })
    }

    /// Newest first.
    pub fn reports(&self, limit: usize) -> Result<Vec<Report>> {
        self.run_ids()?.iter().take(limit).map(|id| self.listed_report(id)).collect()
    }

    /// A run's report, or if its events cannot be read, as much as is known of it.
    pub fn listed_report(&self, id: &str) -> Result<Report> {
        let error = match self.fold(id) {
            Err(error) if error.is_unreadable() => error,
            report => return report,
        };
        let history = self.journal.readable_family(id)?;
        let start = history.all::<Start>().next();
        Ok(Report {
            session_id: id.into(),
            state: if self.is_running(id) { State::Running } else { State::Unreadable },
            phase: phase(&history),
            branch: branch(id),
            goal: start.map(|start| start.seed.goal.clone()).unwrap_or_default(),
            folder: start.map(|start| start.folder.clone()).unwrap_or_default(),
            started_at: history.started_at(),
            usage: history.usage(),
            stopped: Some(error.to_string()),
            ..Report::default()
        })
    }
}
