//! The user's hand on a lineage: founding it, saying how far it goes, and going back.

use ouroboros_core::event::{ProcessAttached, Stop, StopKind};
use ouroboros_core::evolution::{EvolutionTarget, Lineage, MOST_GENERATIONS, Rewind};
use ouroboros_core::text;

use crate::LineageReport;
use crate::durable::keys;
use crate::durable::session::{Session, new_id};
use crate::workflow::run::KIND;
use crate::{Engine, Error, Result, Role, RunRequest, State};

impl Engine {
    /// The id of the run that has this name, or whose id starts with it.
    pub fn lineage_id(&self, typed: &str) -> Result<String> {
        self.run_id(&id_of(typed)).or_else(|_| self.run_id(typed)).or_else(|_| {
            let known: Vec<_> =
                self.lineages()?.into_iter().map(|lineage| lineage.lineage_id).collect();
            let hint = if known.is_empty() {
                "There is none yet: give a Seed.".into()
            } else {
                format!("Known: {}.", text::some_of(&known))
            };
            Err(Error::input(format!("there is no lineage `{typed}`"), hint))
        })
    }

    /// Records a lineage and returns its run's id. If it has a name, asking again gives the same one.
    pub async fn found_lineage(&self, order: RunRequest) -> Result<String> {
        let id = order.options.lineage.as_deref().map_or_else(|| new_id(KIND, 12), id_of);
        match self.journal.recall(&id, &keys::START)? {
            None => self.begin_as(&id, order).await?,
            Some(start) if start.seed_hash == order.seed.hash() => {}
            Some(_) => {
                let cause = format!(
                    "the lineage `{}` has another Seed",
                    order.options.lineage.unwrap_or_default()
                );
                return Err(Error::input(
                    cause,
                    "Give no Seed to go on with it, or choose another name.",
                ));
            }
        }
        Ok(id)
    }

    /// Lets a lineage make up to `more` generations when it is next [resumed](Self::resume).
    /// Without a number, one that was cut off keeps its course, and any other gets `usual`.
    pub fn steer(&self, id: &str, more: Option<usize>, usual: usize, execute: bool) -> Result<()> {
        let session = self.session(id)?;
        let (lineage, start, history) =
            (session.settled_lineage()?, session.require(&keys::START)?, session.history()?);
        if start.seed.acceptance_criteria.is_empty() {
            return Err(Error::input(format!("{id} has no Seed to evolve"), "Give one."));
        } else if start.options.checks_only && !execute {
            return Err(Error::input(
                "with neither models nor execution, nothing could change",
                "Leave out one of the two flags.",
            ));
        } else if !start.options.checks_only {
            self.settings.agents.agent(Role::Reflect)?;
        }
        let was_cut_off = lineage.stop().is_none()
            && !lineage.course.is_repair
            && lineage.course.execute == execute;
        if more.is_none() && was_cut_off && usual > 1 {
            return Ok(());
        }
        if State::of(&history) == State::Completed {
            session.require_movable_branch()?;
        }
        session.note(ProcessAttached {
            limits: history
                .last::<ProcessAttached>()
                .map_or(start.options.limits, |stint| stint.limits),
        })?;
        let until =
            (lineage.next_number() - 1).saturating_add(more.unwrap_or(usual)).min(MOST_GENERATIONS);
        session.log(EvolutionTarget { until, execute, is_repair: false })
    }

    /// Makes generation `to` the one that the next descends from. Later ones stay in the journal.
    pub fn rewind(&self, id: &str, to: usize) -> Result<LineageReport> {
        let session = self.session(&self.lineage_id(id)?)?;
        let lineage = session.settled_lineage()?;
        if lineage.generation(to).is_none() {
            return Err(no_generation(&lineage, to));
        }
        session.require_movable_branch()?;
        // One that was begun descends from the old head, and must never be taken up.
        let is_begun = !session.generation(lineage.next_number()).history()?.records.is_empty();
        session.log(Rewind { to, spent: lineage.next_number() - usize::from(!is_begun) })?;
        session.point_branch_at_best(&self.lineage(&session.run)?)?;
        session.note(Stop { cause: String::new(), kind: StopKind::Completed })?;
        drop(session);
        self.lineage_report(id)
    }
}

impl Session<'_> {
    /// The lineage, with the first generation entered if the run is older than lineages are.
    fn settled_lineage(&self) -> Result<Lineage> {
        if self.engine.lineage(&self.run)?.head.is_none()
            && State::of(&self.history()?) == State::Completed
        {
            self.log(self.summary()?)?;
        }
        self.engine.lineage(&self.run)
    }

    /// Going on moves the branch, which must not cost the user anything.
    fn require_movable_branch(&self) -> Result<()> {
        self.with_refs(|refs| refs.why_fixed())?.map_or(Ok(()), |problem| Err(problem.into()))
    }
}

fn id_of(name: &str) -> String {
    format!("{KIND}{}", &text::digest(name)[..12])
}

pub(crate) fn no_generation(lineage: &Lineage, number: usize) -> Error {
    let known: Vec<_> =
        lineage.generations.iter().map(|generation| generation.number.to_string()).collect();
    Error::input(
        format!("there is no generation {number}"),
        format!("Known: {}.", known.join(", ")),
    )
}
