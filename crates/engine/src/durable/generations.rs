//! The sessions of one run: one for each generation, and one for the log of its lineage.

use ouroboros_core::candidate::Candidate;
use ouroboros_core::event::{Payload, ProcessAttached, Reopened, Start};
use ouroboros_journal::NewEvent;

use super::keys;
use super::session::Session;
use crate::names::lineage_log_id;
use crate::{Error, Result};

impl Session<'_> {
    /// The generation whose work this run keeps.
    pub(crate) fn kept_generation(&self) -> Result<Self> {
        Ok(self.generation(self.engine.reader.lineage(&self.run)?.kept()))
    }

    /// What this generation works from.
    pub(crate) fn start(&self) -> Result<Start> {
        self.engine.reader.start_of(&self.id)
    }

    /// This generation's candidate, or the error that it has none yet.
    pub(crate) fn candidate(&self) -> Result<Candidate> {
        self.recall(&keys::CANDIDATE)?.ok_or_else(|| Error::unfinished(&self.run))
    }

    /// Has this generation's verdict drawn again when the run is next taken up.
    pub(crate) fn reopen(&self) -> Result<()> {
        // A run counts as completed for as long as its last event is the stop that says so.
        let first = self.generation(1);
        first.note(ProcessAttached { limits: first.history()?.limits().unwrap_or_default() })?;
        self.log_in_lineage(Reopened { generation: self.number })
    }

    pub(crate) fn log_in_lineage(&self, event: impl Payload) -> Result<()> {
        Ok(self.engine.journal.append(&lineage_log_id(&self.run), &[NewEvent::note(event)])?)
    }
}
