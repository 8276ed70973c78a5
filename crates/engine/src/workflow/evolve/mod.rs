//! A run is a lineage of one generation or more. Each generation is a session of its own, under the
//! run's id, and the loop keeps nothing in memory from one to the next.

mod inherit;
mod next_seed;
pub(crate) mod steer;

use ouroboros_core::event::{
    Attempt, Base, Candidate, Evaluated, Payload, ProcessAttached, Reopened, SeedDerivation,
};
use ouroboros_core::evolution::{Generation, InheritedWork, Lineage, Score};
use ouroboros_core::text;
use ouroboros_core::verdict::{CriterionResult, Verdict};
use ouroboros_journal::{History, NewEvent};

use crate::durable::keys;
use crate::durable::session::{Session, generation_id};
use crate::workflow::run::{RunRefs, run_generation};
use crate::{Engine, Result};

impl Engine {
    /// Rebuilt from one small event for each generation.
    pub(crate) fn lineage(&self, run: &str) -> Result<Lineage> {
        let start = self.journal.recall(run, &keys::START)?;
        let mut lineage = Lineage::new(start.map_or(1, |start| start.options.generations));
        self.journal
            .history(&log_id(run))?
            .records
            .into_iter()
            .for_each(|record| lineage.take(record.event));
        Ok(lineage)
    }

    /// The events of the generation whose work the run keeps.
    pub fn kept_history(&self, id: &str) -> Result<History> {
        let run = self.run_id(id)?;
        let kept = self.lineage(&run)?.best().map_or(1, |best| best.number);
        Ok(History { session: run.clone(), ..self.journal.history(&generation_id(&run, kept))? })
    }
}

fn log_id(run: &str) -> String {
    format!("{run}/lineage")
}

impl<'a> Session<'a> {
    /// The generation whose work this run keeps.
    pub(crate) fn kept(&self) -> Result<Session<'a>> {
        Ok(self.generation(self.engine.lineage(&self.run)?.best().map_or(1, |best| best.number)))
    }

    /// Has this generation's verdict drawn again when the run is next taken up.
    pub(crate) fn reopen(&self) -> Result<()> {
        let first = self.generation(1);
        let limits = first
            .history()?
            .last::<ProcessAttached>()
            .map(|stint| stint.limits)
            .unwrap_or_default();
        first.note(ProcessAttached { limits })?;
        self.log(Reopened { generation: self.number })
    }

    fn log(&self, event: impl Payload) -> Result<()> {
        let entry = NewEvent::note(event);
        Ok(self.engine.journal.append(&log_id(&self.run), &[entry])?)
    }

    /// Makes generations until the lineage has a reason to stop.
    pub(crate) async fn evolve(&self) -> Result<()> {
        loop {
            let lineage = self.engine.lineage(&self.run)?;
            if lineage.reopened.is_none() && lineage.stop().is_some() {
                return self.point_branch_at_best(&lineage);
            }
            let session = self.generation(lineage.reopened.unwrap_or(lineage.next_number()));
            if session.number > 1 && lineage.reopened.is_none() {
                self.engine.phase(&format!("Generation {}", session.number));
                session.derive_next_seed(&lineage).await?;
            }
            if lineage.course.execute || lineage.reopened.is_some() {
                Box::pin(run_generation(&session)).await?;
            }
            self.log(session.summary()?)?;
        }
    }

    /// Puts the branch on the best work, which later generations may have moved it from.
    fn point_branch_at_best(&self, lineage: &Lineage) -> Result<()> {
        let Some(commit) = lineage.best().and_then(|best| best.commit.as_ref()) else {
            return Ok(());
        };
        if lineage.next_number() > 2 {
            self.with_refs(|refs| refs.move_branch(commit))?;
        }
        Ok(())
    }

    fn with_refs<T>(&self, act: impl FnOnce(RunRefs<'_>) -> Result<T>) -> Result<T> {
        let base: Base = self.require(&keys::BASE)?;
        let repository = self.engine.repository(&self.require(&keys::START)?, &base)?;
        act(RunRefs { repository: &repository, run: &self.run, base: &base.commit })
    }

    fn summary(&self) -> Result<Generation> {
        let (history, start) = (self.history()?, self.require(&keys::START)?);
        let conception = history.last::<SeedDerivation>().cloned().unwrap_or_default();
        let mut worked: Vec<_> =
            history.all::<Attempt>().flat_map(|attempt| attempt.criteria.clone()).collect();
        worked.sort_unstable();
        worked.dedup();
        let mut nudges: Vec<_> = history
            .last::<InheritedWork>()
            .and_then(|inherited_work| inherited_work.nudge)
            .into_iter()
            .collect();
        for nudge in history.all::<Attempt>().filter_map(|attempt| attempt.nudge) {
            nudges.extend(Some(nudge).filter(|nudge| !nudges.contains(nudge)));
        }
        let mut generation = Generation {
            number: self.number,
            parent: conception.parent,
            seed_id: start.seed.id(),
            fields: start.seed.ontology_schema.fields.clone(),
            similarity: conception.similarity,
            questions: conception.questions,
            usage: history.usage(),
            nudges,
            worked,
            ..Generation::default()
        };
        if let Some((Evaluated { verdict, evaluation }, candidate)) =
            history.last().zip(history.last::<Candidate>())
        {
            let own_criteria =
                self.generation(1).require(&keys::START)?.seed.acceptance_criteria.len();
            if self.number > 1 {
                // No branch may hold it, and a rewind must find it.
                let name = format!("generation-{}", self.number);
                self.with_refs(|refs| refs.hold(&name, &candidate.commit))?;
                let met = evaluation.criteria.iter().filter(|c| c.is_met()).count();
                self.engine.say(format!(
                    "{}, with {met} of {} criteria met",
                    text::name(verdict),
                    evaluation.criteria.len()
                ));
            }
            generation.verdict = Some(*verdict);
            generation.commit = Some(candidate.commit.clone());
            generation.evidence =
                evaluation.criteria.iter().map(|c| c.assessment.evidence).collect();
            generation.score = Score::of(evaluation, own_criteria);
            generation.is_mendable = *verdict == Verdict::Rejected
                || evaluation.criteria.iter().any(CriterionResult::needs_work);
            generation.drift = evaluation.drift.map(|drift| drift.combined);
        }
        Ok(generation)
    }
}
