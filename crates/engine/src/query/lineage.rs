//! A lineage as its user sees it.

use ouroboros_core::event::Stop;
use ouroboros_core::evidence::Evidence;
use ouroboros_core::evolution::{Generation, Lineage, PersonaNudge, StopReason};
use ouroboros_core::id::CommitId;
use ouroboros_core::seed::{Difference, Seed};
use ouroboros_core::text;
use ouroboros_core::usage::Usage;
use ouroboros_core::verdict::Verdict;
use serde::Serialize;

use crate::durable::keys;
use crate::names::{RUN_PREFIX, generation_id};
use crate::workflow::evolve::steer::no_generation;
use crate::{Engine, Error, Result, State};

#[derive(Debug, Serialize)]
pub struct LineageReport {
    /// The name that it was given, or else its run's id.
    pub lineage_id: String,
    pub session_id: String,
    pub goal: String,
    pub state: State,
    pub verdict: Option<Verdict>,
    pub stop_reason: Option<String>,
    #[serde(rename = "way_on")]
    pub hint: Option<String>,
    pub best: Option<usize>,
    pub ontology_converged: bool,
    /// Whether it was asked for by `evolve` or `ralph`, and is not a plain run.
    pub is_steered: bool,
    /// The last generation that it may make.
    pub until: usize,
    /// As the latest Seed has them.
    pub criteria: Vec<String>,
    pub generations: Vec<GenerationLine>,
    pub usage: Usage,
}

#[derive(Debug, Serialize)]
pub struct GenerationLine {
    pub number: usize,
    pub parent: Option<usize>,
    /// False for one that a rewind has left behind.
    pub is_live: bool,
    pub seed_id: String,
    pub verdict: Option<Verdict>,
    pub commit: Option<CommitId>,
    pub evidence: Vec<Evidence>,
    pub worked: Vec<usize>,
    pub similarity: Option<f64>,
    pub drift: Option<f64>,
    pub questions: Vec<String>,
    pub personas: Vec<PersonaNudge>,
    pub usage: Usage,
}

impl GenerationLine {
    /// A criterion's result in one character: `+` met, `x` failed, `?` unverified, `.` not tried.
    pub fn mark(&self, criterion: usize) -> char {
        match self.evidence.get(criterion - 1) {
            None => '.',
            Some(Evidence::Failed) => 'x',
            Some(Evidence::Unverified) => '?',
            Some(_) => '+',
        }
    }
}

impl Engine {
    /// Runs that have a name, a course of their own or several generations, newest first.
    pub fn lineages(&self) -> Result<Vec<LineageReport>> {
        let described = |id: &String| {
            let lineage = self.lineage(id)?;
            let is_listed = !lineage.course.is_repair || lineage.generations.len() > 1;
            is_listed.then(|| self.describe(id, &lineage)).transpose()
        };
        let ids = self.journal.sessions(RUN_PREFIX)?;
        self.readable(ids.iter().filter_map(|id| described(id).transpose()))
    }

    pub fn lineage_report(&self, id: &str) -> Result<LineageReport> {
        let id = self.lineage_id(id)?;
        self.describe(&id, &self.lineage(&id)?)
    }

    /// How the Seed of generation `to` differs from that of `from`: by default the head's, from the first.
    pub fn lineage_diff(
        &self,
        id: &str,
        from: Option<usize>,
        to: Option<usize>,
    ) -> Result<Vec<Difference>> {
        let id = self.lineage_id(id)?;
        let lineage = self.lineage(&id)?;
        let [from, to] = [from.unwrap_or(1), to.or(lineage.head).unwrap_or(1)].map(|number| {
            lineage.generation(number).ok_or_else(|| no_generation(&lineage, number))?;
            self.seed_of(&id, number)
        });
        Ok(from?.diff(&to?))
    }

    fn seed_of(&self, id: &str, generation: usize) -> Result<Seed> {
        let start = self.journal.recall(&generation_id(id, generation), &keys::START)?;
        Ok(start.ok_or_else(|| Error::unfinished(id))?.seed)
    }

