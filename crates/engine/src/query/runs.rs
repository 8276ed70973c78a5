//! Finding a run, and the generation of it whose work is kept.

use ouroboros_core::candidate::Candidate;
use ouroboros_core::contract::Contract;
use ouroboros_core::event::{Base, Event, Options, Start};
use ouroboros_core::evolution::Lineage;
use ouroboros_core::id::SessionId;
use ouroboros_journal::History;
use ouroboros_workspace::Repository;

use crate::durable::keys;
use crate::names::{RUN_PREFIX, generation_id, lineage_log_id, session_id_for};
use crate::{Error, Reader, Result};

impl Reader {
    /// The whole id of the run that `typed` is the start of.
    pub fn run_id(&self, typed: &str) -> Result<SessionId> {
        self.find(RUN_PREFIX, typed, "status executions")
    }

    /// The id of the run that was begun under this name, if one was.
    pub(crate) fn run_with_name(&self, name: &str) -> Result<Option<SessionId>> {
        let id = session_id_for(RUN_PREFIX, name);
        Ok(self.is_recorded_run(&id)?.then_some(id))
    }

    pub(crate) fn is_recorded_run(&self, id: &SessionId) -> Result<bool> {
        Ok(self.journal.recall(id, &keys::START)?.is_some())
    }

    /// What a run was started with. For a revision, that has its own Seed once there is one.
    pub fn start_of(&self, run: &SessionId) -> Result<Start> {
        match self.journal.recall(run, &keys::REVISED_START)? {
            Some(revised) => Ok(revised),
            None => self.journal.recall(run, &keys::START)?.ok_or_else(|| Error::unfinished(run)),
        }
    }

    pub(crate) fn options(&self, run: &SessionId) -> Result<Options> {
        Ok(self.start_of(run)?.options)
    }

    /// It is rebuilt from one small event for each generation.
    pub(crate) fn lineage(&self, run: &SessionId) -> Result<Lineage> {
        let start = self.journal.recall(run, &keys::START)?;
        let mut lineage = Lineage::new(start.map_or(1, |start| start.options.generations));
        for record in self.journal.history(&lineage_log_id(run))?.records {
            match record.event {
                Event::EvolutionTargetSet(target) => lineage.set_target(*target),
                Event::GenerationEnded(generation) => lineage.end_generation(*generation),
                Event::Reopened(reopened) => lineage.reopen(reopened.generation),
                Event::Rewound(rewind) => lineage.rewind(*rewind),
                _ => {}
            }
        }
        Ok(lineage)
    }

    /// The events of the generation whose work the run keeps, under the run's own id.
    pub fn kept_history(&self, typed: &str) -> Result<History> {
        let run = self.run_id(typed)?;
        let kept = self.journal.history(&generation_id(&run, self.lineage(&run)?.kept()))?;
        Ok(History { session: run, ..kept })
    }

    /// The checks that the kept generation is judged by.
    pub fn contract(&self, typed: &str) -> Result<Contract> {
        let history = self.kept_history(typed)?;
        if let Some(frozen) = history.contract() {
            return Ok(frozen);
        }
        // Work that was given to `verify` has a candidate, and only the Seed's own checks.
        match (history.last::<Candidate>(), history.last::<Start>()) {
            (Some(_), Some(start)) => Ok(Contract::of_seed(&start.seed)),
            _ => Err(Error::unfinished(typed)),
        }
    }

    pub(crate) fn repository(&self, start: &Start, base: &Base) -> Result<Repository> {
        if !start.folder.is_dir() {
            let cause = format!("the project's folder {} is gone", start.folder.display());
            return Err(Error::input(cause, "Move it back, or start a new run where it is now."));
        }
        Ok(Repository::open(&start.folder, base.history.as_deref(), &self.folders.state)?)
    }
}
