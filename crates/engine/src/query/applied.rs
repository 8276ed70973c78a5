//! Whether a run's work has reached the user's files.

use ouroboros_core::candidate::Candidate;
use ouroboros_core::event::{Applied, Evaluated, Payload, Start};
use ouroboros_core::follow_up::FollowUp;
use ouroboros_core::id::CommitId;
use ouroboros_core::verdict::Verdict;
use ouroboros_journal::History;

use crate::names::generation_id;
use crate::{Reader, Result};

impl Reader {
    /// The candidate that the user's files hold, by the events of the `whole` run.
    pub(crate) fn applied_commit(&self, whole: &History) -> Result<Option<CommitId>> {
        match whole.last::<Applied>() {
            None => return Ok(whole.last::<FollowUp>().and_then(|one| one.in_users_files.clone())),
            Some(last) if last.undone || last.commit.is_some() => return Ok(last.commit.clone()),
            Some(_) => {}
        }
        // The first release recorded no commit: its applies brought their own generation's.
        let mut applies = Vec::new();
        for number in 1..=self.lineage(&whole.session)?.next_number() {
            let history = self.journal.history(&generation_id(&whole.session, number))?;
            let applied =
                history.records.iter().rfind(|record| Applied::of(&record.event).is_some());
            let candidate = history.last::<Candidate>().map(|candidate| candidate.commit.clone());
            applies.extend(applied.map(|record| record.at).zip(candidate));
        }
        Ok(applies.into_iter().max().map(|(_, commit)| commit))
    }
}

/// Whether `--apply` was given, the kept generation is approved, and it has never been applied.
pub(crate) fn awaits_apply(kept: &History) -> bool {
    kept.last::<Start>().is_some_and(|start| start.options.apply)
        && kept.last::<Evaluated>().is_some_and(|last| last.verdict == Verdict::Approved)
        && kept.last::<Applied>().is_none()
}
