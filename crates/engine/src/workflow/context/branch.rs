//! A run's refs: its branch, which the user may take up too, and those that only hold its commits.

use ouroboros_core::document::Problem;
use ouroboros_core::event::Base;
use ouroboros_core::id::{CommitId, SessionId};
use ouroboros_workspace::{Ref, Repository};

use crate::durable::keys;
use crate::durable::session::Session;
use crate::folders::paths_in;
use crate::names::{BRANCHES, OWN_REFS, RUN_PREFIX, branch};
use crate::{Error, Result};

pub(crate) struct RunRefs<'a> {
    pub(crate) repository: &'a Repository,
    pub(crate) run: &'a SessionId,
    /// The base, at which the branch begins, may be a commit of the user's.
    pub(crate) base: &'a Base,
}

impl RunRefs<'_> {
    /// Opens the repository of the run that `session` belongs to, for as long as `act` takes.
    pub(crate) fn with<T>(
        session: &Session<'_>,
        act: impl FnOnce(RunRefs<'_>) -> Result<T>,
    ) -> Result<T> {
        let base = session.require(&keys::BASE)?;
        let repository = session.engine.reader.repository(&session.start()?, &base)?;
        act(RunRefs { repository: &repository, run: &session.run, base: &base })
    }

    /// Keeps `commit` from git's garbage collection, for as long as the run is kept.
    pub(crate) fn hold(&self, name: &str, commit: &CommitId) -> Result<()> {
        Ok(self.repository.set_ref(&format!("{OWN_REFS}/{}/{name}", self.run), commit)?)
    }

    /// Pauses the run instead, if the move would cost the user anything.
    pub(crate) fn move_branch(&self, commit: &CommitId) -> Result<()> {
        let tip = self.tip()?;
        let from = tip.as_ref().map(|tip| &tip.commit);
        if from == Some(commit) {
            return Ok(());
        } else if let Some(problem) = tip.as_ref().and_then(|tip| self.users_claim_on(tip)) {
            return Err(Error::paused(problem));
        }
        Ok(self.repository.move_ref(&self.full_name(), from, commit)?)
    }

    /// Why the branch must stay where it is, if it must.
    pub(crate) fn why_fixed(&self) -> Result<Option<Problem>> {
        Ok(self.tip()?.and_then(|tip| self.users_claim_on(&tip)))
    }

    /// Removes the locks of a git that was killed. Nobody else writes these refs while we hold the
    /// run.
    pub(crate) fn remove_stale_locks(&self) -> Result<()> {
        let storage = self.repository.storage();
        let own = paths_in(&storage.join(OWN_REFS).join(self.run.as_str()));
        let of_branch = storage.join(format!("{}.lock", self.full_name()));
        for path in own.chain([of_branch]) {
            if path.extension().is_some_and(|extension| extension == "lock") {
                ouroboros_workspace::remove(&path)?;
            }
        }
        Ok(())
    }

    fn tip(&self) -> Result<Option<Ref>> {
        Ok(self.repository.find_ref(&self.full_name())?)
    }

    fn full_name(&self) -> String {
        format!("{BRANCHES}{}", branch(self.run, Some(self.base)))
    }

    /// Why the branch is no longer ours to move, if the user has taken it up.
    fn users_claim_on(&self, tip: &Ref) -> Option<Problem> {
        let name = branch(self.run, Some(self.base));
        if !tip.is_our_commit && tip.commit != self.base.commit {
            let hint = format!("Keep them under another name: `git branch -m {name} NAME`.");
            return Some(Problem::new(format!("the branch {name} has commits of yours"), hint));
        }
        let cause = format!("the branch {name} is checked out");
        tip.is_checked_out.then(|| Problem::new(cause, "Switch to another branch first."))
    }
}

/// Refuses a repository in which no run could have a branch.
pub(crate) fn require_room_for_branches(repository: &Repository, prefix: &str) -> Result<()> {
    let other_prefix = "`ouroboros config set git.branch_prefix PREFIX`";
    if !repository.is_branch_name(&format!("{prefix}{RUN_PREFIX}")) {
        let cause = format!("git takes no branch whose name begins with `{prefix}`");
        return Err(Error::input(cause, format!("Choose another prefix: {other_prefix}.")));
    }
    for (end, _) in prefix.match_indices('/') {
        let name = &prefix[..end];
        if repository.find_ref(&format!("{BRANCHES}{name}"))?.is_some() {
            return Err(Error::input(
                format!(
                    "this repository has a branch named `{name}`, so git cannot make \
                     `{prefix}<id>` for the work"
                ),
                format!("Rename yours with `git branch -m {name} NAME`, or use {other_prefix}."),
            ));
        }
    }
    Ok(())
}
