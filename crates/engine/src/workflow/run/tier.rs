//! Which agent makes a unit's next attempt, and what the router learns from how it went.

use ouroboros_core::contract::Contract;
use ouroboros_core::event::Attempt;
use ouroboros_core::id::SessionId;
use ouroboros_core::routing::{Complexity, Difficulty, Experience, Route, Tier};
use ouroboros_core::text;
use ouroboros_journal::NewEvent;

use crate::Result;
use crate::durable::keys;
use crate::folders::folder_key;
use crate::workflow::context::RunContext;
use crate::workflow::task::WorkerChoice;

const BYTES_PER_TOKEN: usize = 4;

pub(super) struct TierChooser<'a> {
    run: &'a RunContext<'a>,
    /// How many units lie before this one in the plan, each needing the last.
    depth: usize,
    /// As the planner rates the unit.
    difficulty: Option<Difficulty>,
    /// The tiers of the unit's failures since its last success.
    failed_tiers: Vec<Tier>,
}

impl<'a> TierChooser<'a> {
    pub(super) fn new(
        run: &'a RunContext<'a>,
        depth: usize,
        difficulty: Option<Difficulty>,
    ) -> Self {
        Self { run, depth, difficulty, failed_tiers: vec![] }
    }

    /// The worker for attempt `number`, with the route to it if the router chose.
    pub(super) fn choose(
        &self,
        number: usize,
        criteria: &[usize],
        contract: &Contract,
    ) -> Result<(WorkerChoice, Option<Route>)> {
        let engine = self.run.engine();
        let agents = &engine.settings.agents;
        // The fallback gets a unit's last attempt, unless that is also its first.
        if agents.fallback_worker.is_some() && number >= self.run.options().attempts.max(2) {
            return Ok((WorkerChoice::Fallback, None));
        }
        // A pool's machines may have tiers although this one has none.
        if agents.tiers.is_none() && engine.pool()?.is_none() {
            return Ok((WorkerChoice::Usual, None));
        }
        let complexity = self.complexity(criteria, contract)?;
        let route = self.experience()?.route(complexity, &self.failed_tiers);
        Ok((WorkerChoice::Tier(route.tier), Some(route)))
    }

    /// Tells the router how an attempt went. A resume tells it nothing twice.
    pub(super) fn learn(&mut self, attempt: &Attempt, has_passed: bool) -> Result<()> {
        let Some(route) = &attempt.route else { return Ok(()) };
        if has_passed {
            self.failed_tiers.clear();
        } else {
            self.failed_tiers.push(route.tier);
        }

        let (session, project) = (self.run.session, self.project_session());
        let (journal, key) = (&session.engine.journal, keys::experience(&session.id, attempt));
        if !session.replaying && journal.recall(&project, &key)?.is_none() {
            let experience = self.experience()?.after(route, has_passed);
            journal.append(&project, &[NewEvent::step(&key, experience)])?;
        }
        Ok(())
    }

    /// The size of the task is that of its words, and of the files that they name. Where no planner
    /// has rated it, the check author's rating stands in.
    fn complexity(&self, criteria: &[usize], contract: &Contract) -> Result<Complexity> {
        let seed = self.run.seed();
        let mut lines: Vec<_> = criteria.iter().map(|&n| &*seed.criterion(n).description).collect();
        lines.extend(contract.interface_for(criteria));
        let words = lines.join("\n");

        let base = self.run.base_files()?;
        let mut bytes = words.len();
        for path in text::possible_paths(&words) {
            bytes += base.text(path)?.len();
        }
        Ok(Complexity {
            tokens: bytes / BYTES_PER_TOKEN,
            parts: criteria.len(),
            depth: self.depth,
            difficulty: self.difficulty.or(contract.difficulty_of(criteria)),
        })
    }

    /// The project's own session in the journal, which outlives its runs.
    fn project_session(&self) -> SessionId {
        SessionId::new(format!("project_{}", folder_key(&self.run.start.folder)))
    }

    fn experience(&self) -> Result<Experience> {
        match self.run.engine().journal.latest(&self.project_session()) {
            // Beginning again at the usual tier is better than refusing every run in the project.
            Err(error) if error.is_unreadable() => {
                tracing::warn!(%error, "the router starts afresh");
                Ok(Experience::default())
            }
            latest => Ok(latest?.unwrap_or_default()),
        }
    }
}
