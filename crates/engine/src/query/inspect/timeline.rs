//! What went on when, in seconds of work: the time that no process had the run is left out.

use jiff::SignedDuration;
use ouroboros_core::event::Event;
use ouroboros_journal::History;
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Lane {
    pub name: String,
    pub stretches: Vec<Stretch>,
}

#[derive(Debug, Serialize)]
pub struct Stretch {
    pub label: String,
    pub start: f64,
    pub end: f64,
}

/// Checks that are closer than this, in seconds, are one stretch.
const NEAR: f64 = 0.03;

/// One lane for each worker that was busy at the same time, one for models and one for checks.
pub(super) fn lanes(history: &History) -> Vec<Lane> {
    let (mut attempts, mut models, mut checks) = (vec![], vec![], Vec::<Stretch>::new());
    let (mut origin, mut last) = (history.started_at(), history.started_at());
    for record in &history.records {
        if matches!(record.event, Event::ProcessAttached(_)) {
            origin += record.at.duration_since(last).max(SignedDuration::ZERO);
        }
        last = record.at;
        let [start, end] =
            [record.began, record.at].map(|t| t.duration_since(origin).as_secs_f64());
        let stretch = |label| Stretch { label, start, end };
        match (&record.event, record.event.attempt(), checks.last_mut()) {
            (_, Some(attempt), _) => {
                attempts
                    .push(stretch(format!("unit {}, attempt {}", attempt.unit, attempt.number)));
            }
            (Event::ModelReplied(reply), ..) => models.push(stretch(reply.role.clone())),
            (Event::CheckRan(_), _, Some(before)) if start - before.end < NEAR => before.end = end,
            (Event::CheckRan(_), ..) => checks.push(stretch("checks".into())),
            _ => {}
        }
    }
    attempts.sort_by(|a, b| a.start.total_cmp(&b.start));
    let mut workers = Vec::<Vec<Stretch>>::new();
    for attempt in attempts {
        let is_free = |lane: &&mut Vec<Stretch>| lane.last().is_none_or(|s| s.end <= attempt.start);
        match workers.iter_mut().find(is_free) {
            Some(lane) => lane.push(attempt),
            None => workers.push(vec![attempt]),
        }
    }
    let workers = (1..).zip(workers).map(|(n, stretches)| (format!("Worker {n}"), stretches));
    let all = workers.chain([("Models".into(), models), ("Checks".into(), checks)]);
    all.filter(|(_, stretches)| !stretches.is_empty())
        .map(|(name, stretches)| Lane { name, stretches })
        .collect()
}
