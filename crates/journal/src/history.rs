//! One session's events, and the views folded from them.

use ouroboros_core::contract::{Contract, Dispute};
use ouroboros_core::event::{Acceptance, Event, Payload};
use ouroboros_core::usage::Usage;
use serde::Serialize;

#[derive(Debug, Clone, Serialize)]
pub struct Record {
    pub at: String,
    pub step: Option<String>,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Debug, Clone)]
pub struct History {
    pub session: String,
    pub records: Vec<Record>,
}

impl History {
    pub fn all<'a, T: Payload + 'a>(&'a self) -> impl DoubleEndedIterator<Item = &'a T> {
        self.records.iter().filter_map(|record| T::of(&record.event))
    }

    pub fn last<T: Payload>(&self) -> Option<&T> {
        self.all().next_back()
    }

    pub fn started_at(&self) -> &str {
        self.records.first().map_or("", |record| &record.at)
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

    pub fn usage(&self) -> Usage {
        let usage = |record: &Record| match &record.event {
            Event::Attempted(attempt) => Some(attempt.usage),
            Event::ModelReplied(reply) => Some(reply.usage),
            _ => None,
        };
        self.records.iter().filter_map(usage).sum()
    }
}
