//! A lineage as its user sees it.

use std::fmt;

use ouroboros_core::event::{PauseReason, Stop};
use ouroboros_core::evidence::Evidence;
use ouroboros_core::evolution::{Generation, Lineage, PersonaNudge, StopReason};
use ouroboros_core::id::{CommitId, SessionId};
use ouroboros_core::seed::{Difference, Seed};
use ouroboros_core::text;
use ouroboros_core::usage::Usage;
use ouroboros_core::verdict::Verdict;
use serde::Serialize;

use super::next_step::hint_after;
use crate::names::{RUN_PREFIX, generation_id};
use crate::{Error, Reader, Result, State};

#[derive(Debug, Serialize)]
pub struct LineageReport {
    /// The name that it was given, or else its run's id.
    pub lineage_id: String,
    pub session_id: SessionId,
    pub goal: String,
    pub state: State,
    pub verdict: Option<Verdict>,
    pub stop_reason: Option<WhyStopped>,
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

/// Why a lineage makes no more generations. Programs are given one word, whichever kind it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum WhyStopped {
    /// It has come to an end by its own rules.
    Ended(StopReason),
    Paused(PauseReason),
    /// It failed, was cancelled, or lost its process.
    BrokenOff(State),
}

impl fmt::Display for WhyStopped {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        text::name(self).fmt(formatter)
    }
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
    fn of(generation: Generation, is_live: bool) -> Self {
        Self {
            number: generation.number,
            parent: generation.parent,
            is_live,
            seed_id: generation.seed_id,
            verdict: generation.verdict,
            commit: generation.commit,
            evidence: generation.evidence,
            worked: generation.worked,
            similarity: generation.similarity,
            drift: generation.drift,
            questions: generation.questions,
            personas: generation.nudges,
            usage: generation.usage,
        }
    }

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

impl Reader {
    /// The id of the run whose lineage has this name, or whose id starts with it.
    pub(crate) fn lineage_id(&self, typed: &str) -> Result<SessionId> {
        if let Some(id) = self.run_with_name(typed)? {
            return Ok(id);
        }
        if let Ok(id) = self.run_id(typed) {
            return Ok(id);
        }

        let known: Vec<_> = self.lineages()?.into_iter().map(|report| report.lineage_id).collect();
        let hint = if known.is_empty() {
            "There is none yet: give a Seed.".into()
        } else {
            format!("Known: {}.", text::some_of(&known))
        };
        Err(Error::input(format!("there is no lineage `{typed}`"), hint))
    }

    /// Runs that have a name, a target of their own or several generations, newest first.
    pub fn lineages(&self) -> Result<Vec<LineageReport>> {
        let described = |id: &SessionId| {
            let lineage = self.lineage(id)?;
            let is_listed = !lineage.target.is_repair || lineage.generations.len() > 1;
            is_listed.then(|| self.describe(id, &lineage)).transpose()
        };
        let ids = self.journal.sessions(RUN_PREFIX)?;
        self.readable(ids.iter().filter_map(|id| described(id).transpose()))
    }

    pub fn lineage_report(&self, id: &str) -> Result<LineageReport> {
        let id = self.lineage_id(id)?;
        self.describe(&id, &self.lineage(&id)?)
    }

    /// How the Seed of generation `to` differs from that of `from`. By default those are the
    /// head and the first.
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

    fn seed_of(&self, id: &SessionId, generation: usize) -> Result<Seed> {
        Ok(self.start_of(&generation_id(id, generation))?.seed)
    }

    pub(super) fn describe(&self, id: &SessionId, lineage: &Lineage) -> Result<LineageReport> {
        let seed = self.seed_of(id, lineage.head.unwrap_or(1))?;
        let state = self.state(id)?;
        let (stop_reason, hint) = self.why_stopped(id, lineage, state)?.unzip();
        let live: Vec<_> = lineage.chain().iter().map(|generation| generation.number).collect();
        let line = |generation: &Generation| {
            GenerationLine::of(generation.clone(), live.contains(&generation.number))
        };
        Ok(LineageReport {
            lineage_id: self.options(id)?.lineage.unwrap_or_else(|| id.to_string()),
            session_id: id.clone(),
            criteria: seed.criteria().map(|(_, criterion)| criterion.description.clone()).collect(),
            goal: seed.goal,
            state,
            verdict: lineage.best().and_then(|best| best.verdict),
            stop_reason,
            hint,
            best: lineage.best().map(|best| best.number),
            until: lineage.target.until,
            is_steered: !lineage.target.is_repair,
            ontology_converged: lineage.has_converged(),
            generations: lineage.generations.iter().map(line).collect(),
            usage: lineage.generations.iter().map(|generation| generation.usage).sum(),
        })
    }

    /// The reason, and what the user can do next.
    pub(super) fn why_stopped(
        &self,
        id: &SessionId,
        lineage: &Lineage,
        state: State,
    ) -> Result<Option<(WhyStopped, String)>> {
        let resume = format!("Go on with `ouroboros resume {id}`.");
        Ok(match state {
            State::Running => None,
            State::Completed => lineage
                .stop()
                .map(|reason| (WhyStopped::Ended(reason), hint_after(reason, id, lineage))),
            State::Paused => {
                let stop = self.journal.latest::<Stop>(id)?;
                let reason = stop.as_ref().map_or(PauseReason::Other, Stop::pause_reason);
                // A problem is written as its cause, and then its hint in a line of its own.
                let hint = stop.as_ref().and_then(|stop| stop.cause.lines().last());
                Some((WhyStopped::Paused(reason), hint.map_or(resume, String::from)))
            }
            State::Failed | State::Cancelled | State::Interrupted | State::Unreadable => {
                Some((WhyStopped::BrokenOff(state), resume))
            }
        })
    }
}

pub(crate) fn no_generation(lineage: &Lineage, number: usize) -> Error {
    let known: Vec<_> =
        lineage.generations.iter().map(|generation| generation.number.to_string()).collect();
    Error::input(
        format!("there is no generation {number}"),
        format!("Known: {}.", known.join(", ")),
    )
}
