//! What a run has used of its limits.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use ouroboros_agents::Agent;
use ouroboros_core::document::Problem;
use ouroboros_core::event::PauseReason;
use ouroboros_core::id::SessionId;
use ouroboros_core::limits::Limits;
use ouroboros_core::usage::Usage;

use crate::{Error, Result};

pub(crate) struct Meter {
    /// The job that the user resumes, to go on after a pause.
    id: SessionId,
    pub(crate) limits: Limits,
    clock: Mutex<Clock>,
    spent: Mutex<Usage>,
    pub(crate) is_pause_requested: AtomicBool,
}

struct Clock {
    /// The time that was spent on the job before `since`, by this process and by earlier ones.
    earlier: Duration,
    since: Instant,
    /// How many calls are waiting for a limit to reset.
    stops: usize,
}

impl Clock {
    fn elapsed(&self) -> Duration {
        if self.stops == 0 { self.earlier + self.since.elapsed() } else { self.earlier }
    }

    fn set_stops(&mut self, stops: impl FnOnce(usize) -> usize) {
        *self = Self { earlier: self.elapsed(), since: Instant::now(), stops: stops(self.stops) };
    }
}

impl Meter {
    pub(crate) fn new(id: &SessionId, spent: Usage, earlier: Duration, limits: Limits) -> Self {
        Self {
            id: id.clone(),
            limits,
            clock: Clock { earlier, since: Instant::now(), stops: 0 }.into(),
            spent: spent.into(),
            is_pause_requested: false.into(),
        }
    }

    pub(crate) fn job(&self) -> &SessionId {
        &self.id
    }

    pub(super) fn stop_clock(&self) {
        self.clock().set_stops(|stops| stops + 1);
    }

    pub(super) fn restart_clock(&self) {
        self.clock().set_stops(|stops| stops - 1);
    }

    pub(crate) fn charge(&self, usage: Usage) {
        *self.spent() += usage;
    }

    /// Pauses the run if a limit has been reached. Called before anything that costs.
    pub(crate) fn require_budget_left(&self) -> Result<()> {
        self.pause_at(&self.spent())?;
        if self.is_pause_requested.load(Ordering::Relaxed) {
            let hint = format!("Go on with `ouroboros resume {}`.", self.id);
            return Err(Error::paused(Problem::new("you asked for a pause", hint)));
        }
        Ok(())
    }

    /// The same for time alone: checks are free, and may give a verdict on what has been paid for.
    pub(crate) fn require_time_left(&self) -> Result<()> {
        self.pause_at(&Usage::default())
    }

    pub(crate) fn time_left(&self) -> Duration {
        self.limits
            .seconds
            .map_or(Duration::MAX, |most| Duration::from_secs(most).saturating_sub(self.elapsed()))
    }

    /// How long the time limit has been behind us.
    pub(crate) fn overrun(&self) -> Duration {
        self.limits
            .seconds
            .map_or(Duration::ZERO, |most| self.elapsed().saturating_sub(Duration::from_secs(most)))
    }

    pub(crate) fn tokens_left(&self) -> Option<u64> {
        self.limits.tokens.map(|most| most.saturating_sub(self.spent().tokens()))
    }

    fn pause_at(&self, spent: &Usage) -> Result<()> {
        let Some(reached) = self.limits.reached(self.elapsed(), spent) else { return Ok(()) };
        let hint = format!("Go on with `ouroboros resume {} {}`.", self.id, reached.raise);
        let cause = format!("the run has reached {}", reached.limit);
        Err(Error::Paused(PauseReason::LimitReached, Problem::new(cause, hint)))
    }

    fn elapsed(&self) -> Duration {
        self.clock().elapsed()
    }

    fn clock(&self) -> MutexGuard<'_, Clock> {
        self.clock.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn spent(&self) -> MutexGuard<'_, Usage> {
        self.spent.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A limit that cannot be measured would be a promise that is not kept.
pub(crate) fn require_measurable_by(agent: &Agent, limits: &Limits) -> Result<()> {
    let unmeasured = if limits.cost_usd.is_some() && !agent.reports_cost() {
        "cost"
    } else if limits.tokens.is_some() && !agent.reports_tokens() {
        "tokens"
    } else {
        return Ok(());
    };
    let name = agent.name();
    let cause = format!("{name} does not report its {unmeasured}, so that limit could not be kept");
    let instead =
        if agent.reports_tokens() { "`--max-tokens` or `--max-time`" } else { "`--max-time`" };
    Err(Error::input(cause, format!("Use {instead} instead.")))
}
