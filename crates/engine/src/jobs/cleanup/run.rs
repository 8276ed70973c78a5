//! What is kept of one run, and the removal of the rest.

use std::path::PathBuf;

use jiff::Timestamp;
use ouroboros_core::event::{Applied, Base, Start};
use ouroboros_journal::History;
use ouroboros_workspace::{Ref, Remote, Repository, abandoned_temp_folders, in_background, remove};

use super::home::{Home, Listing};
use super::{CleanedRun, CleanupOptions, remove_now};
use crate::names::{BRANCHES, OWN_REFS, pool_refs};
use crate::workflow::task::AttemptRecord;
use crate::{Engine, Error, Result, State};

impl Engine {
    pub(super) async fn sweep(
        &self,
        id: &str,
        home: &Home,
        listing: Option<&Listing>,
        CleanupOptions { dry_run, force, older_than }: CleanupOptions,
    ) -> Result<CleanedRun> {
        let mut swept = CleanedRun { session_id: id.into(), removed: vec![], kept: None };
        // Taking the lock would write its file, so a dry run only looks.
        let held = (!dry_run).then(|| self.session(id)).transpose();
        if matches!(held, Err(Error::Input(_))) || dry_run && self.is_running(id) {
            return Ok(CleanedRun { kept: Some("it is running"), ..swept });
        }
        let _held = held?;
        let (history, is_readable) = match self.journal.family(id) {
            Err(error) if error.is_unreadable() => (self.journal.readable_family(id)?, false),
            history => (history?, true),
        };
        let mut refs = listing.and_then(|all| all.by_run.get(id)).cloned().unwrap_or_default();
        if let Some(listing) = listing.filter(|_| !dry_run && !refs.is_empty()) {
            // It may have been running when they were listed.
            let names = [BRANCHES, OWN_REFS].map(|prefix| format!("{prefix}/{id}"));
            refs = listing.repository.refs(&[&names[0], &names[1]])?;
        }
        let attempts = AttemptRecord::all_in(&self.work_folder(id));
        swept.kept = match listing {
            _ if refs.iter().any(|found| found.is_checked_out) => Some("its branch is checked out"),
            Some(listing) if listing.half_applied.as_deref() == Some(id) => {
                Some("its apply was killed, and is to be finished or undone")
            }
            Some(listing)
                if refs.iter().any(|found| listing.has_users_commits(found, &history)) =>
            {
                Some("its branch has commits of yours, until you delete or rename it")
            }
            _ if force => None,
            _ if !is_readable => Some("its journal cannot be read"),
            None if !matches!(home, Home::History { .. }) => Some("its folder is gone"),
            Some(listing) if !refs.is_empty() || !attempts.is_empty() => {
                self.only_copy(&history, listing, &refs)?
            }
            _ => None,
        };

        let (kept, given_up): (Vec<_>, Vec<_>) =
            attempts.into_iter().partition(|one| swept.kept.is_some() && one.call.is_some());
        let mut leftovers = self.leftovers(id, &kept);
        // A chat's agent has its checkout elsewhere.
        leftovers.extend(given_up.into_iter().filter_map(|attempt| attempt.place));
        let undo_folder = listing.map(|listing| listing.repository.undo_folder(id));
        leftovers.extend(undo_folder.iter().flat_map(|folder| abandoned_temp_folders(folder)));
        let undo_folder = undo_folder.filter(|folder| swept.kept.is_none() && folder.exists());
        swept.removed.extend((!leftovers.is_empty()).then_some("checkouts"));
        if let Some(listing) = listing.filter(|_| swept.kept.is_none() && !refs.is_empty()) {
            let remote = self.remote_with_refs(&history, &refs);
            swept.removed.extend(remote.as_ref().map(|_| "refs on the remote"));
            swept.removed.push("branch");
            if !dry_run {
                delete_refs(listing.repository.clone(), refs, remote, pool_refs(id)).await?;
            }
        }
        swept.removed.extend(undo_folder.as_ref().map(|_| "files for --undo"));
        let last_event = history.records.last().map(|record| record.at).unwrap_or_default();
        let age = Timestamp::now().duration_since(last_event).unsigned_abs();
        let is_forgotten = swept.kept.is_none() && older_than.is_some_and(|most| age >= most);
        swept.removed.extend(is_forgotten.then_some("history"));
        if !dry_run {
            for path in leftovers.iter().chain(&undo_folder) {
                remove_now(path).await?;
            }
            if is_forgotten {
                self.forget(id)?;
            }
        }
        Ok(swept)
    }

    /// Why removing the run's `refs` could lose something.
    fn only_copy(
        &self,
        history: &History,
        listing: &Listing,
        refs: &[Ref],
    ) -> Result<Option<&'static str>> {
        if State::of(history) != State::Completed {
            return Ok(Some("it can be resumed"));
        }
        let applied = self.applied_commit(history)?;
        let tip = refs.iter().find(|found| found.name.starts_with(BRANCHES));
        let is_merged = tip.is_some_and(|tip| listing.merged_branches.contains(&tip.name));
        let has_removed = history.all::<Applied>().any(|one| !one.removed_uncommitted.is_empty());
        if has_removed && applied.is_some() && !is_merged {
            return Ok(Some("it has the only copy of files that its apply removed"));
        }
        // Whoever has deleted or renamed the branch has said what is to become of the work.
        let is_base =
            |tip: &&Ref| history.last::<Base>().is_some_and(|base| base.commit == tip.commit);
        let Some(tip) = tip.filter(|tip| !is_merged && !is_base(tip)) else { return Ok(None) };
        // A kill may have kept an undo out of the journal, and git can take an apply back too.
        let is_undone = listing.repository.last_apply(&history.session)?.is_some_and(|last| {
            if last.is_undo {
                last.holds != applied
            } else {
                listing.repository.is_taken_back(&last)
            }
        });
        let is_applied = applied.as_ref() == Some(&tip.commit) && !is_undone;
        Ok((!is_applied).then_some("its work is not applied"))
    }

    /// What is in a run's work folder, but for the records and checkouts of the `kept` attempts.
    fn leftovers(&self, id: &str, kept: &[AttemptRecord]) -> Vec<PathBuf> {
        let folder = self.work_folder(id);
        if kept.is_empty() {
            return Vec::from_iter(folder.exists().then_some(folder));
        }
        let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        paths.filter(|path| !kept.iter().any(|attempt| attempt.owns(path))).collect()
    }

    /// The pool's remote, if the run has pushed to it.
    fn remote_with_refs(&self, history: &History, refs: &[Ref]) -> Option<String> {
        let pooled = pool_refs(&history.session);
        refs.iter().find(|found| found.name.starts_with(&pooled))?;
        let flagged = history.last::<Start>()?.options.overrides.get("--remote");
        flagged.or(self.settings.remote.as_ref()).cloned()
    }

    fn forget(&self, id: &str) -> Result<()> {
        let files = [
            self.evidence_folder(id),
            self.log_path(id),
            self.activity_path(id),
            self.lock_path(id),
        ];
        files.iter().try_for_each(|path| remove(path))?;
        Ok(self.journal.forget(id)?)
    }
}

/// Those on the `remote` go first: it is by the local ones that the next cleanup knows of them.
async fn delete_refs(
    repository: Repository,
    refs: Vec<Ref>,
    remote: Option<String>,
    pooled: String,
) -> Result<()> {
    let deleted = in_background(move || {
        remote.map_or(Ok(()), |remote| Remote(&remote).delete_refs(&repository, &pooled))?;
        repository.delete_refs(&refs)
    });
    Ok(deleted.await?)
}
