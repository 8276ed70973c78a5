//! Removes what runs have left behind, but never work that exists nowhere else, unless asked.

use std::time::Duration;

use jiff::Timestamp;
use ouroboros_core::event::{Applied, Base, Candidate, Start};
use ouroboros_journal::History;
use ouroboros_workspace::{Remote, Repository, remove};
use serde::Serialize;

use crate::run::{KIND, branch};
use crate::task::pool_refs;
use crate::{Engine, Error, Result, State};

#[derive(Debug, Clone, Copy, Default)]
pub struct Sweep {
    pub dry_run: bool,
    /// Also remove work that was never applied.
    pub force: bool,
    /// Also forget runs that are older than this.
    pub older_than: Option<Duration>,
}

#[derive(Debug, Serialize)]
pub struct Swept {
    pub session_id: String,
    pub removed: Vec<&'static str>,
    /// Why its branch stays.
    pub kept: Option<&'static str>,
}

impl Engine {
    pub fn cleanup(&self, sweep: Sweep) -> Result<Vec<Swept>> {
        let mut all = Vec::new();
        for id in self.journal.sessions(KIND)? {
            let swept = match self.session(&id) {
                Ok(_held) => self.sweep(&self.journal.family(&id)?, sweep)?,
                Err(Error::Input(_)) => {
                    Swept { session_id: id, removed: vec![], kept: Some("it is running") }
                }
                Err(error) => return Err(error),
            };
            all.extend(
                Some(swept).filter(|swept| swept.kept.is_some() || !swept.removed.is_empty()),
            );
        }
        Ok(all)
    }

    fn sweep(
        &self,
        history: &History,
        Sweep { dry_run, force, older_than }: Sweep,
    ) -> Result<Swept> {
        let id = &history.session;
        let mut swept = Swept { session_id: id.clone(), removed: vec![], kept: None };
        let mut take = |what, act: &dyn Fn() -> Result<()>| {
            swept.removed.push(what);
            if dry_run { Ok(()) } else { act() }
        };
        if self.work_folder(id).exists() {
            take("checkouts", &|| Ok(remove(&self.work_folder(id))?))?;
        }
        let start = history.last::<Start>().zip(history.last::<Base>());
        let repository =
            start.and_then(|(start, base)| Some((self.repository(start, base).ok()?, base)));
        let mut kept = repository.is_none().then_some("its folder is gone").filter(|_| !force);
        if let Some((repository, base)) = repository
            && let Ok(tip) = repository.resolve(&format!("refs/heads/{}", branch(id)))
        {
            kept = if repository.is_checked_out(&branch(id))? {
                Some("its branch is checked out")
            } else {
                only_copy(State::of(history), &self.kept_history(id)?, &repository, base, &tip)
                    .filter(|_| !force)
            };
            if kept.is_none() {
                let refs = [format!("refs/ouroboros/{id}/"), format!("refs/heads/{}", branch(id))];
                let pooled = pool_refs(id);
                let flagged = history
                    .last::<Start>()
                    .and_then(|start| start.options.overrides.get("--remote"));
                if let Some(remote) = flagged
                    .or(self.settings.remote.as_ref())
                    .filter(|_| repository.has_refs(&pooled))
                {
                    take("refs on the remote", &|| {
                        Ok(Remote(remote).delete_refs(&repository, &pooled)?)
                    })?;
                }
                take("branch", &|| {
                    Ok(refs.iter().try_for_each(|name| repository.delete_refs(name))?)
                })?;
            }
        }
        let age = history
            .records
            .last()
            .map(|record| Timestamp::now().duration_since(record.at).unsigned_abs());
        if kept.is_none() && older_than.is_some_and(|most| age >= Some(most)) {
            take("history", &|| {
                for path in [
                    self.evidence_folder(id),
                    self.log_path(id),
                    self.activity_path(id),
                    self.lock_path(id),
                ] {
                    remove(&path)?;
                }
                Ok(self.journal.forget(id)?)
            })?;
        }
        Ok(Swept { kept, ..swept })
    }

    /// What the engine has written to the state folder, which Python Ouroboros uses too. Seeds are the user's.
    pub fn own_files(&self) -> Vec<std::path::PathBuf> {
        let own = [
            "journal.db",
            "journal.db-wal",
            "journal.db-shm",
            "journal.lock",
            "locks",
            "work",
            "evidence",
            "history",
            "handoffs",
        ];
        let logs = self
            .settings
            .state
            .join("logs")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|log| log.path());
        let is_a_jobs = |log: &std::path::PathBuf| {
            log.file_stem().and_then(|id| id.to_str()).is_some_and(|id| self.events(id).is_ok())
        };
        own.into_iter()
            .map(|name| self.settings.state.join(name))
            .chain(logs.filter(is_a_jobs))
            .collect()
    }

    /// Where a detached run's progress goes.
    pub fn log_path(&self, id: &str) -> std::path::PathBuf {
        self.settings.state.join("logs").join(format!("{id}.log"))
    }
}

/// Why removing the branch could lose something.
fn only_copy(
    state: State,
    history: &History,
    repository: &Repository,
    base: &Base,
    tip: &str,
) -> Option<&'static str> {
    let is_merged =
        *tip != base.commit && repository.merge_base("HEAD", tip).is_ok_and(|common| common == tip);
    match history.last::<Candidate>() {
        _ if is_merged => None,
        _ if !matches!(state, State::Completed | State::Cancelled) => Some("it can be resumed"),
        Some(candidate) if candidate.commit != tip => Some("its branch has commits of yours"),
        _ if history.last::<Applied>().is_some() || *tip == base.commit => None,
        _ => Some("its work is not applied"),
    }
}