    fn describe(&self, id: &str, lineage: &Lineage) -> Result<LineageReport> {
        let (seed, state) = (self.seed_of(id, lineage.head.unwrap_or(1))?, self.state(id)?);
        let live: Vec<_> = lineage.chain().iter().map(|generation| generation.number).collect();
        let line = |generation: &Generation| {
            let Generation {
                number,
                parent,
                seed_id,
                verdict,
                commit,
                evidence,
                worked,
                similarity,
                drift,
                questions,
                nudges,
                usage,
                ..
            } = generation.clone();
            let is_live = live.contains(&number);
            GenerationLine {
                number,
                parent,
                is_live,
                seed_id,
                verdict,
                commit,
                evidence,
                worked,
                similarity,
                drift,
                questions,
                personas: nudges,
                usage,
            }
        };
        let (stop_reason, hint) = self.why_stopped(id, lineage, state)?.unzip();
        Ok(LineageReport {
            lineage_id: self.options(id)?.lineage.unwrap_or_else(|| id.into()),
            session_id: id.into(),
            criteria: seed.criteria().map(|(_, criterion)| criterion.description.clone()).collect(),
            goal: seed.goal,
            state,
            verdict: lineage.best().and_then(|best| best.verdict),
            stop_reason,
            hint,
            best: lineage.best().map(|best| best.number),
            until: lineage.course.until,
            is_steered: !lineage.course.is_repair,
            ontology_converged: lineage.has_converged(),
            generations: lineage.generations.iter().map(line).collect(),
            usage: lineage.generations.iter().map(|generation| generation.usage).sum(),
        })
    }

    /// The name of the reason, and the way on.
    pub(crate) fn why_stopped(
        &self,
        id: &str,
        lineage: &Lineage,
        state: State,
    ) -> Result<Option<(String, String)>> {
        let resume = format!("Go on with `ouroboros resume {id}`.");
        let reason = match (state, lineage.stop()) {
            (State::Running, _) | (State::Completed, None) => return Ok(None),
            (State::Completed, Some(reason)) => reason,
            (State::Paused, _) => {
                let cause =
                    self.journal.latest::<Stop>(id)?.map(|stop| stop.cause).unwrap_or_default();
                let proposal = self
                    .journal
                    .recall(&generation_id(id, lineage.next_number()), &keys::LOOSENING_PAUSE)?;
                let name = match proposal {
                    Some(proposal) if cause.starts_with(&proposal.cause) => "loosening_proposed",
                    _ if cause.starts_with(crate::durable::meter::REACHED) => "limit_reached",
                    _ => "paused",
                };
                return Ok(Some((name.into(), cause.lines().last().map_or(resume, String::from))));
            }
            _ => return Ok(Some((text::name(&state), resume))),
        };
        let stable = if lineage.has_converged() {
            "The ontology is stable, but the work still fails. "
        } else {
            ""
        };
        let hint = match reason {
            StopReason::Approved => {
                format!("Bring it into your files with `ouroboros apply {id}`.")
            }
            StopReason::Unverified => format!(
                "Nothing failed. `ouroboros status execution {id}` says what is left to show."
            ),
            StopReason::OntologyStable => {
                format!("That is no verdict on any work. Build it with `ouroboros ralph {id}`.")
            }
            StopReason::GenerationLimit if lineage.best().is_none() => {
                format!("Go on with `ouroboros evolve {id}`.")
            }
            StopReason::GenerationLimit => {
                format!("{stable}Allow more generations with `ouroboros ralph {id}`.")
            }
            StopReason::Exhausted => format!(
                "{stable}A lineage has at most 30 generations. Amend the Seed, and run the child."
            ),
            _ => format!(
                "{stable}Three generations gained nothing. Amend the Seed, go back with `ouroboros lineage rewind {id} N`, \
                 or try a stronger model with `ouroboros ralph {id} --model NAME`."
            ),
        };
        Ok(Some((text::name(&reason), hint)))
    }
}
