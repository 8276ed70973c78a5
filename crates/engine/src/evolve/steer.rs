//! The user's hand on a lineage: founding it, saying how far it goes, and going back.

use ouroboros_core::event::{Start, Stint, Stop, Stopping};
use ouroboros_core::evolution::{Course, Lineage, MOST_GENERATIONS, Rewind};
use ouroboros_core::text;

use super::LineageReport;
use crate::run::KIND;
use crate::session::{Session, new_id};
use crate::{Engine, Error, Order, Part, Result, State};

impl Engine {
    /// The id of the run that has this name, or whose id starts with it.
    pub fn lineage_id(&self, typed: &str) -> Result<String> {
        self.run_id(&id_of(typed)).or_else(|_| self.run_id(typed)).or_else(|_| {
            let known: Vec<_> =
                self.lineages()?.into_iter().map(|lineage| lineage.lineage_id).collect();
            let way_on = if known.is_empty() {
                "There is none yet: give a Seed.".into()
            } else {
                format!("Known: {}.", text::some_of(&known))
            };
            Err(Error::input(format!("there is no lineage `{typed}`"), way_on))
        })
    }

    /// Records a lineage and returns its run's id. If it has a name, asking again gives the same one.
    pub async fn found_lineage(&self, order: Order) -> Result<String> {
        let id = order.options.lineage.as_deref().map_or_else(|| new_id(KIND, 12), id_of);
        match self.journal.recall::<Start>(&id, "start")? {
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
            (session.settled_lineage()?, session.require::<Start>("start")?, session.history()?);
        if start.seed.acceptance_criteria.is_empty() {
            return Err(Error::input(format!("{id} has no Seed to evolve"), "Give one."));
        } else if start.options.checks_only && !execute {
            return Err(Error::input(
                "with neither models nor execution, nothing could change",
                "Leave out one of the two flags.",
            ));
        } else if !start.options.checks_only {
            self.settings.cast.agent(Part::Reflect)?;
        }
        let was_cut_off = lineage.stop().is_none()
            && !lineage.course.is_repair
            && lineage.course.execute == execute;
        if more.is_none() && was_cut_off && usual > 1 {
            return Ok(());
        }
        if State::of(&history) == State::Completed {
            session.vet_branch()?;
        }
        session.note(Stint {
            limits: history.last::<Stint>().map_or(start.options.limits, |stint| stint.limits),
        })?;
        let until =
            (lineage.next_number() - 1).saturating_add(more.unwrap_or(usual)).min(MOST_GENERATIONS);
        session.log(Course { until, execute, is_repair: false })
    }

    /// Makes generation `to` the one that the next descends from. Later ones stay in the journal.
    pub fn rewind(&self, id: &str, to: usize) -> Result<LineageReport> {
        let session = self.session(&self.lineage_id(id)?)?;
        let lineage = session.settled_lineage()?;
        if lineage.generation(to).is_none() {
            return Err(no_generation(&lineage, to));
        }
        session.vet_branch()?;
        // One that was begun descends from the old head, and must never be taken up.
        let is_begun = !session.generation(lineage.next_number()).history()?.records.is_empty();
        session.log(Rewind { to, spent: lineage.next_number() - usize::from(!is_begun) })?;
        session.rest_on(&self.lineage(&session.run)?)?;
        session.note(Stop { cause: String::new(), kind: Stopping::Completed })?;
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
    fn vet_branch(&self) -> Result<()> {
        self.with_refs(|refs| refs.why_fixed())?.map_or(Ok(()), |problem| Err(problem.into()))
    }
}

fn id_of(name: &str) -> String {
    format!("{KIND}{}", &text::digest(name)[..12])
}

pub(super) fn no_generation(lineage: &Lineage, number: usize) -> Error {
    let known: Vec<_> =
        lineage.generations.iter().map(|generation| generation.number.to_string()).collect();
    Error::input(
        format!("there is no generation {number}"),
        format!("Known: {}.", known.join(", ")),
    )
}
