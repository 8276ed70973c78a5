//! A run that has its verdict, as the commands that go on from there need it.

use ouroboros_core::candidate::Candidate;
use ouroboros_core::contract::Contract;
use ouroboros_core::event::{Base, Evaluated, Start};
use ouroboros_core::follow_up::{Change, FollowUp};
use ouroboros_core::id::{CommitId, SessionId};
use ouroboros_core::log::OrLog;
use ouroboros_core::verdict::{Evaluation, Verdict};
use ouroboros_journal::History;

use crate::durable::keys;
use crate::names::generation_id;
use crate::{Error, Reader, Result};

/// One generation's work, with all that it was judged by.
pub(crate) struct FinishedWork {
    pub(crate) run: SessionId,
    pub(crate) generation: usize,
    pub(crate) start: Start,
    pub(crate) base: Base,
    pub(crate) candidate: Candidate,
    pub(crate) contract: Contract,
    pub(crate) evaluation: Evaluation,
    pub(crate) verdict: Verdict,
    pub(crate) history: History,
}

impl FinishedWork {
    /// The work as `version` has it, which is the candidate or an earlier one on the same base.
    pub(crate) fn change_to(&self, version: &CommitId) -> Change {
        Change { from: self.base.commit.clone(), to: version.clone() }
    }
}

impl Reader {
    /// The work that the run keeps.
    pub(crate) fn finished_work(&self, run: &SessionId) -> Result<FinishedWork> {
        self.work_of_generation(run, self.lineage(run)?.kept())
    }

    pub(crate) fn work_of_generation(
        &self,
        run: &SessionId,
        generation: usize,
    ) -> Result<FinishedWork> {
        let history = self.journal.history(&generation_id(run, generation))?;
        let (Some(start), Some(base), Some(candidate), Some(Evaluated { verdict, evaluation })) = (
            history.last::<Start>().cloned(),
            history.last().cloned(),
            history.last().cloned(),
            history.last().cloned(),
        ) else {
            return Err(Error::unfinished(run));
        };
        // Work that was given to `verify` has only the Seed's own checks.
        let contract = history.contract().unwrap_or_else(|| Contract::of_seed(&start.seed));
        let run = run.clone();
        Ok(FinishedWork {
            run,
            generation,
            start,
            base,
            candidate,
            contract,
            evaluation,
            verdict,
            history,
        })
    }

    pub(crate) fn follow_up(&self, run: &SessionId) -> Result<Option<FollowUp>> {
        Ok(self.journal.recall(run, &keys::FOLLOW_UP)?)
    }

    /// The run itself, the one that it goes on from, and so on back to the first.
    pub(crate) fn ancestry(&self, run: &SessionId) -> Result<Vec<SessionId>> {
        let mut runs = vec![run.clone()];
        while let Some(follow_up) = self.follow_up(&runs[runs.len() - 1])? {
            runs.push(follow_up.run);
        }
        Ok(runs)
    }

    /// Every run that goes on from this one, directly or not, newest first.
    pub(crate) fn descendants(&self, run: &SessionId) -> Result<Vec<SessionId>> {
        let mut found = self.run_ids()?;
        found.retain(|other| {
            let ancestry = self.ancestry(other).or_log("a run that cannot be read follows none");
            ancestry.is_some_and(|ancestry| ancestry[1..].contains(run))
        });
        Ok(found)
    }

    /// A sentence that names the newest run which goes on from this one, if any does.
    pub(crate) fn note_on_later_work(&self, run: &SessionId) -> Result<Option<String>> {
        let later = self.descendants(run)?.into_iter().next();
        Ok(later
            .map(|later| format!("{later} has gone on from {run}, and its changes are left out")))
    }
}
