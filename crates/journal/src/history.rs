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
        let while_attached = self.records.windows(2).filter(|pair| {
            !matches!(pair[0].event, Event::Stopped(_) | Event::Rewound(_))
                && !pair[0].event.is_handover()
                && !matches!(pair[1].event, Event::ProcessAttached(_))
        });
        while_attached
            .filter_map(|pair| Duration::try_from(pair[1].at.duration_since(pair[0].at)).ok())
            .sum()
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
