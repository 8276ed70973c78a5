//! The user's say in a lineage: naming it, setting how far it goes, and going back.

use ouroboros_core::event::{ProcessAttached, Stop};
use ouroboros_core::evolution::{EvolutionTarget, Lineage, MOST_GENERATIONS, Rewind};
use ouroboros_core::id::SessionId;

use super::{point_branch_at_best, summary};
use crate::durable::session::Session;
use crate::query::lineage::no_generation;
use crate::workflow::context::RunRefs;
use crate::{Engine, Error, Result, Role, State};

/// How much further a lineage is asked to go.
#[derive(Debug, Clone, Copy)]
pub struct GenerationsAsked {
    pub pace: Pace,
    /// How many more generations to allow, if the user has named a number.
    pub count: Option<usize>,
    /// Whether each generation's Seed is built too, and not only evolved.
    pub execute: bool,
}

/// The two commands that evolve a lineage.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// `evolve` makes one more generation.
    OneStep,
    /// `ralph` goes on until the work is approved, or there is another reason to stop.
    UntilApproved,
}

impl GenerationsAsked {
    fn count_or_default(self) -> usize {
        let default = match self.pace {
            Pace::OneStep => 1,
            Pace::UntilApproved => 10,
        };
        self.count.unwrap_or(default).min(MOST_GENERATIONS)
    }
}

impl Engine {
    /// Lets the lineage make more generations when its run is next resumed.
    pub(crate) fn set_evolution_target(
        &self,
        id: &SessionId,
        asked: GenerationsAsked,
    ) -> Result<()> {
        let session = self.session(id)?;
        let lineage = lineage_with_first_generation(&session)?;
        let start = session.start()?;
        let history = session.history()?;

        if start.seed.acceptance_criteria.is_empty() {
            return Err(Error::input(format!("{id} has no Seed to evolve"), "Give one."));
        }
        if !start.options.checks_only {
            self.settings.agents.agent(Role::Reflect)?;
        } else if !asked.execute {
            return Err(Error::input(
                "with neither models nor execution, nothing could change",
                "Leave out one of the two flags.",
            ));
        }

        // Typing `ralph` again after it was killed in generation 4 of 10 goes on to 10, not to 13.
        let was_cut_off = lineage.stop().is_none()
            && !lineage.target.is_repair
            && lineage.target.execute == asked.execute;
        if was_cut_off && asked.pace == Pace::UntilApproved && asked.count.is_none() {
            return Ok(());
        }

        if State::of(&history) == State::Completed {
            require_movable_branch(&session)?;
        }
        // A run counts as completed for as long as its last event is the stop that says so.
        let limits = history.limits().unwrap_or(start.options.limits);
        session.note(ProcessAttached { limits })?;

        let made = lineage.next_number() - 1;
        let until = (made + asked.count_or_default()).min(MOST_GENERATIONS);
        session.log_in_lineage(EvolutionTarget { until, execute: asked.execute, is_repair: false })
    }

    /// Whether the lineage's present target could have come from this very request, made at some
    /// generation up to the present one.
    pub(crate) fn is_working_toward(
        &self,
        id: &SessionId,
        asked: GenerationsAsked,
    ) -> Result<bool> {
        let lineage = self.reader.lineage(id)?;
        let target = lineage.target;
        let count = asked.count_or_default();
        let made = lineage.next_number() - 1;
        Ok(!target.is_repair
            && target.execute == asked.execute
            && (count..=made + count).contains(&target.until))
    }

    /// Makes generation `to` the one that the next descends from. Later ones stay in the journal.
    pub(crate) fn move_lineage_head(&self, id: &SessionId, to: usize) -> Result<()> {
        let session = self.session(id)?;
        let lineage = lineage_with_first_generation(&session)?;
        if lineage.generation(to).is_none() {
            return Err(no_generation(&lineage, to));
        }
        require_movable_branch(&session)?;

        // A generation that was begun and not finished descends from the old head. Its number is
        // used up, so that a resume never takes its steps for those of the new head's child.
        let next = lineage.next_number();
        let is_next_begun = !session.generation(next).history()?.records.is_empty();
        let spent = if is_next_begun { next } else { next - 1 };
        session.log_in_lineage(Rewind { to, spent })?;

        point_branch_at_best(&session, &self.reader.lineage(id)?)?;
        session.note(Stop::completed())
    }
}

/// The lineage. A finished run whose journal has no entry for its first generation gets one.
fn lineage_with_first_generation(session: &Session<'_>) -> Result<Lineage> {
    if session.engine.reader.lineage(&session.run)?.head.is_none()
        && State::of(&session.history()?) == State::Completed
    {
        session.log_in_lineage(summary::of(session)?)?;
    }
    session.engine.reader.lineage(&session.run)
}

/// Going on moves the run's branch, so that must hold no commit or checkout of the user's.
fn require_movable_branch(session: &Session<'_>) -> Result<()> {
    match RunRefs::with(session, |refs| refs.why_fixed())? {
        Some(problem) => Err(problem.into()),
        None => Ok(()),
    }
}
