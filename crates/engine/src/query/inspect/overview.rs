//! The latest sessions, each in a line. No run's whole journal is read for it.

use jiff::Timestamp;
use ouroboros_core::event::Event;
use ouroboros_core::text;
use ouroboros_journal::Record;
use serde::Serialize;

use crate::durable::keys;
use crate::{Engine, Result, State};

const PAGE: usize = 64;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Summary {
    pub id: String,
    /// `run`, `interview`, or `auto` until that has a run.
    pub kind: &'static str,
    pub standing: String,
    pub goal: String,
    pub project: String,
    pub started_at: Timestamp,
    /// How many criteria are met, and how many there are, once there is a verdict.
    pub met: Option<(usize, usize)>,
}

impl Engine {
    /// The newest `most` that hold every word of `search`.
    pub fn summaries(&self, search: &str, most: usize) -> Result<Vec<Summary>> {
        let (mut found, mut of_autos, mut before) = (Vec::new(), Vec::new(), i64::MAX);
        loop {
            let page = self.journal.beginnings(before, PAGE)?;
            let is_last = page.len() < PAGE;
            for (sequence, id, record) in page {
                before = sequence;
                if let Event::AutoStarted(auto_request) = &record.event {
                    of_autos.push(auto_request.interview_id.clone());
                }
                let summary = (!of_autos.contains(&id)).then(|| self.summary(id, record));
                let summary = self.readable(summary.into_iter())?.pop().flatten();
                found.extend(summary.filter(|one| {
                    let Summary { id, kind, standing, goal, project, .. } = one;
                    text::holds_words(&format!("{id} {kind} {standing} {goal} {project}"), search)
                }));
                if found.len() == most {
                    return Ok(found);
                }
            }
            if is_last {
                return Ok(found);
            }
        }
    }

    /// Its verdict or else its state, and once it has a verdict, how many of its criteria are met.
    fn standing_of_run(&self, id: &str) -> Result<(String, Option<(usize, usize)>)> {
        let (state, lineage) = (self.state(id)?, self.lineage(id)?);
        let is_completed = state == State::Completed;
        Ok(match lineage.best() {
            Some(best) => {
                let standing =
                    if is_completed { text::name(&best.verdict) } else { text::name(&state) };
                (standing, Some((best.score.met, best.evidence.len())))
            }
            None if is_completed => {
                let report = self.fold(id)?;
                (report.standing(), report.verdict.map(|_| report.progress()))
            }
            None => (text::name(&state), None),
        })
    }

    fn summary(&self, id: String, first: Record) -> Result<Option<Summary>> {
        let mut met = None;
        let (kind, standing, goal, folder) = match first.event {
            Event::RunStarted(start) => {
                let standing;
                (standing, met) = match self.standing_of_run(&id) {
                    Err(error) if error.is_unreadable() => (text::name(&State::Unreadable), None),
                    standing => standing?,
                };
                ("run", standing, start.seed.without_secrets(&start.seed.goal), start.folder)
            }
            Event::InterviewStarted(request) => {
                let is_done = self.journal.count(&id, &["seed_written", "product_written"])? > 0;
                (
                    "interview",
                    if is_done { "finished" } else { "open" }.into(),
                    request.text,
                    request.folder,
                )
            }
            Event::AutoStarted(auto_request)
                if self.journal.recall(&auto_request.run_id, &keys::START)?.is_none() =>
            {
                ("auto", text::name(&self.state(&id)?), auto_request.goal, auto_request.folder)
            }
            _ => return Ok(None),
        };
        Ok(Some(Summary {
            id,
            kind,
            standing,
            goal: text::headline(&goal, 300),
            project: folder.file_name().unwrap_or_default().to_string_lossy().into(),
            started_at: first.at,
            met,
        }))
    }
}
