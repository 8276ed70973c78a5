//! What is kept of one run, and the removal of the rest.

use std::path::PathBuf;

use jiff::Timestamp;
use ouroboros_core::event::{Applied, Base, Start};
use ouroboros_core::id::SessionId;
use ouroboros_journal::History;
use ouroboros_workspace::{Ref, Remote, Repository, abandoned_temp_folders, in_background, remove};

use super::refs::{RefListing, RefsPlace};
use super::{CleanedRun, CleanupOptions, Removed, remove_now};
use crate::durable::attempt_record::AttemptRecord;
use crate::folders::paths_in;
use crate::names::{BRANCHES, OWN_REFS, branch, pool_refs};
use crate::{Jobs, Result, State};

/// All that one run has left behind.
struct Remains<'a> {
    history: History,
    /// If not, `history` has only the events that could be read.
    is_readable: bool,
    place: &'a RefsPlace,
    /// Absent if the repository is gone.
    listing: Option<&'a RefListing>,
    refs: Vec<Ref>,
    attempts: Vec<AttemptRecord>,
}

impl Jobs<'_> {
    pub(super) async fn clean_run(
        self,
        id: &SessionId,
        place: &RefsPlace,
        listing: Option<&RefListing>,
        options: CleanupOptions,
    ) -> Result<CleanedRun> {
        // Taking the lock would write its file, so a dry run only looks.
        let lock = if options.dry_run { None } else { self.engine.try_session(id)? };
        let is_running =
            if options.dry_run { self.engine.reader.is_running(id) } else { lock.is_none() };
        if is_running {
            let kept = Some("it is running");
            return Ok(CleanedRun { session_id: id.clone(), removed: Vec::new(), kept });
        }

        let (history, is_readable) = match self.engine.journal.family(id) {
            Err(error) if error.is_unreadable() => {
                (self.engine.journal.readable_family(id)?, false)
            }
            history => (history?, true),
        };
        let mut refs =
            listing.and_then(|all| all.by_run.get(id.as_str())).cloned().unwrap_or_default();
        let own_branch = format!("{BRANCHES}{}", branch(id, history.last()));
        if let Some(listing) = listing.filter(|_| !options.dry_run && !refs.is_empty()) {
            // It may have been running when they were listed.
            refs = listing.repository.refs(&[&own_branch, &format!("{OWN_REFS}/{id}")])?;
        }
        refs.retain(|found| found.name == own_branch || found.name.starts_with(OWN_REFS));
        let attempts = AttemptRecord::all_in(&self.engine.folders.work(id));

        let remains = Remains { history, is_readable, place, listing, refs, attempts };
        let kept = self.why_kept(&remains, options.force)?;
        let removed = self.remove_remains(remains, kept.is_some(), options).await?;
        Ok(CleanedRun { session_id: id.clone(), removed, kept })
    }

    /// The first three reasons are the user's own doing, so not even `force` overrides them.
    fn why_kept(self, remains: &Remains<'_>, force: bool) -> Result<Option<&'static str>> {
        let Remains { history, is_readable, place, listing, refs, attempts } = remains;
        Ok(match listing {
            _ if refs.iter().any(|found| found.is_checked_out) => Some("its branch is checked out"),
            Some(listing) if listing.half_applied.as_deref() == Some(&history.session) => {
                Some("its apply was killed, and is to be finished or undone")
            }
            Some(listing) if refs.iter().any(|found| listing.has_users_commits(found, history)) => {
                Some("its branch has commits of yours, until you delete or rename it")
            }
            _ if force => None,
            _ if !is_readable => Some("its journal cannot be read"),
            None if !matches!(place, RefsPlace::History { .. }) => Some("its folder is gone"),
            Some(listing) if !refs.is_empty() || !attempts.is_empty() => {
                self.why_refs_are_needed(history, listing, refs)?
            }
            _ => None,
        })
    }

    /// Of a run that `is_kept`, only the checkouts go, and of those not the ones with a worker's
    /// work.
    async fn remove_remains(
        self,
        Remains { history, listing, refs, attempts, .. }: Remains<'_>,
        is_kept: bool,
        CleanupOptions { dry_run, older_than, .. }: CleanupOptions,
    ) -> Result<Vec<Removed>> {
        let id = &history.session;
        let (kept, given_up): (Vec<_>, Vec<_>) =
            attempts.into_iter().partition(|attempt| is_kept && attempt.call.is_some());
        let mut paths = self.leftovers(id, &kept);
        // A chat's agent has its checkout elsewhere.
        paths.extend(given_up.into_iter().filter_map(|attempt| attempt.place));
        let undo_folder = listing.map(|listing| listing.repository.undo_folder(id));
        paths.extend(undo_folder.iter().flat_map(|folder| abandoned_temp_folders(folder)));
        let mut removed = Vec::from_iter((!paths.is_empty()).then_some(Removed::Checkouts));

        if let Some(listing) = listing.filter(|_| !is_kept && !refs.is_empty()) {
            let remote = self.remote_with_refs(&history, &refs);
            removed.extend(remote.as_ref().map(|_| Removed::RemoteRefs));
            removed.push(Removed::Branch);
            if !dry_run {
                delete_refs(listing.repository.clone(), refs, remote, pool_refs(id)).await?;
            }
        }
        if let Some(folder) = undo_folder.filter(|folder| !is_kept && folder.exists()) {
            removed.push(Removed::UndoFiles);
            paths.push(folder);
        }
        for path in paths.iter().filter(|_| !dry_run) {
            remove_now(path).await?;
        }

        let last_event = history.records.last().map(|record| record.at).unwrap_or_default();
        let age = Timestamp::now().duration_since(last_event).unsigned_abs();
        if !is_kept && older_than.is_some_and(|most| age >= most) {
            removed.push(Removed::History);
            if !dry_run {
                self.forget(id)?;
            }
        }
        Ok(removed)
    }

    /// Why removing the run's `refs` could lose something.
    fn why_refs_are_needed(
        self,
        history: &History,
        listing: &RefListing,
        refs: &[Ref],
    ) -> Result<Option<&'static str>> {
        if State::of(history) != State::Completed {
            return Ok(Some("it can be resumed"));
        }
        let applied = self.engine.reader.applied_commit(history)?;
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
        let has_arrived = is_applied || listing.runs_in_head.contains(&history.session);
        Ok((!has_arrived).then_some("its work is not applied"))
    }

    /// What is in a run's work folder, but for the records and checkouts of the `kept` attempts.
    fn leftovers(self, id: &SessionId, kept: &[AttemptRecord]) -> Vec<PathBuf> {
        let folder = self.engine.folders.work(id);
        if kept.is_empty() {
            return Vec::from_iter(folder.exists().then_some(folder));
        }
        paths_in(&folder).filter(|path| !kept.iter().any(|attempt| attempt.owns(path))).collect()
    }

    /// The pool's remote, if the run has pushed to it.
    fn remote_with_refs(self, history: &History, refs: &[Ref]) -> Option<String> {
        let pooled = pool_refs(&history.session);
        refs.iter().find(|found| found.name.starts_with(&pooled))?;
        let flagged = history.last::<Start>()?.options.overrides.get("--remote");
        flagged.or(self.engine.settings.remote.as_ref()).cloned()
    }

    fn forget(self, id: &SessionId) -> Result<()> {
        let folders = &self.engine.folders;
        let files = [folders.evidence(id), folders.log(id), folders.activity(id), folders.lock(id)];
        files.iter().try_for_each(|path| remove(path))?;
        Ok(self.engine.journal.forget(id)?)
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
