//! What went on when, in seconds of work: the time that no process had the run is left out.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use ouroboros_core::event::Event;
use ouroboros_journal::History;
use serde::Serialize;

use crate::ActiveAttempt;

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
    pub is_in_flight: bool,
}

impl Stretch {
    fn ending_at(worked: Duration, length: SignedDuration, label: String) -> Self {
        let end = worked.as_secs_f64();
        let start = (end - length.as_secs_f64()).clamp(0.0, end);
        Self { label, start, end, is_in_flight: false }
    }
}

/// Checks that are closer than this, in seconds, are one stretch.
const NEAR: f64 = 0.03;

/// One lane for each worker that was busy at the same time, one for models and one for checks.
/// The attempts `in_flight` reach up to `now`, by which the run has been worked on for `worked`.
pub(super) fn lanes(
    history: &History,
    in_flight: &[ActiveAttempt],
    now: Timestamp,
    worked: Duration,
) -> Vec<Lane> {
    let (mut attempts, mut models, mut checks) = (vec![], vec![], Vec::<Stretch>::new());
    for (record, worked) in history.records.iter().zip(history.active_times()) {
        let stretch =
            |label| Stretch::ending_at(worked, record.at.duration_since(record.began), label);
        match (&record.event, record.event.attempt()) {
            // This event says when an attempt was broken off, but not when it began.
            (Event::Salvaged(_), Some(attempt)) => {
                let label = attempt_label(attempt.unit, attempt.number);
                attempts.push(stretch(format!("{label}, broken off here")));
            }
            (_, Some(attempt)) => {
                attempts.push(stretch(attempt_label(attempt.unit, attempt.number)));
            }
            (Event::ModelReplied(reply), _) if !record.event.is_handover() => {
                models.push(stretch(reply.role.clone()));
            }
            (Event::CheckRan(_), _) => {
                let check = stretch("checks".into());
                match checks.last_mut() {
                    Some(before) if check.start - before.end < NEAR => before.end = check.end,
                    _ => checks.push(check),
                }
            }
            _ => {}
        }
    }
    for attempt in in_flight {
        let label = attempt_label(attempt.unit, attempt.attempt);
        let so_far = Stretch::ending_at(worked, now.duration_since(attempt.since), label);
        attempts.push(Stretch { is_in_flight: true, ..so_far });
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

fn attempt_label(unit: usize, number: usize) -> String {
    format!("unit {unit}, attempt {number}")
}

#[cfg(test)]
mod tests {
    use ouroboros_core::event::{Payload, ProcessAttached, Stop};
    use ouroboros_core::evolution::Rewind;
    use ouroboros_core::id::SessionId;
    use ouroboros_core::limits::Limits;
    use ouroboros_core::outcome::Outcome;
    use ouroboros_journal::Record;

    use super::*;

    fn record(began: i64, at: i64, event: impl Payload) -> Record {
        let [began, at] = [began, at].map(|second| Timestamp::from_second(second).unwrap());
        Record { began, at, step: None, event: event.into_event() }
    }

    #[test]
    fn the_wait_before_a_rewind_is_no_work_however_the_run_had_ended() {
        let attached = ProcessAttached { limits: Limits::default() };
        for stop in [Some(record(10, 10, Stop::completed())), None] {
            let mut records = vec![record(0, 0, attached), record(4, 10, Outcome::default())];
            records.extend(stop);
            records.extend([
                record(190, 190, Rewind { to: 1, spent: 1 }),
                record(190, 190, Stop::completed()),
                record(300, 300, attached),
                record(302, 305, Outcome::default()),
            ]);
            let history = History { session: SessionId::default(), records };
            assert_eq!(history.active_time(), Duration::from_secs(15));

            let lanes = lanes(&history, &[], Timestamp::MAX, history.active_time());
            let spans: Vec<_> = lanes[0].stretches.iter().map(|one| (one.start, one.end)).collect();
            assert_eq!(spans, [(4.0, 10.0), (12.0, 15.0)]);
        }
    }
}
