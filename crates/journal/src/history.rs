//! One session's events, and the views folded from them.

use std::time::Duration;

use jiff::Timestamp;
use ouroboros_core::candidate::Acceptance;
use ouroboros_core::contract::{Contract, Dispute};
use ouroboros_core::event::{Event, Payload, ProcessAttached};
use ouroboros_core::id::SessionId;
use ouroboros_core::interview::Transcript;
use ouroboros_core::limits::Limits;
use ouroboros_core::usage::Usage;
use serde::Serialize;

#[derive(Debug, Clone, Serialize)]
pub struct Record {
    pub began: Timestamp,
    pub at: Timestamp,
    pub step: Option<String>,
    #[serde(flatten)]
    pub event: Event,
}

impl Record {
    /// How much of the time from this record until `later` was work, if no other came between.
    pub fn active_time_until(&self, later: Timestamp) -> Duration {
        if matches!(self.event, Event::Stopped(_) | Event::Rewound(_)) || self.event.is_handover() {
            return Duration::ZERO;
        }
        Duration::try_from(later.duration_since(self.at)).unwrap_or_default()
    }
}

#[derive(Debug, Clone)]
pub struct History {
    pub session: SessionId,
    pub records: Vec<Record>,
}

impl History {
    pub fn all<'a, T: Payload + 'a>(&'a self) -> impl DoubleEndedIterator<Item = &'a T> {
        self.records.iter().filter_map(|record| T::of(&record.event))
    }

    pub fn last<T: Payload>(&self) -> Option<&T> {
        self.all().next_back()
    }

    pub fn started_at(&self) -> Timestamp {
        self.records.first().map(|record| record.at).unwrap_or_default()
    }

    /// How long processes have worked on it. One that was killed counts up to its last event.
    pub fn active_time(&self) -> Duration {
        self.active_times().last().unwrap_or_default()
    }

    /// For each record, how long processes had worked on it by then.
    pub fn active_times(&self) -> impl Iterator<Item = Duration> {
        let mut worked = Duration::ZERO;
        let mut previous: Option<&Record> = None;
        self.records.iter().map(move |record| {
            // A rewind is the user's doing, and may come long after a process was killed.
            let ends_a_wait = matches!(record.event, Event::ProcessAttached(_) | Event::Rewound(_));
            if let Some(previous) = previous.replace(record).filter(|_| !ends_a_wait) {
                worked += previous.active_time_until(record.at);
            }
            worked
        })
    }

    /// The limits of the last process that worked on it, which replace those it was started with.
    pub fn limits(&self) -> Option<Limits> {
        self.last::<ProcessAttached>().map(|attached| attached.limits)
    }

    /// The frozen contract, with every ruling on it since.
    pub fn contract(&self) -> Option<Contract> {
        let mut contract = self.last::<Contract>()?.clone();
        self.all::<Dispute>().for_each(|dispute| contract.amend(dispute));
        Some(contract)
    }

    /// Everything that a person has accepted.
    pub fn accepted(&self) -> Acceptance {
        self.all::<Acceptance>().cloned().fold(Acceptance::default(), |mut all, next| {
            all.criteria.extend(next.criteria);
            all.test_changes.extend(next.test_changes);
            all
        })
    }

    /// What has been asked and answered, if these are the events of an interview.
    pub fn into_transcript(self) -> Transcript {
        let mut transcript = Transcript::default();
        for record in self.records {
            match record.event {
                Event::InterviewStarted(request) => transcript.request = *request,
                Event::RoundAsked(round) => transcript.ask(*round),
                Event::Answered(answer) => transcript.answer(*answer),
                Event::GoalConfirmed(goal) => transcript.goal = Some(goal.text),
                _ => {}
            }
        }
        transcript
    }

    pub fn usage(&self) -> Usage {
        self.records.iter().filter_map(|record| record.event.usage()).sum()
    }
}
