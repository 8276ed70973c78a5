//! Finding a run, and the generation of it whose work is kept.

use ouroboros_core::event::{Base, Event, Options, Start};
use ouroboros_core::evolution::Lineage;
use ouroboros_journal::History;
use ouroboros_workspace::Repository;

use crate::durable::keys;
use crate::names::{RUN_PREFIX, generation_id, lineage_log_id};
use crate::{Engine, Error, Result};

impl Engine {
    /// The whole id of the run that `typed` is the start of.
    pub fn run_id(&self, typed: &str) -> Result<String> {
        self.find(RUN_PREFIX, typed, "status executions")
    }

    /// What a run was started with.
    pub(crate) fn options(&self, id: &str) -> Result<Options> {
        let start = self.journal.recall(&self.run_id(id)?, &keys::START)?;
        Ok(start.map(|start| start.options).unwrap_or_default())
    }

    /// It is rebuilt from one small event for each generation.
    pub(crate) fn lineage(&self, run: &str) -> Result<Lineage> {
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

    /// The events of the generation whose work the run keeps.
    pub fn kept_history(&self, id: &str) -> Result<History> {
        let run = self.run_id(id)?;
        let kept = self.journal.history(&generation_id(&run, self.lineage(&run)?.kept()))?;
        Ok(History { session: run, ..kept })
    }

    pub(crate) fn repository(&self, start: &Start, base: &Base) -> Result<Repository> {
        if !start.folder.is_dir() {
            let cause = format!("the project's folder {} is gone", start.folder.display());
            return Err(Error::input(cause, "Move it back, or start a new run where it is now."));
        }
        Ok(Repository::open(&start.folder, base.history.as_deref(), &self.settings.state)?)
    }
}
