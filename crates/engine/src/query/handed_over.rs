//! The commits and the pull request that a run's work has become, alone or with its follow-ups.

use ouroboros_core::event::Payload;
use ouroboros_core::handover::{Committed, PullRequest};
use ouroboros_core::id::SessionId;
use ouroboros_core::text;
use ouroboros_core::verdict::Verdict;
use serde_json::Value;

use crate::durable::keys;
use crate::query::finished::FinishedWork;
use crate::{Reader, Result, State};

impl Reader {
    /// The events of one type, oldest first, of all the runs that go back to the same first one.
    pub(crate) fn related_events<T: Payload>(&self, run: &SessionId) -> Result<Vec<T>> {
        let first = self.ancestry(run)?.pop().unwrap_or_else(|| run.clone());
        let mut events = Vec::new();
        for related in self.descendants(&first)?.iter().chain([&first]) {
            let records = self.journal.readable_family(related)?.records;
            events.extend(
                records.iter().filter_map(|one| Some((one.at, T::of(&one.event)?.clone()))),
            );
        }
        events.sort_by_key(|(at, _)| *at);
        Ok(events.into_iter().map(|(_, event)| event).collect())
    }

    /// The commits of this work and of its earlier versions on the same base, newest first.
    pub(crate) fn commits_of(&self, work: &FinishedWork) -> Result<Vec<Committed>> {
        let mut commits = Vec::new();
        for run in self.ancestry(&work.run)? {
            if self.journal.recall(&run, &keys::BASE)?.is_some_and(|b| b.commit == work.base.commit)
            {
                commits.extend(self.journal.family(&run)?.all::<Committed>().rev().cloned());
            }
        }
        Ok(commits)
    }

    /// The address of the run's pull request, or of that of the nearest run behind it.
    pub(super) fn pull_request_behind(&self, run: &SessionId) -> Result<Option<String>> {
        for run in self.ancestry(run)? {
            if let Some(sent) = self.journal.family(&run)?.last::<PullRequest>() {
                return Ok(Some(sent.url.clone()));
            }
        }
        Ok(None)
    }

    /// The run that `pr` means by this one. Once a run has been sent, the same command again sends
    /// the newest follow-up that is approved or has been sent itself.
    pub(crate) fn run_to_send(&self, run: &SessionId) -> Result<SessionId> {
        let was_sent = |run: &SessionId| -> Result<_> {
            Ok(self.journal.family(run)?.last::<PullRequest>().is_some())
        };
        if was_sent(run)? {
            for later in &self.descendants(run)? {
                let is_approved = self.state(later)? == State::Completed
                    && self
                        .lineage(later)?
                        .best()
                        .is_some_and(|b| b.verdict == Some(Verdict::Approved));
                if is_approved || was_sent(later)? {
                    return Ok(later.clone());
                }
            }
        }
        Ok(run.clone())
    }

    /// Takes the run's hidden checks, and whatever looks like a secret, out of every text in `value`.
    pub fn make_public(&self, run: &SessionId, value: &mut Value) -> Result<()> {
        // A revision may have dropped a command that its words or its tests still quote.
        let mut seeds = Vec::new();
        for run in self.ancestry(run)? {
            seeds.extend(self.journal.recall(&run, &keys::START)?.map(|start| start.seed));
        }
        text::rewrite_each(value, &|said| {
            let hidden =
                seeds.iter().fold(said.to_owned(), |said, seed| seed.without_secrets(&said));
            self.redactor.redact(&hidden)
        });
        Ok(())
    }
}
