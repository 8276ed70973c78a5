//! The latest sessions, each in a line. No run's whole journal is read for it.

use std::fmt;
use std::path::Path;

use jiff::Timestamp;
use ouroboros_core::event::Event;
use ouroboros_core::id::SessionId;
use ouroboros_core::text;
use ouroboros_journal::Record;
use serde::Serialize;

use crate::{Reader, Result, State};

/// How many sessions are read from the journal at once.
const PAGE: usize = 64;
/// The stored names of the events that an interview ends in.
const INTERVIEW_DOCUMENTS: [&str; 2] = ["seed_written", "product_written"];

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SessionSummary {
    pub id: SessionId,
    pub kind: SessionKind,
    /// In a word: a run's verdict, or else how far the session has come.
    pub standing: String,
    #[serde(skip)]
    pub is_running: bool,
    pub goal: String,
    pub project: String,
    pub started_at: Timestamp,
    /// How many criteria are met, and how many there are, once there is a verdict.
    pub met: Option<(usize, usize)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SessionKind {
    Run,
    Interview,
    /// It is listed only until it has a run, which then stands for it.
    Auto,
}

impl fmt::Display for SessionKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        text::name(self).fmt(formatter)
    }
}

impl SessionSummary {
    fn holds_words(&self, search: &str) -> bool {
        let Self { id, kind, standing, goal, project, .. } = self;
        text::holds_words(&format!("{id} {kind} {standing} {goal} {project}"), search)
    }
}

impl Reader {
    /// The newest `most` that hold every word of `search`.
    pub fn summaries(&self, search: &str, most: usize) -> Result<Vec<SessionSummary>> {
        let mut found = Vec::new();
        // An `auto` is recorded after its interview, so it is met first, and stands for both.
        let mut interviews_of_autos = Vec::new();
        let mut before = i64::MAX;
        loop {
            let page = self.journal.beginnings(before, PAGE)?;
            let is_last = page.len() < PAGE;
            for (sequence, id, first) in page {
                before = sequence;
                if let Event::AutoStarted(request) = &first.event {
                    interviews_of_autos.push(request.interview_id.clone());
                } else if interviews_of_autos.contains(&id) {
                    continue;
                }
                let summary = self.readable([self.summary(&id, &first)])?.pop().flatten();
                found.extend(summary.filter(|summary| summary.holds_words(search)));
                if found.len() == most {
                    return Ok(found);
                }
            }
            if is_last {
                return Ok(found);
            }
        }
    }

    fn summary(&self, id: &SessionId, first: &Record) -> Result<Option<SessionSummary>> {
        let summary = |kind, standing, goal: &str, folder: &Path| SessionSummary {
            id: id.clone(),
            kind,
            standing,
            is_running: self.is_running(id),
            goal: text::headline(goal, 300),
            project: folder.file_name().unwrap_or_default().to_string_lossy().into(),
            started_at: first.at,
            met: None,
        };
        Ok(match &first.event {
            Event::RunStarted(start) => {
                let (standing, met) = match self.standing_of_run(id) {
                    Err(error) if error.is_unreadable() => (text::name(&State::Unreadable), None),
                    standing => standing?,
                };
                let goal = start.seed.without_secrets(&start.seed.goal);
                Some(SessionSummary {
                    met,
                    ..summary(SessionKind::Run, standing, &goal, &start.folder)
                })
            }
            Event::InterviewStarted(request) => {
                let is_finished = self.journal.count(id, &INTERVIEW_DOCUMENTS)? > 0;
                let standing = if is_finished { "finished" } else { "open" };
                Some(summary(
                    SessionKind::Interview,
                    standing.into(),
                    &request.text,
                    &request.folder,
                ))
            }
            Event::AutoStarted(request) if !self.is_recorded_run(&request.run_id)? => {
                let standing = text::name(&self.state(id)?);
                Some(summary(SessionKind::Auto, standing, &request.goal, &request.folder))
            }
            _ => None,
        })
    }

    /// Its verdict or else its state, and once it has a verdict, how many of its criteria are met.
    fn standing_of_run(&self, id: &SessionId) -> Result<(String, Option<(usize, usize)>)> {
        let (state, lineage) = (self.state(id)?, self.lineage(id)?);
        let is_completed = state == State::Completed;
        Ok(match lineage.best() {
            Some(best) => {
                let standing =
                    if is_completed { text::name(&best.verdict) } else { text::name(&state) };
                (standing, Some((best.score.met, best.evidence.len())))
            }
            // A run from before lineages were logged has its verdict only in its own events.
            None if is_completed => {
                let report = self.report_of(&self.run_events(id)?)?;
                (report.verdict_or_state(), report.verdict.map(|_| report.progress()))
            }
            None => (text::name(&state), None),
        })
    }
}
